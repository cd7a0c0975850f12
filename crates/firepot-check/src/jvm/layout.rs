//! The class path that Spark will give a driver or an executor, as far as it can be known here.

use std::path::{Path, PathBuf};

use anyhow::Result;
use firepot_content::list_folder;
use firepot_spark::{DeployMode, Language, Location, Master, Resource, Submission};
use serde::Serialize;

use super::Target;
use super::index::JarFile;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(super) enum Role {
    Driver,
    Executor,
}

#[derive(Debug, Serialize)]
pub(super) struct Layout {
    pub role: Role,
    /// Ahead of Spark's jars in the JVM's own loader, and the setting that puts them there.
    pub ahead: Vec<JarFile>,
    pub ahead_key: String,
    pub spark: Vec<JarFile>,
    /// `SPARK_DIST_CLASSPATH`.
    pub behind: Vec<JarFile>,
    /// These two are in a loader of their own, which asks the JVM's first unless `user_first`.
    pub application: Vec<JarFile>,
    pub libraries: Vec<JarFile>,
    pub user_first: Option<String>,
    /// There are jars that cannot be read here, so a class that is not found may yet exist.
    pub is_open: bool,
    /// Such a jar may also hide a class that is found, so nothing is proven.
    pub may_be_hidden: bool,
}

impl Layout {
    pub fn of(submission: &Submission, target: &Target, role: Role) -> Result<Self> {
        let Submission { app, settings, environment, master, runtime, .. } = submission;
        let prefix = if role == Role::Driver { "spark.driver" } else { "spark.executor" };
        let is_here = role == Role::Driver && submission.deploy_mode == DeployMode::Client;
        let first_key = format!("{prefix}.userClassPathFirst");
        let spark = runtime.jars.iter().map(|name| JarFile::at(name, target.spark_jars.join(name)));
        let mut layout = Self {
            role,
            ahead: Vec::new(),
            ahead_key: format!("{prefix}.extraClassPath"),
            spark: spark.flatten().collect(),
            behind: Vec::new(),
            application: Vec::new(),
            libraries: Vec::new(),
            user_first: (settings.boolean(&first_key)? == Some(true)).then_some(first_key),
            is_open: false,
            may_be_hidden: false,
        };

        let is_jvm = app.language == Language::Jvm;
        let primary: Vec<_> = is_jvm.then(|| jar_of(&app.primary, is_here)).into_iter().collect();
        let built = app.libraries.iter().map(|library| JarFile::at(&library.name, &library.path));
        let libraries: Vec<_> =
            built.chain(app.jars.iter().map(|jar| jar_of(jar, is_here))).collect();
        let shipped = |name: &str| {
            let mut all = app.jars.iter().chain(&app.files).chain([&app.primary]);
            all.find(|file| file.link_name() == name).and_then(|file| jar_of(file, false))
        };
        let entries = |path: Option<&str>| -> Vec<Option<JarFile>> {
            let entries = path.unwrap_or_default().split(':').filter(|entry| !entry.is_empty());
            match is_here {
                true => entries.flat_map(jars_at).collect(),
                false => entries.map(|entry| shipped(entry.trim_start_matches("./"))).collect(),
            }
        };
        let ahead = entries(settings.get(&layout.ahead_key));
        let behind = entries(environment.get("SPARK_DIST_CLASSPATH"));

        let has_other_spark = !is_here
            && match master {
                Master::Yarn => ["spark.yarn.archive", "spark.yarn.jars"]
                    .iter()
                    .any(|key| settings.get(key).is_some()),
                Master::Kubernetes => !target.is_exact,
                // A worker has a Spark of its own, to which jars may have been added.
                Master::Standalone => true,
                Master::Local => false,
            };
        let options = settings.get(&format!("{prefix}.extraJavaOptions")).unwrap_or_default();
        let has_gap = |jars: &[Option<JarFile>]| jars.iter().any(Option::is_none);
        layout.may_be_hidden = has_other_spark
            || has_gap(&ahead)
            || has_gap(&primary)
            || ["-javaagent", "-Xbootclasspath"].iter().any(|option| options.contains(option));
        layout.is_open = layout.may_be_hidden
            || has_gap(&libraries)
            || submission.jars_as_given.is_some()
            || has_gap(&behind)
            || runtime.hadoop.is_none()
            || !is_here
                && (target.has_other_jars
                    || settings.get("spark.yarn.populateHadoopClasspath").is_some())
            || !settings.list("spark.jars.packages").is_empty();
        let known = |jars: Vec<Option<JarFile>>| jars.into_iter().flatten().collect();
        (layout.ahead, layout.behind) = (known(ahead), known(behind));
        (layout.application, layout.libraries) = (known(primary), known(libraries));

        const YARN_FIRST: &str = "spark.yarn.user.classpath.first";
        if *master == Master::Yarn && !is_here && settings.boolean(YARN_FIRST)? == Some(true) {
            layout.ahead.extend(layout.application.iter().chain(&layout.libraries).cloned());
            layout.ahead_key = YARN_FIRST.to_owned();
        }
        Ok(layout)
    }

    /// Whether classes would be found differently than in `other`.
    pub fn differs_from(&self, other: &Self) -> bool {
        let paths =
            |layout: &Self| layout.ahead.iter().map(|jar| jar.path.clone()).collect::<Vec<_>>();
        self.user_first.is_some() != other.user_first.is_some() || paths(self) != paths(other)
    }

    pub fn users_jars(&self) -> impl Iterator<Item = &JarFile> {
        self.ahead.iter().chain(&self.application).chain(&self.libraries)
    }
}

fn jar_of(resource: &Resource, is_here: bool) -> Option<JarFile> {
    let path = match &resource.location {
        Location::Client(path) => path.clone(),
        Location::Made(blob) => blob.path()?.to_owned(),
        Location::Node(path) if is_here => PathBuf::from(path),
        Location::Node(_) | Location::Remote(_) => return None,
    };
    JarFile::at(resource.file_name(), path)
}

/// One entry of a class path on this machine. `None` stands for a folder that may hold classes.
fn jars_at(entry: &str) -> Vec<Option<JarFile>> {
    let jar = |path: &Path| JarFile::at(path.file_name()?.to_string_lossy(), path);
    let has_suffix = |path: &Path, suffix: &str| {
        path.extension().is_some_and(|own| own.eq_ignore_ascii_case(suffix))
    };
    let path = std::path::absolute(entry).unwrap_or_default();
    match path.parent().filter(|_| path.ends_with("*")) {
        Some(folder) => list_folder(folder)
            .iter()
            .filter(|path| has_suffix(path, "jar"))
            .map(|path| jar(path))
            .collect(),
        None if path.is_file() => vec![jar(&path)],
        None => {
            let may_be_code = |path: &PathBuf| path.is_dir() || has_suffix(path, "class");
            list_folder(&path).iter().any(may_be_code).then_some(None).into_iter().collect()
        }
    }
}
