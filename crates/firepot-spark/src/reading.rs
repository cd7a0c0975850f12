//! What spark-submit would make of a command line, its files and its environment.

mod faults;
mod verbose;

use std::path::Path;

use anyhow::{Context, Result};
use firepot_report::quote;

use crate::submission::NO_PRIMARY;
use crate::{
    Action, App, CommandLine, DeployMode, Environment, Language, Location, Master, Origin,
    Resource, Runtime, Settings, Submission,
};

const LISTS: [&str; 4] = ["spark.jars", "spark.files", "spark.archives", "spark.submit.pyFiles"];
const YARN_JARS: &str = "spark.yarn.dist.jars";

pub enum Reading {
    /// A shell, Spark Connect or the like, where firepot has nothing to add.
    ForSpark,
    Action(Action, Settings),
    /// A driver on this machine that serves its files itself, with the settings of its JVM.
    Driver(Settings),
    /// A run on YARN, or in cluster mode.
    Submission(Box<Submission>),
}

impl Reading {
    /// An error is what Spark will probably refuse too, at once or on the cluster.
    /// `main_class_of` reads a jar's manifest.
    pub fn of(
        line: &CommandLine,
        environment: &Environment,
        runtime: &Runtime,
        main_class_of: impl FnOnce(&Path) -> Option<String>,
    ) -> Result<Self> {
        if line.is_for_spark {
            return Ok(Self::ForSpark);
        }
        faults::in_options(&line.options, runtime)?;
        let below = Settings::below_flags(environment, &Settings::default(), &line.options)?;
        let all = below.clone().with_flags(&line.options, |_| true);
        let is_mesos = all.get("spark.master").is_some_and(|url| url.starts_with("mesos"));
        if is_mesos || uses_connect(&all, environment) {
            return Ok(Self::ForSpark);
        }
        faults::in_any_command(&all, environment, runtime)?;
        if let Some(action) = &line.action {
            return Ok(Self::Action(action.clone(), all));
        }
        let primary = faults::in_submission(line, &all, environment)?;
        if Master::of(&all)? != Master::Yarn && DeployMode::of(&all)? == DeployMode::Client {
            return Ok(Self::Driver(all));
        }
        let mut submission =
            submission(line, primary, &below, environment, runtime, main_class_of)?;
        faults::in_files(&submission)?;
        if line.is_verbose {
            quote(verbose::report(line, &submission));
        }
        restore_lists(&mut submission, &below);
        Ok(Self::Submission(Box::new(submission)))
    }

    /// The job in any command, sound or not, which only checks need to know.
    pub fn job(
        line: &CommandLine,
        environment: &Environment,
        runtime: &Runtime,
        main_class_of: impl FnOnce(&Path) -> Option<String>,
    ) -> Result<Submission> {
        let below = Settings::below_flags(environment, &Settings::default(), &line.options)?;
        let primary = line.primary.as_deref().unwrap_or(NO_PRIMARY);
        submission(line, primary, &below, environment, runtime, main_class_of)
    }
}

fn submission(
    line: &CommandLine,
    primary: &str,
    below: &Settings,
    environment: &Environment,
    runtime: &Runtime,
    main_class_of: impl FnOnce(&Path) -> Option<String>,
) -> Result<Submission> {
    let all = below.clone().with_flags(&line.options, |_| true);
    let (master, mode) = (Master::of(&all)?, DeployMode::of(&all)?);
    let mut settings = below.clone().with_flags(&line.options, |flag| flag.applies(master, mode));
    settle(&mut settings, master, line);
    let mut app = application(primary, line)?;
    let name = line.options.flag("class").map_or_else(|| default_name(&app), String::from);
    if let (Language::Jvm, None, Location::Client(jar)) =
        (app.language, &app.main_class, &app.primary.location)
    {
        app.main_class = main_class_of(jar);
    }
    let mut submission = Submission::new(app, settings, environment.clone(), runtime.clone())?;
    submission.proxy_user = line.options.flag("proxy-user").map(String::from);
    if submission
        .settings
        .setting("spark.app.name")
        .is_some_and(|name| name.origin == Origin::Default)
    {
        // spark-submit picks the name before it reads the jar's manifest.
        submission.settings.derive("spark.app.name", name);
    }
    Ok(submission)
}

