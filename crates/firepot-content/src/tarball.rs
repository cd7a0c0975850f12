//! Reproducible tar archives: sorted, with a fixed time and owner.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use tar::{EntryType, Header};

use crate::blob::Content;
use crate::{Blob, FIXED_TIME};

const BLOCK: u64 = 512;
const NAME_FIELD: usize = 100;
pub(crate) const END: [u8; 1024] = [0; 1024];

#[derive(Clone, Debug)]
pub enum Member {
    /// With its mode.
    File(Blob, u32),
    Folder(u32),
    /// A symbolic link to this target.
    Link(String),
}

impl Member {
    /// Of the file's mode, only whether it is executable is kept.
    pub fn file(path: impl Into<PathBuf>) -> anyhow::Result<Self> {
        let blob = Blob::from_file("", path)?;
        let is_executable =
            matches!(&blob.content, Content::File(file) if file.fingerprint.is_executable());
        Ok(Self::File(blob, if is_executable { 0o755 } else { 0o644 }))
    }

    /// A file or link in a cache entry, where nothing changes. Such a file has no fingerprint,
    /// since each new hard link to it moves its change time.
    pub fn cached(path: PathBuf) -> io::Result<Self> {
        let metadata = path.symlink_metadata()?;
        if metadata.is_symlink() {
            return Ok(Self::Link(path.read_link()?.to_string_lossy().into_owned()));
        }
        let blob =
            Blob { name: String::new(), size: metadata.len(), content: Content::Cached(path) };
        Ok(Self::File(blob, if metadata.mode() & 0o100 != 0 { 0o755 } else { 0o644 }))
    }

    /// The files and links under a folder in the cache that `keep` accepts, by relative path.
    pub fn tree(
        folder: &std::path::Path,
        keep: impl Fn(&str) -> bool,
    ) -> anyhow::Result<BTreeMap<String, Self>> {
        let mut files = BTreeMap::new();
        for entry in walkdir::WalkDir::new(folder) {
            let entry = entry?;
            let path = entry.path().strip_prefix(folder)?.to_string_lossy().into_owned();
            if !entry.file_type().is_dir() && keep(&path) {
                files.insert(path, Self::cached(entry.into_path())?);
            }
        }
        Ok(files)
    }

    /// Its type, mode, size and link target.
    pub(crate) fn fields(&self) -> (EntryType, u32, u64, &str) {
        match self {
            Self::File(blob, mode) => (EntryType::Regular, *mode, blob.size, ""),
            Self::Folder(mode) => (EntryType::Directory, *mode, 0, ""),
            Self::Link(target) => (EntryType::Symlink, 0o777, 0, target),
        }
    }
}

/// How many bytes [`write`] will produce, which YARN must be told before they exist.
pub(crate) fn size(members: &BTreeMap<String, Member>) -> u64 {
    let entry = |size: u64| BLOCK + size.next_multiple_of(BLOCK);
    let long = |text: &str| if text.len() > NAME_FIELD { entry(text.len() as u64 + 1) } else { 0 };
    let member = |(name, member): (&String, &Member)| {
        let (_, _, size, target) = member.fields();
        long(name) + long(target) + entry(size)
    };
    members.iter().map(member).sum::<u64>() + END.len() as u64
}

pub(crate) fn write(members: &BTreeMap<String, Member>, out: &mut dyn Write) -> io::Result<()> {
    write_members(members, out)?;
    out.write_all(&END)
}

/// Without the end of the archive.
pub(crate) fn write_members(
    members: &BTreeMap<String, Member>,
    out: &mut dyn Write,
) -> io::Result<()> {
    for (name, member) in members {
        let (kind, mode, size, target) = member.fields();
        for (text, kind) in [(target, EntryType::GNULongLink), (name, EntryType::GNULongName)] {
            if text.len() > NAME_FIELD {
                let size = text.len() as u64 + 1;
                out.write_all(header("././@LongLink", "", kind, 0o644, size).as_bytes())?;
                write!(out, "{text}\0")?;
                pad(size, out)?;
            }
        }
        out.write_all(header(name, target, kind, mode, size).as_bytes())?;
        if let Member::File(blob, _) = member {
            blob.write_to(out)?;
            pad(size, out)?;
        }
    }
    Ok(())
}

fn header(name: &str, target: &str, kind: EntryType, mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    let fields = header.as_old_mut();
    for (field, text) in [(&mut fields.name, name), (&mut fields.linkname, target)] {
        field.iter_mut().zip(text.bytes()).for_each(|(place, byte)| *place = byte);
    }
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
