//! Byte code for a package's modules, the same bytes on every build.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use firepot_content::map_parallel;

use crate::PLACE;
use crate::workshop::Workshop;

/// Source for one process: enough to repay its start, and little enough to share out.
const BATCH_BYTES: u64 = 400 << 10;

/// Whether `file` is a module that a job might import. Tests are half of some packages' source.
fn is_module(file: &str) -> bool {
    let is_test = file.contains("/tests/") && file.contains("/test_") || file.contains("/idlelib/");
    file.starts_with("lib/python") && file.ends_with(".py") && !is_test
}

pub(crate) fn compile(folder: &Path, files: &[String], workshop: &Workshop) -> Result<()> {
    let modules = Vec::from_iter(files.iter().filter(|file| is_module(file)).cloned());
    compile_modules(folder, &modules, &|| workshop.interpreter())
}

pub(crate) fn compile_modules(
    folder: &Path,
    files: &[String],
    python: &(dyn Fn() -> Result<PathBuf> + Sync),
) -> Result<()> {
    // The batches depend on the files alone, since each file's bytes can depend on its batch.
    let (mut batches, mut size) = (Vec::<Vec<&str>>::new(), BATCH_BYTES);
    for file in files {
        let Ok(metadata) = folder.join(file).metadata() else { continue };
        if size >= BATCH_BYTES {
            batches.push(Vec::new());
            size = 0;
        }
        size += metadata.len();
        batches.last_mut().context("a batch was just added")?.push(file);
    }
    let run = |batch: &Vec<&str>| {
        let mut names = tempfile::tempfile()?;
        names.write_all(batch.join("\0").as_bytes())?;
        names.rewind()?;
        let output = Command::new(python()?)
            .args([
                "-BS",
                "-Xutf8",
                "-Xpycache_prefix=/dev/null",
                "-c",
                include_str!("compile.py"),
                PLACE,
            ])
            .env_clear()
            .env("PYTHONHASHSEED", "0")
            .current_dir(folder)
            .stdin(names)
            .output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim_end());
        Ok(())
    };
    map_parallel(&batches, run).map(drop).context("cannot compile its byte code")
}
