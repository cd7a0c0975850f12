//! Which cluster manager runs the application, and where its driver lives.

use anyhow::Result;
use firepot_report::refuse;

use crate::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Master {
    Local,
    Standalone,
    Yarn,
    Kubernetes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeployMode {
    Client,
    Cluster,
}

impl Master {
    pub fn of(settings: &Settings) -> Result<Self> {
        let Some(setting) = settings.setting("spark.master") else { return Ok(Self::Local) };
        Ok(match setting.value.as_str() {
            "yarn" => Self::Yarn,
            url if url.starts_with("local") => Self::Local,
            url if url.starts_with("spark://") => Self::Standalone,
            url if url.starts_with("k8s:") => Self::Kubernetes,
            url => refuse!(
                "unknown master `{url}` (from {})", setting.origin;
                "use local[*], yarn, spark://HOST:PORT or k8s://URL, with --deploy-mode if needed"
            ),
        })
    }
}

impl DeployMode {
    pub fn of(settings: &Settings) -> Result<Self> {
        let Some(setting) = settings.setting("spark.submit.deployMode") else {
            return Ok(Self::Client);
        };
        match (setting.value.as_str(), Master::of(settings)?) {
            ("client", _) => Ok(Self::Client),
            ("cluster", Master::Local) => refuse!(
                "cluster mode (from {}) needs a cluster, but the master is local", setting.origin;
                "pass --master yarn, or --deploy-mode client"
            ),
            ("cluster", _) => Ok(Self::Cluster),
            (mode, _) => {
                refuse!("unknown deploy mode `{mode}` (from {})", setting.origin; "use client or cluster")
            }
        }
    }
}
