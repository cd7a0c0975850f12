//! `firepot.lock`: what was chosen for a project that has no lock of its own.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use firepot_content::{Blob, Cache, Digest, read_toml};
use firepot_fetch::CondaPackage;
use firepot_report::{WithHint, note, refuse};
use serde::{Deserialize, Serialize};

use crate::pin::Pin;

pub const LOCK_NAME: &str = "firepot.lock";
const VERSION: i64 = 1;
const HEADING: &str = "# Written by firepot. Commit it; delete it to move to newer versions.\n";

#[derive(Default, Serialize, Deserialize)]
struct Lockfile {
    version: i64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    environment: Vec<Resolution>,
    /// The digest of an image's class cache layer, by what stands for its JVM and Spark.
    #[serde(default, rename = "class-caches", skip_serializing_if = "BTreeMap::is_empty")]
    class_caches: BTreeMap<Digest, Digest>,
}

/// What was chosen for one file and one target.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub(crate) struct Resolution {
    pub source: String,
    pub system: String,
    pub python: String,
    /// Whether it adds to a base image's Python.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub on_base: bool,
    /// Digests of what was asked for, by which a later build tells whether the choice still holds.
    pub conda_inputs: String,
    pub pypi_inputs: String,
    pub conda: Vec<CondaPackage>,
    pub pypi: Vec<Pin>,
}

impl Resolution {
    pub fn minor(&self) -> Option<u64> {
        self.python.strip_prefix("3.")?.parse().ok()
    }

    pub fn subject(&self) -> (&str, &str, &str, bool) {
        (&self.source, &self.system, &self.python, self.on_base)
    }
}

pub(crate) fn read_lock(root: &Path) -> Result<Vec<Resolution>> {
    Ok(read(root)?.environment)
}

pub fn locked_class_cache(root: &Path, key: &Digest) -> Result<Option<Digest>> {
    Ok(read(root)?.class_caches.remove(key))
}

pub fn lock_class_cache(root: &Path, key: &Digest, layer: &Digest, cache: &Cache) -> Result<()> {
    update(root, cache, |lock| lock.class_caches.extend([(key.clone(), layer.clone())]))
}

fn read(root: &Path) -> Result<Lockfile> {
    const AFRESH: &str = "restore it from version control, or delete it to choose versions afresh";
    let path = root.join(LOCK_NAME);
    let Some(lock) = read_toml(&path).with_hint(AFRESH)? else { return Ok(Lockfile::default()) };
    if lock.get("version").and_then(toml::Value::as_integer) > Some(VERSION) {
        refuse!("{} is from a later firepot", path.display(); "upgrade firepot");
    }
    let lock =
        lock.try_into::<Lockfile>().with_context(|| format!("cannot read {}", path.display()));
    lock.with_hint(AFRESH)
}

/// In place of the earlier one for its file and target.
pub(crate) fn record(resolution: &Resolution, root: &Path, cache: &Cache) -> Result<()> {
    update(root, cache, |Lockfile { environment: all, .. }| {
        all.retain(|other| other.subject() != resolution.subject());
        all.push(resolution.clone());
        all.sort_by(|left, right| left.subject().cmp(&right.subject()));
    })?;
    note(format!("recorded the chosen versions in {LOCK_NAME}"));
    Ok(())
}

fn update(root: &Path, cache: &Cache, change: impl FnOnce(&mut Lockfile)) -> Result<()> {
    let _alone =
        cache.lock(&format!("lock-{}", Digest::of(root.as_os_str().as_encoded_bytes())))?;
    let (path, mut lock) = (root.join(LOCK_NAME), Lockfile { version: VERSION, ..read(root)? });
    change(&mut lock);
    let text = toml::to_string_pretty(&lock)?;
    Blob::from_bytes(LOCK_NAME, format!("{HEADING}{text}")).replace(&path)
}

#[test]
fn a_format_1_lock_opens() {
    let root = tempfile::tempdir().unwrap();
    let text = r#"version = 1
        [[environment]]
        source = "requirements.txt"
        system = "linux/amd64 with glibc 2.28"
        python = "3.10"
        conda-inputs = "1"
        pypi-inputs = "2"
        conda = [{ name = "tk", version = "8", channel = "conda-forge", file = "linux-64/tk-8-0.conda", sha256 = "ab" }]
        pypi = [{ name = "six", version = "1.17.0", hashes = ["sha256:cd"] }, { name = "lib", path = "libs/lib" }]"#;
    std::fs::write(root.path().join(LOCK_NAME), text).unwrap();
    let [resolution] = &read_lock(root.path()).unwrap()[..] else { panic!("one environment") };
    assert_eq!(
        (resolution.minor(), &*resolution.conda[0].file),
        (Some(10), "linux-64/tk-8-0.conda")
    );
    assert_eq!(resolution.pypi[0].conditions(), " --hash=sha256:cd");
    assert_eq!(resolution.pypi[1].path.as_deref(), Some("libs/lib"));
}
