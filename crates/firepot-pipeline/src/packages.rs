//! `--packages` and `connectors`, resolved before the job leaves this machine.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_image::Base;
use firepot_jvm::Jar;
use firepot_launch::{submit_class_path, submit_java_options};
use firepot_packages::{
    Connector, EXCLUDES_KEY, IVY_HOME_KEY, IVY_SETTINGS_KEY, PACKAGES_KEY, Package,
    REPOSITORIES_KEY, Resolver, SparkJvm, Wish, without_logins,
};
use firepot_report::warn;
use firepot_runtime::{find_java, find_spark};
use firepot_spark::{
    App, DeployMode, Environment, Language, Location, Origin, Resource, Runtime, Settings,
    Submission, Wanted,
};

use crate::Firepot;
use crate::config::Config;
use crate::pods::PodImage;

impl Firepot {
    /// Adds the packages' jars after the user's own, as Spark does, and then the connectors'.
    /// Returns the connectors that were left out since the image has them.
    pub(crate) fn add_packages(
        &self,
        submission: &mut Submission,
        config: &Config,
        image: Option<&PodImage>,
    ) -> Result<Vec<String>> {
        let connectors =
            config.connectors.iter().map(|name| Connector::named(name, &submission.runtime));
        let connectors = connectors.collect::<Result<Vec<_>>>()?;
        if connectors.is_empty() && submission.settings.list(PACKAGES_KEY).is_empty() {
            return Ok(Vec::new());
        }
        let base = image.and_then(PodImage::base);
        let (mut in_image, mut shipped) = (Vec::new(), Vec::new());
        for (name, connector) in config.connectors.iter().zip(&connectors) {
            let is_there = base.is_some_and(|base| base.loads(&connector.artifact));
            if is_there { &mut in_image } else { &mut shipped }.push(name.clone());
        }
        let jvm = || self.resolving_jvm(submission, base.map(|base| (base, config)));
        let resolver = self.resolver(submission, &jvm)?;
        let packages = resolve_packages(&resolver, submission)?;
        let jars = with_connectors(packages.clone(), &shipped, &resolver, submission)?;
        submission.app.jars.extend(jars.iter().map(as_resource));
        // Spark puts every package on Python's path, at the price of a second copy of each.
        for package in packages.iter().filter(|_| submission.app.language == Language::Python) {
            if Jar::open(&package.path)?
                .names()
                .any(|name| name.ends_with(".py") || name.ends_with(".pyc"))
            {
                submission.app.py_files.push(as_resource(package));
            }
        }
        for (key, value) in connectors.iter().filter_map(|connector| connector.setting) {
            submission.settings.derive_if_unset(key, value);
        }
        retire_request(submission);
        if image.is_some() || submission.deploy_mode == DeployMode::Cluster {
            // These are paths on this machine.
            retire(submission, &[IVY_SETTINGS_KEY, IVY_HOME_KEY]);
        } else if let Some(given) = submission.settings.setting(IVY_SETTINGS_KEY).cloned() {
            // Spark would start a relative path at the current folder, not at firepot.toml's.
            let file = Resource::join(&submission.settings.resources(IVY_SETTINGS_KEY)?);
            submission.settings.set(IVY_SETTINGS_KEY, file, given.origin);
        }
        Ok(in_image)
    }

    /// The connectors' jars alone, for an image with no application or a JVM on this machine.
    /// `image` is given if `runtime` may be a base's.
    pub(crate) fn connector_jars(
        &self,
        names: &[String],
        settings: &Settings,
        environment: &Environment,
        runtime: &Runtime,
        image: Option<(&Base, &Config)>,
    ) -> Result<Vec<PathBuf>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let no_app = App::new(Language::Jvm, Location::Node(String::new()).into());
        let mut request =
            Submission::new(no_app, Settings::default(), environment.clone(), runtime.clone())?;
        request.settings = settings.clone();
        let jvm = || self.resolving_jvm(&request, image);
        let jars = with_connectors(Vec::new(), names, &self.resolver(&request, &jvm)?, &request)?;
        Ok(jars.into_iter().map(|jar| jar.path).collect())
    }

    /// Leaves `submission` as spark-submit's own resolution would.
    pub(crate) fn add_packages_as_spark_does(
        &self,
        submission: &mut Submission,
        java_home: &dyn Fn() -> Result<PathBuf>,
    ) -> Result<()> {
        if submission.settings.list(PACKAGES_KEY).is_empty() {
            return Ok(());
        }
        let jvm = || Ok(spark_jvm(&java_home()?, &submission.runtime, submission));
        let packages = resolve_packages(&self.resolver(submission, &jvm)?, submission)?;
        let app = &mut submission.app;
        app.jars.extend(packages.iter().map(as_resource));
        app.py_files
            .extend(packages.iter().filter(|_| app.language == Language::Python).map(as_resource));
        retire_request(submission);
        Ok(())
    }

    fn resolver<'a>(
        &'a self,
        submission: &'a Submission,
        jvm: &'a dyn Fn() -> Result<SparkJvm>,
    ) -> Result<Resolver<'a>> {
        let options = submit_java_options(&submission.settings, &submission.environment)?;
        Resolver::new(submission, &options, jvm, &self.cache)
    }

    fn resolving_jvm(
        &self,
        submission: &Submission,
        image: Option<(&Base, &Config)>,
    ) -> Result<SparkJvm> {
        let spark = match image {
            Some((base, config)) if base.spark(&self.cache)?.is_some() => {
                self.whole_spark(&submission.runtime, config)?
            }
            _ => submission.runtime.clone(),
        };
        let java_home =
            find_java(spark.java_versions(), false, &submission.environment, &self.cache)?;
        Ok(spark_jvm(&java_home, &spark, submission))
    }

    /// Of a base image's Spark only facts are known, so the same release stands in for it, or
    /// failing that one of its line.
    fn whole_spark(&self, runtime: &Runtime, config: &Config) -> Result<Runtime> {
        let find = |version: &str| {
            find_spark(
                &Wanted::default(),
                Some(version),
                &config.folder,
                &config.environment,
                &self.cache,
            )
        };
        let line = format!("{}.{}", runtime.line.0, runtime.line.1);
        find(&runtime.version)
            .or_else(|_| find(&line))
            .context("packages need a Spark on this machine to resolve them")
    }
}

