//! `firepot submit`: spark-submit's command line, on the user's own Spark and JVM.
//!
//! What looks wrong gets a warning, and then goes to Spark as it was typed. So Spark alone refuses,
//! in its own words and with its own exit code.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use firepot_jvm::Jar;
use firepot_launch::{ClientJvm, spark_launcher};
use firepot_report::{Hint, WithHint, causes, hints, refuse, warn};
use firepot_runtime::{Displaced, displaced_spark, probe};
use firepot_spark::{CommandLine, Environment, Reading, Runtime, Submission};

use crate::Firepot;
use crate::check::Occasion;
use crate::launch::java_home;
use crate::outcome::Outcome;
use crate::warm::WarmStart;

/// Linked under one of these names, firepot is `firepot submit`.
const SPARK_SUBMIT_NAMES: [&str; 3] = ["spark-submit", "spark2-submit", "spark3-submit"];

impl Firepot {
    /// What this process was called by, if that is one of spark-submit's names.
    pub fn spark_submit_link() -> Option<PathBuf> {
        let program = PathBuf::from(std::env::args_os().next()?);
        SPARK_SUBMIT_NAMES.iter().any(|name| program.ends_with(name)).then_some(program)
    }

    /// Returns only for a run on a cluster; otherwise this process becomes Spark's JVM.
    pub fn submit(&self, words: &[String]) -> Result<Outcome> {
        let outcome = Outcome::begin();
        // Before Spark is looked for, since this mistake is one on every Spark.
        CommandLine::parse(words)?;
        let spark = find_spark()?;
        let line = CommandLine::parse(&[&spark.options, words].concat())?;
        if line.is_for_spark {
            return Err(hand_over(&spark, words));
        }
        let read = enter(&spark).and_then(|(environment, runtime)| {
            Ok((Reading::of(&line, &environment, &runtime, main_class)?, environment, runtime))
        });
        let (reading, environment, runtime) = read.map_err(|fault| {
            warn_of(&fault);
            hand_over(&spark, words)
        })?;
        match reading {
            Reading::Submission(submission) => {
                self.guard(&submission, None, Occasion::Submit)?;
                return self.launch(*submission, outcome);
            }
            Reading::Driver(settings) if runtime.is_compared() => {
                // A driver only warns of a file that is missing, so that is left to it.
                if let Ok(job) = Reading::job(&line, &environment, &runtime, main_class) {
                    self.guard(&job, None, Occasion::Submit)?;
                }
                let (home, args) = (java_home(&environment)?, line.for_spark_submit());
                let mut warm = WarmStart::for_submit(&settings, &environment)?;
                let java = self.warm_java(home, &runtime, &settings, &environment, &mut warm);
                let jvm = ClientJvm::with_args(&java, &runtime, &settings, &environment, &args)?;
                return Err(jvm.exec());
            }
            Reading::Action(action, settings) if runtime.is_compared() => {
                if let Some(answered) = self.control(&action, &settings, &environment)? {
                    return Ok(answered);
                }
            }
            _ => {}
        }
        Err(hand_over(&spark, words))
    }

    /// Becomes stock spark-submit, because of `fault`. Returns only on failure.
    pub fn submit_as_stock(words: &[impl AsRef<OsStr>], fault: &anyhow::Error) -> anyhow::Error {
        warn_of(fault);
        find_spark().map_or_else(|error| error, |spark| hand_over(&spark, words))
    }
}

/// What spark-submit would run, and why it will probably refuse to.
pub(crate) fn job_of(words: &[String]) -> Result<(Submission, Option<anyhow::Error>)> {
    let spark = find_spark()?;
    let line = CommandLine::parse(&[&spark.options, words].concat())?;
    let (environment, runtime) = enter(&spark)?;
    let as_typed = || Reading::job(&line, &environment, &runtime, main_class);
    match Reading::of(&line, &environment, &runtime, main_class) {
        Ok(Reading::Submission(submission)) => Ok((*submission, None)),
        Ok(Reading::Driver(_)) => Ok((as_typed()?, None)),
        Err(fault) => match as_typed() {
            Ok(job) => Ok((job, Some(fault))),
            Err(_) => Err(fault),
        },
        Ok(_) => {
            refuse!("this command starts no job that firepot can check"; "give spark-submit's options and then a jar or a script")
        }
    }
}

fn main_class(jar: &Path) -> Option<String> {
    Jar::open(jar).ok()?.manifest_main_class().ok()?
}

fn find_spark() -> Result<Displaced> {
    displaced_spark(Firepot::spark_submit_link().as_deref(), &Environment::of_process())
        .context("cannot find Spark")
        .with_hint("set SPARK_HOME; unlike `firepot run`, `submit` never fetches a Spark")
}

fn enter(spark: &Displaced) -> Result<(Environment, Runtime)> {
    let (mut environment, mut runtime) = (spark.environment.clone(), probe(&spark.home)?);
    environment.enter_spark(&runtime.home, &runtime.scala)?;
    // Cloudera's spark-env.sh sets it, and Spark's scripts then take the jars from there.
    if let Some(home) = environment.path("SPARK_HOME").filter(|home| *home != runtime.home) {
        runtime = probe(&home)?;
    }
    Ok((environment, runtime))
}

fn warn_of(fault: &anyhow::Error) {
    let hints: String = hints(fault).iter().map(|hint| format!("; {hint}")).collect();
    warn(format!("leaving this to Spark: {}{hints}", causes(fault).join(": ")));
}

/// Spark loads `spark-env.sh` again, since it may set more than variables.
fn hand_over(spark: &Displaced, words: &[impl AsRef<OsStr>]) -> anyhow::Error {
    let home = spark.home.display();
    if !spark.home.join("bin/spark-class").is_file() {
        let error = anyhow!("{home} has no bin/spark-class");
        return error.hint("set SPARK_HOME to the folder that holds bin and jars");
    }
    let error =
        spark_launcher(&spark.home, &spark.environment).args(&spark.options).args(words).exec();
    anyhow::Error::new(error).context(format!("cannot start the Spark in {home}"))
}
