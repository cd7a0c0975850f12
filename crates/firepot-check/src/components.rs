//! Which of Spark's jars a job reaches, by its classes, its Python code and its settings.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use firepot_python::PythonProject;
use firepot_spark::Language;
use regex::bytes::Regex;

use crate::archives::format::Format;
use crate::archives::shelf::{file_name, path_of};
use crate::{Finding, Subject, jvm, zip};

pub(crate) const CODES: &[&str] = &["dropped-component"];

/// The evidence for each jar, by its name or the start of it.
pub type Reached = BTreeMap<String, String>;

/// Words in code or settings that make Spark load a jar by name. `~` stands for whatever joins a
/// setting to its value.
const SIGNS: [(&str, &str); 7] = [
    (
        "spark-hive_",
        r"enableHiveSupport|HiveContext|catalogImplementation~hive|format~hive|(?i:USING hive)\b|spark\.sql\.catalog\.\w+\.type~hive",
    ),
    (
        "spark-mllib_",
        r"pyspark\.ml(lib)?\b|from pyspark import [\w, ]*\bml(lib)?\b|format~(libsvm|image)\b|xgboost\.spark|synapse\.ml|import sparknlp|from sparknlp",
    ),
    ("spark-graphx_", r"(import|from) graphframes"),
    ("spark-streaming_", r"pyspark\.streaming\b"),
    (
        "spark-connect_",
        r"spark\.api\.mode~connect|remote~local\b|SparkConnectPlugin|pyspark\.pipelines|from pyspark import pipelines",
    ),
    ("rocksdbjni-", r"RocksDBStateStoreProvider|transformWithState|spark\.ui\.store\.path"),
    ("spark-yarn_", r"org\.apache\.spark\.deploy\.yarn"),
];

/// Each jar that the text asks for, with the words that do.
pub(crate) fn signs_in(text: &[u8]) -> impl Iterator<Item = (String, String)> {
    static PATTERNS: LazyLock<[(&str, Regex); SIGNS.len()]> = LazyLock::new(|| {
        SIGNS.map(|(jar, signs)| {
            let pattern = format!("(?-u){}", signs.replace('~', r"\W{1,40}"));
            (jar, Regex::new(&pattern).expect("valid"))
        })
    });
    PATTERNS.iter().filter_map(|(jar, pattern)| {
        let sign = pattern.find_iter(text).find(|sign| !is_in_comment(&text[..sign.start()]))?;
        let words = sign.as_bytes().split(|byte| !byte.is_ascii_graphic());
        let words = words.filter(|word| !word.is_empty()).map(String::from_utf8_lossy);
        Some((jar.to_string(), Vec::from_iter(words).join(" ")))
    })
}

/// Whether the line that `before` ends in is a Python comment.
fn is_in_comment(before: &[u8]) -> bool {
    let line = before.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    line.trim_ascii_start().starts_with(b"#") && !line.contains(&0)
}

/// All shipped Python code counts, since a function's imports and a second entry point need their
/// jars as well.
pub fn reached(
    subject: &Subject,
    target: &jvm::Target,
    project: Option<&PythonProject>,
) -> Result<Reached> {
    let (app, mut reached) = (&subject.submission.app, jvm::used_jars(subject, target)?);
    let mut read = |source: &str, text: &[u8]| {
        for (jar, sign) in signs_in(text) {
            reached.entry(jar).or_insert_with(|| format!("{source} has `{sign}`"));
        }
    };
    for (key, setting) in subject.submission.settings.iter() {
        read(&format!("the setting {key}"), format!("{key}={}", setting.value).as_bytes());
    }
    if let Some(project) = project {
        for name in project.files.iter().filter(|name| name.ends_with(".py")) {
            read(name, &fs::read(project.root.join(name))?);
        }
    }
    let script = (app.language == Language::Python && project.is_none()).then_some(&app.primary);
    for path in app.py_files.iter().chain(script).filter_map(path_of) {
        read_python(path, &mut read)?;
    }
    Ok(reached)
}

fn read_python(path: &Path, read: &mut impl FnMut(&str, &[u8])) -> Result<()> {
    if Format::is_zip(path) {
        let mut modules = Vec::new();
        let file = zip::list(path, |name, _, place| {
            if name.ends_with(b".py") {
                modules.push((String::from_utf8_lossy(name).into_owned(), place));
            }
        })?;
        for (name, place) in modules {
            read(&format!("{name} in {}", file_name(path)), &zip::read(&file, place)?);
        }
    } else if path.extension() == Some("py".as_ref()) {
        read(&file_name(path), &fs::read(path)?);
    }
    Ok(())
}

/// `dropped` names the component that the image lacks a jar with. `base` is the image that was
/// built without it, unless that is the job's own.
pub fn check(
    reached: &Reached,
    dropped: impl Fn(&str) -> Option<&'static str>,
    base: Option<&str>,
) -> Vec<Finding> {
    let mut evidence: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (component, text) in reached.iter().filter_map(|(jar, text)| Some((dropped(jar)?, text))) {
        evidence.entry(component).or_default().push(text.clone());
    }
    let finding = |(component, evidence): (&str, Vec<String>)| {
        let message = format!("the job uses Spark's {component}, which the image leaves out");
        let fix = match base {
            Some(base) => format!("use a base that has it; {base} was built without it"),
            None => format!("take \"{component}\" out of `image.without` in firepot.toml"),
        };
        Finding { evidence, ..Finding::new("dropped-component", message, fix) }
    };
    evidence.into_iter().map(finding).collect()
}

#[test]
fn signs_are_told_from_their_look_alikes() {
    for (text, jars) in [
        ("builder.config(\n  'spark.sql.catalogImplementation',\n  'hive')", "spark-hive_"),
        ("spark.sql.catalogImplementation=in-memory", ""),
        ("def fit():\n    from pyspark.ml.feature import Tokenizer", "spark-mllib_"),
        ("from pyspark import sql, ml", "spark-mllib_"),
        ("  # from pyspark.ml import Pipeline\nimport pyspark.sql.streaming", ""),
        ("from pyspark.streaming import StreamingContext", "spark-streaming_"),
        ("read.format('libsvm'); RocksDBStateStoreProvider", "spark-mllib_ rocksdbjni-"),
        ("builder.remote('sc://host')", ""),
    ] {
        let found = Vec::from_iter(signs_in(text.as_bytes()).map(|(jar, _)| jar));
        assert_eq!(found.join(" "), jars, "{text}");
    }
}
