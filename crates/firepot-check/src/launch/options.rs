//! spark-submit's options after the application, where they are the application's.

use firepot_jvm::Jar;
use firepot_spark::{FLAGS, Location, Submission};

use crate::Finding;

/// Names that an application may well have for its own options.
const EVERYDAY: [&str; 10] = [
    "archives",
    "class",
    "files",
    "keytab",
    "name",
    "principal",
    "properties-file",
    "proxy-user",
    "queue",
    "repositories",
];

pub(super) fn check(submission: &Submission, script: Option<&str>) -> Option<Finding> {
    let args = &submission.app.args;
    let mut misplaced = Vec::new();
    for (index, word) in args.iter().enumerate() {
        let next = args.get(index + 1).map_or("", String::as_str);
        let (option, value) = word.split_once('=').unwrap_or((word, next));
        if is_meant_for_spark(option, value, submission) && !misplaced.contains(&option) {
            misplaced.push(option);
        }
    }
    if misplaced.is_empty() {
        return None;
    }
    let code = script.map(String::from).or_else(|| main_class(submission)).unwrap_or_default();
    misplaced.retain(|option| !code.contains(option));
    let finding = Finding::new(
        "option-after-application",
        format!("Spark never sees {}", misplaced.join(", ")),
        "put Spark's options before the application, or before `--` under `firepot run`",
    );
    let evidence = "all that follows the application is passed to it as arguments";
    (!misplaced.is_empty()).then(|| finding.because(evidence))
}

/// What Spark was told as well is the application's own copy.
fn is_meant_for_spark(option: &str, value: &str, submission: &Submission) -> bool {
    let is_told = |key: &str, value: &str| {
        submission.settings.get(key).or(submission.file_lists.get(key)) == Some(value)
    };
    let Some(name) = option.strip_prefix("--").filter(|name| !EVERYDAY.contains(name)) else {
        return false;
    };
    let is_sparks_value = match name {
        "conf" => {
            return (value.split_once('='))
                .is_some_and(|(key, value)| key.starts_with("spark.") && !is_told(key, value));
        }
        "master" => ["yarn", "local", "spark:", "k8s:"].iter().any(|kind| value.starts_with(kind)),
        "packages" => value.matches(':').count() >= 2,
        _ => true,
    };
    is_sparks_value && FLAGS.iter().any(|flag| flag.name == name && !is_told(flag.key, value))
}

/// The main class as text, with the object behind it if it is Scala's.
fn main_class(Submission { app, .. }: &Submission) -> Option<String> {
    let path = match &app.primary.location {
        Location::Client(path) => path,
        Location::Made(blob) => blob.path()?,
        _ => return None,
    };
    let (mut jar, name) = (Jar::open(path).ok()?, app.main_class.as_ref()?.replace('.', "/"));
    let classes = ["", "$"].map(|suffix| jar.read(&format!("{name}{suffix}.class")).ok().flatten());
    Some(String::from_utf8_lossy(&classes.map(Option::unwrap_or_default).concat()).into_owned())
}
