//! Files that are neither on this machine nor on the staging file system.

use anyhow::Result;
use firepot_hadoop::HadoopConf;
use firepot_spark::{Location, Submission, Url};

use crate::delivery::SparkFiles;
use crate::hand_over::is_same_file_system;
use crate::{Yarn, in_place};

/// Why only Spark's client can read one of the files, if that is so.
pub(crate) fn needs_jvm(
    submission: &Submission,
    conf: &HadoopConf,
    staging: &Url,
    spark: &mut SparkFiles,
) -> Result<Option<String>> {
    let app = &submission.app;
    let resources = [&app.jars, &app.py_files, &app.files, &app.archives]
        .into_iter()
        .flatten()
        .chain([&app.primary]);
    for resource in resources.chain(spark.all().map(|resource| &*resource)) {
        if let Location::Remote(url) = &resource.location
            && !is_same_file_system(&conf.qualify(url)?, staging)
        {
            return Ok(Some(format!("{} is not on the staging file system", url.file_name())));
        }
    }
    Ok(None)
}

impl Yarn<'_> {
    /// Expands remote globs.
    pub(crate) fn gather(&self, submission: &mut Submission, spark: &mut SparkFiles) -> Result<()> {
        let app = &mut submission.app;
        for list in
            [&mut app.jars, &mut app.py_files, &mut app.files, &mut app.archives, &mut spark.jars]
        {
            in_place::expand_globs(list, self.staging_files()?, &self.conf)?;
        }
        Ok(())
    }
}
