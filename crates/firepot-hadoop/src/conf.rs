//! A cluster's settings, from its `*-site.xml` files.

use std::collections::BTreeMap;
use std::env;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result};
use firepot_spark::{Environment, Settings, Url};

use crate::conf_xml::{self, Property};
use crate::identity::Identity;

const SITE_FILES: [&str; 4] =
    ["core-site.xml", "hdfs-site.xml", "yarn-site.xml", "mapred-site.xml"];
const S3_VARIABLES: [(&str, &str); 4] = [
    ("AWS_ACCESS_KEY_ID", "fs.s3a.access.key"),
    ("AWS_SECRET_ACCESS_KEY", "fs.s3a.secret.key"),
    ("AWS_SESSION_TOKEN", "fs.s3a.session.token"),
    ("AWS_ENDPOINT_URL", "fs.s3a.endpoint"),
];
/// Those of Hadoop's defaults that site files build on.
const DEFAULTS: [(&str, &str); 3] = [
    ("fs.defaultFS", "file:///"),
    ("hadoop.tmp.dir", "/tmp/hadoop-${user.name}"),
    ("yarn.resourcemanager.hostname", "0.0.0.0"),
];
/// Hadoop's own limit, which ends variables that refer to each other.
const MOST_SUBSTITUTIONS: usize = 20;

#[derive(Clone, Debug, Default)]
pub struct HadoopConf {
    properties: BTreeMap<String, Property>,
    /// What fills variables, besides the properties themselves.
    pub(crate) environment: Environment,
    system_properties: BTreeMap<String, String>,
    pub(crate) identity: Identity,
    /// For the files that firepot writes; the job's own keep the cluster's setting.
    pub replication: Option<u32>,
}

impl HadoopConf {
    /// Each site file comes from the first folder that has it, as on a class path.
    pub fn load(folders: &[PathBuf]) -> Result<Self> {
        let mut conf = Self { environment: Environment::of_process(), ..Self::default() };
        for name in SITE_FILES {
            for (key, Property { value, is_final }) in conf_xml::read(name, folders)? {
                let property = conf.entry(&key);
                if !property.is_final {
                    *property = Property { value: value.or(property.value.take()), is_final };
                }
            }
        }
        Ok(conf)
    }

    /// The settings that Spark's own client would use.
    pub fn for_spark(settings: &Settings, environment: &Environment) -> Result<Self> {
        let folders: Vec<PathBuf> = environment
            .path("SPARK_CONF_DIR")
            .into_iter()
            .chain(environment.hadoop_conf_folders())
            .collect();
        let mut conf = Self::load(&folders)?;
        (conf.environment, conf.system_properties) =
            (environment.clone(), environment.system_properties());
        conf.identity = Identity::of(settings, environment);
        if environment
            .get("AWS_ACCESS_KEY_ID")
            .and(environment.get("AWS_SECRET_ACCESS_KEY"))
            .is_some()
        {
            for (variable, key) in S3_VARIABLES {
                environment.get(variable).into_iter().for_each(|value| conf.set(key, value));
            }
        }
        for (key, property) in conf_xml::read("hive-site.xml", &folders)? {
            property.value.iter().for_each(|value| conf.set(&key, value));
        }
        settings.under("spark.hadoop.").for_each(|(key, value)| conf.set(key, value));
        settings
            .under("spark.hive.")
            .for_each(|(key, value)| conf.set(&format!("hive.{key}"), value));
        Ok(conf)
    }

    /// Overrides even a final property, as `spark.hadoop.*` does.
    pub fn set(&mut self, key: &str, value: &str) {
        self.entry(key).value = Some(value.to_owned());
    }

    fn entry(&mut self, key: &str) -> &mut Property {
        self.properties.entry(current_name(key).to_owned()).or_default()
    }

    fn raw(&self, key: &str) -> Option<&str> {
        self.properties.get(current_name(key))?.value.as_deref()
    }

