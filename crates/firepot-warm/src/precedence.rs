//! A class cache needs Spark's jars at the head of the class path. They may move there only if no
//! class or resource then comes from another place than before.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use firepot_content::{Cache, Digest, list_folder, map_parallel};
use firepot_jvm::Jar;
use firepot_spark::Runtime;

/// The files and folders at the top of Spark's jars.
pub struct SparkNames(pub BTreeSet<String>);

impl SparkNames {
    /// `key` must stand for those jars.
    pub fn remembered(key: &Digest, spark: &Runtime, cache: &Cache) -> Result<Self> {
        Self::remembered_in(key, cache, || {
            Ok(spark.jars.iter().map(|name| spark.jar_path(name)).collect())
        })
    }

    pub fn remembered_in(
        key: &Digest,
        cache: &Cache,
        jars: impl FnOnce() -> Result<Vec<PathBuf>>,
    ) -> Result<Self> {
        let key = Digest::of_key(&("names in Spark's jars", key));
        if let Some(names) = cache.recall(&key) {
            return Ok(Self(names));
        }
        let top = |name: String| name.split('/').next().unwrap_or_default().to_owned();
        let names = map_parallel(&jars()?, |jar| {
            anyhow::Ok(BTreeSet::from_iter(Jar::open(jar)?.names().map(top)))
        })?;
        let names = names.into_iter().flatten().collect();
        cache.remember(&key, &names);
        Ok(Self(names))
    }

    /// Fails if a folder with an entry of that name must stay ahead of Spark's jars.
    pub fn allow_name(&self, name: &str) -> Result<()> {
        if self.0.contains(name) {
            bail!("the job's `{name}` must stay ahead of the one in Spark's jars");
        }
        Ok(())
    }

    /// The same for an entry of a class path on this machine. Any jar shares `META-INF`.
    pub fn allow_entry(&self, entry: &str) -> Result<()> {
        let path = Path::new(entry.strip_suffix('*').unwrap_or(entry));
        if path.is_file() || entry.ends_with('*') && !list_folder(path).is_empty() {
            bail!("{entry} must stay ahead of Spark's jars");
        }
        let allow =
            |file: &Path| self.allow_name(&file.file_name().unwrap_or_default().to_string_lossy());
        list_folder(path).iter().try_for_each(|file| allow(file))
    }
}

#[test]
fn only_what_shares_no_name_may_move_behind_spark() {
    let names = SparkNames(["org", "core-default.xml"].map(String::from).into());
    let root = tempfile::tempdir().unwrap();
    for file in
        ["conf/log4j2.properties", "patch/org/A.class", "site/core-default.xml", "lib/a.jar"]
    {
        let path = root.path().join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, "").unwrap();
    }
    let allows = |entry| names.allow_entry(&format!("{}/{entry}", root.path().display())).is_ok();
    assert_eq!(["conf", "lib", "absent", "absent/*"].map(allows), [true; 4]);
    assert_eq!(["patch", "site", "lib/a.jar", "lib/*"].map(allows), [false; 4]);
}
