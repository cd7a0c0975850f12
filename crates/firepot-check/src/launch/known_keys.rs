//! The `spark.*` keys that a distribution names in the classes that define its settings.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use firepot_content::{Digest, map_parallel};
use firepot_jvm::ClassFile;

use crate::{Subject, zip};

const HURRIED_SCAN: Duration = Duration::from_millis(40);
/// Every Spark has over a thousand. An image's jars are here only by name, and give a few.
const FEWEST_KEYS: usize = 500;
/// Classes that read settings, though their names do not say so.
const READERS: [&str; 6] =
    ["Constants$", "HiveUtils$", "SparkContext", "SparkContext$", "SparkSubmit", "Utils$"];
/// Keys that Spark puts together as it runs, or reads in Python.
const UNSEEN: &str = "spark.kubernetes.authenticate.driver.serviceAccountName
spark.kubernetes.authenticate.executor.serviceAccountName
spark.kubernetes.authenticate.serviceAccountName
spark.python.profile
spark.python.worker.memory";

/// One on each line; a family of keys ends in a dot. Empty if they cannot be had.
pub(super) fn known_keys(Subject { submission, cache, .. }: &Subject, is_hurried: bool) -> String {
    let runtime = &submission.runtime;
    let jars = Vec::from_iter(runtime.jars.iter().filter(|name| name.starts_with("spark-")));
    let own_home = submission.environment.path("SPARK_HOME").filter(|home| *home != runtime.home);
    let memo = Digest::of_key(&("setting keys", 1, &runtime.home, &own_home, &jars));
    // An empty memo says that a hurried scan has been tried.
    if let Some(keys) = cache.recall::<String>(&memo).filter(|keys| is_hurried || !keys.is_empty())
    {
        return keys;
    }
    let deadline = is_hurried.then(|| Instant::now() + HURRIED_SCAN);
    let of_home = |home: &Path| {
        let found = map_parallel(&jars, |name| scan(&home.join("jars").join(name), deadline));
        let keys = BTreeSet::from_iter(found.ok()?.into_iter().flatten());
        (keys.len() >= FEWEST_KEYS).then(|| Vec::from_iter(keys).join("\n") + "\n" + UNSEEN)
    };
    let keys = of_home(&runtime.home).or_else(|| of_home(&own_home?)).unwrap_or_default();
    cache.remember(&memo, &keys);
    keys
}

fn scan(jar: &Path, deadline: Option<Instant>) -> anyhow::Result<Vec<String>> {
    let (mut places, mut keys) = (Vec::new(), Vec::new());
    let file = zip::list(jar, |name, _, place| {
        places.extend(str::from_utf8(name).is_ok_and(defines_settings).then_some(place))
    })?;
    for place in places {
        anyhow::ensure!(deadline.is_none_or(|end| Instant::now() < end), "out of time");
        let bytes = zip::read(&file, place)?;
        let is_key = |text: &&str| {
            text.starts_with("spark.")
                && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
        };
        keys.extend(ClassFile::parse(&bytes)?.texts().filter(is_key).map(String::from));
    }
    Ok(keys)
}

fn defines_settings(entry: &str) -> bool {
    let class =
        entry.strip_prefix("org/apache/spark/").and_then(|rest| rest.strip_suffix(".class"));
    let Some((package, name)) = class.map(|class| class.rsplit_once('/').unwrap_or(("", class)))
    else {
        return false;
    };
    package.ends_with("config")
        || ["Conf", "Conf$", "Config$", "ConfHelper$"].iter().any(|suffix| name.ends_with(suffix))
        || READERS.contains(&name)
}
