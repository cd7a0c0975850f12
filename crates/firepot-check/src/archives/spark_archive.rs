//! `spark.yarn.archive`, from which every container takes Spark's jars.

use anyhow::Result;
use firepot_spark::{Master, Runtime, Submission};
use serde::{Deserialize, Serialize};

use super::shelf::{Shelf, path_of};
use super::{Member, Survey, damage};
use crate::Finding;

const KEY: &str = "spark.yarn.archive";
const FIX: &str = "leave spark.yarn.archive unset, since firepot stores Spark's jars once, or make it with `jar c0f spark.zip -C \"$SPARK_HOME/jars\" .`";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct SparkJars {
    /// The path of Spark's core, the shortest if there are several.
    core: Option<String>,
}

impl Survey for SparkJars {
    const NAME: &str = "Spark's jars 1";
    const VERIFIES_UP_TO: u64 = 0;

    fn take(&mut self, member: &mut Member) {
        let (name, path) = (member.file_name(), member.path());
        if name.starts_with("spark-core_")
            && name.ends_with(".jar")
            && self.core.as_ref().is_none_or(|known| path.len() < known.len())
        {
            self.core = Some(path.to_owned());
        }
    }
}

pub(super) fn check(submission: &Submission, shelf: &Shelf) -> Result<Option<Finding>> {
    let Submission { settings, runtime, environment, master, .. } = submission;
    let archive = if *master == Master::Yarn { settings.resources(KEY)?.pop() } else { None };
    let Some(archive) = archive else { return Ok(None) };
    if let Some(finding) = damage::not_unpacked(&archive) {
        return Ok(Some(finding.proven(true)));
    }
    let core = match path_of(&archive).and_then(|path| shelf.survey::<SparkJars>(path)) {
        Some(Ok(jars)) => jars.core,
        Some(Err(damage)) => return Ok(Some(damage::of_archive(&damage, &archive))),
        None => return Ok(None),
    };
    let name = archive.file_name();
    let misplaced = |why: String| {
        let message = format!("{name}, the {KEY}, does not have Spark's jars at its root");
        Finding::new("yarn-archive-layout", message, FIX).because(why)
    };
    let has_other_source = environment.get("SPARK_DIST_CLASSPATH").is_some()
        || settings.iter().any(|(key, _)| key.ends_with(".extraClassPath"));
    let artifact = format!("spark-core_{}", runtime.scala);
    Ok(match core {
        // It may hold one assembly, under any name.
        None => Some(misplaced("it has no spark-core jar".to_owned())),
        Some(core) if core.contains('/') => {
            Some(misplaced(format!("it has {core}, in a folder")).proven(!has_other_source))
        }
        Some(core) if Runtime::version_in_name(&core, &artifact) == Some(&runtime.version) => None,
        Some(core) => Some(
            Finding::new(
                "yarn-archive-version",
                format!("{name}, the {KEY}, holds another Spark"),
                FIX,
            )
            .because(format!(
                "it has {core}, but this is Spark {} for Scala {}",
                runtime.version, runtime.scala
            )),
        ),
    })
}
