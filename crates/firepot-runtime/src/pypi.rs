//! Spark from the Python package index, where the pyspark package holds a whole distribution.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use firepot_fetch::{Checksum, Url, get_text, python_index};
use firepot_report::refuse;
use firepot_spark::{Environment, Version};
use regex::Regex;

use crate::unpack::fetch_distribution;

pub(crate) type Releases = BTreeMap<Version, Url>;

pub(crate) fn releases(environment: &Environment) -> Result<Releases> {
    let index = python_index(environment);
    let page: Url = format!("{}/pyspark/", index.trim_end_matches('/'))
        .parse()
        .context("your package index setting is not a URL")?;
    Ok(parse_page(&get_text(&page)?, &page))
}

/// The links of a "simple" index page, which is the one format that every mirror serves.
fn parse_page(html: &str, page: &Url) -> Releases {
    let link =
        Regex::new(r#"href=["']([^"']*pyspark-([\w.]+)\.tar\.gz[^"']*)["']"#).expect("valid");
    let anchors = html.split("<a ").filter(|anchor| !anchor.contains("data-yanked"));
    let release = |anchor: &str| {
        let found = link.captures(anchor)?;
        let mut url = page.join(&found[1].replace("&amp;", "&")).ok()?;
        if url.origin() == page.origin() && url.username().is_empty() {
            url.set_username(page.username()).ok()?;
            url.set_password(page.password()).ok()?;
        }
        Some((found[2].parse().ok()?, url))
    };
    anchors.filter_map(release).collect()
}

pub(crate) fn fetch(url: &Url, folder: &Path) -> Result<()> {
    let checksum = match url.fragment().and_then(|fragment| fragment.split_once('=')) {
        Some(("sha256", digest)) => Checksum::Sha256(digest.to_owned()),
        Some(("sha512", digest)) => Checksum::Sha512(digest.to_owned()),
        _ => {
            refuse!("the package index gives no SHA-256 for it"; "use another index, or install Spark and set SPARK_HOME")
        }
    };
    // From the package's layout to that of a Spark home.
    let place = |path: &Path| match path.iter().next()?.to_str()? {
        "deps" => Some(path.strip_prefix("deps").ok()?.to_owned()),
        "lib" | "pyspark" => Some(Path::new("python").join(path)),
        _ => None,
    };
    fetch_distribution(url, &checksum, folder, place)
}
