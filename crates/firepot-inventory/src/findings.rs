//! A scanner's findings, grouped by the tier that must change to cure them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::{Supply, Tier};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Nobody has rated it yet.
    Unknown,
    Negligible,
    Low,
    Medium,
    High,
    Critical,
}

#[derive(Debug, Serialize)]
pub struct Scan {
    /// With its version.
    pub scanner: String,
    pub database_built: Option<String>,
    pub packages: usize,
    /// Only those with findings, bottom first.
    pub tiers: Vec<TierFindings>,
    /// What the scanner was not told of.
    pub gaps: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct TierFindings {
    pub tier: Tier,
    pub supply: Supply,
    pub remedy: &'static str,
    /// Worst first.
    pub findings: Vec<Finding>,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub id: String,
    pub severity: Severity,
    pub package: String,
    pub version: String,
    pub purl: Option<String>,
    pub fixed_in: Vec<String>,
    pub files: Vec<String>,
}

impl Scan {
    pub fn count_from(&self, least: Severity) -> usize {
        let findings = self.tiers.iter().flat_map(|tier| &tier.findings);
        findings.filter(|finding| finding.severity >= least).count()
    }
}

pub(crate) fn group(
    found: BTreeMap<(Tier, Supply), Vec<Finding>>,
    is_image: bool,
) -> Vec<TierFindings> {
    let of_tier = |((tier, supply), mut findings): (_, Vec<Finding>)| {
        findings.sort_by_cached_key(|found| {
            (Reverse(found.severity), found.purl.clone(), found.id.clone())
        });
        findings.dedup();
        let remedy = match (tier, supply) {
            (_, Supply::Provided) => "the cluster's Spark or image needs the update",
            (Tier::Runtime, _) if is_image => {
                "rebase onto a patched base, or build with a newer Spark or JVM"
            }
            (Tier::Runtime, _) => "use a newer Spark",
            (Tier::Platform, _) => "update the platform's jars, then rebase onto it or rebuild",
            (Tier::Dependencies, _) => "bump the dependency and rebuild",
            (Tier::Application, _) => "change the application and rebuild",
        };
        TierFindings { tier, supply, remedy, findings }
    };
    found.into_iter().map(of_tier).collect()
}

impl FromStr for Severity {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut all =
            [Self::Unknown, Self::Negligible, Self::Low, Self::Medium, Self::High, Self::Critical]
                .into_iter();
        all.find(|known| known.to_string().eq_ignore_ascii_case(text))
            .ok_or("use critical, high, medium, low, negligible or unknown")
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}
