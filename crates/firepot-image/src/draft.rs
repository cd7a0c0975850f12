//! One platform's image while its tiers are being added.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use firepot_content::{Blob, Effort, Member, SegmentedTar, is_credentials_file};
use firepot_report::refuse;
use serde_json::{Value, json};

use crate::Base;
use crate::assemble::AddedLayer;
use crate::facts::Facts;

/// By absolute path in the image.
pub(crate) type Files = BTreeMap<String, Member>;

/// Named for what it holds.
pub(crate) enum Layer {
    Tar(Blob, Effort),
    Packed(SegmentedTar),
    Made(Box<AddedLayer>),
}

pub(crate) struct Draft<'a> {
    pub base: &'a Base,
    /// The base's, with what later tiers need to know of earlier ones.
    pub facts: Facts,
    /// The `config` object of the image's configuration.
    pub settings: Value,
    pub layers: Vec<Layer>,
    /// How many of the first layers hold the JVM and Spark's jars, where the base does not.
    pub jvm_layers: usize,
    variables: BTreeMap<String, String>,
}

impl<'a> Draft<'a> {
    pub fn on(base: &'a Base) -> Self {
        let settings =
            Some(base.config["config"].clone()).filter(Value::is_object).unwrap_or(json!({}));
        let variables = variables_in(&settings);
        let facts = base.facts.clone();
        Self { base, facts, settings, layers: Vec::new(), jvm_layers: 0, variables }
    }

    pub fn architecture(&self) -> &'a str {
        self.base.architecture()
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.variables.insert(name.to_owned(), value.into());
        self.settings["Env"] =
            self.variables.iter().map(|(name, value)| format!("{name}={value}")).collect();
    }

    pub fn set_if_unset(&mut self, name: &str, value: &str) {
        if self.variable(name).is_none() {
            self.set(name, value);
        }
    }

    /// On `PATH`, with its links not followed.
    pub fn find_program(&self, name: &str) -> Option<String> {
        self.facts.find_program(self.variable("PATH")?, name)
    }

    /// Puts entries at the head of a `:`-separated variable.
    pub fn prepend(&mut self, name: &str, entries: &[String]) {
        if !entries.is_empty() {
            self.set(
                name,
                Vec::from_iter(entries.iter().map(String::as_str).chain(self.variable(name)))
                    .join(":"),
            );
        }
    }

    /// Folders are left for the runtime to make, so that the base's keep their owners and modes.
    pub fn add_layer(&mut self, name: &str, effort: Effort, files: Files) {
        let place = |path: String| {
            // Unpacking through a link, such as /lib, would replace it.
            let (folder, name) = path.rsplit_once('/').unwrap_or_default();
            format!("{}/{name}", self.facts.resolve(folder))[1..].to_owned()
        };
        if !files.is_empty() {
            self.layers.push(Layer::Tar(
                Blob::tar_of(
                    name,
                    files.into_iter().map(|(path, member)| (place(path), member)).collect(),
                ),
                effort,
            ));
        }
    }
}

/// `settings` is the `config` object of an image's configuration.
pub(crate) fn variables_in(settings: &Value) -> BTreeMap<String, String> {
    let pairs = settings["Env"].as_array().into_iter().flatten();
    let pairs = pairs.filter_map(|pair| pair.as_str()?.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// One of the user's own files, which must hold no key.
pub(crate) fn users_file(path: &Path) -> Result<Member> {
    if is_credentials_file(path) {
        return refuse_secret(&path.display().to_string());
    }
    Member::file(path)
}

pub(crate) fn refuse_secret<T>(what: &str) -> Result<T> {
    refuse!(
        "{what} holds a key or a password, and anyone who can pull the image could read it";
        "send it for one run with --files, or mount it with spark.kubernetes.driver.secrets.NAME"
    )
}

pub(crate) fn text_file(text: impl AsRef<[u8]>, mode: u32) -> Member {
    Member::File(Blob::from_bytes("", text), mode)
}
