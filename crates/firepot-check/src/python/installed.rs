//! A Python on this machine.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use firepot_content::{Digest, SourceFile, read_text};
use firepot_spark::Environment;

use super::prefixes::venv_value;
use crate::archives::shelf::Shelf;

/// Prints a file that shows each module to be there, or an empty line. It imports none of them.
const FIND_MODULES: &str = "\
import sys
sys.path = [path for path in sys.path if path]
import importlib.util, os
for name in sys.argv[1:]:
    spec = importlib.util.find_spec(name)
    places = spec and [spec.origin or '', *(spec.submodule_search_locations or ()), sys.executable]
    print(next(filter(os.path.exists, places or ()), ''))";

pub(super) fn locate(program: &str, environment: &Environment) -> Option<PathBuf> {
    if program.contains('/') {
        return std::path::absolute(program).ok().filter(|path| path.is_file());
    }
    let folders = env::split_paths(environment.get("PATH").unwrap_or("/usr/bin:/bin"));
    folders.map(|folder| folder.join(program)).find(|path| path.is_file())
}

pub(super) fn minor_in_name(python: &Path) -> Option<u64> {
    python.file_name()?.to_str()?.strip_prefix("python3.")?.parse().ok()
}

/// Told without starting it, so unknown for a shim or a wrapper.
pub(super) fn minor(python: &Path) -> Option<u64> {
    minor_in_name(&python.canonicalize().ok()?).or_else(|| {
        let text = read_text(&python.parent()?.with_file_name("pyvenv.cfg")).ok()?;
        let version = venv_value(&text, "version").or(venv_value(&text, "version_info"))?;
        version.split('.').nth(1)?.parse().ok()
    })
}

/// Those of the top-level modules that it cannot find; `None` if it cannot be asked.
pub(super) fn lacks<'a>(
    python: &Path,
    modules: &[&'a str],
    environment: &Environment,
    shelf: &Shelf,
) -> Option<Vec<&'a str>> {
    // A front end such as Jupyter, or a wrapper, would not take these arguments.
    python.file_name()?.to_str().filter(|name| name.starts_with("python"))?;
    let program = (python.to_str()?, SourceFile::at(python).ok()?.fingerprint);
    let key = Digest::of_key(&("found modules", program, environment.get("PYTHONPATH"), modules));
    let are_there = |places: &Vec<String>| places.iter().all(|place| Path::new(place).exists());
    if shelf.cache.recall(&key).as_ref().is_some_and(are_there) {
        return Some(Vec::new());
    } else if shelf.is_hurried {
        return None;
    }
    let mut command = environment.command(python);
    command.args(["-c", FIND_MODULES]).args(modules);
    let output = command.stdin(Stdio::null()).output().ok().filter(|ran| ran.status.success())?;
    let text = String::from_utf8(output.stdout).ok()?;
    let places = Some(Vec::from_iter(text.lines())).filter(|all| all.len() == modules.len())?;
    shelf.cache.remember(&key, &places);
    let pairs = modules.iter().zip(places);
    Some(pairs.filter(|(_, place)| place.is_empty()).map(|(module, _)| *module).collect())
}
