//! The platform tier: what a team gives all of its jobs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use firepot_content::{Effort, list_folder, read_text};
use firepot_report::refuse;
use regex::Regex;

use crate::authorities::trust;
use crate::draft::{Draft, Files, refuse_secret, users_file};
use crate::trust_store;

const JARS: &str = "/opt/firepot/platform";
const HADOOP_CONF: &str = "/opt/firepot/hadoop-conf";
pub(crate) const FILES_LAYER: &str = "platform files";

#[derive(Clone, Debug, Default)]
pub struct PlatformTier {
    pub jars: Vec<PathBuf>,
    pub hadoop_conf: Option<PathBuf>,
    /// PEM files of certificate authorities.
    pub certificates: Vec<PathBuf>,
    pub timezone: Option<String>,
    pub variables: BTreeMap<String, String>,
    /// A file or folder on this machine, by its path in the image.
    pub files: BTreeMap<String, PathBuf>,
}

impl PlatformTier {
    pub(crate) fn add_to(&self, draft: &mut Draft) -> Result<()> {
        let mut jars = Files::new();
        let mut class_path = Vec::new();
        for jar in &self.jars {
            let path = format!(
                "{JARS}/{}",
                firepot_spark::safe_file_name(
                    &jar.file_name().unwrap_or_default().to_string_lossy()
                )
            );
            if jars.insert(path.clone(), users_file(jar)?).is_some() {
                refuse!("two of the platform's jars would be {path}"; "rename {}", jar.display());
            }
            class_path.push(path);
        }
        draft.add_layer("platform jars", Effort::Store, jars);
        draft.prepend("SPARK_DIST_CLASSPATH", &class_path);

        let mut files = Files::new();
        if let Some(folder) = &self.hadoop_conf {
            list_folder(folder).iter().try_for_each(|path| refuse_hadoop_secrets(path))?;
            add_tree(folder, HADOOP_CONF, &mut files)?;
            draft.set("HADOOP_CONF_DIR", HADOOP_CONF);
        }
        for (place, source) in &self.files {
            if !place.starts_with('/') || place.split('/').any(|part| part == "..") {
                refuse!("`{place}` in [platform.files] is not an absolute path"; "write \"/path/in/the/image\" = \"path/here\"");
            }
            add_tree(source, place.trim_end_matches('/'), &mut files)?;
        }
        self.add_certificates(draft, &mut files)?;
        draft.add_layer(FILES_LAYER, Effort::Compress, files);
        self.timezone.iter().for_each(|zone| draft.set("TZ", zone));
        self.variables.iter().for_each(|(name, value)| draft.set(name, value));
        Ok(())
    }

    fn add_certificates(&self, draft: &mut Draft, files: &mut Files) -> Result<()> {
        let mut added = Vec::new();
        for path in &self.certificates {
            users_file(path)?;
            let found = trust_store::parse_pem(&read_text(path)?);
            if found.is_empty() {
                refuse!("{} holds no certificate", path.display(); "give a PEM file, which starts with -----BEGIN CERTIFICATE-----");
            }
            added.extend(found);
        }
        trust(&added, draft, files)
    }
}

fn add_tree(source: &Path, place: &str, files: &mut Files) -> Result<()> {
    if !source.is_dir() {
        files.insert(place.to_owned(), users_file(source)?);
    }
    list_folder(source).iter().try_for_each(|inner| {
        add_tree(
            inner,
            &format!("{place}/{}", inner.file_name().unwrap_or_default().display()),
            files,
        )
    })
}

fn refuse_hadoop_secrets(path: &Path) -> Result<()> {
    let secret = r"(?i)<name>\s*([^<]*(?:secret\.key|secret|password|session\.token|account\.key\.[^<]*))\s*</name>\s*<value>\s*[^<$\s]";
    match Regex::new(secret).expect("valid").captures(&read_text(path).unwrap_or_default()) {
        Some(found) => refuse_secret(&format!("{} in {}", &found[1], path.display())),
        None => Ok(()),
    }
}
