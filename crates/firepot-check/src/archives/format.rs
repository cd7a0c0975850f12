//! What a file's suffix makes Spark and YARN do with it.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Zip,
    Tar,
    TarGzip,
}

impl Format {
    /// `None` for a file that is copied unopened.
    pub fn unpacked_as(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        match name.rsplit_once('.')?.1 {
            "zip" | "jar" => Some(Self::Zip),
            "tar" => Some(Self::Tar),
            "tgz" => Some(Self::TarGzip),
            _ => name.ends_with(".tar.gz").then_some(Self::TarGzip),
        }
    }

    /// Whether Java or Python would open it as a zip.
    pub fn is_zip(path: &Path) -> bool {
        let suffix = path.extension().unwrap_or_default();
        ["jar", "zip", "egg", "whl"].iter().any(|known| suffix.eq_ignore_ascii_case(known))
    }

    /// What a file that starts with `head` really is.
    pub fn describe(head: &[u8]) -> Option<&'static str> {
        let signs: [(&[u8], &str); 8] = [
            (b"PK\x03\x04", "a zip"),
            (b"\x1f\x8b", "gzip data"),
            (b"\x28\xb5\x2f\xfd", "zstd data"),
            (b"\xfd7zXZ", "xz data"),
            (b"BZh", "bzip2 data"),
            (b"version https://git-lfs", "a Git LFS pointer"),
            (b"<", "a web page"),
            (b"{", "JSON text"),
        ];
        let is_tar = head.get(257..262) == Some(b"ustar");
        let named = signs.iter().find(|(sign, _)| head.starts_with(sign)).map(|(_, name)| *name);
        is_tar.then_some("a plain tar").or(named).or(head.is_empty().then_some("empty"))
    }
}
