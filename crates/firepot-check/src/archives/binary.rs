//! Which system a native library or program is for, from its first bytes.

use std::fmt;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::Member;

/// The names of the symbol versions that a file needs lie near its start. Where they do not, its
/// need is taken for less than it is.
const SYMBOLS_WITHIN: usize = 512 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Architecture {
    Amd64,
    Arm64,
    Other,
}

impl Architecture {
    /// From a platform such as `linux/amd64`, or Rust's name for a processor.
    pub fn named(name: &str) -> Option<Self> {
        match name.trim_start_matches("linux/") {
            "amd64" | "x86_64" => Some(Self::Amd64),
            "arm64" | "aarch64" => Some(Self::Arm64),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Platform {
    Linux(Architecture),
    Mac,
    Windows,
}

impl Platform {
    pub fn of(member: &mut Member) -> Option<Self> {
        Some(match member.head(20) {
            [0x7f, b'E', b'L', b'F', class, order, .., low, high] => {
                Self::Linux(match (class, order, low, high) {
                    (2, 1, 62, 0) => Architecture::Amd64,
                    (2, 1, 183, 0) => Architecture::Arm64,
                    _ => Architecture::Other,
                })
            }
            [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] | [0xca, 0xfe, 0xba, 0xbe, ..] => Self::Mac,
            [b'M', b'Z', ..] => Self::Windows,
            _ => return None,
        })
    }
}

/// The minor version of the newest glibc whose symbols it uses.
pub(crate) fn needed_glibc(member: &mut Member) -> u64 {
    static VERSION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\x00GLIBC_2\.([0-9]{1,3})").expect("valid"));
    let versions = VERSION.captures_iter(member.head(SYMBOLS_WITHIN));
    versions.filter_map(|found| str::from_utf8(&found[1]).ok()?.parse().ok()).max().unwrap_or(0)
}

impl fmt::Display for Platform {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Linux(Architecture::Amd64) => "linux/amd64",
            Self::Linux(Architecture::Arm64) => "linux/arm64",
            Self::Linux(Architecture::Other) => "Linux on another processor",
            Self::Mac => "macOS",
            Self::Windows => "Windows",
        })
    }
}
