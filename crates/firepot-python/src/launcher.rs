//! Generates the script that Spark runs, from `launcher.py` and the project's entry point.

use std::fmt::Write;

use firepot_content::Blob;
use firepot_spark::{PYTHON_PROJECT_LINK, safe_file_name};
use serde_json::json;

use crate::entry::Entry;
use crate::imports::{Sources, folder_of};

pub(crate) const ARCHIVE_NAME: &str = "firepot-project.tar.gz";
/// Tells the launcher that the project lies unpacked in this folder.
pub const ROOT_VARIABLE: &str = "FIREPOT_PROJECT_ROOT";
pub(crate) const WRITE_LOG_VARIABLE: &str = "FIREPOT_WRITE_LOG";

pub(crate) fn generate(entry: &Entry, sources: &Sources) -> Blob {
    let mut roots: Vec<&str> = sources.import_roots();
    let (name, call) = match entry {
        Entry::Function { module, function } => {
            (function.as_str(), format!("function={}", json!([module, function])))
        }
        Entry::Absent => ("shell", String::new()),
        Entry::Script(file) => {
            let folder = folder_of(file);
            // Relative imports work only in a module of a package; otherwise it is `python file`.
            let is_module = file.ends_with("/__main__.py")
                || sources.imports(file).iter().any(|module| module.starts_with('.'));
            let package = roots
                .iter()
                .find_map(|root| folder.strip_prefix(root).filter(|rest| !rest.is_empty()));
            let package = package
                .filter(|_| is_module)
                .unwrap_or_default()
                .trim_end_matches('/')
                .replace('/', ".");
            if package.is_empty() {
                roots.retain(|root| *root != folder);
                roots.insert(0, folder);
            }
            (
                file[folder.len()..].trim_end_matches(".py"),
                format!("script={}", json!([file, package])),
            )
        }
    };
    // JSON strings and lists of them are Python literals too.
    let layout = json!([PYTHON_PROJECT_LINK, ARCHIVE_NAME, ROOT_VARIABLE, WRITE_LOG_VARIABLE]);
    let mut text = include_str!("launcher.py").to_owned();
    let _ = writeln!(text, "\n\nlaunch(Layout(*{layout}), {}, {call})", json!(roots));
    // The dash keeps it from hiding a module of the project.
    Blob::from_bytes(safe_file_name(&format!("run-{name}.py")), text)
}
