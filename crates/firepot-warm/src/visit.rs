//! The application that trains a class cache on a cluster, where this machine lacks its JVM.

use std::io::Cursor;

use anyhow::Result;
use firepot_content::{Blob, ZipBuilder};
use firepot_spark::{App, DeployMode, Language, Location, Submission};

use crate::Seeds;

/// What the driver prints before the cache's SHA-256, once it can be fetched.
pub const READY: &str = "class cache ready: ";
pub const VISIT_PORT: u16 = 7099;

/// How the cache gets back to this machine.
pub enum Delivery {
    /// A YARN container writes it to this URL.
    To(String),
    /// A pod serves it on [`VISIT_PORT`].
    Served,
}

/// Replaces the user's application. Their queue, accounts and other settings stay.
pub fn turn_into_visit(
    submission: &mut Submission,
    class_path: &[String],
    delivery: Delivery,
) -> Result<()> {
    let (destination, seeds) = match delivery {
        Delivery::To(url) => (url, Seeds::Yarn),
        Delivery::Served => (VISIT_PORT.to_string(), Seeds::Kubernetes),
    };
    let mut jar = ZipBuilder::new(Cursor::new(Vec::new()));
    jar.add_bytes("META-INF/MANIFEST.MF", b"Manifest-Version: 1.0\n")?;
    let made = |name: &str, bytes: &[u8]| Location::Made(Blob::from_bytes(name, bytes)).into();
    let mut app = App::new(Language::Jvm, made("training.jar", &jar.finish()?.into_inner()));
    app.main_class = Some("org.codehaus.janino.SimpleCompiler".to_owned());
    app.args = vec!["Visit.java".to_owned(), "Visit".to_owned(), destination, class_path.join(":")];
    app.args.extend(submission.runtime.module_options.iter().cloned());
    let files = seeds.kit().into_iter().chain([("Visit.java", include_str!("Visit.java"))]);
    app.files = files.map(|(name, text)| made(name, text.as_bytes())).collect();
    (submission.app, submission.deploy_mode) = (app, DeployMode::Cluster);

    let settings = &mut submission.settings;
    // These name classes that only the user's application has.
    for key in ["spark.plugins", "spark.extraListeners", "spark.kryo.registrator"] {
        settings.remove(key);
    }
    for (key, value) in [
        ("spark.app.name", "firepot warm"),
        ("spark.submit.deployMode", "cluster"),
        ("spark.driver.memory", "512m"),
        ("spark.driver.memoryOverhead", "2048m"),
        ("spark.yarn.maxAppAttempts", "1"),
        // No executors.
        ("spark.dynamicAllocation.enabled", "true"),
        ("spark.dynamicAllocation.shuffleTracking.enabled", "true"),
        ("spark.dynamicAllocation.minExecutors", "0"),
        ("spark.dynamicAllocation.initialExecutors", "0"),
        ("spark.executor.instances", "0"),
    ] {
        settings.derive(key, value);
    }
    Ok(())
}
