//! Shipped scripts that were saved on Windows.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use firepot_python::PythonProject;
use firepot_spark::{App, Resource};
use serde::{Deserialize, Serialize};

use super::shelf::path_of;
use super::tree::Tree;
use crate::Finding;

/// A project's data may be thousands of files with no suffix.
const MOST_FILES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Flaw {
    CarriageReturn,
    ByteOrderMark,
}

fn suffix(path: &str) -> &str {
    Path::new(path).extension().and_then(|suffix| suffix.to_str()).unwrap_or_default()
}

impl Flaw {
    pub const WITHIN: usize = 256;

    /// Python and R read either, and their files are seldom started by their first line.
    pub fn is_possible_in(path: &str) -> bool {
        ["", "sh", "bash", "pl", "awk", "rb"].contains(&suffix(path))
    }

    pub fn of(path: &str, head: &[u8]) -> Option<Self> {
        let first_line = head.split_inclusive(|byte| *byte == b'\n').next()?;
        let is_script = head.starts_with(b"#!") || suffix(path).ends_with("sh");
        if head.starts_with(b"\xef\xbb\xbf#!") {
            Some(Self::ByteOrderMark)
        } else {
            (is_script && first_line.ends_with(b"\r\n")).then_some(Self::CarriageReturn)
        }
    }

    fn finding(self, script: &str) -> Finding {
        Finding::new(
            "script-from-windows",
            format!("{script} was saved in a form that Linux cannot run"),
            "save it as plain UTF-8 with LF, as `dos2unix` does; `*.sh eol=lf` in .gitattributes keeps it so",
        )
        .because(match self {
            Self::CarriageReturn => "its first line ends in CRLF",
            Self::ByteOrderMark => "a byte-order mark comes before its `#!`",
        })
    }
}

pub(super) fn in_archive(tree: &Tree, archive: &Resource) -> Option<Finding> {
    let (path, flaw) = tree.script.as_ref()?;
    Some(flaw.finding(&format!("{path} in {}", archive.file_name())))
}

/// Not remembered, since reading a first line costs no more than reading a memo.
pub(super) fn in_files(app: &App, project: Option<&PythonProject>) -> Vec<Finding> {
    let listed =
        app.files.iter().filter_map(|file| Some((file.file_name(), path_of(file)?.into())));
    let packed = project.into_iter().flat_map(|project| {
        let names = project.files.iter().filter(|name| Flaw::is_possible_in(name));
        names.map(|name| (name.clone(), project.root.join(name)))
    });
    let files = listed.filter(|(name, _)| Flaw::is_possible_in(name)).chain(packed);
    let judge = |(name, path): (String, std::path::PathBuf)| {
        let (file, mut head) = (path.is_file().then(|| File::open(path))?.ok()?, [0; Flaw::WITHIN]);
        let length = (&file).read(&mut head).ok()?;
        Some(Flaw::of(&name, &head[..length])?.finding(&name))
    };
    files.take(MOST_FILES).filter_map(judge).collect()
}
