//! The class cache for Spark as it is installed on this machine.

use std::net::{TcpListener, ToSocketAddrs};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use firepot_launch::{Java, ahead_of_spark, needs_launcher, submit_java_options};
use firepot_runtime::own_java;
use firepot_spark::{DeployMode, Environment, Runtime, Settings, Submission, Warming, Warmth};
use firepot_warm::{Jvm, Site, Slot, SparkNames, Tuning, prepend_options};

use super::WarmStart;
use super::background::Order;
use crate::Firepot;

impl Firepot {
    /// The JVM of a driver on this machine, or of Spark's own client.
    pub(crate) fn warm_java(
        &self,
        home: PathBuf,
        spark: &Runtime,
        settings: &Settings,
        environment: &Environment,
        warm: &mut WarmStart,
    ) -> Java {
        let mut java = Java::from(home.clone());
        let mut attempt = || {
            ensure!(!needs_launcher(spark, environment), "Spark's own launcher starts the JVM");
            let given = submit_java_options(settings, environment)?.join(" ");
            let tuning = Tuning::beside(&given, |name| environment.get(name), spark);
            java.options = tuning.for_compiler();
            tuning.allows_cache()?;
            let ahead = ahead_of_spark(spark, settings, environment);
            let Some((path, name)) = self.installed_cache(&home, spark, &ahead, warm.warming)?
            else {
                return Ok(Warmth::Untrained);
            };
            java.options.extend(tuning.for_intact_cache(&path));
            java.has_spark_first = true;
            Ok(Warmth::InUse(name))
        };
        if warm.is_on {
            let warmth = attempt();
            warm.record("this machine", warmth, || Order::here(&home, spark));
        }
        java
    }

    /// Workers can use this machine's class cache only if they are on it.
    pub(super) fn warm_workers(&self, submission: &mut Submission, warm: &mut WarmStart) {
        let Submission { settings, environment, runtime, deploy_mode, .. } = submission;
        let home = own_java(environment).unwrap_or_default();
        let has_driver = *deploy_mode == DeployMode::Cluster;
        let roles = ["executor"].into_iter().chain(has_driver.then_some("driver"));
        let tuning = |role| Tuning::of_role(role, &format!("spark.{role}Env"), settings, runtime);
        let jvms = Vec::from_iter(roles.map(|role| (role, tuning(role))));
        for (role, tuning) in &jvms {
            prepend_options(
                settings,
                &format!("spark.{role}.defaultJavaOptions"),
                &tuning.for_compiler(),
            );
        }
        let mut attempt = || {
            ensure!(
                has_master_here(settings),
                "they are on other machines, and cannot read this one's"
            );
            for (role, tuning) in &jvms {
                let key = format!("spark.{role}.extraClassPath");
                ensure!(settings.get(&key).is_none(), "{key} must stay ahead of Spark's jars");
                tuning.allows_cache()?;
            }
            let conf = Vec::from_iter(environment.get("SPARK_CONF_DIR"));
            let Some((path, name)) = self.installed_cache(&home, runtime, &conf, warm.warming)?
            else {
                return Ok(Warmth::Untrained);
            };
            let is_one_word = !path.contains(|character: char| {
                character.is_whitespace() || "\"'\\".contains(character)
            });
            ensure!(is_one_word, "the path of firepot's cache has blanks or quotes");
            for (role, tuning) in &jvms {
                prepend_options(
                    settings,
                    &format!("spark.{role}.defaultJavaOptions"),
                    &tuning.for_cache(&path),
                );
                settings.derive(
                    &format!("spark.{role}.extraClassPath"),
                    runtime.class_path().join(":"),
                );
            }
            Ok(Warmth::InUse(name))
        };
        let warmth = attempt();
        warm.record("the workers", warmth, || Order::here(&home, runtime));
    }

    /// Its path and its JVM's name, if Spark's jars may move before the entries `ahead`.
    fn installed_cache(
        &self,
        java_home: &Path,
        spark: &Runtime,
        ahead: &[&str],
        warming: Warming,
    ) -> Result<Option<(String, String)>> {
        let jvm = Jvm::at(java_home)?;
        let slot = Slot::for_this_machine(&jvm, spark, &self.cache)?;
        let names = SparkNames::remembered(&slot.key, spark, &self.cache)?;
        ahead.iter().try_for_each(|entry| names.allow_entry(entry))?;
        let found = slot.obtain(warming, |_| Ok(Site::on_this_machine(&jvm, spark)))?;
        // The JVM takes a colon for the end of one file's name and the start of another's.
        let text =
            |path: PathBuf| path.to_str().filter(|text| !text.contains(':')).map(String::from);
        let path = found.map(|path| text(path).context("the path of firepot's cache has a colon"));
        Ok(path.transpose()?.map(|path| (path, jvm.name)))
    }
}

fn has_master_here(settings: &Settings) -> bool {
    let master = settings.get("spark.master").unwrap_or_default().trim_start_matches("spark://");
    let is_here = |address: &str| {
        let mut addresses = address.to_socket_addrs().into_iter().flatten();
        addresses.any(|address| TcpListener::bind((address.ip(), 0)).is_ok())
    };
    master.split(',').all(is_here)
}
