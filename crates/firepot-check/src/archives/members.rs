//! Going once through a zip or tar that may be damaged, in bounded memory. Archives inside it are
//! never opened.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use flate2::CrcReader;
use flate2::bufread::MultiGzDecoder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::format::Format;
use crate::zip::{self, Place};

/// Linux's `PATH_MAX`.
const LONGEST_NAME: usize = 4096;
/// The tar crate holds a member's long name and attributes in memory, whatever their size.
const LARGEST_TAR_HEADER: u64 = 1 << 20;
/// Code and data shrink by some 3 to 30 times, and zeros by 1,000.
const MOST_INFLATION: u64 = 200;
const ALWAYS_PLAUSIBLE: u64 = 256 << 20;

/// The few facts that some rules need of an archive, gathered member by member.
pub(crate) trait Survey: Default + Send + Serialize + DeserializeOwned {
    /// Part of the cache key: change it when the facts' meaning does.
    const NAME: &str;
    /// A zip up to this size has every member inflated and checked.
    const VERIFIES_UP_TO: u64;

    fn take(&mut self, member: &mut Member);
    fn finish(&mut self) {}
}

pub(crate) struct Member<'a> {
    /// As the archive spells it.
    pub name: &'a str,
    pub link: Option<String>,
    pub is_folder: bool,
    bytes: &'a mut dyn Read,
    head: Vec<u8>,
}

impl<'a> Member<'a> {
    /// From the archive's root, with no `./`.
    pub fn path(&self) -> &'a str {
        self.name.trim_start_matches("./").trim_matches('/')
    }

    pub fn file_name(&self) -> &'a str {
        self.path().rsplit('/').next().unwrap_or_default()
    }

    /// Up to `length` of its first bytes. Damage is for the archive's reader to report.
    pub fn head(&mut self, length: usize) -> &[u8] {
        let more = length.saturating_sub(self.head.len()) as u64;
        let _ = self.bytes.take(more).read_to_end(&mut self.head);
        &self.head[..length.min(self.head.len())]
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Damage {
    /// Nothing can open it.
    Whole(String),
    /// A lenient reader may get by.
    Part(String),
    /// To at least the first size, from the second.
    Inflates(u64, u64),
}

/// `None` if it cannot be opened, or would take inflating more than `allowance` bytes.
pub(crate) fn survey<S: Survey>(path: &Path, allowance: u64) -> Option<Result<S, Damage>> {
    let file = File::open(path).ok()?;
    let (size, mut head) = (file.metadata().ok()?.len(), [0; 512]);
    let length = file.read_at(&mut head, 0).ok()?;
    let is_really = Format::describe(&head[..length]);
    let mut reader = Reader { facts: S::default(), size, stated: 0, left: &Cell::new(allowance) };
    let (expected, read) = match Format::unpacked_as(&path.to_string_lossy()) {
        Some(Format::Tar) => ("a plain tar", reader.tar(BufReader::new(&file))),
        Some(Format::TarGzip) => {
            ("gzip data", reader.tar(MultiGzDecoder::new(BufReader::with_capacity(1 << 16, &file))))
        }
        _ => ("a zip", reader.zip(path, &file)),
    };
    reader.facts.finish();
    (reader.left.get() > 0).then(|| match (read, is_really) {
        (Err(Damage::Whole(_) | Damage::Part(_)), Some(other)) if other != expected => {
            Err(Damage::Whole(format!("it is {other}, not {expected}")))
        }
        (read, _) => read.map(|()| reader.facts),
    })
}

struct Reader<'a, S> {
    facts: S,
    size: u64,
    /// The members' sizes so far.
    stated: u64,
    left: &'a Cell<u64>,
}

