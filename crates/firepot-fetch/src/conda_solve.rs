//! Choosing conda packages.

use std::sync::Arc;

use anyhow::{Context, Result};
use firepot_content::Cache;
use firepot_report::WithHint;
use rattler_conda_types::{Channel, MatchSpec, ParseStrictness, RepoDataRecord, Subdir};
use rattler_repodata_gateway::Gateway;
use rattler_solve::resolvo::Solver;
use rattler_solve::{ChannelPriority, SolverImpl, SolverTask};

use crate::condarc::channel_url;
use crate::http::install_tls;
use crate::{CondaPackage, System, without_logins};

pub const CONDA_FORGE: &str = "conda-forge";
const PACKAGES_UNTIL: &str = "2027-01-01T00:00:00Z";

pub struct CondaRequest<'a> {
    pub specs: &'a [String],
    /// Names or URLs, the most preferred first.
    pub channels: &'a [String],
    pub system: System,
    /// Kept where they still fit.
    pub preferred: &'a [CondaPackage],
    /// Ignore later uploads, so that one firepot release picks the same packages everywhere.
    pub is_dated: bool,
}

impl CondaRequest<'_> {
    /// In order of name.
    pub fn solve(&self, cache: &Cache) -> Result<Vec<CondaPackage>> {
        let package = |(channel, record): (String, RepoDataRecord)| {
            let about = &record.package_record;
            let file = format!("{}/{}", about.subdir, record.identifier);
            let sha256 = about.sha256.with_context(|| format!("{file} has no SHA-256"));
            Ok(CondaPackage {
                name: about.name.as_normalized().to_owned(),
                version: about.version.to_string(),
                channel: without_logins(&channel),
                sha256: hex::encode(sha256.with_hint("index its channel with a newer tool")?),
                file,
            })
        };
        let mut packages =
            self.records(cache)?.into_iter().map(package).collect::<Result<Vec<_>>>()?;
        packages.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(packages)
    }

    /// Each with its channel as the request names it.
    pub(crate) fn records(&self, cache: &Cache) -> Result<Vec<(String, RepoDataRecord)>> {
        install_tls();
        let open =
            |name: &str| anyhow::Ok((name.to_owned(), Channel::from_url(channel_url(name)?)));
        let mut channels =
            self.channels.iter().map(|name| open(name)).collect::<Result<Vec<_>>>()?;
        let mut specs = Vec::new();
        for text in self.specs {
            let (channel, rest) = text.rsplit_once("::").unzip();
            let mut spec = MatchSpec::from_str(rest.unwrap_or(text), ParseStrictness::Lenient)
                .with_context(|| format!("`{}` is not a conda package", without_logins(text)))
                .with_hint("write it as `numpy` or `numpy=1.26`")?;
            if let Some((name, channel)) = channel.map(open).transpose()? {
                spec.channel = Some(Arc::new(channel.clone()));
                if !channels.iter().any(|(known, _)| *known == name) {
                    channels.push((name, channel));
                }
            }
            specs.push(spec);
        }
        // rattler notes each index's URL beside it, login and all.
        let has_login = |url: &str| without_logins(url) != url;
        let scratch = channels
            .iter()
            .any(|(_, channel)| has_login(channel.base_url.as_str()))
            .then(|| cache.scratch())
            .transpose()?;
        let folder = match &scratch {
            Some(scratch) => scratch.path().to_owned(),
            None => cache.entry("conda-index", |_| Ok(()))?,
        };
        let query = Gateway::builder().with_cache_dir(folder).finish().query(
            channels.iter().map(|(_, channel)| channel.clone()),
            [self.system.subdir()?, Subdir::NoArch],
            specs.clone(),
        );
        let index = tokio::runtime::Runtime::new()?
            .block_on(async { query.recursive(true).await })
            .map_err(|error| {
                anyhow::anyhow!(without_logins(&format!("{:#}", anyhow::Error::new(error))))
            })
            .with_hint("check the channels, the network, and the mirror in your .condarc")?
            .repodata;
        let is_preferred = |record: &&RepoDataRecord| {
            let sha256 = record.package_record.sha256.map(hex::encode);
            self.preferred.iter().any(|package| Some(&package.sha256) == sha256.as_ref())
        };
        let until = self.is_dated.then(|| PACKAGES_UNTIL.parse::<jiff::Timestamp>()).transpose()?;
        let task = SolverTask {
            specs,
            virtual_packages: self.system.virtual_packages()?,
            locked_packages: index.iter().flat_map(|of| of.iter()).filter(is_preferred).collect(),
            exclude_newer: until.map(Into::into),
            channel_priority: ChannelPriority::Flexible,
            ..SolverTask::from_iter(&index)
        };
        let solved = Solver
            .solve(task)
            .with_hint("loosen that version, or ask for another Python or glibc under [runtime]")?;
        let named = |record: RepoDataRecord| {
            let url = without_logins(record.url.as_str());
            let holds =
                |channel: &Channel| url.starts_with(&without_logins(channel.base_url.as_str()));
            let (name, _) =
                channels.iter().find(|(_, channel)| holds(channel)).unwrap_or(&channels[0]);
            (name.clone(), record)
        };
        Ok(solved.records.into_iter().map(named).collect())
    }
}
