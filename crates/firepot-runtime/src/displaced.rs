//! The Spark that the spark-submit in whose place firepot stands would have started.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use firepot_spark::Environment;

use crate::installed::is_spark;
use crate::installed_spark;

/// Set while a wrapper is asked, since it may call firepot.
const ASKING: &str = "_FIREPOT_ASKS_WRAPPER";
/// Where vendors keep the scripts that `/usr/bin/spark-submit` led to.
const VENDORS_FOLDERS: [&str; 4] = [
    "/opt/cloudera/parcels/SPARK3/bin",
    "/opt/cloudera/parcels/CDH/bin",
    "/usr/hdp/current/spark3-client/bin",
    "/usr/lib/spark/bin",
];

pub struct Displaced {
    pub home: PathBuf,
    /// With what a wrapper has set.
    pub environment: Environment,
    /// What a wrapper puts before the user's arguments.
    pub options: Vec<String>,
}

/// `link` is the name or path that firepot was called by, if that is one of spark-submit's.
pub fn displaced_spark(link: Option<&Path>, environment: &Environment) -> Option<Displaced> {
    let at = |home| Displaced { home, environment: environment.clone(), options: Vec::new() };
    let installed = || installed_spark(".".as_ref(), environment).map(at);
    let beside = |script: &Path| home_of_script(script, environment).map(at);
    let next_called = |name: &Path| {
        let folders = std::env::split_paths(environment.get("PATH").unwrap_or_default());
        let folders = folders.chain(VENDORS_FOLDERS.map(PathBuf::from));
        let mut scripts = folders.map(|folder| folder.join(name)).filter(|path| is_script(path));
        scripts.find_map(|script| beside(&script).or_else(|| ask_wrapper(&script, environment)))
    };
    let Some(link) = link else {
        return installed().or_else(|| next_called("spark-submit".as_ref()));
    };
    let own = which::which(link).ok().and_then(|path| beside(&path));
    own.or_else(|| next_called(link.file_name()?.as_ref())).or_else(installed)
}

/// What Spark's `find-spark-home` says for a script; `None` if that is not among Spark's own.
fn home_of_script(script: &Path, environment: &Environment) -> Option<PathBuf> {
    let folder = script.parent().filter(|folder| folder.join("find-spark-home").exists())?;
    let finder = folder.join("find_spark_home.py");
    if let Some(home) = environment.path("SPARK_HOME") {
        return Some(home);
    } else if !finder.is_file() {
        return Some(std::path::absolute(folder).ok()?.join("..").canonicalize().ok()?)
            .filter(|home| is_spark(home));
    }
    // pip puts the scripts beside Python, and Spark into its packages.
    let python = environment.get("PYSPARK_DRIVER_PYTHON").or(environment.get("PYSPARK_PYTHON"));
    let mut python = python.unwrap_or("python3").split_whitespace();
    let mut command = Command::new(python.next()?);
    let output = command.args(python).arg(finder).stderr(Stdio::null()).output().ok()?;
    Some(PathBuf::from(String::from_utf8(output.stdout).ok()?.trim_end()))
        .filter(|home| is_spark(home))
}

/// So never firepot itself, under whatever name.
fn is_script(path: &Path) -> bool {
    let mut start = [0; 2];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && &start == b"#!"
}

/// Runs a wrapper until it reaches `spark-class`, which reports how it was called and exits before
/// its first command. No JVM starts, and nothing is guessed from the wrapper's text.
fn ask_wrapper(wrapper: &Path, environment: &Environment) -> Option<Displaced> {
    if environment.get(ASKING).is_some() {
        return None;
    }
    let (mut hook, answer) =
        (tempfile::NamedTempFile::new().ok()?, tempfile::NamedTempFile::new().ok()?);
    write!(
        hook,
        r#"firepot_report() {{
            [[ $0 == */spark-class ]] || return 0
            {{ printf '%s\0' "$#" "$0" "$@"; {}; }} >"${ASKING}"
            exit
        }}
        trap 'trap - DEBUG; firepot_report "$@"' DEBUG"#,
        Environment::PRINT
    )
    .ok()?;
    let mut command = Command::new(wrapper);
    command.arg("--version").env("BASH_ENV", hook.path()).env(ASKING, answer.path());
    command.output().ok()?;
    let text = fs::read_to_string(answer.path()).ok()?;
    let (count, text) = text.split_once('\0')?;
    let fields: Vec<&str> = text.splitn(count.parse::<usize>().ok()? + 2, '\0').collect();
    let [script, _class, options @ .., "--version", variables] = &fields[..] else { return None };
    let mut seen = environment.clone();
    seen.replace_with(variables);
    for name in [ASKING, "BASH_ENV"] {
        match environment.get(name) {
            Some(value) => seen.set(name, value),
            None => seen.unset(name),
        }
    }
    let home = seen.path("SPARK_HOME").or_else(|| home_of_script(script.as_ref(), &seen))?;
    Some(Displaced {
        home,
        environment: seen,
        options: options.iter().map(|word| word.to_string()).collect(),
    })
}
