//! A spark-submit command line as a submission.

use anyhow::{Context, Result};
use firepot_jvm::Jar;
use firepot_runtime::{installed_spark, probe};
use firepot_spark::{
    App, CommandLine, Environment, Language, Location, Resource, Settings, Submission,
};

use crate::Firepot;

impl Firepot {
    pub(super) fn submission_of(&self, words: &[String]) -> Result<Submission> {
        let line = CommandLine::parse(words)?;
        let mut environment = Environment::of_process();
        let current = std::env::current_dir()?;
        let runtime = probe(&installed_spark(&current, &environment).context("no Spark")?)?;
        environment.enter_spark(&runtime.home, &runtime.scala)?;
        let settings = Settings::layered(&environment, &Settings::default(), &line.options)?;
        let primary = Resource::parse(line.primary.as_deref().context("no application")?, &current);
        let language =
            if primary.file_name().ends_with(".py") { Language::Python } else { Language::Jvm };
        let mut main_class = line.options.flag("class").map(String::from);
        if let (Language::Jvm, None, Location::Client(path)) =
            (language, &main_class, &primary.location)
        {
            main_class =
                Jar::open(path).and_then(|mut jar| jar.manifest_main_class()).ok().flatten();
        }
        let app = App { main_class, args: line.app_args.clone(), ..App::new(language, primary) };
        Submission::new(app, settings, environment, runtime)
    }
}