fn uses_connect(settings: &Settings, environment: &Environment) -> bool {
    let is_default = environment.get("SPARK_CONNECT_MODE") == Some("1");
    let mode = settings.get("spark.api.mode");
    environment.get("SPARK_REMOTE").or(settings.get("spark.remote")).is_some()
        || mode.map_or(is_default, |mode| !mode.eq_ignore_ascii_case("classic"))
}

/// What spark-submit changes in the settings that it was given.
fn settle(settings: &mut Settings, master: Master, line: &CommandLine) {
    for name in ["keytab", "principal"] {
        let key = format!("spark.kerberos.{name}");
        if let Some(old) = settings.setting(&format!("spark.yarn.{name}")).cloned()
            && settings.get(&key).is_none()
        {
            settings.set(&key, old.value, old.origin);
        }
    }
    if master == Master::Standalone && line.options.flag("supervise").is_none() {
        settings.derive("spark.driver.supervise", "false");
    }
    for key in LISTS {
        let items: Vec<String> = settings.list(key).into_iter().map(behind_links).collect();
        if let Some(given) = settings.remove(key) {
            settings.set(key, items.join(","), given.origin);
        }
    }
}

/// Spark follows a link that is given as a bare path, so the job sees its target's name.
fn behind_links(item: &str) -> String {
    let path = Path::new(item);
    match Some(path).filter(|path| path.is_symlink()).and_then(|path| path.canonicalize().ok()) {
        Some(target) => Resource::from(Location::Client(target)).to_string(),
        None => item.to_owned(),
    }
}

fn application(primary: &str, line: &CommandLine) -> Result<App> {
    let current = std::env::current_dir().context("the current folder is gone")?;
    let language = if primary.ends_with(".py") { Language::Python } else { Language::Jvm };
    let primary = match primary {
        NO_PRIMARY => Location::Node(NO_PRIMARY.to_owned()).into(),
        _ => Resource::parse(&behind_links(primary), &current),
    };
    let main_class = line.options.flag("class").filter(|_| language == Language::Jvm);
    Ok(App {
        main_class: main_class.map(String::from),
        args: line.app_args.clone(),
        ..App::new(language, primary)
    })
}

/// The end of the application's URL, still encoded.
fn default_name(app: &App) -> String {
    app.primary.to_string().rsplit('/').next().unwrap_or_default().to_owned()
}

/// Puts back those lists that Spark must see as the user gave them.
fn restore_lists(submission: &mut Submission, below_flags: &Settings) {
    let leaves_jars = must_leave_jars(submission);
    let Submission { app, settings, file_lists, deploy_mode, jars_as_given, .. } = submission;
    let mut restore = |from: &Settings, key: &str| {
        if let Some(given) = from.setting(key) {
            settings.set(key, &given.value, given.origin.clone());
        }
    };
    if *deploy_mode == DeployMode::Client {
        // Besides what YARN distributes, a driver serves what these properties list, even where
        // an option overrides them. The driver's `SparkFiles.get` finds only those.
        let has_option = file_lists.get("spark.jars") != below_flags.get("spark.jars");
        for (key, is_served) in [
            ("spark.files", !app.files.is_empty()),
            ("spark.archives", !app.archives.is_empty()),
            ("spark.jars", has_option && !app.jars.is_empty()),
        ] {
            if is_served {
                restore(below_flags, key);
            }
        }
    }
    if leaves_jars {
        app.jars.clear();
        restore(file_lists, YARN_JARS);
        *jars_as_given = Some(file_lists.get("spark.jars").unwrap_or_default().to_owned());
    }
}

/// Whether the job would change if its jars came from the store.
fn must_leave_jars(submission: &Submission) -> bool {
    let Submission { app, settings, file_lists, deploy_mode, .. } = submission;
    let remote = app.jars.iter().map(|jar| matches!(jar.location, Location::Remote(_)));
    let packages = settings.list("spark.jars.packages").into_iter().map(|_| false);
    // Executors put stored jars first, and a driver on this machine must not get YARN's list.
    let would_move = !remote.chain(packages).is_sorted() || !file_lists.list(YARN_JARS).is_empty();
    // For R, Spark looks into each jar for a package, and fails on any URL but `file:`.
    submission.is_r() || *deploy_mode == DeployMode::Client && would_move
}
