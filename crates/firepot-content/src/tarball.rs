//! Reproducible tar archives: sorted, with a fixed time and owner, and modes cut to 644 or 755.

use std::collections::BTreeMap;
use std::io::{self, Write};

use tar::{EntryType, Header};

use crate::{FIXED_TIME, SourceFile};

const BLOCK: u64 = 512;
const NAME_FIELD: usize = 100;
const END: [u8; 1024] = [0; 1024];

/// How many bytes [`write`] will produce, which YARN must be told before they exist.
pub(crate) fn size(members: &BTreeMap<String, SourceFile>) -> u64 {
    let entry = |size: u64| BLOCK + size.next_multiple_of(BLOCK);
    let member = |(name, file): (&String, &SourceFile)| {
        let long_name = if name.len() > NAME_FIELD { entry(name.len() as u64 + 1) } else { 0 };
        long_name + entry(file.fingerprint.size)
    };
    members.iter().map(member).sum::<u64>() + END.len() as u64
}

pub(crate) fn write(members: &BTreeMap<String, SourceFile>, out: &mut dyn Write) -> io::Result<()> {
    for (name, file) in members {
        if name.len() > NAME_FIELD {
            let size = name.len() as u64 + 1;
            out.write_all(header("././@LongLink", EntryType::GNULongName, 0o644, size).as_bytes())?;
            write!(out, "{name}\0")?;
            pad(size, out)?;
        }
        let mode = if file.fingerprint.is_executable() { 0o755 } else { 0o644 };
        out.write_all(header(name, EntryType::Regular, mode, file.fingerprint.size).as_bytes())?;
        file.write_to(out)?;
        pad(file.fingerprint.size, out)?;
    }
    out.write_all(&END)
}

fn header(name: &str, kind: EntryType, mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    let name = &name.as_bytes()[..name.len().min(NAME_FIELD)];
    header.as_old_mut().name[..name.len()].copy_from_slice(name);
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_mtime(FIXED_TIME);
    header.set_uid(0);
    header.set_gid(0);
    header.set_cksum();
    header
}

fn pad(size: u64, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(&END[..(size.next_multiple_of(BLOCK) - size) as usize])
}
