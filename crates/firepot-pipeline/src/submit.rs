//! `firepot submit`: spark-submit's command line, on the user's own Spark and JVM.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use firepot_jvm::Jar;
use firepot_launch::ClientJvm;
use firepot_report::WithHint;
use firepot_runtime::{installed_spark, probe};
use firepot_spark::{
    App, CommandLine, DeployMode, Environment, Language, Location, Master, Origin, Resource,
    Settings, Submission,
};

use crate::Firepot;
use crate::control::Action;
use crate::launch::java_home;
use crate::outcome::Outcome;

impl Firepot {
    /// Returns only for a run on a cluster; otherwise this process becomes Spark's JVM.
    pub fn submit(&self, words: &[String]) -> Result<Outcome> {
        let outcome = Outcome::begin();
        let line = CommandLine::parse(words)?;
        let mut environment = Environment::of_process();
        let current = std::env::current_dir()?;
        let home = installed_spark(&current, &environment).context("cannot find Spark");
        let home =
            home.with_hint("set SPARK_HOME; unlike `firepot run`, `submit` never fetches a Spark")?;
        let runtime = probe(&home)?;
        if let Some(action) = Action::of(words) {
            environment.enter_spark(&runtime.home, &runtime.scala)?;
            let settings = Settings::layered(&environment, &Settings::default(), &line.options)?;
            let answered = self.control(&action, &settings, &environment)?;
            return answered.ok_or_else(|| exec_launcher(&home, words));
        }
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
        match Master::of(&settings) {
            Ok(Master::Yarn) if !uses_connect => {}
            Ok(Master::Kubernetes | Master::Standalone)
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
        self.launch(submission, outcome)
    }
}

impl Action {
    fn of(words: &[String]) -> Option<Self> {
        match words {
            [.., option, id] if option == "--kill" => Some(Self::Kill(id.clone())),
            [.., option, id] if option == "--status" => Some(Self::Status(id.clone())),
            _ => None,
        }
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
