//! Reading build scripts as text, for signs of what they depend on besides themselves.
//!
//! A sign that is not meant costs only a call of the tool, so the patterns are generous.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use crate::build::snapshot::Inputs;

const SUFFIXES: [&str; 7] = ["sbt", "scala", "gradle", "kts", "groovy", "kt", "java"];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// Calls that run a program, or read a file, the network or the clock.
static READS_OUTSIDE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?-u)\.execute\b|\bexec\s*[({]|\bProcess(Builder)?\(|\bprocess\._|\bsys\.process|\.!!",
        r"|\bDate\(|\.now\b|currentTimeMillis|\bCalendar\b|randomUUID|\bValueSource\b",
        r"|\.(text|bytes)\b|\b(getText|read(Text|Lines|Bytes)|(each|forEach)Line|useLines)\b",
        r"|[iI]nputStream\b|[rR]eader\b|\bopen(Stream|Connection)\b|\bIO\.(read|load)|\bSource\.from",
        r"|\bFiles\.|\bfileContents\b|Slurper\b|\bXml(Parser)\b|\bXML\.load|\bConfigFactory\b",
        r"|\.(exists|isFile|isDirectory)\b|\b(listFiles|eachDir|eachFile|walkTopDown)|\.(list|walk)\(",
    ))
});
/// The name is captured only where it is written out.
static READS_VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?-u)(?:\b(?:sys|System)\.env|\bgetenv(?:\(\))?|\benvironmentVariable\w*|\benvOr\w+)",
        r#"(?:(?:\.(?:get\w*|contains\w*|isDefinedAt))?[(\[]\s*["'](\w+)["']\s*[,)\]]|\.([A-Z_][A-Z0-9_]*)\b)?"#,
    ))
});
static NAMES_SCRIPT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"([^"'/\s]+\.(?:gradle|gradle\.kts|toml))["']"#));

pub(crate) struct Script {
    name: String,
    text: String,
}

impl Script {
    /// Says where and what, if `sign` is in the text.
    pub fn has(&self, sign: &Regex) -> Option<String> {
        let found = sign.find(&self.text)?.as_str().trim_matches(['.', '(', '{', ' ']);
        Some(format!("{} uses `{found}`", self.name))
    }
}

/// Adds the variables that the scripts name. Also says why even that is not all that they read.
pub(super) fn scan(inputs: &mut Inputs) -> (Vec<Script>, Option<String>) {
    let files: Vec<PathBuf> = inputs.files().collect();
    let is_script =
        |path: &&PathBuf| SUFFIXES.iter().any(|suffix| path.extension() == Some(suffix.as_ref()));
    let read = |path: &PathBuf| {
        let text = String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
        let code = text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("//"));
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Script { name, text: code.collect() }
    };
    let scripts: Vec<Script> = files.iter().filter(is_script).map(read).collect();
    for found in scripts.iter().flat_map(|script| READS_VARIABLE.captures_iter(&script.text)) {
        match found.get(1).or(found.get(2)) {
            Some(name) => inputs.variables.insert(name.as_str().to_owned()),
            None => inputs.variable_prefixes.insert(String::new()),
        };
    }
    let applies_other = |script: &Script| {
        let mut named = NAMES_SCRIPT.captures_iter(&script.text).map(|found| found[1].to_owned());
        let other = named.find(|name| !files.iter().any(|file| file.ends_with(name)))?;
        Some(format!("{} refers to {other}", script.name))
    };
    let outside = scripts
        .iter()
        .find_map(|script| script.has(&READS_OUTSIDE).or_else(|| applies_other(script)));
    (scripts, outside)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scanned(text: &str) -> (Inputs, Option<String>) {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("build.gradle"), text).unwrap();
        fs::write(folder.path().join("near.gradle"), "").unwrap();
        let mut inputs = Inputs { paths: [folder.path().into()].into(), ..Inputs::default() };
        let (_, outside) = scan(&mut inputs);
        (inputs, outside)
    }

    #[test]
    fn a_variable_is_known_by_name_or_all_of_them_count() {
        for text in [
            r#"sys.env("A")"#,
            r#"sys.env.getOrElse("A", "b")"#,
            r#"Properties.envOrNone("A")"#,
            r#"System.getenv("A")"#,
            r#"System.getenv()["A"]"#,
            "System.env.A",
            "System.env['A']",
            "providers.environmentVariable('A').get()",
        ] {
            let (inputs, outside) = scanned(text);
            assert_eq!(Vec::from_iter(inputs.variables), ["A"], "{text}");
            assert!(inputs.variable_prefixes.is_empty() && outside.is_none(), "{text}");
        }
        for text in ["sys.env(name)", r#"System.getenv("A" + b)"#, r#"System.getenv("A_$b")"#] {
            assert!(scanned(text).0.variable_prefixes.contains(""), "{text}");
        }
    }

    #[test]
    fn what_reaches_beyond_the_scripts_is_named() {
        for (text, reason) in [
            ("version = file('VERSION').text", Some("build.gradle uses `text`")),
            (r#"version := "git describe".!!"#, Some("build.gradle uses `!!`")),
            (r#"version := IO.read(file("V"))"#, Some("build.gradle uses `IO.read`")),
            ("apply from: '../far.gradle'", Some("build.gradle refers to far.gradle")),
            (r#"apply from: "$rootDir/near.gradle""#, None),
            ("// new Date()\nimplementation 'org.apache.commons:commons-text:1.10.0'", None),
        ] {
            assert_eq!(scanned(text).1.as_deref(), reason, "{text}");
        }
    }
}
