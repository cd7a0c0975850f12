//! A scan as text: one table for each tier.

use firepot_pipeline::inventory::{Scan, Severity};
use firepot_report::count;

use super::bars::tier_label;
use crate::tables::table;

pub fn scan(scan: &Scan) -> String {
    let mut text = String::new();
    for tier in &scan.tiers {
        let rows = tier.findings.iter().map(|finding| {
            let fix = match &finding.fixed_in[..] {
                [] => "no fix".to_owned(),
                versions => format!("fixed in {}", versions.join(", ")),
            };
            let file = finding.files.first().and_then(|path| path.rsplit('/').next());
            // A package's record, such as dpkg's, says nothing that its name does not.
            let jar = file.filter(|name| name.ends_with(".jar")).unwrap_or_default();
            let package = format!("{} {}", finding.package, finding.version);
            [finding.severity.to_string(), finding.id.clone(), package, fix, jar.to_owned()]
        });
        text += &format!(
            "{}: {}\n{}\n",
            tier_label(tier.tier, tier.supply),
            tier.remedy,
            table("  ", rows)
        );
    }
    let findings = count(scan.count_from(Severity::Unknown), "finding");
    let built = scan.database_built.as_ref().map(|time| format!(" and its database of {time}"));
    text + &format!(
        "{findings} in {}, by {}{}\n",
        count(scan.packages, "package"),
        scan.scanner,
        built.unwrap_or_default()
    )
}
