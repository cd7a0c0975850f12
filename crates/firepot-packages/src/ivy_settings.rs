//! What an Ivy settings file reads besides itself, so that a change to any of it is noticed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use firepot_content::read_text;
use firepot_report::refuse;
use firepot_spark::{Location, Settings, is_secret};
use regex::Regex;

use crate::IVY_SETTINGS_KEY;

#[derive(Debug, Default)]
pub(crate) struct IvySettings {
    /// The file that Spark is given, then those that it brings in.
    pub files: Vec<PathBuf>,
    /// Environment variables, without those that only log in.
    pub variables: BTreeSet<String>,
    /// It includes a URL, or a file whose place only Ivy can work out.
    pub has_unknown_input: bool,
}

/// These often hold passwords, so they must not be packed with a project.
pub fn ivy_settings_files(settings: &Settings) -> Vec<PathBuf> {
    IvySettings::of(settings).unwrap_or_default().files
}

impl IvySettings {
    pub fn of(settings: &Settings) -> Result<Self> {
        let mut found = Self::default();
        match settings.resources(IVY_SETTINGS_KEY)?.pop().map(|resource| resource.location) {
            Some(Location::Client(path)) => found.read(&path, true),
            Some(_) => {
                refuse!("{IVY_SETTINGS_KEY} is not a file on this machine"; "Spark reads no other kind; download it, and give its path")
            }
            None => {}
        }
        Ok(found)
    }

    fn read(&mut self, path: &Path, is_xml: bool) {
        let path = path.canonicalize().unwrap_or(path.to_owned());
        if self.files.contains(&path) {
            return;
        }
        self.files.push(path.clone());
        let text = read_text(&path).unwrap_or_default();
        if !is_xml {
            let pairs = firepot_spark::properties::parse(&text).unwrap_or_default();
            return pairs.iter().for_each(|(name, value)| self.note_variables(name, value));
        }
        let Ok(document) = roxmltree::Document::parse(&text) else {
            self.has_unknown_input = true;
            return;
        };
        let folder = path.parent().unwrap_or(&path);
        for element in document.descendants().filter(|node| !node.has_tag_name("credentials")) {
            let values: BTreeMap<&str, &str> =
                element.attributes().map(|found| (found.name(), found.value())).collect();
            let name = values.get("name").unwrap_or(&"");
            values.values().for_each(|value| self.note_variables(name, value));
            if element.has_tag_name("include") || element.has_tag_name("properties") {
                self.has_unknown_input |= values.contains_key("url");
                match values.get("file").map(|file| place(file, folder)) {
                    Some(Some(file)) => self.read(&file, element.has_tag_name("include")),
                    Some(None) => self.has_unknown_input = true,
                    None => {}
                }
            }
        }
    }

    /// The file chooses the prefix of `${env.NAME}`, so any prefix counts.
    fn note_variables(&mut self, name: &str, value: &str) {
        let reference = Regex::new(r"\$\{[^}]*\.(\w+)\}").expect("valid");
        let names = reference.captures_iter(value).map(|found| found[1].to_owned());
        self.variables.extend(names.filter(|found| !is_secret(found, "") && !is_secret(name, "")));
    }
}

fn place(file: &str, folder: &Path) -> Option<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    let file = file
        .replace("${ivy.settings.dir}", &folder.to_string_lossy())
        .replace("${user.home}", &home.to_string_lossy());
    (!file.contains("${")).then(|| folder.join(file))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn read(main: &str) -> (Vec<String>, IvySettings) {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [
            ("main.xml", &*format!("<ivysettings>{main}</ivysettings>")),
            ("more.xml", r#"<a><include file="main.xml"/><properties file="x.properties"/></a>"#),
            ("x.properties", "root=${env.MIRROR}\nrepo.password=${env.PW}"),
        ] {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let mut found = IvySettings::default();
        found.read(&folder.path().join("main.xml"), true);
        let name = |path: &PathBuf| path.file_name().unwrap().display().to_string();
        (found.files.iter().map(name).collect(), found)
    }

    #[test]
    fn included_files_and_variables_are_inputs_but_logins_are_not() {
        let (files, found) = read(
            r#"<properties environment="env"/><credentials passwd="${env.LOGIN}"/>
               <include file="${ivy.settings.dir}/more.xml"/><ibiblio root="${env.REPO}"/>"#,
        );
        assert_eq!(files, ["main.xml", "more.xml", "x.properties"]);
        assert_eq!(Vec::from_iter(&found.variables), ["MIRROR", "REPO", "dir"]);
        assert!(!found.has_unknown_input);
    }

    #[test]
    fn what_cannot_be_followed_is_unknown() {
        for text in [r#"<include url="file:/x"/>"#, r#"<properties file="${base}/x"/>"#, "<"] {
            assert!(read(text).1.has_unknown_input, "{text}");
        }
    }
}
