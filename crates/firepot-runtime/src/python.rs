//! Finding the Python for a driver on this machine.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;
use firepot_content::{Cache, list_folder};
use firepot_report::{refuse, warn};
use firepot_spark::{Environment, Runtime, Wanted};

use crate::conda;
use crate::installed::python_environments;

/// The project's or the active environment's interpreter, since its packages are there. Failing
/// that, one that both the project and this Spark allow, fetched if need be.
pub fn find_python(
    wanted: &Wanted,
    runtime: &Runtime,
    project: &Path,
    environment: &Environment,
    cache: &Cache,
) -> Result<PathBuf> {
    let supported = Runtime::python_minors(runtime.line);
    let prefixes = python_environments(project, environment).into_iter();
    let mut own = prefixes
        .filter(|prefix| prefix.join("pyvenv.cfg").exists())
        .filter_map(|prefix| identify(&prefix.join("bin/python")));
    if let Some((python, minor)) = own.next().filter(|(_, minor)| wanted.allows_python(*minor)) {
        if !supported.contains(&minor) {
            warn(format!(
                "Spark {} does not support Python 3.{minor}, which {} is",
                runtime.version,
                python.display()
            ));
        }
        return Ok(python);
    }
    let minors = fitting_pythons(wanted, runtime)?;
    let named = ["python3".to_owned()]
        .into_iter()
        .chain(minors.iter().map(|minor| format!("python3.{minor}")));
    let pyenv = environment
        .path("PYENV_ROOT")
        .unwrap_or_else(|| environment.path("HOME").unwrap_or_default().join(".pyenv"));
    let pyenv =
        list_folder(&pyenv.join("versions")).into_iter().map(|prefix| prefix.join("bin/python3"));
    let mut installed =
        named.flat_map(which::which).chain(pyenv).filter_map(|python| identify(&python));
    if let Some((python, _)) = installed.find(|(_, minor)| minors.contains(minor)) {
        return Ok(python);
    }
    let cached =
        cache.entry_suffixes("python-3.").into_iter().filter_map(|minor| minor.parse().ok());
    let minor = cached.into_iter().find(|minor| minors.contains(minor)).unwrap_or(minors[0]);
    Ok(conda::install("python", &format!("3.{minor}"), cache)?.join("bin/python3"))
}

/// The minor versions of Python 3 that both the project and this Spark allow, best first.
pub fn fitting_pythons(wanted: &Wanted, runtime: &Runtime) -> Result<Vec<u64>> {
    pythons_for_line(wanted, runtime.line)
}

/// As [`fitting_pythons`], for Spark's major and minor version.
pub fn pythons_for_line(wanted: &Wanted, line: (u64, u64)) -> Result<Vec<u64>> {
    let supported = Runtime::python_minors(line);
    let minors: Vec<u64> =
        supported.clone().rev().filter(|minor| wanted.allows_python(*minor)).collect();
    if minors.is_empty() {
        refuse!(
            "the project needs Python {}, but Spark {}.{} supports 3.{} to 3.{}",
            wanted.python.as_ref().map(ToString::to_string).unwrap_or_default(), line.0, line.1, supported.start(), supported.end();
            "use another Spark, or change the project's Python version"
        );
    }
    let preferred = wanted.preferred_python.as_ref().and_then(|version| version.release().get(1));
    Ok(preferred.filter(|minor| minors.contains(minor)).map_or(minors, |minor| vec![*minor]))
}

/// The interpreter behind any shim, and its minor version.
fn identify(python: &Path) -> Option<(PathBuf, u64)> {
    let program = "import sys; print(sys.version_info[1], sys.executable)";
    let output = Command::new(python).args(["-c", program]).stderr(Stdio::null()).output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let (minor, executable) = text.trim_end().split_once(' ')?;
    Some((executable.into(), minor.parse().ok()?))
}
