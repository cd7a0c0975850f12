//! From a stream to lines of bounded length.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

/// A structured entry holds a whole trace in one line.
const LONGEST_LINE: usize = 1 << 20;
const BUFFER: usize = 256 << 10;
const GZIP: [u8; 2] = [0x1f, 0x8b];

/// Calls `each` with every line that is not empty, and its number. A carriage return ends a line
/// too, as it does after a progress bar, but is not counted.
pub fn for_each_line(mut source: impl Read, mut each: impl FnMut(u64, &[u8])) -> io::Result<()> {
    let mut head = Vec::new();
    source.by_ref().take(GZIP.len() as u64).read_to_end(&mut head)?;
    let source = head.chain(source);
    let source: Box<dyn Read> = match source.get_ref().0[..] == GZIP {
        true => Box::new(MultiGzDecoder::new(BufReader::with_capacity(BUFFER, source))),
        false => Box::new(source),
    };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let mut text = BufReader::with_capacity(BUFFER, text);
    let (mut number, mut begun) = (1, Vec::new());
    let keep = |begun: &mut Vec<u8>, more: &[u8]| {
        begun.extend_from_slice(&more[..more.len().min(LONGEST_LINE - begun.len())]);
    };
    loop {
        let chunk = match text.fill_buf() {
            Ok([]) => break,
            Ok(chunk) => chunk,
            // A process that is killed leaves its archive unfinished.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => break,
            Err(error) => return Err(error),
        };
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', chunk) {
            if !begun.is_empty() {
                keep(&mut begun, &chunk[start..end]);
                each(number, &begun);
                begun.clear();
            } else if start < end {
                each(number, &chunk[start..end]);
            }
            number += u64::from(chunk[end] == b'\n');
            start = end + 1;
        }
        keep(&mut begun, &chunk[start..]);
        let length = chunk.len();
        text.consume(length);
    }
    if !begun.is_empty() {
        each(number, &begun);
    }
    Ok(())
}

#[test]
fn an_endless_line_is_cut() {
    let mut seen = Vec::new();
    let source = io::repeat(b'x').take(3 << 20).chain(&b"\r\nend"[..]);
    for_each_line(source, |number, line| seen.push((number, line.len()))).unwrap();
    assert_eq!(seen, [(1, LONGEST_LINE), (2, 3)]);
}
