//! What is left of a run's processes, for finding out why it failed.

use std::collections::VecDeque;
use std::io::{self, Write};

/// The end of one log. Writing to it drops what is older.
#[derive(Debug)]
pub struct Record {
    pub name: String,
    pub text: VecDeque<u8>,
}

#[derive(Clone, Copy, Debug)]
pub enum Whose<'a> {
    Driver,
    /// A few that failed. YARN forgets them, so the driver's log must name their containers.
    Executors(&'a [String]),
}

impl Record {
    pub const BYTES: usize = 8 << 20;

    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), text: VecDeque::new() }
    }
}

impl Write for Record {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let kept = &bytes[bytes.len().saturating_sub(Self::BYTES)..];
        self.text.drain(..(self.text.len() + kept.len()).saturating_sub(Self::BYTES));
        self.text.extend(kept);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn only_the_end_is_kept() {
    let mut record = Record::new("");
    record.write_all(&vec![b'a'; Record::BYTES + 1]).unwrap();
    record.write_all(b"z").unwrap();
    assert_eq!((record.text.len(), record.text.back()), (Record::BYTES, Some(&b'z')));
}
