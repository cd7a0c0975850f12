//! `firepot submit`: spark-submit's command line, on the user's own Spark and JVM.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use firepot_jvm::Jar;
use firepot_launch::ClientJvm;
use firepot_report::{WithHint, step};
use firepot_runtime::{installed_spark, own_java, probe};
use firepot_spark::{
    App, CommandLine, DeployMode, Environment, Language, Location, Master, Origin, Resource,
    RunState, Settings, Start, Submission,
};

use crate::Firepot;
use crate::outcome::{Outcome, Phase};
use crate::run::{follow, start, waits_for_result};

impl Firepot {
    /// Returns only for a run on a cluster; otherwise this process becomes Spark's JVM.
    pub fn submit(&self, words: &[String]) -> Result<Outcome> {
        let mut outcome = Outcome::begin();
        let line = CommandLine::parse(words)?;
        let mut environment = Environment::of_process();
        let current = std::env::current_dir()?;
        let home = installed_spark(&current, &environment).context("cannot find Spark");
        let home =
            home.with_hint("set SPARK_HOME; unlike `firepot run`, `submit` never fetches a Spark")?;
        let runtime = probe(&home)?;
        let Some(primary) = line.primary.as_deref().filter(|primary| is_plain_application(primary))
        else {
            return Err(exec_launcher(&home, words));
        };
        environment.enter_spark(&runtime.home, &runtime.scala)?;
        let settings = Settings::layered(&environment, &Settings::default(), &line.options)?;
        let uses_connect = environment
            .get("SPARK_REMOTE")
            .or(settings.get("spark.remote"))
            .or(settings.get("spark.api.mode"))
            .is_some();
        let java_home = |environment: &Environment| {
            own_java(environment).context("cannot find Java").with_hint("set JAVA_HOME")
        };
        match Master::of(&settings) {
            Ok(Master::Yarn) if !uses_connect => {}
            Ok(Master::Kubernetes)
                if !uses_connect && DeployMode::of(&settings)? == DeployMode::Cluster => {}
            Ok(_) if !uses_connect => {
                return Err(ClientJvm::with_args(
                    &java_home(&environment)?,
                    &runtime,
                    &settings,
                    &environment,
                    words,
                )?
                .exec());
            }
            _ => return Err(exec_launcher(&home, words)),
        }
        let Some(app) = application(Resource::parse(primary, &current), &line)? else {
            return Err(exec_launcher(&home, words));
        };
        let mut submission = Submission::new(app, settings, environment, runtime)?;
        submission.proxy_user = line.options.flag("proxy-user").map(String::from);
        let name = submission.settings.setting("spark.app.name");
        if line.options.flag("class").is_none()
            && name.is_some_and(|name| name.origin == Origin::Default)
        {
            // spark-submit picks the name before it reads the jar's manifest.
            submission.settings.derive("spark.app.name", submission.app.primary.file_name());
        }
        let manager = self.manager(&submission.settings, &submission.environment)?;
        // Otherwise Spark's own client runs, and resolves for itself.
        if submission.master == Master::Yarn
            && submission.runtime.is_compared()
            && submission.asks_for_sparks_client()?.is_none()
        {
            let environment = submission.environment.clone();
            self.add_packages_as_spark_does(&mut submission, &|| java_home(&environment))?;
        }
        outcome.end_phase(Phase::Runtime);
        let (Start::Accepted(id), Some(runs)) =
            (start(manager.as_ref(), &mut submission, &mut outcome)?, manager.runs())
        else {
            self.tidy(manager.as_ref());
            return Err(ClientJvm::for_submission(
                &java_home(&submission.environment)?,
                &mut submission,
                &self.cache,
            )?
            .exec());
        };
        step(format!("Submitted application {id}"));
        self.tidy(manager.as_ref());
        outcome.state = Some(RunState::Accepted);
        if waits_for_result(&submission)? {
            follow(runs, &id, None, &mut outcome)?;
        }
        outcome.id = Some(id);
        Ok(outcome)
    }
}

/// Not a shell, one of Spark's own programs, or R.
fn is_plain_application(primary: &str) -> bool {
    !primary.ends_with("-shell")
        && !primary.ends_with("-shell-main")
        && primary != "spark-internal"
        && !primary.ends_with(".R")
        && !primary.ends_with(".r")
}

/// `None` if only Spark can find the main class.
fn application(primary: Resource, line: &CommandLine) -> Result<Option<App>> {
    let language =
        if primary.file_name().ends_with(".py") { Language::Python } else { Language::Jvm };
    let mut main_class =
        line.options.flag("class").filter(|_| language == Language::Jvm).map(String::from);
    if let (Language::Jvm, None, Location::Client(path)) =
        (language, &main_class, &primary.location)
    {
        main_class = Jar::open(path)?.manifest_main_class()?;
    }
    let is_complete = language == Language::Python || main_class.is_some();
    Ok(is_complete.then(|| App {
        main_class,
        args: line.app_args.clone(),
        ..App::new(language, primary)
    }))
}

/// Through `spark-class`, since `spark-submit` may be a link to firepot.
fn exec_launcher(home: &Path, words: &[String]) -> anyhow::Error {
    let script = home.join("bin/spark-class");
    let mut command = Command::new("bash");
    command
        .arg(&script)
        .arg("org.apache.spark.deploy.SparkSubmit")
        .args(words)
        .env("SPARK_HOME", home)
        .env("PYTHONHASHSEED", "0");
    anyhow::Error::new(command.exec()).context(format!("cannot start {}", script.display()))
}
