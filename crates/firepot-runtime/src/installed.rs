//! The Spark that this machine already has.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use firepot_content::list_folder;
use firepot_spark::Environment;

/// `SPARK_HOME`, else pyspark in the project's or the active environment, else the Spark whose
/// scripts are on `PATH`, else the pyspark that `python3` would import.
pub fn installed_spark(project: &Path, environment: &Environment) -> Option<PathBuf> {
    let on_path = || {
        let script = which::which("spark-class").ok()?.canonicalize().ok()?;
        Some(script.parent()?.parent()?.to_owned()).filter(|home| is_spark(home))
    };
    environment
        .path("SPARK_HOME")
        .or_else(|| {
            python_environments(project, environment).iter().find_map(|prefix| pyspark_in(prefix))
        })
        .or_else(on_path)
        .or_else(|| importable_pyspark(project, environment))
}

pub(crate) fn python_environments(project: &Path, environment: &Environment) -> Vec<PathBuf> {
    let own = [".venv", "venv"].map(|name| Some(project.join(name)));
    let prefixes = [environment.path("VIRTUAL_ENV")]
        .into_iter()
        .chain(own)
        .chain([environment.path("CONDA_PREFIX")]);
    prefixes.flatten().filter(|prefix| prefix.is_dir()).collect()
}

pub(crate) fn is_spark(home: &Path) -> bool {
    home.join("jars").is_dir()
}

fn pyspark_in(prefix: &Path) -> Option<PathBuf> {
    list_folder(&prefix.join("lib"))
        .iter()
        .map(|lib| lib.join("site-packages/pyspark"))
        .find(|home| is_spark(home))
}

fn importable_pyspark(project: &Path, environment: &Environment) -> Option<PathBuf> {
    // The project's folder picks the version under pyenv, but must not be imported from.
    let program = "import sys; sys.path = [path for path in sys.path if path]; \
        import importlib.util as u; print(u.find_spec('pyspark').submodule_search_locations[0])";
    let python = environment.get("PYSPARK_PYTHON").unwrap_or("python3");
    let output = Command::new(python)
        .args(["-c", program])
        .current_dir(project)
        .stderr(Stdio::null())
        .output()
        .ok()?;
    let home = PathBuf::from(String::from_utf8(output.stdout).ok()?.trim_end());
    Some(home).filter(|home| output.status.success() && is_spark(home))
}
