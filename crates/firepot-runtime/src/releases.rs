//! Picking the release that is nearest to what a project asks for.

use std::cmp::Reverse;
use std::fmt;

use anyhow::Result;
use firepot_report::refuse;
use firepot_spark::{Runtime, Version, VersionSpecifiers, Wanted};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Choice {
    pub version: Version,
    pub scala: String,
}

impl fmt::Display for Choice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-scala{}", self.version, self.scala)
    }
}

impl Choice {
    pub fn parse(name: &str) -> Option<Self> {
        let (version, scala) = name.split_once("-scala")?;
        Some(Self { version: version.parse().ok()?, scala: scala.to_owned() })
    }

    /// `None` if that release has no build for the wanted Scala.
    fn of(version: &Version, wanted: &Wanted) -> Option<Self> {
        let built: &[&str] = if line(version).0 < 4 { &["2.12", "2.13"] } else { &["2.13"] };
        let scala = built
            .iter()
            .find(|scala| wanted.scala.as_ref().is_none_or(|wanted| wanted == *scala))?;
        Some(Self { version: version.clone(), scala: scala.to_string() })
    }

    /// PyPI has Spark 3 for Scala 2.12 only.
    pub fn is_on_pypi(&self) -> bool {
        line(&self.version).0 >= 4 || self.scala == "2.12"
    }

    pub fn fits(&self, wanted: &Wanted) -> bool {
        wanted.scala.as_ref().is_none_or(|scala| *scala == self.scala)
            && match &wanted.spark {
                Some(asked) => asked.contains(&self.version),
                None => self.allows_python(wanted),
            }
    }

    fn allows_python(&self, wanted: &Wanted) -> bool {
        Runtime::python_minors(line(&self.version)).any(|minor| wanted.allows_python(minor))
    }
}

fn line(version: &Version) -> (u64, u64) {
    let number = |index: usize| version.release().get(index).copied().unwrap_or_default();
    (number(0), number(1))
}

/// The line of the first version that the specifiers name.
pub(crate) fn line_of(specifiers: &VersionSpecifiers) -> Option<(u64, u64)> {
    specifiers.first().map(|specifier| line(specifier.version()))
}

/// The newest release that fits; else the next later one, which still runs code built for the
/// asked one; else the newest.
pub(crate) fn nearest<'a>(
    versions: impl Iterator<Item = &'a Version>,
    wanted: &Wanted,
) -> Result<Choice> {
    let usable = versions
        .filter(|version| !version.any_prerelease() && line(version) >= Runtime::OLDEST_LINE);
    let choices: Vec<Choice> = usable.filter_map(|version| Choice::of(version, wanted)).collect();
    let fitting = choices.iter().filter(|choice| choice.fits(wanted));
    let best = fitting.max_by_key(|choice| {
        (choice.allows_python(wanted), line(&choice.version) <= Runtime::NEWEST_LINE, *choice)
    });
    let asked =
        wanted.spark.as_ref().and_then(|asked| asked.first()).map(|specifier| specifier.version());
    let closest = || {
        choices.iter().min_by_key(|choice| {
            let is_earlier = asked.is_none_or(|asked| choice.version < *asked);
            let is_other_line = asked.map(line) != Some(line(&choice.version));
            (
                is_other_line,
                is_earlier,
                Some(&choice.version).filter(|_| !is_earlier),
                Reverse(&choice.version),
            )
        })
    };
    match best.or_else(closest) {
        Some(choice) => Ok(choice.clone()),
        None => refuse!(
            "no Spark from 3.3 on is built for Scala {}", wanted.scala.as_deref().unwrap_or("2");
            "build the application for Scala 2.12 or 2.13"
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_release_is_taken() {
        let versions =
            ["3.2.4", "3.3.0", "3.5.1", "3.5.3", "4.0.1", "4.1.4", "4.2.0.dev1", "4.9.0"]
                .map(|text| text.parse().unwrap());
        for (spark, scala, expected) in [
            (None, None, "4.1.4-scala2.13"),
            (None, Some("2.12"), "3.5.3-scala2.12"),
            (Some("==3.5.1"), Some("2.13"), "3.5.1-scala2.13"),
            (Some("==3.5.2"), None, "3.5.3-scala2.12"),
            (Some("==3.5.9"), None, "3.5.3-scala2.12"),
            (Some("==3.1.2"), Some("2.12"), "3.3.0-scala2.12"),
            (Some(">=3.5,<4"), None, "3.5.3-scala2.12"),
            (Some("==4.9.0"), None, "4.9.0-scala2.13"),
        ] {
            let wanted = Wanted {
                spark: spark.map(|text| text.parse().unwrap()),
                scala: scala.map(String::from),
                ..Wanted::default()
            };
            assert_eq!(
                nearest(versions.iter(), &wanted).unwrap().to_string(),
                expected,
                "{spark:?}"
            );
        }
        assert!(
            nearest(versions.iter(), &Wanted { scala: Some("2.11".into()), ..Wanted::default() })
                .is_err()
        );
    }
}
