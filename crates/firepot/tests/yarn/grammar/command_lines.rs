//! firepot reads a command line as each Spark's own parsers do, and doubts only what they refuse.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use firepot_launch::{submit_class_path, submit_java_options};
use firepot_runtime::probe;
use firepot_spark::{
    Action, CommandLine, DeployMode, Environment, Master, Reading, Runtime, Settings, Submission,
    SubmitLine,
};
use regex::Regex;
use serde_json::{Value, json};

use super::cases::{Case, generate, write_files};
use super::oracle::{ask, question};
use crate::common::user::{User, sparks};

const CASES: usize = 600;
/// firepot holds these apart from the settings, or its cluster managers derive them.
static DERIVED: LazyLock<Regex> = LazyLock::new(|| {
    let keys = r"jars|files|archives|submit\.pyFiles|repl\.local\.jars|yarn\.(dist\..*|isPython)";
    Regex::new(&format!(r"^spark\.({keys})$")).unwrap()
});
/// From the current folder up to the root, with which the cases' relative paths begin.
static DETOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"/[^,:\x00]*/\.\.").unwrap());

type Facts = BTreeMap<String, String>;

struct Ours {
    reading: anyhow::Result<Reading>,
    environment: Environment,
    /// What firepot would give to `SparkSubmit`, if it needed that.
    passed_on: Vec<String>,
}

fn read(case: &Case, runtime: &Runtime) -> Ours {
    let mut environment = case.environment.clone();
    environment.enter_spark(&runtime.home, &runtime.scala).unwrap();
    let line = CommandLine::parse(&case.words);
    let mut passed_on = line.as_ref().map(CommandLine::for_spark_submit).unwrap_or_default();
    let main_class = |_: &_| Some("InManifest".to_owned());
    let reading = line.and_then(|line| Reading::of(&line, &environment, runtime, main_class));
    if let Ok(Reading::Submission(submission)) = &reading {
        let (text, args) = SubmitLine::new(submission, |_, _| true).file_and_args();
        let file = case.conf.join("passed-on");
        fs::write(&file, text).unwrap();
        passed_on = [vec!["--properties-file".into(), file.display().to_string()], args].concat();
    } else if !matches!(reading, Ok(Reading::Driver(_))) {
        passed_on = vec!["--version".to_owned()];
    }
    Ours { reading, environment, passed_on }
}

