//! The cause and the fix, from the log of a resolution that failed.

use std::collections::BTreeSet;

use anyhow::{Error, anyhow};
use firepot_report::Hint;
use regex::Regex;

use crate::{IVY_HOME_KEY, IVY_SETTINGS_KEY, Wish, without_logins};

const MOST_LINES: usize = 8;

pub(crate) fn explain(log: &str, wish: &Wish) -> Error {
    let log = without_logins(log);
    let missing = matches(
        &log,
        r"(?:unresolved dependency|download failed): ([^#\s]+)#([^;\s]+);([^:!\s]+)",
        "$1:$2:$3",
    );
    if missing.is_empty() {
        return anyhow!(complaint(&log))
            .context(format!("Spark cannot resolve {}", wish.coordinates.join(", ")))
            .hint(format!("check --repositories, {IVY_HOME_KEY} and {IVY_SETTINGS_KEY}"));
    }
    let refusals = matches(&log, r"(?i)(?:SERVER|CLIENT) (?:access )?ERROR:? (.*)", "$1");
    let places = matches(&log, r"(?m)^\t  (\S.*\.(?:pom|xml))$", "tried $1");
    let (details, hint) = if !refusals.is_empty() {
        (refusals, "check the network; a proxy goes in SPARK_SUBMIT_OPTS, as -Dhttps.proxyHost")
    } else if missing.iter().any(|name| wish.coordinates.contains(name)) {
        (
            places,
            "check the name, the Scala suffix and the version, or add its repository with --repositories",
        )
    } else {
        (
            places,
            "another package needs it; add its repository with --repositories, or leave it out with --exclude-packages",
        )
    };
    let headline = format!("cannot find the package {}", missing.join(", "));
    let error = match details.is_empty() {
        true => anyhow!(headline),
        false => anyhow!(details.join("\n")).context(headline),
    };
    // Ivy's log does not tell a refused login from a missing file.
    let login = format!("; a private repository needs its login in {IVY_SETTINGS_KEY}");
    let may_be_private = ["added as a remote", ":: file = "].iter().any(|mark| log.contains(mark));
    error.hint(format!("{hint}{}", if may_be_private { &login } else { "" }))
}

/// Each different match of `pattern`, rewritten as `template`.
fn matches(log: &str, pattern: &str, template: &str) -> Vec<String> {
    let (mut seen, pattern) = (BTreeSet::new(), Regex::new(pattern).expect("valid"));
    let found =
        pattern.find_iter(log).map(|found| pattern.replace(found.as_str(), template).into_owned());
    found.filter(|text| seen.insert(text.clone())).take(MOST_LINES).collect()
}

/// The exception that `Resolve.java` caught, or else the start of what the JVM said.
fn complaint(log: &str) -> String {
    let caught = matches(log, r"(?m)^failed: (.*)", "$1");
    let lines = if caught.is_empty() { matches(log, r"(?m)^\S.*", "$0") } else { caught };
    lines.join("\n")
}
