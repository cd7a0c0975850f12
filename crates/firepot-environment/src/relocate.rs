//! Taking out of a package's files all that ties them to the place where they were installed.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::bytes::Regex;

/// A first line that names a Python, or the three that installers write where the path is odd.
static SHEBANG: LazyLock<Regex> = LazyLock::new(|| {
    let through_shell =
        r"/bin/sh\n'''exec' [^\n]*python[^\n]*\n' '''|/bin/sh\n'''exec' [^\n]*python[^\n]*#'''";
    Regex::new(&format!(r"\A#!(?:{through_shell}|(?-u:[^\n])*[/ ]python[\d.]*(?: [^\n]*)?)\n"))
        .expect("valid")
});
const PYTHON_BESIDE: &str =
    "#!/bin/sh\n'''exec' \"$(dirname -- \"$(realpath -- \"$0\")\")/python\" \"$0\" \"$@\"\n' '''\n";

/// The time zones, headers and libraries that Python knows of are found through these values.
const FOLLOW_PREFIX: &str = "

def _moved(values):
    import sys
    old, new = values['prefix'], sys.base_prefix
    return {k: v.replace(old, new) if isinstance(v, str) else v for k, v in values.items()}


build_time_vars = _moved(build_time_vars)
";

/// An installer's notes, which hold paths, times and the URLs that logins came in.
const NOTES: [&str; 4] = ["direct_url.json", "uv_cache.json", "uv_build.json", "REQUESTED"];

fn is_leftover(file: &str) -> bool {
    let (folder, name) = file.rsplit_once('/').unwrap_or(("", file));
    folder.ends_with("__pycache__")
        || folder.ends_with(".dist-info") && NOTES.contains(&name)
        || folder == "conda-meta" && !name.ends_with(".json")
        || [".lock", "CACHEDIR.TAG"].contains(&file)
}

/// `files` lie under `folder`, and may be hard links into another tool's cache.
pub(crate) fn relocate(folder: &Path, files: &[String]) -> Result<()> {
    for file in files {
        let path = folder.join(file);
        let (parent, name) = file.rsplit_once('/').unwrap_or_default();
        if is_leftover(file) {
            fs::remove_file(&path)?;
        } else if parent == "bin" && is_script(&path)? {
            let python_beside = regex::bytes::NoExpand(PYTHON_BESIDE.as_bytes());
            rewrite(&path, |bytes| SHEBANG.replace(bytes, python_beside).into_owned())?;
        } else if name == "RECORD" && parent.ends_with(".dist-info") {
            rewrite(&path, |bytes| record(&String::from_utf8_lossy(bytes)).into_bytes())?;
        } else if name.starts_with("_sysconfigdata") && name.ends_with(".py") && !path.is_symlink()
        {
            rewrite(&path, |bytes| [bytes, FOLLOW_PREFIX.as_bytes()].concat())?;
        }
    }
    Ok(())
}

fn is_script(path: &Path) -> Result<bool> {
    let mut start = [0; 2];
    Ok(!path.is_symlink() && File::open(path)?.read_exact(&mut start).is_ok() && &start == b"#!")
}

fn record(text: &str) -> String {
    let line = |line: &str| match line.split_once(',') {
        Some((file, _)) if is_leftover(file) => None,
        Some((file, _)) if file.starts_with("../../../bin/") => Some(format!("{file},,\n")),
        _ => Some(format!("{line}\n")),
    };
    text.lines().filter_map(line).collect()
}

fn rewrite(path: &Path, change: impl FnOnce(&[u8]) -> Vec<u8>) -> Result<()> {
    let (bytes, permissions) = (change(&fs::read(path)?), path.metadata()?.permissions());
    fs::remove_file(path)?;
    fs::write(path, bytes)?;
    Ok(fs::set_permissions(path, permissions)?)
}

#[test]
fn each_way_of_naming_python_is_replaced() {
    for start in [
        "#!/opt/env/bin/python3.10\n",
        "#!/usr/bin/env python -u\n",
        "#!/bin/sh\n'''exec' '/my 项目/bin/python' \"$0\" \"$@\"\n' '''\n",
    ] {
        assert_eq!(SHEBANG.replace(format!("{start}rest\n").as_bytes(), b""), &b"rest\n"[..]);
    }
    assert!(!SHEBANG.is_match(b"#!/opt/python/bin/perl\npython\n"));
}
