//! Who this process is to HDFS and YARN.

use std::env;

use anyhow::{Context, Result};
use firepot_report::WithHint;
use firepot_spark::{Environment, Settings, Url};

use crate::HadoopConf;

#[derive(Clone, Debug, Default)]
pub(crate) struct Identity {
    /// From `HADOOP_USER_NAME`, which `spark-env.sh` may have set.
    named_user: Option<String>,
}

impl Identity {
    pub fn of(_: &Settings, environment: &Environment) -> Self {
        Self { named_user: environment.get("HADOOP_USER_NAME").map(String::from) }
    }
}

impl HadoopConf {
    pub fn uses_kerberos(&self) -> bool {
        !self.get_or("hadoop.security.authentication", "simple").eq_ignore_ascii_case("simple")
    }

    /// Who this process is to HDFS and YARN under simple authentication.
    pub fn user(&self) -> Result<String> {
        let named = self.identity.named_user.clone().map_or_else(whoami::username, Ok);
        named.context("this user has no name").with_hint("set HADOOP_USER_NAME")
    }

    pub fn home_folder(&self) -> Result<Url> {
        let default = self.default_file_system()?;
        Ok(match default.scheme.as_str() {
            "file" => default.with_path(env::var("HOME").context("HOME is not set")?),
            _ => default
                .with_path(self.get_or("dfs.user.home.dir.prefix", "/user"))
                .join(&self.user()?),
        })
    }
}
