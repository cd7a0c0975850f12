//! Spark's and Hadoop's own parsers in one JVM, and the dice that make questions for them.

use std::collections::BTreeMap;
use std::fs;

use firepot_spark::Environment;
use serde_json::{Value, json};

use crate::common::user::{Ran, User};

pub fn question(ask: &str, words: &[String], environment: &Environment) -> Value {
    let variables: BTreeMap<_, _> = environment.iter().collect();
    json!({ "ask": ask, "words": words, "variables": variables })
}

/// The answers, in order. Relative paths start where they do in this process.
pub fn ask(user: &User, questions: &[Value]) -> Vec<Value> {
    user.write("Oracle.java", include_str!("../../fixtures/Oracle.java"))
        .write("questions.json", serde_json::to_vec(questions).unwrap());
    let mut java = user.command("java", &["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]);
    java.args(
        ["java.util", "java.lang"].map(|name| format!("--add-opens=java.base/{name}=ALL-UNNAMED")),
    )
    .arg(format!("-Djava.io.tmpdir={}", user.scratch.path().display()))
    .arg("-cp")
    .arg(user.spark_home.join("jars/*"))
    .args(["Oracle.java", "questions.json", "answers.json"].map(|name| user.folder.join(name)));
    Ran::of(java.current_dir(".").env("LC_ALL", "C.UTF-8")).ok();
    serde_json::from_slice(&fs::read(user.folder.join("answers.json")).unwrap()).unwrap()
}

/// Seeded, so that a case can be found again by its number.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }
}