impl<S: Survey> Reader<'_, S> {
    /// Before a member is inflated.
    fn admit(&mut self, name: &[u8], size: u64) -> Result<(), Damage> {
        self.stated = self.stated.saturating_add(size);
        if self.stated > ALWAYS_PLAUSIBLE.max(self.size.saturating_mul(MOST_INFLATION)) {
            Err(Damage::Inflates(self.stated, self.size))
        } else if name.len() > LONGEST_NAME {
            Err(Damage::Part(format!("a path in it is over {LONGEST_NAME} bytes long")))
        } else {
            Ok(())
        }
    }

    fn zip(&mut self, path: &Path, file: &File) -> Result<(), Damage> {
        let mut read = Ok(());
        let listed = zip::list(path, |name, mode, place| {
            if read.is_ok() {
                read = self.zip_member(file, name, mode, place);
            }
        });
        match listed {
            Err(error) if error.to_string().starts_with("it has over") => {
                Err(Damage::Part(error.to_string()))
            }
            Err(_) => Err(Damage::Whole("its list of entries is cut off or garbled".into())),
            Ok(_) => read,
        }
    }

    fn zip_member(&mut self, file: &File, name: &[u8], mode: u32, at: Place) -> Result<(), Damage> {
        self.admit(name, at.size.into())?;
        let name = &*String::from_utf8_lossy(name);
        let damaged = || Damage::Part(format!("its entry {} is damaged", name.escape_debug()));
        if at.offset.saturating_add(at.packed_size.into()) > self.size {
            return Err(damaged());
        }
        // Opening costs a system call, and most members of a jar are never read.
        let mut opened = None;
        let lazy = Reading(|buffer: &mut [u8]| match &mut opened {
            Some(opened) => Read::read(opened, buffer),
            None => opened.insert(zip::open(file, at).map_err(io::Error::other)?).read(buffer),
        });
        let mut bytes = CrcReader::new(metered(lazy, self.left));
        let is_folder = name.ends_with('/');
        let mut member =
            Member { name, link: None, is_folder, bytes: &mut bytes, head: Vec::new() };
        if mode & 0o170_000 == 0o120_000 {
            member.link = Some(String::from_utf8_lossy(member.head(LONGEST_NAME)).into_owned());
        }
        self.facts.take(&mut member);
        let is_verified = self.size <= S::VERIFIES_UP_TO && !is_folder && at.size < u32::MAX;
        if is_verified
            && (io::copy(&mut bytes, &mut io::sink()).is_err() || bytes.crc().sum() != at.crc)
        {
            return Err(damaged());
        }
        Ok(())
    }

    fn tar(&mut self, bytes: impl Read) -> Result<(), Damage> {
        let for_this_step = Cell::new(LARGEST_TAR_HEADER);
        let mut archive = tar::Archive::new(metered(metered(bytes, self.left), &for_this_step));
        // GNU tar takes a stream that stops between two members for a whole one.
        let between = |_| Damage::Part("it is cut short or garbled".into());
        for entry in archive.entries().map_err(between)? {
            let mut entry = entry.map_err(between)?;
            let (name, size) = (entry.path_bytes().into_owned(), entry.size());
            // With its header, so that countless empty members are noticed too.
            self.admit(&name, size.saturating_add(512))?;
            for_this_step.set(u64::MAX);
            let (name, kind) = (&*String::from_utf8_lossy(&name), entry.header().entry_type());
            let link =
                entry.link_name_bytes().filter(|to| kind.is_symlink() && to.len() <= LONGEST_NAME);
            let link = link.map(|target| String::from_utf8_lossy(&target).into_owned());
            let mut bytes = (&mut entry).take(size);
            let is_folder = kind.is_dir();
            self.facts.take(&mut Member { name, link, is_folder, bytes: &mut bytes, head: vec![] });
            if io::copy(&mut bytes, &mut io::sink()).is_err() || bytes.limit() > 0 {
                let name = name.escape_debug();
                return Err(Damage::Whole(format!("it breaks off inside {name}")));
            }
            for_this_step.set(LARGEST_TAR_HEADER);
        }
        // gzip's checksum comes last.
        match io::copy(&mut archive.into_inner(), &mut io::sink()) {
            Err(error) if error.to_string().contains("checksum") => {
                Err(Damage::Part("its checksum is wrong".into()))
            }
            _ => Ok(()),
        }
    }
}

struct Reading<F>(F);

impl<F: FnMut(&mut [u8]) -> io::Result<usize>> Read for Reading<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0(buffer)
    }
}

/// Fails once `left` is used up.
fn metered(mut bytes: impl Read, left: &Cell<u64>) -> impl Read {
    Reading(move |buffer: &mut [u8]| match left.get() {
        0 => Err(io::Error::other("too much to read")),
        most => bytes.read(buffer).inspect(|count| left.set(most.saturating_sub(*count as u64))),
    })
}
