//! A Python environment in an image.

use anyhow::Result;
use firepot_content::{Cache, Effort};
use firepot_environment::{PLACE, PythonEnvironment};

use crate::base::ENVIRONMENT_LABEL;
use crate::draft::{Draft, Layer, text_file};

pub(crate) const CERTIFICATES: &str = "/opt/firepot/env/ssl/cacert.pem";
pub(crate) const BASE_PYTHON_LAYER: &str = "the base's Python";

/// Tells the tiers below it of the authorities that it trusts.
pub(crate) fn announce(environment: &PythonEnvironment, draft: &mut Draft) {
    environment.file("ssl/cacert.pem").iter().for_each(|file| draft.facts.add(CERTIFICATES, file));
}

pub(crate) fn add(environment: &PythonEnvironment, draft: &mut Draft, cache: &Cache) -> Result<()> {
    let below = draft.base.environment();
    let (layers, contents) = environment.layers(below.as_ref(), cache)?;
    draft.layers.extend(layers.into_iter().map(Layer::Packed));
    draft.settings["Labels"][ENVIRONMENT_LABEL] = serde_json::to_string(&contents)?.into();
    let interpreter = format!("{PLACE}/bin/python");
    if below.is_none() && !environment.has_interpreter() {
        let own = draft.find_program("python3").unwrap_or_default();
        // Not a link, through which a virtual environment's Python would lose its packages.
        let script = format!("#!/bin/sh\nexec '{}' \"$@\"\n", own.replace('\'', r"'\''"));
        let files = [(interpreter.clone(), text_file(script, 0o755))];
        draft.add_layer(BASE_PYTHON_LAYER, Effort::Compress, files.into());
        // Unlike PYTHONPATH, it comes after the standard library and its .pth files are read.
        draft.set("PYTHONUSERBASE", PLACE);
        if !own.starts_with("/usr/") {
            // A virtual environment ignores the user's packages.
            draft.prepend("PYTHONPATH", &[environment.site_packages()]);
        }
    }
    if below.is_none() {
        draft.prepend("PATH", &[format!("{PLACE}/bin")]);
    }
    draft.set("PYSPARK_PYTHON", interpreter);
    Ok(())
}
