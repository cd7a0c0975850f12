//! Data sources that the code asks for by a short name, and that are not part of Spark.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use firepot_content::read_text;
use firepot_spark::{Language, Location, Submission};
use regex::Regex;

use super::Scene;
use super::class::Kind;
use super::entries::Entries;
use super::link::{Linker, Strength};
use crate::Finding;

pub(super) const SERVICE: &str = "org.apache.spark.sql.sources.DataSourceRegister";
/// Spark maps `avro` to its class only through the service file too.
const KNOWN: [(&str, &str); 5] = [
    ("kafka", "org.apache.spark.sql.kafka010.KafkaSourceProvider"),
    ("avro", "org.apache.spark.sql.v2.avro.AvroDataSourceV2"),
    ("delta", "org.apache.spark.sql.delta.sources.DeltaDataSource"),
    ("iceberg", "org.apache.iceberg.spark.source.IcebergSource"),
    ("hudi", "org.apache.hudi.DefaultSource"),
];

/// The known names in a Python script, unless it adds jars of its own.
pub(super) fn in_script(Submission { app, .. }: &Submission) -> Vec<String> {
    static FORMAT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m-u)^[ -"$-~\t]*\.format\([ \t]*["'](kafka|avro|delta|iceberg|hudi)["']"#)
            .expect("valid")
    });
    let (Language::Python, Location::Client(path)) = (app.language, &app.primary.location) else {
        return Vec::new();
    };
    let text = read_text(path).unwrap_or_default();
    let adds_jars = ["spark.jars", "configure_spark_with", "extraClassPath"]
        .iter()
        .any(|word| text.contains(word));
    if adds_jars || !KNOWN.iter().any(|(name, _)| text.contains(name)) {
        return Vec::new();
    }
    FORMAT.captures_iter(&text).map(|found| found[1].to_owned()).collect()
}

pub(super) fn findings(
    scene: &Scene,
    linker: &Linker,
    entries: &Entries,
    in_script: &[String],
) -> Vec<Finding> {
    let mut asked: BTreeMap<String, String> =
        in_script.iter().map(|name| (name.clone(), "the script".to_owned())).collect();
    for site in linker
        .sites_of(Kind::Format)
        .filter(|site| entries.strength(linker, *site) < Strength::Possible)
    {
        asked.insert(
            linker.spell_target(site).class.to_lowercase(),
            linker.spell(site.method).to_string(),
        );
    }
    let listed = if asked.is_empty() { Vec::new() } else { scene.path.providers(SERVICE) };
    let finding = |(name, class): &(&str, &str)| {
        let user = asked.get(*name).filter(|_| {
            !listed.iter().any(|(provider, _)| provider.to_lowercase().contains(name))
        })?;
        let finding = match scene.path.find(class) {
            Some(entry) => {
                let message = format!(
                    "{} has the {name} data source, but no longer lists it",
                    scene.path.jar(entry.jar).name
                );
                Finding::new("merged-services", message, scene.fixes.merge_services())
                    .because(format!("META-INF/services/{SERVICE} lacks {class}"))
            }
            None if scene.may_have_unseen_jars() => return None,
            None => Finding::new(
                "missing-data-source",
                format!("no jar has the {name} data source"),
                scene.fixes.ship_class(class),
            ),
        };
        Some(finding.because(format!("{user} asks for format(\"{name}\")")))
    };
    KNOWN.iter().filter_map(finding).collect()
}
