//! A class cache for Maven's own JVM, which saves an eighth of a small build.
//!
//! The JVM writes it as one build ends. It takes a class from there only if the jar's is the same.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use firepot_content::{Cache, Digest, SourceFile, read_text};
use firepot_report::interrupt;

const FILE_NAME: &str = "classes.jsa";

pub(super) struct ClassCache<'a> {
    key: Digest,
    cache: &'a Cache,
}

impl<'a> ClassCache<'a> {
    /// `None` where the JVM might refuse to start with one. `installation` tells one Maven from
    /// another, and `options` are the user's.
    pub fn of(
        jdk: &Path,
        installation: &[PathBuf],
        options: &[String],
        cache: &'a Cache,
    ) -> Option<Self> {
        let release = read_text(&jdk.join("release")).ok()?;
        // It extends one of the JDK's own. Java has had both since 15.
        let base =
            ["classes.jsa", "classes_nocoops.jsa"].map(|name| jdk.join("lib/server").join(name));
        let is_plain = |path: &str| {
            path.chars()
                .all(|character| character.is_ascii_graphic() && !":*?[\"'$`\\".contains(character))
        };
        if !base.iter().all(|path| path.is_file())
            || options.iter().any(|option| may_conflict(option))
            || !cache.entry_path("").to_str().is_some_and(is_plain)
        {
            return None;
        }
        let stamp = |path: &PathBuf| SourceFile::at(path).ok().map(|file| file.fingerprint);
        let stamps = Vec::from_iter(base.iter().chain(installation).map(stamp));
        Some(Self { key: Digest::of_key(&(release, stamps)), cache })
    }

    /// `run` takes options for the JVM, and returns Maven's log if it failed.
    pub fn run(
        &self,
        may_write: bool,
        run: impl Fn(&str) -> Result<Option<String>>,
    ) -> Result<Option<String>> {
        let (name, refusal) = (
            format!("maven-classes-{}", self.key),
            Digest::of_key(&("no Maven classes", &self.key)),
        );
        if let Some(entry) = self.cache.find_entry(&name)? {
            return run(&format!("-XX:SharedArchiveFile={}", entry.join(FILE_NAME).display()));
        } else if !may_write || self.cache.recall::<()>(&refusal).is_some() {
            return run("");
        }
        let scratch = self.cache.scratch()?;
        let draft = scratch.path().join(FILE_NAME);
        let failure = run(&format!("-Xlog:disable -XX:ArchiveClassesAtExit={}", draft.display()))?;
        if failure.is_none() && draft.is_file() {
            self.cache.entry(&name, |entry| Ok(fs::rename(&draft, entry.join(FILE_NAME))?))?;
            return Ok(None);
        }
        if failure.as_ref().is_some_and(|log| log.contains("[ERROR]") || interrupt::requested()) {
            return Ok(failure);
        }
        // Maven did not complain, so the fault may be the JVM's, or a full disk's.
        let failure = if failure.is_some() { run("")? } else { None };
        if failure.is_none() {
            self.cache.remember(&refusal, &());
        }
        Ok(failure)
    }
}

/// Anything for the JVM but properties and sizes of memory.
fn may_conflict(option: &str) -> bool {
    let starts = |starts: &[&str]| starts.iter().any(|start| option.starts_with(start));
    starts(&["-X", "-javaagent", "-agent", "--add-", "--patch-", "@"])
        && !starts(&["-Xmx", "-Xms", "-Xss"])
}