fn spark_jvm(java_home: &Path, spark: &Runtime, submission: &Submission) -> SparkJvm {
    let class_path = submit_class_path(spark, &submission.settings, &submission.environment);
    SparkJvm { java_home: java_home.to_owned(), class_path }
}

fn resolve_packages(resolver: &Resolver, submission: &Submission) -> Result<Vec<Package>> {
    match &submission.settings.list(PACKAGES_KEY)[..] {
        [] => Ok(Vec::new()),
        items => resolver.resolve(&Wish::of(items)?),
    }
}

fn with_connectors(
    mut jars: Vec<Package>,
    names: &[String],
    resolver: &Resolver,
    submission: &Submission,
) -> Result<Vec<Package>> {
    for name in names {
        let connector = Connector::named(name, &submission.runtime)?;
        let more = missing_jars(&connector, resolver, submission, &jars);
        jars.extend(more.with_context(|| format!("cannot add the {name} connector"))?);
    }
    Ok(jars)
}

/// The connector's jars, less those that the runtime or the job has in any version, since that
/// copy would come first on the class path.
fn missing_jars(
    connector: &Connector,
    resolver: &Resolver,
    Submission { app, runtime, .. }: &Submission,
    resolved: &[Package],
) -> Result<Vec<Package>> {
    let libraries = app.libraries.iter().map(|library| library.name.clone());
    let own: Vec<String> = libraries.chain(app.jars.iter().map(Resource::file_name)).collect();
    let in_job = |artifact: &str| {
        let package = resolved.iter().find(|package| package.artifact == artifact);
        package
            .map(|package| &*package.version)
            .or(own.iter().find_map(|name| Runtime::version_in_name(name, artifact)))
    };
    let Connector { artifact, version, .. } = connector;
    if runtime.holds(artifact) {
        return Ok(Vec::new());
    }
    if let Some(theirs) = in_job(artifact).filter(|theirs| theirs != version) {
        warn(format!(
            "the job brings {artifact} {theirs}, but {version} is the one for this Spark; remove it, or the connector"
        ));
    }
    let mut jars = resolver.resolve(&connector.wish)?;
    jars.retain(|jar| !runtime.holds(&jar.artifact) && in_job(&jar.artifact).is_none());
    Ok(jars)
}

fn as_resource(package: &Package) -> Resource {
    Location::Client(package.path.clone()).into()
}

/// So that Spark does not resolve again. As under spark-submit, repositories from a property stay
/// for `ADD JAR ivy://`; but not one with a login, which Spark would print.
fn retire_request(submission: &mut Submission) {
    retire(submission, &[PACKAGES_KEY, EXCLUDES_KEY]);
    let Some(given) = submission.settings.remove(REPOSITORIES_KEY) else { return };
    let open: Vec<&str> =
        given.value.split(',').filter(|url| without_logins(url) == *url).collect();
    if open.is_empty() || given.origin == Origin::Flag("repositories") {
        submission.file_lists.set(REPOSITORIES_KEY, without_logins(&given.value), given.origin);
    } else {
        submission.settings.set(REPOSITORIES_KEY, open.join(","), given.origin);
    }
}

/// Takes settings away from Spark; a dry run still shows them.
fn retire(Submission { settings, file_lists, .. }: &mut Submission, keys: &[&str]) {
    for key in keys {
        if let Some(given) = settings.remove(key) {
            file_lists.set(key, given.value, given.origin);
        }
    }
}
