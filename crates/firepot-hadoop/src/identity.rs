//! Who this process is to HDFS and YARN, and what it has to prove that with.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use firepot_report::WithHint;
use firepot_spark::{Environment, Location, Settings, Url};

use crate::kerberos::Login;
use crate::mounts::MountTable;
use crate::{HadoopConf, short_name};

pub const PROXY_VARIABLE: &str = "HADOOP_PROXY_USER";
pub(crate) const TOKENS_VARIABLE: &str = "HADOOP_TOKEN_FILE_LOCATION";
/// Each before its older name.
const PRINCIPAL_KEYS: [&str; 2] = ["spark.kerberos.principal", "spark.yarn.principal"];
const KEYTAB_KEYS: [&str; 2] = ["spark.kerberos.keytab", "spark.yarn.keytab"];

/// What the user gave. The variables may come from `spark-env.sh`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Identity {
    named_user: Option<String>,
    proxy_user: Option<String>,
    pub principal: Option<String>,
    keytab: Option<Location>,
    pub ticket_cache: Option<String>,
    pub token_file: Option<PathBuf>,
    /// A `krb5.conf` that Spark's JVM is told to read.
    pub realm_file: Option<PathBuf>,
    login: Arc<OnceLock<Login>>,
    short_name: OnceLock<Option<String>>,
}

impl Identity {
    pub fn of(settings: &Settings, environment: &Environment) -> Self {
        let first_set = |keys: [&'static str; 2]| {
            let value = |key| settings.get(key).filter(|value| !value.is_empty());
            keys.into_iter().find_map(|key| Some((key, value(key)?)))
        };
        let keytab = first_set(KEYTAB_KEYS).map(|(key, value)| {
            let found = settings.resources(key).ok().and_then(|mut files| files.pop());
            match found.map(|file| file.location) {
                Some(location @ (Location::Client(_) | Location::Node(_))) => location,
                // Logging in reports that there is no such file.
                _ => Location::Client(value.into()),
            }
        });
        let options = ["SPARK_SUBMIT_OPTS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"];
        let realm_file = (options.into_iter().filter_map(|name| environment.get(name)))
            .flat_map(firepot_spark::split_words)
            .find_map(|word| word.strip_prefix("-Djava.security.krb5.conf=").map(PathBuf::from));
        let variable = |name| environment.get(name).map(String::from);
        Self {
            named_user: variable("HADOOP_USER_NAME"),
            proxy_user: variable(PROXY_VARIABLE),
            principal: first_set(PRINCIPAL_KEYS).map(|(_, name)| name.to_owned()),
            ticket_cache: variable("KRB5CCNAME"),
            token_file: environment.path(TOKENS_VARIABLE),
            realm_file: realm_file.or_else(|| environment.path("KRB5_CONFIG")),
            login: Arc::default(),
            short_name: OnceLock::new(),
            keytab,
        }
    }

    pub fn keytab_here(&self) -> Option<&Path> {
        if let Location::Client(path) = self.keytab.as_ref()? { Some(path) } else { None }
    }
}

impl HadoopConf {
    pub fn uses_kerberos(&self) -> bool {
        !self.get_or("hadoop.security.authentication", "simple").eq_ignore_ascii_case("simple")
    }

    /// Reads files only; nothing is asked of the KDC yet.
    pub(crate) fn login(&self) -> &Login {
        static SIMPLE: Login = Login::Simple;
        match self.uses_kerberos() {
            true => self.identity.login.get_or_init(|| Login::find(&self.identity)),
            false => &SIMPLE,
        }
    }

    pub fn principal(&self) -> Option<&str> {
        self.identity.principal.as_deref()
    }

    /// The keytab, if it is on this machine.
    pub fn keytab(&self) -> Option<&Path> {
        self.identity.keytab_here()
    }

    pub fn keytab_is_on_nodes(&self) -> bool {
        matches!(self.identity.keytab, Some(Location::Node(_)))
    }

    /// Whom this process acts for. In Hadoop a keytab's login replaces a proxy.
    pub fn proxy_user(&self) -> Option<&str> {
        let has_keytab = matches!(self.login(), Login::Keytab { .. });
        self.identity.proxy_user.as_deref().filter(|_| !has_keytab)
    }

    /// Who owns what this process creates and submits.
    pub fn user(&self) -> Result<String> {
        self.proxy_user().map_or_else(|| self.real_user(), |user| Ok(user.to_owned()))
    }

    /// The cluster's name for whoever has logged in.
    pub(crate) fn short_name(&self) -> Option<&str> {
        let principal = self.login().name()?;
        self.identity.short_name.get_or_init(|| short_name::of(principal, self)).as_deref()
    }

    pub(crate) fn real_user(&self) -> Result<String> {
        if let Some(name) = self.short_name() {
            return Ok(name.to_owned());
        }
        let named = self.identity.named_user.clone().map_or_else(whoami::username, Ok);
        named.context("this user has no name").with_hint("set HADOOP_USER_NAME")
    }

    /// The name for a connection's header. Under Kerberos, any but the principal's is a proxy.
    pub(crate) fn claimed_user(&self) -> Result<Option<String>> {
        if !self.uses_kerberos() || self.proxy_user().is_some() {
            return self.user().map(Some);
        }
        // Given no name, the libraries would use this variable, even if it is empty.
        Ok(env::var_os(PROXY_VARIABLE).and(self.login().name()).map(String::from))
    }

    pub fn home_folder(&self) -> Result<Url> {
        let default = self.default_file_system()?;
        let prefix_key = match default.scheme.as_str() {
            "file" => return Ok(default.with_path(env::var("HOME").context("HOME is not set")?)),
            "viewfs" => MountTable::key(&default, self, "homedir"),
            _ => "dfs.user.home.dir.prefix".to_owned(),
        };
        Ok(default.with_path(self.get_or(&prefix_key, "/user")).join(&self.user()?))
    }
}
