//! Spark from the Python package index, where the pyspark package holds a whole distribution.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_content::read_text;
use firepot_fetch::{Checksum, Url, get_text};
use firepot_report::refuse;
use firepot_spark::{Environment, Version};
use regex::Regex;

use crate::unpack::fetch_distribution;

pub(crate) type Releases = BTreeMap<Version, Url>;

pub(crate) fn releases(environment: &Environment) -> Result<Releases> {
    let index = index_url(environment);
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

/// The index that uv or pip would use.
fn index_url(environment: &Environment) -> String {
    let named = ["UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"]
        .iter()
        .find_map(|name| environment.get(name));
    let home = environment.path("HOME").unwrap_or_default();
    let config = environment.path("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config"));
    let pip_files =
        [config.join("pip/pip.conf"), home.join(".pip/pip.conf"), PathBuf::from("/etc/pip.conf")];
    let mut pip_files = environment.path("PIP_CONFIG_FILE").into_iter().chain(pip_files);
    named
        .map(String::from)
        .or_else(|| {
            [config.join("uv/uv.toml"), "/etc/uv/uv.toml".into()]
                .iter()
                .find_map(|path| index_in_uv_file(path))
        })
        .or_else(|| pip_files.find_map(|path| index_in_pip_file(&path)))
        .unwrap_or_else(|| "https://pypi.org/simple".to_owned())
}

fn index_in_uv_file(path: &Path) -> Option<String> {
    let settings: toml::Value = toml::from_str(&read_text(path).ok()?).ok()?;
    let mut indexes = settings.get("index").and_then(toml::Value::as_array).into_iter().flatten();
    let default =
        indexes.find(|index| index.get("default").and_then(toml::Value::as_bool) == Some(true));
    Some(
        default
            .and_then(|index| index.get("url"))
            .or(settings.get("index-url"))?
            .as_str()?
            .to_owned(),
    )
}

fn index_in_pip_file(path: &Path) -> Option<String> {
    let text = read_text(path).ok()?;
    let mut pairs = text.lines().filter_map(|line| line.split_once(['=', ':']));
    pairs
        .find(|(key, _)| key.trim().replace('_', "-") == "index-url")
        .map(|(_, url)| url.trim().to_owned())
}
