//! Asking Spark's resolver, unless its last answer still holds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use firepot_content::{Blob, Cache, Digest, Fingerprint};
use firepot_report::{refuse, step};
use firepot_spark::{Submission, Url, is_secret};
use serde::{Deserialize, Serialize};

use crate::ivy_settings::IvySettings;
use crate::jvm::SparkJvm;
use crate::wish::has_parts;
use crate::{EXCLUDES_KEY, IVY_HOME_KEY, REPOSITORIES_KEY, Wish, without_logins};

/// What steers Spark's resolver, or the JVM around it.
const VARIABLES: [&str; 4] =
    ["DEFAULT_ARTIFACT_REPOSITORY", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Package {
    pub artifact: String,
    pub version: String,
    /// Ends in the name that Spark gives the jar, `group_artifact-version.jar`.
    pub path: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Memo {
    packages: Vec<Package>,
    /// The jars in Ivy's folders. Deleting them there is how people make Spark fetch anew.
    watched: Vec<(PathBuf, Option<Fingerprint>)>,
}

pub struct Resolver<'a> {
    submission: &'a Submission,
    /// What `Resolve.java` is told, apart from the wish.
    request: BTreeMap<String, String>,
    ivy_settings: IvySettings,
    jvm: &'a dyn Fn() -> Result<SparkJvm>,
    cache: &'a Cache,
}

impl<'a> Resolver<'a> {
    /// `java_options` are those of spark-submit's JVM, whose `-D` may name proxies or Ivy's home.
    /// `jvm` is called only when Spark must be asked.
    pub fn new(
        submission: &'a Submission,
        java_options: &[String],
        jvm: &'a dyn Fn() -> Result<SparkJvm>,
        cache: &'a Cache,
    ) -> Result<Self> {
        let settings = &submission.settings;
        if let Some(item) = settings.list(EXCLUDES_KEY).iter().find(|item| !has_parts(item, 2)) {
            refuse!("cannot exclude the package `{item}`"; "write it as GROUP:ARTIFACT, with no version");
        }
        let ivy_settings = IvySettings::of(settings)?;
        let file = ivy_settings.files.first().map(|path| Url::of_path("file", path).to_string());
        let named = [
            ("excludes", settings.list(EXCLUDES_KEY).join(",")),
            ("repositories", settings.list(REPOSITORIES_KEY).join(",")),
            ("home", settings.get(IVY_HOME_KEY).unwrap_or_default().to_owned()),
            ("settings", file.unwrap_or_default()),
        ];
        let properties = java_options.iter().filter(|option| option.starts_with("-D"));
        let request = properties
            .map(|option| option.split_once('=').unwrap_or((option, "")))
            .map(|(name, value)| (name, value.to_owned()))
            .chain(named.into_iter().filter(|(_, value)| !value.is_empty()))
            .map(|(name, value)| (name.to_owned(), value))
            .collect();
        Ok(Self { submission, request, ivy_settings, jvm, cache })
    }

    /// The jars, in Spark's order.
    pub fn resolve(&self, wish: &Wish) -> Result<Vec<Package>> {
        let key = self.key(wish);
        if let Some(packages) = self.recall(&key) {
            return Ok(packages);
        }
        let jvm = (self.jvm)()?;
        // Ivy does not lock its cache.
        let _alone = self.cache.lock("ivy")?;
        if let Some(packages) = self.recall(&key) {
            return Ok(packages);
        }
        step(format!("resolving {}", wish.coordinates.join(", ")));
        let scratch = self.cache.scratch()?;
        let answer = jvm.ask(wish, &self.request, &self.submission.environment, scratch.path())?;
        let mut memo = Memo { packages: Vec::new(), watched: Vec::new() };
        for (mut package, download) in answer.jars {
            if download.starts_with(scratch.path()) {
                // A snapshot. Spark's copy may be an older one, and the next build replaces it.
                let name = package.path.file_name().unwrap_or_default().to_string_lossy();
                package.path = self.cache.keep(Blob::from_file(name, &download)?)?;
            }
            memo.watched.extend([&package.path, &download].map(|path| (path.clone(), seen(path))));
            memo.packages.push(package);
        }
        if answer.can_move || self.ivy_settings.has_unknown_input {
            self.cache.forget(&key);
        } else {
            self.cache.remember(&key, &memo);
        }
        Ok(memo.packages)
    }

    fn recall(&self, key: &Digest) -> Option<Vec<Package>> {
        let memo: Memo = self.cache.recall(key)?;
        let is_intact =
            |(path, then): &(PathBuf, _)| seen(path).is_some_and(|now| Some(now) == *then);
        let are_kept = memo.packages.iter().all(|package| self.cache.still_keeps(&package.path));
        (are_kept && memo.watched.iter().all(is_intact)).then_some(memo.packages)
    }

    /// Covers the Spark, the wish, the settings, and the files and variables that Ivy reads. Logins
    /// choose no jar, and stay out.
    fn key(&self, wish: &Wish) -> Digest {
        let Submission { runtime, environment, .. } = self.submission;
        let names = self.ivy_settings.variables.iter().map(String::as_str).chain(VARIABLES);
        let variables = names.filter_map(|name| Some((name, environment.get(name)?)));
        let request = self.request.iter().map(|(name, value)| (&**name, &**value));
        let public = |(name, value): (&str, &str)| {
            let value = without_logins(value);
            let words = value.split(' ').filter(|word| !is_secret(name, word));
            (name.to_owned(), words.collect::<Vec<_>>().join(" "))
        };
        let texts: Vec<_> = request.chain(variables).map(public).collect();
        let files: Vec<_> = self.ivy_settings.files.iter().map(|path| (path, seen(path))).collect();
        let program = Digest::of(crate::jvm::PROGRAM);
        Digest::of_key(&("packages", program, &runtime.version, wish, texts, files))
    }
}

fn seen(path: &Path) -> Option<Fingerprint> {
    Some(Fingerprint::of(&path.metadata().ok()?))
}
