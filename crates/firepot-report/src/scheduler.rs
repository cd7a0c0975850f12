//! The lines of spark-submit's log that schedulers parse, and keeping other text unlike them.

use crate::progress::{Level, send};

/// What Airflow and DolphinScheduler look for anywhere in a line: a start, and what may follow it.
const PARSED: [(&str, &[&str]); 8] = [
    ("application", &["_", "0", "1", "2", "3", "4", "5", "6", "7", "8", "9"]),
    ("driver", &["--", "-0", "-1", "-2", "-3", "-4", "-5", "-6", "-7", "-8", "-9"]),
    ("xit code", &[": "]),
    ("pod name", &[": "]),
    ("submission ID", &[" spark:"]),
    ("spark-app-selector", &[" -> "]),
    ("driver", &["State"]),
    ("{setValue", &["("]),
];

/// An entry that Spark's class `logger` would log.
pub fn log(logger: &str, text: impl AsRef<str>) {
    send(Level::Log, &format!("INFO {logger}: {}", text.as_ref()));
}

/// Spark's layout for a list of facts under a log entry.
pub fn facts(depth: usize, facts: &[(&str, &str)]) -> String {
    let line = |(name, value): &(&str, &str)| {
        format!("\n{} {name}: {}", "\t".repeat(depth), if value.is_empty() { "N/A" } else { value })
    };
    facts.iter().map(line).collect()
}

/// Text from elsewhere, with a space in whatever a scheduler would take for a fact about the run.
/// The run's own id stays whole.
pub fn defuse(text: &str, own_id: &str) -> String {
    let mut text = text.to_owned();
    for (start, sequels) in PARSED {
        let is_parsed = |at: &usize| {
            let is_own = !own_id.is_empty() && text[*at..].starts_with(own_id);
            !is_own && sequels.iter().any(|sequel| text[at + start.len()..].starts_with(sequel))
        };
        let places: Vec<usize> =
            text.rmatch_indices(start).map(|(at, _)| at).filter(is_parsed).collect();
        places.into_iter().for_each(|at| text.insert(at + start.len(), ' '));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_scheduler_would_misread_changes() {
        for (text, defused) in [
            (
                "application_1_0002 read application_1_0001",
                "application_1_0002 read application _1_0001",
            ),
            ("Exit code: 0, é exit code: 1", "Exit code : 0, é exit code : 1"),
            ("jdbc-driver-2.jar ${setValue(a=b)}", "jdbc-driver -2.jar ${setValue (a=b)}"),
            ("the application's driver-side log", "the application's driver-side log"),
        ] {
            assert_eq!(defuse(text, "application_1_0002"), defused);
        }
    }
}
