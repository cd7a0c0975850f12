//! The Spark that will run an application, and the one that a project asks for.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use firepot_content::list_folder;

use crate::{Version, VersionSpecifiers};

/// What a distribution says about itself.
#[derive(Clone, Debug)]
pub struct Runtime {
    pub home: PathBuf,
    /// As the jars spell it, with any vendor's suffix.
    pub version: String,
    /// Major and minor version.
    pub line: (u64, u64),
    /// The binary version, such as `2.13`.
    pub scala: String,
    /// `None` for a build without Hadoop.
    pub hadoop: Option<String>,
    /// The Java version that Spark's classes were compiled for.
    pub minimum_java: u32,
    /// What every Spark JVM must be started with.
    pub module_options: Vec<String>,
    /// The names of the jars in `jars/`, sorted.
    pub jars: Vec<String>,
}

impl Runtime {
    pub const OLDEST_LINE: (u64, u64) = (3, 3);
    /// The newest line whose own client firepot's has been compared with.
    pub const NEWEST_LINE: (u64, u64) = (4, 3);

    pub fn jar_path(&self, name: &str) -> PathBuf {
        self.home.join("jars").join(name)
    }

    /// Its part of the class path on this machine. From Spark 4 on the launcher puts SLF4J first,
    /// ahead of the copies inside other jars.
    pub fn class_path(&self) -> Vec<String> {
        let logging =
            self.jars.iter().find(|name| self.line >= (4, 0) && name.starts_with("slf4j-api-"));
        let names = logging.map(String::as_str).into_iter().chain(["*"]);
        names.map(|name| self.jar_path(name).display().to_string()).collect()
    }

    /// Whether `jars/` has that Maven artifact, in whatever version.
    pub fn holds(&self, artifact: &str) -> bool {
        self.jars.iter().any(|name| Self::version_in_name(name, artifact).is_some())
    }

    /// The version in a jar's file name, if it is that artifact's.
    pub fn version_in_name<'a>(name: &'a str, artifact: &str) -> Option<&'a str> {
        let version = name.strip_prefix(artifact)?.strip_prefix('-')?.strip_suffix(".jar")?;
        // Google's connector has versions such as `hadoop3-2.2.28`.
        let number = version.trim_start_matches("hadoop");
        number.starts_with(|first: char| first.is_ascii_digit()).then_some(version)
    }

    /// Whether this is an Apache release of a line that the differential tests cover.
    pub fn is_compared(&self) -> bool {
        let is_apache =
            self.version.split('.').map(|part| part.parse::<u32>().is_ok()).eq([true; 3]);
        is_apache && (Self::OLDEST_LINE..=Self::NEWEST_LINE).contains(&self.line)
    }

    /// The Java versions that this Spark starts on. Nothing in a distribution states the newest.
    pub fn java_versions(&self) -> RangeInclusive<u32> {
        let newest = match self.line {
            (..4, _) => 17,
            (4, ..2) => 23,
            _ => u32::MAX,
        };
        self.minimum_java..=newest
    }

    /// The minor versions of Python 3 that a line's pickling works with.
    pub fn python_minors(line: (u64, u64)) -> RangeInclusive<u64> {
        match line {
            (3, ..4) => 7..=10,
            (3, 4) => 7..=11,
            (3, _) => 8..=12,
            (4, 0) => 9..=13,
            (4, 1 | 2) => 10..=14,
            _ => 11..=14,
        }
    }

    /// `pyspark.zip` and Py4J's zip.
    pub fn python_archives(&self) -> Vec<PathBuf> {
        let mut archives = list_folder(&self.home.join("python/lib"));
        archives.retain(|path| path.extension().is_some_and(|suffix| suffix == "zip"));
        archives.sort_by_key(|path| !path.ends_with("pyspark.zip"));
        archives
    }
}

/// What a project says about the runtime that it needs.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    pub spark: Option<VersionSpecifiers>,
    /// The file that asks for that Spark, for messages.
    pub source: String,
    /// Set only where the code depends on a Scala binary version.
    pub scala: Option<String>,
    pub minimum_java: u32,
    pub python: Option<VersionSpecifiers>,
    /// From `.python-version`: taken if the Spark allows it.
    pub preferred_python: Option<Version>,
}

impl Wanted {
    /// Whether some release of Python 3.`minor` satisfies the project.
    pub fn allows_python(&self, minor: u64) -> bool {
        let allows = |asked: &VersionSpecifiers| {
            (0..40).any(|patch| asked.contains(&Version::new([3, minor, patch])))
        };
        self.python.as_ref().is_none_or(allows)
    }

    /// `4.1.4` asks for that release and `4.1` for its line. A vendor's suffix is dropped.
    pub fn release(text: &str) -> Option<VersionSpecifiers> {
        let numbers = text.split(['.', '-']).take(3).take_while(|part| part.parse::<u32>().is_ok());
        let numbers: Vec<&str> = numbers.collect();
        let wildcard = if numbers.len() < 3 { ".*" } else { "" };
        format!("=={}{wildcard}", numbers.join(".")).parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vendors_builds_and_previews_were_never_compared() {
        let is_compared = |version: &str| {
            let runtime = Runtime {
                home: PathBuf::new(),
                version: version.to_owned(),
                line: (3, 5),
                scala: "2.12".to_owned(),
                hadoop: None,
                minimum_java: 8,
                module_options: Vec::new(),
                jars: Vec::new(),
            };
            runtime.is_compared()
        };
        assert!(is_compared("3.5.1"));
        for version in ["3.5.1-amzn-0", "3.5.1.7.3.1.0-197", "3.5.1.0-eep-930", "3.5.0-preview1"] {
            assert!(!is_compared(version), "{version}");
        }
    }
}
