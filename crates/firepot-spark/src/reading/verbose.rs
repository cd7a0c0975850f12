//! What `--verbose` prints, laid out as spark-submit does.

use std::fmt::Write;

use regex::Regex;

use crate::{CommandLine, Resource, Submission, is_secret};

const HIDDEN: &str = "*********(redacted)";
const USUAL_SECRETS: &str = "(?i)secret|password|token|access[.]?key";

pub(super) fn report(line: &CommandLine, submission: &Submission) -> String {
    let Submission { app, settings, .. } = submission;
    let pattern = Regex::new(settings.get("spark.redaction.regex").unwrap_or(USUAL_SECRETS));
    // A pattern that only Java understands could match anything.
    let is_marked = |text: &str| pattern.as_ref().map_or(true, |pattern| pattern.is_match(text));
    let shown = |key: &str, value: &str| {
        let is_hidden = is_marked(key) || is_marked(value) || is_secret(key, value);
        if is_hidden { HIDDEN } else { value }.to_owned()
    };
    let setting = |key| settings.get(key).map(|value| shown(key, value));
    let list = |list: &[Resource]| (!list.is_empty()).then(|| Resource::join(list));
    // An argument may be the value of the one before it, as in `--password X`.
    let before = [""].into_iter().chain(app.args.iter().map(String::as_str));
    let args: Vec<String> = before.zip(&app.args).map(|(before, arg)| shown(before, arg)).collect();
    let mut text = String::from("Parsed arguments:\n");
    for (name, value) in [
        ("master", setting("spark.master")),
        ("deployMode", setting("spark.submit.deployMode")),
        ("executorMemory", setting("spark.executor.memory")),
        ("executorCores", setting("spark.executor.cores")),
        ("totalExecutorCores", setting("spark.cores.max")),
        ("propertiesFile", line.options.flag("properties-file").map(String::from)),
        ("driverMemory", setting("spark.driver.memory")),
        ("driverCores", setting("spark.driver.cores")),
        ("driverExtraClassPath", setting("spark.driver.extraClassPath")),
        ("driverExtraLibraryPath", setting("spark.driver.extraLibraryPath")),
        ("driverExtraJavaOptions", setting("spark.driver.extraJavaOptions")),
        ("supervise", Some(line.options.flag("supervise").is_some().to_string())),
        ("queue", setting("spark.yarn.queue")),
        ("numExecutors", setting("spark.executor.instances")),
        ("files", list(&app.files)),
        ("pyFiles", list(&app.py_files)),
        ("archives", list(&app.archives)),
        ("mainClass", app.main_class.clone()),
        ("primaryResource", Some(app.primary.to_string())),
        ("name", setting("spark.app.name")),
        ("childArgs", Some(format!("[{}]", args.join(" ")))),
        ("jars", list(&app.jars)),
        ("packages", setting("spark.jars.packages")),
        ("packagesExclusions", setting("spark.jars.excludes")),
        ("repositories", setting("spark.jars.repositories")),
    ] {
        let _ = writeln!(text, "  {name:24}{}", value.as_deref().unwrap_or("null"));
    }
    text.push_str("\nSpark config:\n");
    for (key, setting) in settings.iter() {
        let _ = writeln!(text, "({key},{})", shown(key, &setting.value));
    }
    text
}
