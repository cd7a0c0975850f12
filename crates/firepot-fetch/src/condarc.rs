//! Where the user's conda settings say that conda-forge is.

use std::collections::HashMap;
use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use firepot_content::read_text;
use serde::Deserialize;
use url::Url;

const CHANNEL: &str = "conda-forge";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condarc {
    channel_alias: Option<String>,
    channels: Option<Vec<String>>,
    custom_channels: Option<HashMap<String, String>>,
}

impl Condarc {
    fn mirror(self) -> Option<String> {
        let is_mirror = |channel: &String| {
            channel.contains("://") && channel.trim_end_matches('/').ends_with(CHANNEL)
        };
        let custom = self.custom_channels.and_then(|mut channels| channels.remove(CHANNEL));
        let listed = self.channels.into_iter().flatten().find(is_mirror);
        listed.or_else(|| Some(under(&custom.or(self.channel_alias)?)))
    }
}

fn under(base: &str) -> String {
    format!("{}/{CHANNEL}/", base.trim_end_matches('/'))
}

pub(crate) fn conda_forge_url() -> Result<Url> {
    let home = dirs::home_dir().unwrap_or_default();
    let personal = [".condarc", ".mambarc", ".conda/.condarc", ".config/conda/.condarc"]
        .map(|name| home.join(name));
    let files = env::var_os("CONDARC").map(PathBuf::from).into_iter().chain(personal);
    let mut mirror = env::var("CONDA_CHANNEL_ALIAS").ok().map(|alias| under(&alias));
    for path in files.chain(["/etc/conda/.condarc".into()]).filter(|path| path.is_file()) {
        if mirror.is_none() {
            let settings: Option<Condarc> = serde_saphyr::from_str(&read_text(&path)?)
                .with_context(|| format!("cannot read {}", path.display()))?;
            mirror = settings.and_then(Condarc::mirror);
        }
    }
    let url = mirror.unwrap_or_else(|| under("https://conda.anaconda.org"));
    url.parse().context("the conda mirror in your settings is not a URL")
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
            assert_eq!(settings.mirror().unwrap(), "https://mirror.example/conda/conda-forge/");
        }
    }
}
