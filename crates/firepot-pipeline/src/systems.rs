//! The machines that a Python environment is built for, and what `firepot.toml` says of it.

use anyhow::Result;
use firepot_environment::{Choices, System};
use firepot_report::refuse;

use crate::config::Config;

impl Config {
    /// A cluster's nodes, which are taken to be like this machine unless something says otherwise.
    pub fn node_system(&self, platform: Option<&str>, known_glibc: Option<u64>) -> Result<System> {
        let (own_platform, own_glibc) = System::own_linux().unzip();
        let platform = platform.or(self.runtime.platform.as_deref()).or(own_platform);
        let likely = known_glibc.or(own_glibc).unwrap_or(u64::MAX).min(System::USUAL_GLIBC);
        System::linux(platform.unwrap_or("linux/amd64"), self.glibc()?.unwrap_or(likely))
    }

    /// This machine, as the nodes where it can be, so that one environment serves both.
    pub fn own_system(&self) -> Result<System> {
        Ok(System::like_this_machine(self.glibc()?.unwrap_or(System::USUAL_GLIBC)))
    }

    fn glibc(&self) -> Result<Option<u64>> {
        let Some(text) = &self.runtime.glibc else { return Ok(None) };
        match text.strip_prefix("2.").and_then(|minor| minor.parse().ok()) {
            Some(minor) if minor >= 17 => Ok(Some(minor)),
            _ => {
                refuse!("`{text}` is not a glibc version from 2.17 on"; "write it as \"2.28\"; `ldd --version` on a node shows it")
            }
        }
    }

    pub fn python_choices(&self) -> Choices {
        let table = &self.file.python;
        let as_line = |item: &String| {
            if item.ends_with(".txt") && !item.starts_with('-') {
                format!("-r {item}")
            } else {
                item.clone()
            }
        };
        Choices {
            files: table
                .requirements
                .as_ref()
                .map(|files| files.iter().map(|file| self.folder.join(file)).collect()),
            extras: table.extras.clone(),
            skip: table.skip.clone(),
            shared: self.file.platform.requirements.iter().map(as_line).collect(),
            shared_folder: self.folder.clone(),
            always: table.environment == Some(true),
        }
    }
}
