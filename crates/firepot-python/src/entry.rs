//! Where a Python project starts.

use std::convert::Infallible;
use std::fmt;
use std::sync::LazyLock;

use anyhow::Result;
use firepot_content::map_parallel;
use firepot_report::refuse;
use regex::Regex;

use crate::imports::Sources;
use crate::metadata::console_scripts;

/// A `__main__` guard, or a statement outside any function that starts Spark.
static RUNS_AS_SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    let guard = r#"^if\s*\(?\s*(?:__name__\s*==\s*["']__main__|["']__main__["']\s*==)"#;
    let start = r"^\w[^\n]*(?:SparkContext\(|SparkContext\.getOrCreate|=[\s(\\]*SparkSession[\s\\]*\.\s*builder)";
    Regex::new(&format!("(?m){guard}|{start}")).expect("valid")
});

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Entry {
    /// Relative to the project's root.
    Script(String),
    Function {
        module: String,
        function: String,
    },
    /// For a shell, in a project with none or several.
    Absent,
}

impl fmt::Display for Entry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Script(file) => write!(formatter, "{file}"),
            Self::Function { module, function } => write!(formatter, "{module}:{function}"),
            Self::Absent => Ok(()),
        }
    }
}

impl Entry {
    pub fn file(&self) -> Option<&str> {
        match self {
            Self::Script(file) => Some(file),
            Self::Function { .. } | Self::Absent => None,
        }
    }

    pub fn choose(sources: &Sources, named: Option<&str>) -> Result<Self> {
        let place = sources.root.display();
        if let Some(entry) = named.map(|name| Self::named(sources, name)).transpose()?.flatten() {
            return Ok(entry);
        }
        let candidates = Self::candidates(sources)?;
        let listing: String =
            candidates.iter().take(20).map(|entry| format!("\n  {entry}")).collect();
        match (named, &candidates[..]) {
            (None, [entry]) => Ok(entry.clone()),
            (None, []) => {
                refuse!("{place} has no script or console script to run"; "pass --main with a file or package.module:function")
            }
            (None, _) => refuse!(
                "{place} has {} entry points", candidates.len();
                "pass --main, or set `main` in firepot.toml, to one of:{listing}"
            ),
            (Some(name), _) => refuse!(
                "`{name}` is no file, module or console script in {place}";
                "pass --main with a file or package.module:function{listing}"
            ),
        }
    }

    fn named(sources: &Sources, name: &str) -> Result<Option<Self>> {
        if name.ends_with(".py") {
            let mut places = [sources.root.join(name), std::path::absolute(name)?]
                .into_iter()
                .filter(|path| path.is_file());
            let inside = |path: std::path::PathBuf| {
                let real = path.parent()?.canonicalize().ok()?.join(path.file_name()?);
                Some(real.strip_prefix(sources.root).ok()?.to_str()?.to_owned())
            };
            return Ok(places.find_map(inside).map(Self::Script));
        }
        let scripts = console_scripts(sources.root)?;
        let target =
            scripts.iter().find(|(script, _)| script == name).map_or(name, |(_, target)| target);
        let module = || {
            sources.find_module(&format!("{name}.__main__")).or_else(|| sources.find_module(name))
        };
        Ok(Self::function(sources, target)
            .map(|(entry, _)| entry)
            .or_else(|| module().cloned().map(Self::Script)))
    }

    /// The entry for `module:function` and the file that has it.
    fn function<'a>(sources: &'a Sources, target: &str) -> Option<(Self, &'a String)> {
        let (module, function) = target.split_once(':')?;
        Some((
            Self::Function { module: module.to_owned(), function: function.to_owned() },
            sources.find_module(module)?,
        ))
    }

    /// The best rank that has any: what reaches pyspark first, and declared scripts before files.
    fn candidates(sources: &Sources) -> Result<Vec<Self>> {
        let scripts = console_scripts(sources.root)?;
        let mut all = Vec::from_iter(
            scripts.iter().filter_map(|(_, target)| Self::function(sources, target)),
        );
        // No file outranks such a script, so none need be read.
        if !all.iter().any(|(_, file)| sources.reaches_pyspark(file)) {
            all.extend(runnable_files(sources).map(|name| (Self::Script(name.clone()), name)));
        }
        let rank = |entry: &Self, file: &str| {
            // A module that only builds a shared session is weaker evidence than a guard.
            let is_unguarded = entry.file().is_some()
                && !file.ends_with("__main__.py")
                && !sources.text(file).contains("__main__");
            (!sources.reaches_pyspark(file), entry.file().is_some(), is_unguarded)
        };
        let mut ranked =
            Vec::from_iter(all.into_iter().map(|(entry, file)| (rank(&entry, file), entry)));
        ranked.sort();
        ranked.dedup();
        let best = ranked.first().map(|(rank, _)| *rank);
        let mut entries: Vec<Self> = ranked
            .into_iter()
            .filter(|(rank, _)| Some(*rank) == best)
            .map(|(_, entry)| entry)
            .collect();
        if entries.is_empty() {
            let scripts = sources.files.iter().filter(|name| {
                name.ends_with(".py") && !name.contains('/') && !is_support_file(name)
            });
            entries.extend(scripts.cloned().map(Self::Script));
        }
        Ok(entries)
    }
}

fn runnable_files<'a>(sources: &'a Sources) -> impl Iterator<Item = &'a String> {
    let files = sources.files.iter().filter(|name| name.ends_with(".py") && !is_support_file(name));
    let runs = |name: &&String| {
        name.ends_with("__main__.py") || RUNS_AS_SCRIPT.is_match(&sources.text(name))
    };
    let files = Vec::from_iter(files);
    let batches = Vec::from_iter(files.chunks(500));
    let Ok(found) = map_parallel(&batches, |batch| {
        Ok::<_, Infallible>(Vec::from_iter(batch.iter().copied().filter(runs)))
    });
    found.into_iter().flatten()
}

fn is_support_file(name: &str) -> bool {
    let file = name.rsplit('/').next().unwrap_or(name);
    name.split('/').any(|part| matches!(part, "test" | "tests" | "docs"))
        || file.starts_with("test_")
        || file.ends_with("_test.py")
        || matches!(file, "setup.py" | "conftest.py" | "noxfile.py" | "__init__.py")
}
