//! Carrying over the variables that an image added to its base's, and none that it inherited.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{CONTRACT_LAYER, JVM_LAYER};
use crate::Base;
use crate::assemble::layer_names;
use crate::draft::{Draft, variables_in};
use crate::runtime_tier::{USUAL_LANGUAGE, USUAL_PATH, java_home};

pub(super) type Variables = BTreeMap<String, String>;

/// firepot puts its entries ahead of the base's.
const LISTS: [&str; 3] = ["PATH", "PYTHONPATH", "SPARK_DIST_CLASSPATH"];
const OWN_FOLDERS: [&str; 3] = ["/opt/firepot/", "/opt/java/bin", "/opt/python/bin"];

/// `draft` is on the new base.
pub(super) fn carry_over(image: &Value, old: &Base, draft: &mut Draft) {
    draft.set_if_unset("PATH", USUAL_PATH);
    let new_java = java_home(draft);
    let mut before = Draft::on(old);
    before.set_if_unset("PATH", USUAL_PATH);
    for (name, value) in variables_in(&image["config"]) {
        let inherited = before.variable(&name);
        let added = match inherited {
            Some(tail) => value.strip_suffix(&format!(":{tail}")),
            None => Some(&*value),
        };
        match (&*name, added.filter(|_| LISTS.contains(&&*name))) {
            // These two only fill a gap in the base.
            ("JAVA_HOME", _) if java_home(&before).as_ref() == Some(&value) => {
                new_java.iter().for_each(|home| draft.set(&name, home))
            }
            ("LANG", _) if value == USUAL_LANGUAGE && !old.has_spark() => {}
            _ if old.variable(&name).or(inherited) == Some(&value) => {}
            (_, Some(entries)) => draft.prepend(&name, &[entries.to_owned()]),
            _ => draft.set(&name, value),
        }
    }
    if !old.has_spark() {
        draft.set_if_unset("LANG", USUAL_LANGUAGE);
    }
}

/// What the image's lost base must have set, if it was like `new`.
pub(super) fn guess_inherited(image: &Value, new: &Base) -> Variables {
    let mut variables = variables_in(&image["config"]);
    let is_own = |entry: &&str| OWN_FOLDERS.iter().any(|folder| entry.starts_with(folder));
    let mut names = layer_names(image).into_iter().flatten();
    let has_own_java = names.any(|name| name.starts_with(JVM_LAYER));
    let has_own_spark = layer_names(image).contains(&Some(CONTRACT_LAYER));
    variables.retain(|name, value| match &**name {
        "JAVA_HOME" => !has_own_java,
        "SPARK_HOME" => !has_own_spark,
        name if LISTS.contains(&name) => {
            *value = Vec::from_iter(value.split(':').skip_while(is_own)).join(":");
            !value.is_empty()
        }
        name => new.variable(name).is_some(),
    });
    variables
}
