//! Running `Resolve.java` on Spark's class path.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use firepot_content::both;
use firepot_report::step;
use firepot_spark::{Environment, properties};

use crate::{Package, Wish, failure};

pub(crate) const PROGRAM: &str = include_str!("Resolve.java");
/// Every Spark has this compiler, so a JRE is enough and firepot carries no class files.
const COMPILER: &str = "org.codehaus.janino.SimpleCompiler";

pub struct SparkJvm {
    pub java_home: PathBuf,
    /// That of spark-submit.
    pub class_path: String,
}

#[derive(Default)]
pub(crate) struct Answer {
    /// Each with the file that Ivy downloaded it to.
    pub jars: Vec<(Package, PathBuf)>,
    /// A snapshot, a range or the like took part.
    pub can_move: bool,
}

impl SparkJvm {
    pub(crate) fn ask(
        &self,
        wish: &Wish,
        request: &BTreeMap<String, String>,
        environment: &Environment,
        scratch: &Path,
    ) -> Result<Answer> {
        let (java, program) = (self.java_home.join("bin/java"), scratch.join("Resolve.java"));
        fs::write(&program, PROGRAM)?;
        let (packages, folder) = (wish.coordinates.join(","), scratch.to_string_lossy());
        let pairs = request
            .iter()
            .map(|(name, value)| (&**name, &**value))
            .chain([("packages", &*packages), ("scratch", &folder)])
            .chain(wish.classifier.map(|classifier| ("classifier", classifier)));
        let mut child = Command::new(&java)
            .args(["-XX:+UseSerialGC", "-cp", &self.class_path, COMPILER])
            .arg(&program)
            .arg("Resolve")
            .envs(environment.iter())
            // Without a UTF-8 locale the JVM cannot name a file outside ASCII.
            .env("LC_ALL", "C.UTF-8")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot start {}", java.display()))?;
        // Through a pipe, since it may hold logins. A JVM that died first says why in its log.
        let _ =
            child.stdin.take().context("no pipe")?.write_all(properties::write(pairs).as_bytes());
        let log = child.stderr.take().context("no pipe")?;
        let (log, output) = both(|| follow(log), || child.wait_with_output());
        let output = output?;
        if !output.status.success() {
            return Err(failure::explain(&log, wish));
        }
        Ok(Answer::parse(&String::from_utf8_lossy(&output.stdout)))
    }
}

/// Returns Ivy's log, and meanwhile names each download, as some are hundreds of megabytes.
fn follow(log: impl Read) -> String {
    let lines = BufReader::new(log).split(b'\n').map_while(Result::ok);
    let lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned() + "\n");
    let announce = |line: &String| {
        if let Some((_, name)) =
            line.strip_prefix("downloading http").and_then(|url| url.rsplit_once('/'))
        {
            step(format!("downloading {}", name.trim_end_matches([' ', '.', '\n'])));
        }
    };
    lines.inspect(announce).collect()
}

impl Answer {
    fn parse(text: &str) -> Self {
        let mut answer = Self::default();
        for line in text.lines() {
            match line.split('\0').collect::<Vec<_>>()[..] {
                ["jar", artifact, version, path, download] => answer.jars.push((
                    Package {
                        artifact: artifact.into(),
                        version: version.into(),
                        path: path.into(),
                    },
                    download.into(),
                )),
                ["can move"] => answer.can_move = true,
                // The JVM's own warnings.
                _ => {}
            }
        }
        // Ivy lists one module's classifiers in no steady order, and an image's digest needs one.
        for jars in answer.jars.chunk_by_mut(|(left, _), (right, _)| is_same_module(left, right)) {
            jars.sort_by_key(|(package, _)| package.path.with_extension(""));
        }
        answer
    }
}

/// Two groups may have an artifact of one name, and only the file's name tells them apart.
fn is_same_module(left: &Package, right: &Package) -> bool {
    let module = |package: &Package| {
        let (name, own) = (package.path.file_name()?.to_str()?, format!("_{}-", package.artifact));
        Some(name[..name.find(&own)? + own.len()].to_owned())
    };
    module(left).is_some() && module(left) == module(right)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_classifiers_of_one_module_are_sorted() {
        let line = |name| format!("jar\0net\x001\0/ivy/{name}.jar\0/ivy/download\n");
        let text = ["z_net-1-x86", "z_net-1", "z_net-1-arm", "a_net-1"].map(line).concat();
        let paths: Vec<PathBuf> =
            Answer::parse(&text).jars.into_iter().map(|(package, _)| package.path).collect();
        let sorted = ["z_net-1", "z_net-1-arm", "z_net-1-x86", "a_net-1"];
        assert_eq!(paths, sorted.map(|name| PathBuf::from(format!("/ivy/{name}.jar"))));
    }
}
