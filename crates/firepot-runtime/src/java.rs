//! Finding a JVM.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use firepot_content::{Cache, list_folder, read_text};
use firepot_report::{note, refuse};
use firepot_spark::Environment;

use crate::conda;

/// Long-term releases, in the order in which one is fetched.
const FETCHABLE: [u32; 5] = [17, 21, 25, 11, 8];

/// The home of a JVM in `versions`: the user's own if it fits, else another on this machine, else
/// one from conda-forge.
pub fn find_java(
    versions: RangeInclusive<u32>,
    needs_compiler: bool,
    environment: &Environment,
    cache: &Cache,
) -> Result<PathBuf> {
    let fits = |home: &PathBuf| {
        version_of(home).is_some_and(|version| versions.contains(&version))
            && (!needs_compiler || home.join("bin/javac").exists())
    };
    let own = own_java(environment);
    if let Some(home) = own.clone().filter(fits) {
        return Ok(home);
    }
    let home = match installed_homes(environment)
        .into_iter()
        .filter(fits)
        .min_by_key(|home| preference(version_of(home)))
    {
        Some(home) => home,
        None => fetch(&versions, cache)?,
    };
    if let Some(own) = own {
        note(format!(
            "using the Java in {}, since the one in {} does not fit",
            home.display(),
            own.display()
        ));
    }
    Ok(home)
}

/// The JVM that Spark's scripts would use.
pub fn own_java(environment: &Environment) -> Option<PathBuf> {
    environment.path("JAVA_HOME").or_else(home_of_java_on_path)
}

fn preference(version: Option<u32>) -> usize {
    FETCHABLE.iter().position(|known| Some(*known) == version).unwrap_or(FETCHABLE.len())
}

fn fetch(versions: &RangeInclusive<u32>, cache: &Cache) -> Result<PathBuf> {
    if versions.is_empty() {
        refuse!(
            "the application needs Java {}, but this Spark runs on Java {} at most", versions.start(), versions.end();
            "compile for Java {}, or use a later Spark", versions.end()
        );
    }
    let cached =
        cache.entry_suffixes("openjdk-").into_iter().filter_map(|version| version.parse().ok());
    let version = cached
        .chain(FETCHABLE)
        .find(|version| versions.contains(version))
        .unwrap_or(*versions.start());
    let prefix = conda::install("openjdk", &version.to_string(), cache)?;
    [prefix.join("lib/jvm"), prefix]
        .into_iter()
        .find(|home| home.join("bin/java").exists())
        .context("the package has no bin/java")
}

fn home_of_java_on_path() -> Option<PathBuf> {
    let java = which::which("java").ok()?.canonicalize().ok()?;
    let beside = java.ancestors().skip(2).take(2).find(|home| version_of(home).is_some());
    beside.map(Path::to_owned).or_else(|| {
        // A version manager's shim, or the stub of macOS: only the JVM knows where it is.
        let output =
            Command::new(&java).args(["-XshowSettings:properties", "-version"]).output().ok()?;
        let settings = String::from_utf8_lossy(&output.stderr).into_owned();
        let home = settings.lines().find_map(|line| line.trim().strip_prefix("java.home = "))?;
        Some(home.trim_end_matches("/jre").into())
    })
}

fn installed_homes(environment: &Environment) -> Vec<PathBuf> {
    let sdkman = environment.path("HOME").unwrap_or_default().join(".sdkman/candidates/java");
    let macos = list_folder("/Library/Java/JavaVirtualMachines".as_ref())
        .into_iter()
        .map(|bundle| bundle.join("Contents/Home"));
    [list_folder("/usr/lib/jvm".as_ref()), list_folder(&sdkman), macos.collect()].concat()
}

/// The feature version, from the `release` file; Java 8's JRE has it in the JDK around it.
fn version_of(home: &Path) -> Option<u32> {
    let release = read_text(&home.join("release"))
        .or_else(|error| {
            if home.ends_with("jre") {
                read_text(&home.with_file_name("release"))
            } else {
                Err(error)
            }
        })
        .ok()?;
    release_version(&release).filter(|_| home.join("bin/java").exists())
}

/// The feature version in the text of a JVM's `release` file.
pub fn release_version(release: &str) -> Option<u32> {
    let version =
        release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION="))?.trim_matches('"');
    version.strip_prefix("1.").unwrap_or(version).split(['.', '-', '_', '+']).next()?.parse().ok()
}
