//! `firepot env`: a Python environment as one archive.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_content::{Digest, Fingerprint, SourceFile};
use firepot_environment::{Choices, PythonEnvironment, Requirements, Target, pack_prefix};
use firepot_python::{find_root, wanted_by};
use firepot_report::refuse;
use firepot_runtime::{probe, pythons_for_line};
use firepot_spark::{Runtime, Version, Wanted};
use serde::Serialize;

use crate::Firepot;
use crate::config::Config;
use crate::outcome::EnvironmentSummary;

#[derive(Clone, Debug, Default)]
pub struct EnvironmentRequest {
    /// A project folder, a script, or a file that lists requirements.
    pub path: PathBuf,
    pub target: Option<String>,
    pub output: PathBuf,
    pub python: Option<String>,
    pub platform: Option<String>,
    pub glibc: Option<String>,
    /// An installed environment to pack, in place of building one.
    pub prefix: Option<PathBuf>,
}

#[derive(Debug, Serialize)]
pub struct PackedEnvironment {
    pub path: PathBuf,
    pub size: u64,
    #[serde(flatten)]
    pub summary: EnvironmentSummary,
}

impl Firepot {
    pub fn environment(&self, request: &EnvironmentRequest) -> Result<PackedEnvironment> {
        let output = std::path::absolute(&request.output)?;
        if !output.to_str().is_some_and(|name| name.ends_with(".tar.gz") || name.ends_with(".tgz"))
        {
            refuse!("Spark would not unpack {}", request.output.display(); "end the name with .tar.gz");
        }
        let folder = output.parent().unwrap_or(&output);
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let environment = self.requested_environment(request)?;
        self.write_archive(&environment, &output)
            .with_context(|| format!("cannot write {}", output.display()))?;
        self.cache.sweep_if_due();
        Ok(PackedEnvironment {
            size: output.metadata()?.len(),
            path: output,
            summary: (&environment).into(),
        })
    }

    fn requested_environment(&self, request: &EnvironmentRequest) -> Result<PythonEnvironment> {
        let path = request
            .path
            .canonicalize()
            .with_context(|| format!("cannot find {}", request.path.display()))?;
        let is_script = path.is_file() && path.extension() == Some("py".as_ref());
        let root = match path.parent() {
            _ if is_script => find_root(&path).0,
            Some(folder) if path.is_file() => folder,
            _ => &path,
        };
        let mut config = Config::load(&[root], request.target.as_deref())?;
        config.runtime.python = request.python.clone().or(config.runtime.python);
        config.runtime.glibc = request.glibc.clone().or(config.runtime.glibc);
        let mut choices = Choices { always: true, ..config.python_choices() };
        if let Some(prefix) = &request.prefix {
            let project =
                Requirements::read(root, None, &Choices { files: Some(Vec::new()), ..choices })?;
            return pack_prefix(prefix, &project, &self.cache);
        }
        if path.is_file() && !is_script {
            choices.files = Some(vec![path.clone()]);
        }
        let script = path.strip_prefix(root)?.to_str().filter(|_| is_script);
        let script = script.or(config.file.main.as_deref().filter(|main| main.ends_with(".py")));
        let mut wanted = wanted_by(root, script)?;
        config.pin_python(&mut wanted)?;
        let pythons = match config.runtime.python {
            Some(_) => (7..=Runtime::python_minors(Runtime::NEWEST_LINE).end() + 5)
                .filter(|minor| wanted.allows_python(*minor))
                .collect(),
            None => pythons_for_line(&wanted, spark_line(&wanted, &config))?,
        };
        let target = Target {
            system: config.node_system(request.platform.as_deref(), None)?,
            pythons,
            base: None,
        };
        Requirements::read(root, script, &choices)?
            .build(&target, &self.cache)?
            .context("it was asked for")
    }

    /// Whole or not at all, and not if the file is still as it was written.
    fn write_archive(&self, environment: &PythonEnvironment, output: &Path) -> Result<()> {
        let key = Digest::of_key(&("written environment", output, environment.key()));
        let fingerprint = || SourceFile::at(output).ok().map(|file| file.fingerprint);
        if self.cache.recall::<Fingerprint>(&key).is_some_and(|then| fingerprint() == Some(then)) {
            return Ok(());
        }
        environment.archive(&self.cache)?.replace(output)?;
        self.cache.remember(&key, &fingerprint());
        Ok(())
    }
}

/// The Spark that the environment is likely for, told without fetching one.
fn spark_line(wanted: &Wanted, config: &Config) -> (u64, u64) {
    let pinned = config.runtime.spark.as_deref().and_then(Wanted::release);
    let installed = || Some(probe(&config.environment.path("SPARK_HOME")?).ok()?.line);
    let newest_of = |asked: &firepot_spark::VersionSpecifiers| {
        let lines = (3..=4).flat_map(|major| (0..=5).map(move |minor| (major, minor)));
        let has_release = |(major, minor): &(u64, u64)| {
            (0..20).any(|patch| asked.contains(&Version::new([*major, *minor, patch])))
        };
        lines.filter(|line| *line <= Runtime::NEWEST_LINE).filter(has_release).max()
    };
    let asked = || wanted.spark.as_ref().and_then(newest_of);
    // With nothing to go by, a Python that both Spark 3.5 and 4 support.
    pinned.as_ref().and_then(newest_of).or_else(installed).or_else(asked).unwrap_or((3, 5))
}
