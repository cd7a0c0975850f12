//! Spark from Apache's own archive, for the builds that PyPI lacks.

use std::path::Path;

use anyhow::{Context, Result};
use firepot_fetch::{Checksum, Url, get_text};
use firepot_report::WithHint;
use firepot_spark::Environment;

use crate::releases::Choice;
use crate::unpack::fetch_distribution;

pub(crate) fn fetch(choice: &Choice, folder: &Path, environment: &Environment) -> Result<()> {
    let base =
        environment.get("FIREPOT_APACHE_MIRROR").unwrap_or("https://archive.apache.org/dist");
    let Choice { version, scala } = choice;
    let address = format!(
        "{}/spark/spark-{version}/spark-{version}-bin-hadoop3-scala{scala}.tgz",
        base.trim_end_matches('/')
    );
    let url: Url = address.parse().context("FIREPOT_APACHE_MIRROR is not a URL")?;
    let listing = get_text(&format!("{address}.sha512").parse()?)
        .with_hint("only Apache's archive has Spark 3 for Scala 2.13; name a copy in FIREPOT_APACHE_MIRROR, or set SPARK_HOME")?;
    let checksum =
        Checksum::Sha512(listing.split_whitespace().next().unwrap_or_default().to_owned());
    fetch_distribution(&url, &checksum, folder, |path| Some(path.to_owned()))
}
