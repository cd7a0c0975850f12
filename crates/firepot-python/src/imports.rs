//! A light reading of Python sources: what they import and name. It guides choices only, and
//! never decides which of a project's modules ship.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?m)(?:^|[;:])[ \t]*(?:from[ \t]+(\S+)[ \t]+import[ \t]*(\([^)]*\)|[^#;\n]*)|import[ \t]+([^#;\n]+))";
    Regex::new(pattern).expect("valid")
});
static STRING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"["'](?:\./|/)?([^"'/\n]+)"#).expect("valid"));

pub(crate) struct Sources<'a> {
    pub root: &'a Path,
    pub files: &'a BTreeSet<String>,
}

/// The folder of `file`, with its final `/`; empty at the root.
pub(crate) fn folder_of(file: &str) -> &str {
    &file[..file.rfind('/').map_or(0, |slash| slash + 1)]
}

/// Dotted names, with `from a import b` giving both `a.b` and `a`.
pub(crate) fn modules_in(text: &str) -> Vec<String> {
    let names = |list: &str| -> Vec<String> {
        let items = list.trim_matches(['(', ')']).split(',');
        items.filter_map(|item| item.split_whitespace().next().map(String::from)).collect()
    };
    let mut modules = Vec::new();
    for found in IMPORT.captures_iter(text) {
        match found.get(1).map(|base| base.as_str()) {
            Some(base) => {
                let dot = if base.ends_with('.') { "" } else { "." };
                modules.extend(names(&found[2]).iter().map(|name| format!("{base}{dot}{name}")));
                modules.push(base.to_owned());
            }
            None => modules.extend(names(&found[3])),
        }
    }
    modules
}

impl Sources<'_> {
    pub fn text(&self, file: &str) -> String {
        let bytes = fs::read(self.root.join(file)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()
    }

    /// Where top-level modules are looked for. Even with a `src/__init__.py`, files in `src`
    /// import their neighbours by bare name.
    pub fn import_roots(&self) -> Vec<&'static str> {
        let has_src = self.files.iter().any(|name| name.starts_with("src/"));
        has_src.then_some("src/").into_iter().chain([""]).collect()
    }

    pub fn find_module(&self, module: &str) -> Option<&String> {
        self.import_roots().iter().find_map(|root| self.find_module_in(root, module))
    }

    fn find_module_in(&self, folder: &str, module: &str) -> Option<&String> {
        let stem = format!("{folder}{}", module.replace('.', "/"));
        [format!("{stem}/__init__.py"), format!("{stem}.py")]
            .iter()
            .find_map(|name| self.files.get(name))
    }

    pub fn imports(&self, file: &str) -> Vec<String> {
        modules_in(&self.text(file))
    }

    pub fn reaches_pyspark(&self, start: &str) -> bool {
        let (mut pending, mut seen) = (vec![start], HashSet::from([start]));
        while let Some(file) = pending.pop() {
            for module in self.imports(file) {
                if module.split('.').next() == Some("pyspark") {
                    return true;
                }
                let name = module.trim_start_matches('.');
                let above = (name.len() + 1..module.len())
                    .fold(folder_of(file), |folder, _| folder_of(folder.trim_end_matches('/')));
                let found = self.find_module_in(above, name).or_else(|| self.find_module(name));
                pending.extend(found.map(String::as_str).filter(|found| seen.insert(found)));
            }
        }
        false
    }

    /// What exists beside `file` or at the root under a name that it imports or has in a string.
    pub fn neighbours_named_in(&self, file: &str) -> Vec<PathBuf> {
        let text = self.text(file);
        let modules = self.imports(file);
        let tops =
            modules.iter().filter_map(|module| module.trim_start_matches('.').split('.').next());
        let strings =
            STRING.captures_iter(&text).filter_map(|found| found.get(1)).map(|name| name.as_str());
        let names = tops.chain(strings).filter(|name| !name.is_empty() && !name.starts_with('.'));
        let names: BTreeSet<String> = names
            .flat_map(|name| [name.to_owned(), format!("{name}.py")])
            .chain(["__init__.py".into()])
            .collect();
        let folders =
            [self.root.join(folder_of(file)), self.root.to_owned(), self.root.join("src")];
        let paths = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
        paths.filter(|path| path.exists()).collect()
    }
}