/// After Spark's own `load-spark-env.sh`.
fn stock_environment(case: &Case, runtime: &Runtime) -> Environment {
    let mut environment = case.environment.clone();
    // With no `spark-env.sh`, this is all that the script sets for the launcher.
    environment.set("SPARK_SCALA_VERSION", &runtime.scala);
    if case.conf.join("spark-env.sh").exists() {
        let mut bash = Command::new("bash");
        bash.args(["-c", r#". "$SPARK_HOME/bin/load-spark-env.sh"; env -0"#]);
        let output = bash.env_clear().envs(environment.iter()).output().unwrap();
        environment.replace_with(&String::from_utf8(output.stdout).unwrap());
    }
    environment
}

/// An answer, less what makes no difference to the job.
fn facts(answer: &Value) -> Facts {
    let text = |value: &Value| {
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        // Java has several ways to write one path.
        DETOUR.replace_all(&text.replace(":///", ":/"), "").into_owned()
    };
    let all = answer.as_object().unwrap().iter();
    let all = all.chain(answer["settings"].as_object().into_iter().flatten());
    let mut facts: Facts = all.map(|(name, value)| (name.clone(), text(value))).collect();
    // The oracle takes the packages away before Spark resolves them; `packages` has them.
    let mut drop = vec!["settings", "jvm", "spark.app.submitTime", "spark.jars.packages"];
    if answer["master"] == "yarn" {
        // `packages` has these, and on YARN nothing reads the properties afterwards.
        drop.extend(["spark.jars.excludes", "spark.jars.repositories"]);
        if answer["settings"]["spark.submit.deployMode"] == "cluster" {
            // Spark's YARN client removes them, and the class path is only that client's.
            drop.extend(["spark.jars", "spark.files", "spark.archives", "class path"]);
        } else {
            // With firepot, the driver does not serve again the jars that YARN has distributed.
            let on_yarn = facts.get("spark.yarn.dist.jars").cloned().unwrap_or_default();
            let jars = facts.entry("spark.jars".to_owned()).or_default();
            let served = jars.split(',').filter(|jar| !on_yarn.contains(jar) && !jar.contains('*'));
            *jars = served.collect::<Vec<_>>().join(",");
        }
    }
    facts.retain(|name, _| !drop.contains(&name.as_str()));
    facts
}

fn differences(what: &str, stock: &Facts, ours: &Facts) -> Vec<String> {
    let names: BTreeSet<&String> = stock.keys().chain(ours.keys()).collect();
    let differing = names.into_iter().filter(|name| stock.get(*name) != ours.get(*name));
    differing
        .map(|name| {
            format!("{what} {name}: stock {:?}, ours {:?}", stock.get(name), ours.get(name))
        })
        .collect()
}

/// The settings that a native submission starts from.
fn compare_settings(stock: &Value, submission: &Submission) -> Vec<String> {
    let mut ours = stock.clone();
    let settings = submission.settings.iter().map(|(key, setting)| (key, &setting.value));
    ours["settings"] = json!(settings.collect::<BTreeMap<_, _>>());
    let [stock, ours] = [stock, &ours].map(|answer| {
        let mut facts = facts(answer);
        facts.retain(|key, _| !DERIVED.is_match(key));
        // Both complete a master with no scheme, Spark at once and firepot when it connects.
        facts.entry("spark.master".into()).and_modify(|url| *url = url.replace("https://", ""));
        facts
    });
    differences("setting", &stock, &ours)
}

/// The options and class path of a driver on this machine.
fn compare_jvm(stock: &Value, settings: &Settings, ours: &Ours, runtime: &Runtime) -> Vec<String> {
    let mut words: Vec<String> = serde_json::from_value(stock["jvm"].clone()).unwrap();
    let at = words.iter().position(|word| word == "-cp").unwrap();
    let class_path = words.drain(at..at + 2).next_back().unwrap().replace("/:", ":");
    words.retain(|word| !runtime.module_options.contains(word) && !word.starts_with("-Dderby."));
    for heap in words.iter_mut().filter(|word| word.starts_with("-Xmx")) {
        *heap = heap.replace("1g", "1024m").replace('M', "m").replace("2G", "2048m");
    }
    let stock = [class_path, format!("{words:?}")];
    let ours = [
        submit_class_path(runtime, settings, &ours.environment),
        format!("{:?}", submit_java_options(settings, &ours.environment).unwrap()),
    ];
    Vec::from_iter((stock != ours).then(|| format!("JVM: stock {stock:?}, ours {ours:?}")))
}

/// The kind of case, and how firepot differs.
fn compare(
    case: &Case,
    ours: &Ours,
    answers: &[Value],
    runtime: &Runtime,
) -> (&'static str, Vec<String>) {
    let (stock, passed_on) = (&answers[0], &answers[1]);
    let passing_on = || differences("passed on", &facts(stock), &facts(passed_on));
    match (&ours.reading, stock.get("refusal")) {
        (Ok(Reading::ForSpark), _) if case.may_go_to_spark => ("for Spark", Vec::new()),
        (Ok(Reading::ForSpark), _) => ("for Spark", vec!["needlessly handed over".to_owned()]),
        (Err(_), Some(_)) => ("refused", Vec::new()),
        (Err(error), None) => ("refused", vec![format!("stock accepts, but {error:#}")]),
        (Ok(_), Some(refusal)) => ("refused", vec![format!("accepted, but {refusal}")]),
        (Ok(Reading::Action(action, settings)), None) => {
            let (name, id) = match action {
                Action::Kill(id) => ("kill", id),
                Action::Status(id) => ("status", id),
            };
            let master = settings.get("spark.master").unwrap_or("local[*]");
            let is_same = stock[name] == *id && stock["master"] == master;
            ("action", Vec::from_iter((!is_same).then(|| format!("{stock} is not {action:?}"))))
        }
        (Ok(Reading::Driver(settings)), None) => {
            ("driver", [passing_on(), compare_jvm(stock, settings, ours, runtime)].concat())
        }
        (Ok(Reading::Submission(submission)), None) => {
            let mut found = [passing_on(), compare_settings(stock, submission)].concat();
            let kind = match (submission.master, submission.deploy_mode) {
                (Master::Yarn, DeployMode::Client) => {
                    found.extend(compare_jvm(stock, &submission.settings, ours, runtime));
                    "YARN client"
                }
                (Master::Yarn, _) => "YARN cluster",
                (Master::Kubernetes, _) => "Kubernetes",
                _ => "standalone",
            };
            (kind, found)
        }
    }
}

#[test]
fn differential_of_generated_command_lines() {
    let mut failures = Vec::new();
    for spark in sparks() {
        let user = User::on(&spark).with_plain_folder();
        write_files(&user);
        let runtime = probe(&user.spark_home).unwrap();
        let cases: Vec<Case> = (0..CASES).map(|number| generate(&user, number)).collect();
        let readings: Vec<Ours> = cases.iter().map(|case| read(case, &runtime)).collect();
        let questions = cases.iter().zip(&readings).flat_map(|(case, ours)| {
            [
                question("launcher", &case.words, &stock_environment(case, &runtime)),
                question("submit", &ours.passed_on, &ours.environment),
            ]
        });
        let answers = ask(&user, &questions.collect::<Vec<_>>());
        let mut counts = BTreeMap::new();
        for (number, answers) in answers.chunks(2).enumerate() {
            let (kind, found) = compare(&cases[number], &readings[number], answers, &runtime);
            *counts.entry(kind).or_insert(0) += 1;
            if !found.is_empty() {
                let words = &cases[number].words;
                failures
                    .push(format!("{spark}, case {number}: {words:?}\n  {}", found.join("\n  ")));
            }
        }
        println!("Spark {spark}: {counts:?}");
        if counts.len() < 8 || counts.values().any(|count| *count < 10) {
            failures.push(format!("{spark} has too few cases of some kind: {counts:?}"));
        }
    }
    assert!(failures.is_empty(), "{} cases differ:\n{}", failures.len(), failures.join("\n"));
}