    /// The value, trimmed, with `${key}` and `${env.NAME:-default}` filled in. As in Hadoop, that
    /// stops at the first variable that has no value.
    pub fn get(&self, key: &str) -> Option<String> {
        let raw = self.raw(key)?;
        let mut value = raw.to_owned();
        for _ in 0..MOST_SUBSTITUTIONS {
            let Some(place) = first_variable(&value) else { break };
            let reference = &value[place.clone()];
            let Some(filling) = self.variable(&reference[2..reference.len() - 1]) else { break };
            if filling.contains(reference) {
                value = raw.to_owned();
                break;
            }
            value.replace_range(place, &filling);
        }
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    pub fn get_or(&self, key: &str, default: &str) -> String {
        self.get(key).unwrap_or_else(|| default.to_owned())
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn list(&self, key: &str) -> Vec<String> {
        let value = self.get(key).unwrap_or_default();
        value.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
    }

    fn variable(&self, name: &str) -> Option<String> {
        let outside = match name.strip_prefix("env.") {
            Some(name) => self.environment_variable(name),
            None => self.system_property(name),
        };
        let default = DEFAULTS.iter().find(|(key, _)| *key == name).map(|(_, value)| *value);
        outside.or_else(|| self.raw(name).or(default).map(String::from))
    }

    /// `NAME`, `NAME-default` or `NAME:-default`, as in a shell.
    fn environment_variable(&self, text: &str) -> Option<String> {
        let (name, default) =
            text.split_once('-').map_or((text, None), |(name, default)| (name, Some(default)));
        let value = match name.strip_suffix(':').filter(|_| default.is_some()) {
            Some(name) => self.environment.get(name),
            None => self.environment.get_even_if_empty(name),
        };
        value.or(default).map(String::from)
    }

    fn system_property(&self, name: &str) -> Option<String> {
        self.system_properties.get(name).cloned().or_else(|| match name {
            "user.name" => whoami::username().ok(),
            "user.home" => env::var("HOME").ok(),
            "java.io.tmpdir" => Some("/tmp".to_owned()),
            _ => None,
        })
    }

    /// As a site file. Variables stay unfilled, since a node may fill them otherwise.
    pub fn to_xml(&self) -> String {
        conf_xml::write(&self.properties)
    }

    /// For the client libraries, with `defaults` where the cluster sets nothing.
    pub(crate) fn resolved(&self, defaults: &[(&str, &str)]) -> Vec<(String, String)> {
        let defaults = defaults.iter().map(|(key, value)| (key.to_string(), value.to_string()));
        defaults
            .chain(self.properties.keys().filter_map(|key| Some((key.clone(), self.get(key)?))))
            .collect()
    }

    pub fn default_file_system(&self) -> Result<Url> {
        let text = self.get_or("fs.defaultFS", "file:///");
        let url =
            Url::parse(&text).with_context(|| format!("fs.defaultFS is `{text}`, not a URL"))?;
        Ok(url.with_path("/"))
    }

    /// Completes `url` from the default file system, as Hadoop's `makeQualified` does.
    pub fn qualify(&self, url: &Url) -> Result<Url> {
        let default = self.default_file_system()?;
        let is_default = url.scheme == default.scheme && url.authority.is_empty();
        Ok(if is_default { default.with_path(&url.path) } else { url.clone() })
    }

    /// A URL, or a path on the default file system; a relative one starts at the user's home.
    pub fn resolve(&self, text: &str) -> Result<Url> {
        match Url::parse(text) {
            Some(url) => self.qualify(&url),
            None if text.starts_with('/') => Ok(self.default_file_system()?.with_path(text)),
            None => Ok(self.home_folder()?.join(text)),
        }
    }
}

/// The one deprecated key that sites still set and that firepot reads.
fn current_name(key: &str) -> &str {
    if key == "fs.default.name" { "fs.defaultFS" } else { key }
}

/// Where the first `${name}` is whose name has no blank and no variable in it.
fn first_variable(text: &str) -> Option<Range<usize>> {
    text.match_indices("${").find_map(|(start, _)| {
        let name = &text[start + 2..];
        let length = name.find(['}', '$', ' '])?;
        (length > 0 && name[length..].starts_with('}')).then_some(start..start + length + 3)
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn property(name: &str, value: &str) -> String {
        format!("<property><name>{name}</name><value>{value}</value></property>")
    }

    #[test]
    fn includes_variables_and_final_work_as_in_hadoop() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name, body: String| {
            let head = "\u{feff}<?xml version=\"1.0\"?>\r\n<configuration xmlns:xi=\"http://www.w3.org/2001/XInclude\">";
            fs::write(folder.path().join(name), format!("{head}{body}</configuration>")).unwrap();
        };
        let fixed = "<property><name>fixed</name><value>core</value><final>true</final></property>";
        write(
            "core-site.xml",
            format!("{fixed}<xi:include href=\"more.xml\"/>{}", property("loop", "${loop}")),
        );
        write("more.xml", property(" host ", "\n  nn<!-- note -->1"));
        let address = property("address", "${host}:${env.FIREPOT_UNSET:-8032}");
        write("yarn-site.xml", property("fixed", "yarn") + &address);

        let conf = HadoopConf::load(&[folder.path().into()]).unwrap();
        assert_eq!(conf.get("address").unwrap(), "nn1:8032");
        assert_eq!(conf.get("fixed").unwrap(), "core");
        assert_eq!(conf.get("loop").unwrap(), "${loop}");
    }

    #[test]
    fn written_xml_reads_back() {
        let folder = tempfile::tempdir().unwrap();
        let mut conf = HadoopConf::default();
        conf.set("a<b", "x & \"数据\"\r\n]]> y");
        fs::write(folder.path().join("core-site.xml"), conf.to_xml()).unwrap();
        assert_eq!(HadoopConf::load(&[folder.path().into()]).unwrap().get("a<b"), conf.get("a<b"));
    }
}
