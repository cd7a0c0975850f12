//! Choosing the Spark for a project.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_content::{Cache, Digest};
use firepot_report::{note, refuse, step, warn};
use firepot_spark::{Environment, Runtime, Version, VersionSpecifiers, Wanted};

use crate::releases::{self, Choice};
use crate::{apache, installed_spark, probe, pypi};

/// `pinned`, from `firepot.toml`, beats an installed Spark, which beats what the build files want.
pub fn find_spark(
    wanted: &Wanted,
    pinned: Option<&str>,
    project: &Path,
    environment: &Environment,
    cache: &Cache,
) -> Result<Runtime> {
    let pin = match pinned.map(|text| (text, Wanted::release(text))) {
        Some((text, None)) => {
            refuse!("`{text}` in firepot.toml is not a Spark version"; "write it as \"4.1\" or \"4.1.4\"")
        }
        other => other.and_then(|(_, pin)| pin),
    };
    let installed = installed_spark(project, environment).map(|home| probe(&home));
    let runtime = match (installed, &pin) {
        (Some(installed), None) => installed?,
        (Some(Ok(installed)), Some(pin)) if satisfies(&installed, pin) => installed,
        (_, Some(_)) => {
            let runtime = fetched(
                &Wanted { spark: pin.clone(), ..wanted.clone() },
                true,
                environment,
                cache,
            )?;
            check_fit(&runtime, wanted, &runtime.home.to_string_lossy())?;
            return Ok(runtime);
        }
        (None, None) => return fetched(wanted, false, environment, cache),
    };
    check_fit(&runtime, wanted, &runtime.home.to_string_lossy())?;
    Ok(runtime)
}

/// Checks a Spark that the target dictates, such as a base image's, against the project.
pub fn check_target(
    runtime: &Runtime,
    wanted: &Wanted,
    pinned: Option<&str>,
    place: &str,
) -> Result<()> {
    if let Some(text) =
        pinned.filter(|text| !Wanted::release(text).is_some_and(|pin| satisfies(runtime, &pin)))
    {
        refuse!("firepot.toml asks for Spark {text}, but {place} has {}", runtime.version; "remove `spark` from [runtime], or use another base");
    }
    check_fit(runtime, wanted, place)
}

fn satisfies(runtime: &Runtime, specifiers: &VersionSpecifiers) -> bool {
    let numbers = runtime
        .version
        .split(['.', '-'])
        .take(3)
        .map(|part| part.parse::<u64>().unwrap_or_default());
    specifiers.contains(&Version::new(numbers))
}

fn check_fit(runtime: &Runtime, wanted: &Wanted, place: &str) -> Result<()> {
    let Runtime { version, scala, .. } = runtime;
    if let Some(theirs) = wanted.scala.as_ref().filter(|theirs| *theirs != scala) {
        refuse!(
            "the application is built for Scala {theirs}, but Spark {version} in {} runs Scala {scala}", place;
            "build for Scala {scala}, or choose another Spark with SPARK_HOME or [runtime] in firepot.toml"
        );
    }
    if let Some(asked) = wanted.spark.as_ref().filter(|asked| !satisfies(runtime, asked)) {
        let is_same_line = releases::line_of(asked) == Some(runtime.line);
        let text = format!(
            "{} asks for Spark {}; using {version} from {}",
            wanted.source,
            describe(asked),
            place
        );
        if is_same_line { note(text) } else { warn(text) }
    }
    Ok(())
}

fn describe(specifiers: &VersionSpecifiers) -> String {
    specifiers.to_string().trim_start_matches("==").to_owned()
}

fn fetched(
    wanted: &Wanted,
    is_pinned: bool,
    environment: &Environment,
    cache: &Cache,
) -> Result<Runtime> {
    // Remembered, so that a project stays on one release and later runs need no network.
    let ask = (
        wanted.spark.as_ref().map(ToString::to_string),
        &wanted.scala,
        wanted.python.as_ref().map(ToString::to_string),
    );
    let key = Digest::of_key(&("spark release", ask));
    let cached: Vec<Choice> =
        cache.entry_suffixes("spark-").iter().filter_map(|name| Choice::parse(name)).collect();
    let remembered = cache
        .recall::<String>(&key)
        .and_then(|name| Choice::parse(&name))
        .filter(|choice| cached.contains(choice));
    let known =
        remembered.or_else(|| cached.into_iter().filter(|choice| choice.fits(wanted)).max());
    let mut index = None;
    let choice = match known {
        Some(choice) => choice,
        None => releases::nearest(index.insert(pypi::releases(environment)?).keys(), wanted)?,
    };
    if let Some(asked) = wanted.spark.as_ref().filter(|asked| !asked.contains(&choice.version)) {
        if is_pinned {
            refuse!("there is no Spark {} to fetch", describe(asked); "set `spark = \"{}\"` under [runtime], the nearest release", choice.version);
        }
        note(format!(
            "{} asks for Spark {}; using {}, the nearest that can run here",
            wanted.source,
            describe(asked),
            choice.version
        ));
    }
    let home = install(&choice, index, environment, cache)?;
    cache.remember(&key, &choice.to_string());
    probe(&home)
}

fn install(
    choice: &Choice,
    index: Option<pypi::Releases>,
    environment: &Environment,
    cache: &Cache,
) -> Result<PathBuf> {
    let fetch = |folder: &Path| {
        step(format!("fetching Spark {} for Scala {}", choice.version, choice.scala));
        if !choice.is_on_pypi() {
            return apache::fetch(choice, folder, environment);
        }
        let index = index.map_or_else(|| pypi::releases(environment), Ok)?;
        pypi::fetch(
            index.get(&choice.version).context("the package index no longer lists it")?,
            folder,
        )
    };
    cache
        .entry(&format!("spark-{choice}"), fetch)
        .with_context(|| format!("cannot fetch Spark {}", choice.version))
}
