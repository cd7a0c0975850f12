//! Layers of the runtime tier. Every node pulls them and they last for months, so they are
//! compressed harder than any other: a tenth smaller, for twice the time.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use firepot_content::{Blob, Cache, Digest, SegmentedTar};
use firepot_report::step;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::draft::{Files, Layer};

const BLOCK: usize = 1 << 20;

/// Makes one layer, on one core, beside the others.
pub(crate) type Recipe<'a> = Box<dyn Fn(&Cache) -> Result<Layer> + Sync + 'a>;

/// `key` must cover all that decides the files, for which `files` gets a scratch folder. Only the
/// compressed layer is kept.
pub(crate) fn pack(
    name: &str,
    key: &Digest,
    cache: &Cache,
    files: impl FnOnce(&Path) -> Result<Files>,
) -> Result<Layer> {
    let folder = cache.entry(&format!("runtime-layer-{key}"), |folder| {
        step(format!("packing {name}, once"));
        let scratch = cache.scratch()?;
        let tar = Blob::tar_of(name, files(scratch.path())?);
        Ok(compress(&tar, BufWriter::new(File::create(folder.join("layer"))?))?)
    })?;
    Ok(Layer::Packed(SegmentedTar(Blob::from_file(name, folder.join("layer"))?)))
}

fn compress(tar: &Blob, out: impl Write) -> io::Result<()> {
    let mut blocks = Blocks(Vec::new(), GzEncoder::new(out, Compression::new(6)));
    tar.write_to(&mut blocks)?;
    let Blocks(rest, mut encoder) = blocks;
    encoder.write_all(&rest)?;
    encoder.finish()?.flush()
}

/// Deflate's output depends on how its input is cut, which must not be left to the file system.
struct Blocks<W>(Vec<u8>, W);

impl<W: Write> Write for Blocks<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = bytes.len().min(BLOCK - self.0.len());
        self.0.extend_from_slice(&bytes[..taken]);
        if self.0.len() == BLOCK {
            self.1.write_all(&self.0)?;
            self.0.clear();
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn the_bytes_do_not_depend_on_how_they_arrive() {
    let text: String =
        (0..400_000u64).map(|number| format!("{} ", number * number % 9973)).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &text).unwrap();
    let [whole, in_parts] =
        [Blob::from_bytes("", &text), Blob::from_file("", file.path()).unwrap()].map(|blob| {
            let mut packed = Vec::new();
            compress(&blob, &mut packed).unwrap();
            packed
        });
    assert!(whole == in_parts);
    assert!(io::read_to_string(flate2::read::GzDecoder::new(&whole[..])).unwrap() == text);
}
