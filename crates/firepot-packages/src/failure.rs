//! The cause and the fix, from the log of a resolution that failed.

use std::collections::BTreeSet;

use anyhow::{Error, anyhow};
use firepot_report::Hint;
use regex::Regex;

use crate::{IVY_SETTINGS_KEY, Wish, without_logins};

const MOST_LINES: usize = 8;

pub(crate) fn explain(log: &str, wish: &Wish) -> Error {
    let log = without_logins(log);
    let matches = |pattern: &str, template: &str| {
        let (mut seen, pattern) = (BTreeSet::new(), Regex::new(pattern).expect("valid"));
        let found = pattern.find_iter(&log).map(|found| pattern.replace(found.as_str(), template));
        found.filter(|text| seen.insert(text.clone())).take(MOST_LINES).collect::<Vec<_>>()
    };
    let missing = matches(
        r"(?:unresolved dependency|download failed): ([^#\s]+)#([^;\s]+);([^:!\s]+)",
        "$1:$2:$3",
    );
    if missing.is_empty() {
        let lines: Vec<&str> = log.lines().filter(|line| !line.trim().is_empty()).collect();
        let start = lines.iter().position(|line| line.starts_with("failed: "));
        let last = &lines[start.unwrap_or(0).max(lines.len().saturating_sub(MOST_LINES))..];
        return anyhow!("{}", last.join("\n").replace("failed: ", ""))
            .context(format!("Spark cannot resolve {}", wish.coordinates.join(", ")))
            .hint(format!("check --repositories, spark.jars.ivy and {IVY_SETTINGS_KEY}"));
    }
    let refused = matches(r"(?i)(?:SERVER|CLIENT) (?:access )?ERROR:? (.*)", "$1");
    let (details, hint) = if !refused.is_empty() {
        let hint = "if the coordinate is right, check the network; a proxy goes in SPARK_SUBMIT_OPTS as -Dhttps.proxyHost, a login or a mirror in";
        (refused, format!("{hint} {IVY_SETTINGS_KEY}"))
    } else {
        let tried = matches(r"(?m)^\t  (\S.*\.(?:pom|xml|jar))$", "tried $1");
        let tried = tried.into_iter().filter(|line| !line.ends_with(".jar")).collect();
        let hint = match missing.iter().any(|found| wish.coordinates.iter().any(|own| own == found))
        {
            true => {
                "check the name, the Scala suffix and the version, or add its repository with --repositories"
            }
            false => {
                "another package needs it; add its repository with --repositories, or leave it out with --exclude-packages"
            }
        };
        (tried, hint.to_owned())
    };
    let headline = format!("cannot find the package {}", missing.join(", "));
    if details.is_empty() {
        anyhow!(headline)
    } else {
        anyhow!(details.join("\n")).context(headline)
    }
    .hint(hint)
}
