//! What rules need to know of an archive that is unpacked into a working folder.

use serde::{Deserialize, Serialize};

use super::native::Binaries;
use super::scripts::Flaw;
use super::{Member, Survey};
use crate::python::Prefixes;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tree {
    pub python: Prefixes,
    pub(super) binaries: Binaries<true>,
    /// The first that was saved on Windows.
    pub(super) script: Option<(String, Flaw)>,
    /// A path that starts with `..`.
    pub(super) escaping: Option<String>,
    /// Whether it has an entry for `./`.
    pub(super) has_own_root: bool,
}

impl Survey for Tree {
    const NAME: &str = "tree 1";
    const VERIFIES_UP_TO: u64 = u64::MAX;

    fn take(&mut self, member: &mut Member) {
        let path = member.path();
        self.has_own_root |= matches!(member.name, "." | "./");
        if path.starts_with("../") {
            self.escaping.get_or_insert_with(|| path.escape_debug().to_string());
        }
        if member.is_folder {
            return;
        }
        self.python.take(member);
        self.binaries.take(member);
        if self.script.is_none() && Flaw::is_possible_in(path) {
            self.script = Flaw::of(path, member.head(Flaw::WITHIN)).map(|flaw| (path.into(), flaw));
        }
    }

    /// An environment's packages carry scripts and libraries for every system, which never run.
    fn finish(&mut self) {
        if self.python.has_environment() {
            self.script = None;
            self.binaries.found.retain(|binary| binary.is_python);
        }
    }
}
