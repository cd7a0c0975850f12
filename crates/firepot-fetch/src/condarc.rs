//! Where the user's conda settings say that a channel is.

use std::collections::HashMap;
use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use firepot_content::read_text;
use regex::{Captures, Regex};
use serde::Deserialize;
use url::Url;

use crate::without_logins;

const DEFAULTS: &str = "defaults";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condarc {
    channel_alias: Option<String>,
    channels: Option<Vec<String>>,
    custom_channels: Option<HashMap<String, String>>,
    default_channels: Option<Vec<String>>,
}

impl Condarc {
    fn mirror(self, name: &str) -> Option<String> {
        if name == DEFAULTS {
            return self.default_channels?.into_iter().find(|channel| channel.contains("://"));
        }
        let is_mirror = |channel: &String| {
            channel.contains("://") && channel.trim_end_matches('/').ends_with(&format!("/{name}"))
        };
        let custom = self.custom_channels.and_then(|mut channels| channels.remove(name));
        let listed = self.channels.into_iter().flatten().find(is_mirror);
        listed.or_else(|| Some(under(&custom.or(self.channel_alias)?, name)))
    }
}

fn under(base: &str, name: &str) -> String {
    format!("{}/{name}/", base.trim_end_matches('/'))
}

/// `channel` is a name, a URL or an absolute path, and may refer to environment variables.
pub(crate) fn channel_url(channel: &str) -> Result<Url> {
    let url = match channel {
        _ if channel.contains("://") => channel.to_owned(),
        _ if channel.starts_with('/') => format!("file://{channel}"),
        DEFAULTS => mirror_of(channel)?.unwrap_or("https://repo.anaconda.com/pkgs/main".into()),
        _ => mirror_of(channel)?.unwrap_or_else(|| under("https://conda.anaconda.org", channel)),
    };
    let expand = |found: &Captures| env::var(&found[1]).unwrap_or_else(|_| found[0].to_owned());
    let url = Regex::new(r"\$\{?(\w+)\}?").expect("valid").replace_all(&url, expand);
    format!("{}/", url.trim_end_matches('/'))
        .parse()
        .with_context(|| format!("the conda channel {} is not a URL", without_logins(&url)))
}

fn mirror_of(name: &str) -> Result<Option<String>> {
    if let Some(alias) = env::var("CONDA_CHANNEL_ALIAS").ok().filter(|_| name != DEFAULTS) {
        return Ok(Some(under(&alias, name)));
    }
    let home = dirs::home_dir().unwrap_or_default();
    let personal = [".condarc", ".mambarc", ".conda/.condarc", ".config/conda/.condarc"]
        .map(|name| home.join(name));
    let files = env::var_os("CONDARC").map(PathBuf::from).into_iter().chain(personal);
    for path in files.chain(["/etc/conda/.condarc".into()]).filter(|path| path.is_file()) {
        let settings: Option<Condarc> = serde_saphyr::from_str(&read_text(&path)?)
            .with_context(|| format!("cannot read {}", path.display()))?;
        if let Some(mirror) = settings.and_then(|settings| settings.mirror(name)) {
            return Ok(Some(mirror));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_naming_a_mirror_is_read() {
        for yaml in [
            "channel_alias: https://mirror.example/conda/",
            "ssl_verify: true\ncustom_channels:\n  conda-forge: https://mirror.example/conda",
            "channels:\n  - defaults\n  - https://mirror.example/conda/conda-forge/",
        ] {
            let settings: Condarc = serde_saphyr::from_str(yaml).unwrap();
            assert_eq!(
                settings.mirror("conda-forge").unwrap(),
                "https://mirror.example/conda/conda-forge/"
            );
        }
    }
}
