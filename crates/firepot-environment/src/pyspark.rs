//! pyspark and Py4J as a folder with byte code. From Spark's zips, every driver and worker compiles
//! them anew, and twice over.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use firepot_content::{Blob, Cache, Digest, Member, SourceFile};
use firepot_fetch::System;

use crate::compile::compile_modules;
use crate::workshop::Workshop;

/// What few jobs import, and so stays source.
const RARE: [&str; 7] =
    ["/connect/", "/ml/", "/mllib/", "pyspark/pandas/", "/pipelines/", "/testing/", "/tests/"];

/// `spark.stop()` waits until the accumulators' server looks up from its socket, which it does once
/// a second. These are its waits, as each version spells them.
const SHORTER_POLLS: [(&str, &str); 3] = [
    ("[], [], 1)", "[], [], 0.05)"),
    ("poller.poll(1000)", "poller.poll(50)"),
    ("target=server.serve_forever)", "target=server.serve_forever, args=(0.05,))"),
];

/// The Python to compile for. Any other takes the source.
pub enum Compiler {
    /// conda-forge's build of that minor version, which gives the same bytes on every machine.
    Fetched(u64),
    Installed(PathBuf),
}

impl Compiler {
    /// Stands for what [`Self::pyspark`] makes.
    pub fn key(&self, zips: &[PathBuf], cache: &Cache) -> Result<Digest> {
        let python = match self {
            Self::Fetched(minor) => Digest::of_key(minor),
            Self::Installed(path) => Digest::of_key(&(path, SourceFile::at(path)?.fingerprint)),
        };
        let digest = |path| Ok(cache.piece(Blob::from_file("", path)?)?.digest);
        let zips = zips.iter().map(digest).collect::<Result<Vec<_>>>()?;
        Ok(Digest::of_key(&("compiled pyspark 2", zips, python)))
    }

    /// Unpacks `zips`, which are Spark's, into `scratch`, and returns the files by relative path.
    pub fn pyspark(
        &self,
        zips: &[PathBuf],
        scratch: &Path,
        cache: &Cache,
    ) -> Result<BTreeMap<String, Member>> {
        let python = match self {
            Self::Fetched(minor) => {
                Workshop::new(System::like_this_machine(System::USUAL_GLIBC), *minor, cache)
                    .interpreter()?
            }
            Self::Installed(path) => behind_shim(path)?,
        };
        for path in zips {
            zip::ZipArchive::new(File::open(path)?)?.extract(scratch)?;
        }
        shorten_polls(&scratch.join("pyspark/accumulators.py"))?;
        let is_usual =
            |name: &String| name.ends_with(".py") && !RARE.iter().any(|part| name.contains(part));
        let modules = Vec::from_iter(Member::tree(scratch, |_| true)?.into_keys().filter(is_usual));
        compile_modules(scratch, &modules, &|| Ok(python.clone()))?;
        Member::tree(scratch, |_| true)
    }
}

fn shorten_polls(path: &Path) -> Result<()> {
    let shorten = |source: String, (long, short)| source.replace(long, short);
    let source = SHORTER_POLLS.into_iter().fold(fs::read_to_string(path)?, shorten);
    // Spark's licence asks for this notice. At the end, it moves no line.
    Ok(fs::write(path, source + "# Changed by firepot: the server polls every 50 ms.\n")?)
}

fn behind_shim(python: &Path) -> Result<PathBuf> {
    let output = Command::new(python).args(["-c", "import sys; print(sys.executable)"]).output()?;
    ensure!(output.status.success(), "{} does not start", python.display());
    Ok(String::from_utf8(output.stdout)?.trim_end().into())
}
