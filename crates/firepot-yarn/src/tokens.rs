//! The delegation tokens that a job starts with, as Spark's client would gather them.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use firepot_hadoop::{HadoopConf, Tokens};
use firepot_report::{causes, warn};
use firepot_spark::{Settings, Submission, Url};

use crate::Yarn;
use crate::aggregated_log::log_roots;
use crate::hand_over::is_same_file_system;
use crate::resource_manager::renewer;

const ACCESS_KEY: &str = "spark.kerberos.access.hadoopFileSystems";
const OLDER_ACCESS_KEYS: [&str; 2] =
    ["spark.yarn.access.hadoopFileSystems", "spark.yarn.access.namenodes"];
const UNRENEWED_KEY: &str = "spark.yarn.kerberos.renewal.excludeHadoopFileSystems";
/// Of token providers.
const SWITCHES: [&str; 3] = [
    "spark.security.credentials.",
    "spark.yarn.security.credentials.",
    "spark.yarn.security.tokens.",
];

impl Yarn<'_> {
    pub(crate) fn tokens(&self, settings: &Settings) -> Result<Tokens> {
        let conf = &self.conf;
        let mut tokens = Tokens::given(conf)?;
        if !conf.has_ticket() || !is_enabled(settings, "hadoopfs")? {
            return Ok(tokens);
        }
        let (renewer, unrenewed) = (renewer(conf)?, resolve_all(settings, UNRENEWED_KEY, conf)?);
        let needed = [self.staging_folder(""), self.store_root.clone()];
        let others =
            [vec![conf.default_file_system()?], accessed(settings, conf)?, log_roots(conf)?];
        let mut asked: Vec<Url> = Vec::new();
        let needed = needed.iter().filter_map(|url| Some((conf.behind_mounts(url)?, true)));
        let others = others.iter().flatten().flat_map(|url| conf.mounted_file_systems(url));
        for (url, is_needed) in needed.chain(others.map(|url| (url, false))) {
            let is_this = |other: &Url| is_same_file_system(other, &url);
            if url.scheme != "hdfs" || asked.iter().any(is_this) {
                continue;
            }
            let renewer = if unrenewed.iter().any(is_this) { "" } else { &renewer };
            match tokens.fetch(&url.with_path("/"), renewer, conf) {
                // The job may never touch it, and Spark goes on too.
                Err(error) if !is_needed => warn(causes(&error).join(": ")),
                fetched => fetched?,
            }
            asked.push(url);
        }
        Ok(tokens)
    }

    /// A driver with a keytab gets new tokens itself, and its executors need the store's as well.
    pub(crate) fn add_store_to_accessed(&self, settings: &mut Settings) -> Result<()> {
        let store = self.conf.behind_mounts(&self.store_root);
        let Some(store) = store.filter(|url| url.scheme == "hdfs") else { return Ok(()) };
        let mut listed = accessed(settings, &self.conf)?;
        let usual = [self.conf.default_file_system()?, self.staging_folder("")];
        let mut known =
            usual.iter().chain(&listed).flat_map(|url| self.conf.mounted_file_systems(url));
        if self.conf.uses_kerberos() && !known.any(|url| is_same_file_system(&url, &store)) {
            listed.push(store.with_path("/"));
            let listed: Vec<String> = listed.iter().map(Url::to_string).collect();
            settings.derive(ACCESS_KEY, listed.join(","));
        }
        Ok(())
    }
}

/// Why only Spark's client can get one of the job's tokens, if that is so.
pub(crate) fn needs_jvm(submission: &Submission, conf: &HadoopConf) -> Result<Option<String>> {
    let settings = &submission.settings;
    let needs = |what: &str| Ok(Some(format!("the job needs a token for {what}")));
    if !conf.has_ticket() {
        return Ok(None);
    }
    if is_enabled(settings, "hadoopfs")? {
        // Even with a keytab: a node may need these to fetch the job's files.
        if conf.has_key_server() {
            return needs("the KMS");
        }
        for url in accessed(settings, conf)?.into_iter().chain([conf.default_file_system()?]) {
            let parts = conf.mounted_file_systems(&url);
            let needs_none = |part: &Url| part.scheme == "file" || is_plain_s3(part, conf);
            if parts.is_empty()
                || !parts.iter().all(|part| part.scheme == "hdfs" || needs_none(part))
            {
                return needs(&url.with_path("").to_string());
            }
        }
    }
    if conf.keytab().is_some() {
        return Ok(None);
    }
    let is_set = |file: &str, key: &str| {
        conf.get(key).is_some()
            || settings.get(&format!("spark.{key}")).is_some()
            || may_set(submission, file, key)
    };
    let is_kafka = |(key, _): (&str, &str)| key.ends_with(".auth.bootstrap.servers");
    for (provider, name, is_in_use) in [
        ("hive", "Hive", is_set("hive-site.xml", "hive.metastore.uris")),
        ("hbase", "HBase", is_set("hbase-site.xml", "hbase.security.authentication")),
        ("kafka", "Kafka", settings.under("spark.kafka.clusters.").any(is_kafka)),
    ] {
        if is_in_use && is_enabled(settings, provider)? {
            return needs(name);
        }
    }
    let switches = SWITCHES.iter().flat_map(|prefix| settings.under(prefix));
    for provider in switches.filter_map(|(key, _)| key.strip_suffix(".enabled")) {
        if !["hadoopfs", "hive", "hbase", "kafka"].contains(&provider)
            && is_enabled(settings, provider)?
        {
            return needs(provider);
        }
    }
    Ok(None)
}

fn is_enabled(settings: &Settings, provider: &str) -> Result<bool> {
    let switch =
        |prefix: &&str| settings.boolean(&format!("{prefix}{provider}.enabled")).transpose();
    SWITCHES.iter().find_map(switch).unwrap_or(Ok(true))
}

fn is_plain_s3(url: &Url, conf: &HadoopConf) -> bool {
    let scopes = ["fs.s3a".to_owned(), format!("fs.s3a.bucket.{}", url.authority)];
    let is_bound =
        |scope: &String| conf.get(&format!("{scope}.delegation.token.binding")).is_some();
    url.scheme == "s3a" && !scopes.iter().any(is_bound)
}

/// Whether a file on the client's class path names the key, or includes one that could.
fn may_set(submission: &Submission, file: &str, key: &str) -> bool {
    let environment = &submission.environment;
    let more = environment.get("SPARK_DIST_CLASSPATH").unwrap_or_default().split(':');
    let folders = environment.path("SPARK_CONF_DIR").into_iter();
    let folders = folders.chain(environment.hadoop_conf_folders()).chain(more.map(PathBuf::from));
    let texts =
        folders.filter(|folder| folder.is_dir()).flat_map(|folder| fs::read(folder.join(file)));
    texts
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        .any(|text| text.contains(key) || text.contains("XInclude"))
}

fn accessed(settings: &Settings, conf: &HadoopConf) -> Result<Vec<Url>> {
    let key =
        [ACCESS_KEY].into_iter().chain(OLDER_ACCESS_KEYS).find(|key| settings.get(key).is_some());
    resolve_all(settings, key.unwrap_or(ACCESS_KEY), conf)
}

fn resolve_all(settings: &Settings, key: &str, conf: &HadoopConf) -> Result<Vec<Url>> {
    settings.list(key).into_iter().map(|text| conf.resolve(text)).collect()
}
