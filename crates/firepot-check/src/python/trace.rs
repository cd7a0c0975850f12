//! Following the imports that must run, from the entry point through the code that is shipped.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use firepot_content::{Digest, Fingerprint};
use firepot_python::{NewSyntax, Outline, PythonProject};
use firepot_spark::{DeployMode, Location, Submission};
use serde::{Deserialize, Serialize};

use super::roots::{Found, Root, Source, read_source};
use super::zips;
use crate::archives::format::Format;
use crate::archives::shelf::{HURRIED_BYTES, Shelf, file_name, path_of};

const DEEPEST_IMPORT: usize = 64;
const MOST_NEEDS: usize = 200;
const MOST_SOURCE_BYTES: usize = 16 << 20;
const HURRIED_SOURCE_BYTES: usize = 128 << 10;
pub(super) const SPARKS_PACKAGES: [&str; 2] = ["pyspark", "py4j"];

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Trace {
    /// What the shipped code leaves to the interpreter, in the order of importing.
    pub needs: Vec<Need>,
    /// Whether some of `--py-files` could not be looked into.
    pub is_partial: bool,
    /// With the file that has it.
    pub newest_syntax: Option<(NewSyntax, String)>,
    /// A zipped extension module that must be imported, and by what.
    pub blocked_by: Option<(String, String)>,
    /// Zipped packages that cannot do without their extension modules: one of those for each.
    pub compiled_packages: Vec<String>,
    /// A zipped module, and the data beside it that it opens by path.
    pub opens_data: Option<(String, String)>,
    /// Name, version and zip.
    pub sparks_packages: Vec<(String, String, String)>,
    /// The files and folders that all this rests on.
    seen: BTreeMap<PathBuf, Option<Fingerprint>>,
    was_cut_short: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Need {
    /// Dotted only below a namespace package.
    pub module: String,
    /// File and line.
    pub site: String,
    /// A zip that has it in the wrong place, and its file there.
    pub misplaced: Option<(String, String)>,
}

#[derive(Serialize)]
enum Start {
    Script(PathBuf),
    Module(String),
}

fn fingerprint(path: &Path) -> Option<Fingerprint> {
    path.metadata().ok().as_ref().map(Fingerprint::of)
}

impl Trace {
    pub fn of(job: &Submission, project: Option<&PythonProject>, shelf: &Shelf) -> Option<Self> {
        let start = match (project, &job.app.primary.location) {
            (Some(project), _) => match project.script() {
                Some(script) => Start::Script(project.root.join(script)),
                None => Start::Module(project.main().split_once(':')?.0.to_owned()),
            },
            (None, Location::Client(script)) => Start::Script(script.canonicalize().ok()?),
            _ => return None,
        };
        let (sources, is_partial) = import_path(job, project, &start);
        let key =
            Digest::of(serde_json::to_vec(&("imports 1", &start, &sources, is_partial)).ok()?);
        let holds = |trace: &Self| {
            (shelf.is_hurried || !trace.was_cut_short)
                && trace.seen.iter().all(|(path, then)| fingerprint(path) == *then)
        };
        if let Some(trace) = shelf.cache.recall(&key).filter(holds) {
            return Some(trace);
        }
        let zips = sources.iter().filter(|source| matches!(source, Source::Zip(_)));
        let size: u64 = zips.filter_map(|zip| Some(fingerprint(zip.path())?.size)).sum();
        if shelf.is_hurried && size > HURRIED_BYTES {
            return None;
        }
        let began = SystemTime::now();
        let allowance = if shelf.is_hurried { HURRIED_SOURCE_BYTES } else { MOST_SOURCE_BYTES };
        let mut trace = Self::follow(&start, &sources, allowance);
        trace.is_partial |= is_partial;
        trace.was_cut_short &= shelf.is_hurried;
        if trace.seen.values().flatten().all(|seen| seen.was_settled_at(began)) {
            shelf.cache.remember(&key, &trace);
        }
        Some(trace)
    }

    fn follow(start: &Start, sources: &[Source], allowance: usize) -> Self {
        let mut seen = Self::default();
        sources.iter().for_each(|source| seen.watch(source.path()));
        let roots = Vec::from_iter(sources.iter().filter_map(Source::open));
        let mut walk = Walk { trace: seen, ..Walk::new(&roots, allowance) };
        match start {
            Start::Module(module) => walk.import(module, "the entry point", 0),
            Start::Script(script) => {
                walk.trace.watch(script);
                walk.run(&read_source(script).unwrap_or_default(), &file_name(script), None, 0);
            }
        }
        let Walk { mut trace, used, mut allowance, .. } = walk;
        trace.is_partial = roots.len() < sources.len();
        for (index, root) in roots.iter().enumerate() {
            let Root::Zip(zip) = root else { continue };
            trace.sparks_packages.extend(zips::sparks_packages(zip));
            trace.compiled_packages.extend(zips::compiled_packages(zip, |package| {
                let mut walk = Walk::new(std::slice::from_ref(root), allowance);
                walk.import(package, "", 0);
                allowance = walk.allowance;
                walk.trace.blocked_by.is_some()
            }));
            // A zip that serves other imports is laid out as its maker meant.
            for need in trace.needs.iter_mut().filter(|_| !used.contains(&index)) {
                need.misplaced =
                    need.misplaced.take().or_else(|| zips::misplaced(zip, &need.module));
            }
        }
        trace.was_cut_short = allowance == 0;
        trace
    }

    fn watch(&mut self, path: &Path) {
        self.seen.entry(path.to_owned()).or_insert_with(|| fingerprint(path));
    }
}

/// The driver's, before its interpreter's own, and whether it has more that is not on this machine.
fn import_path(
    job: &Submission,
    project: Option<&PythonProject>,
    start: &Start,
) -> (Vec<Source>, bool) {
    let mut sources = Vec::new();
    // In cluster mode spark-submit takes the script alone.
    if let Start::Script(script) = start
        && (project.is_some() || job.deploy_mode == DeployMode::Client)
    {
        sources.extend(script.parent().map(|folder| Source::Folder(folder.to_owned())));
    }
    sources.extend(project.into_iter().flat_map(PythonProject::import_folders).map(Source::Folder));
    // Spark puts the jars of --packages on the path too.
    let mut is_partial = job.settings.get("spark.jars.packages").is_some();
    for file in &job.app.py_files {
        match path_of(file) {
            Some(path) if path.is_dir() => sources.push(Source::Folder(path.to_owned())),
            Some(path) if Format::is_zip(path) => sources.push(Source::Zip(path.to_owned())),
            Some(path) if file.link_name().ends_with(".py") => {
                sources.push(Source::Module(file.link_name(), path.to_owned()));
            }
            // A project's own metadata, which holds no module.
            None if matches!(file.location, Location::Made(_)) => {}
            _ => is_partial = true,
        }
    }
    (sources, is_partial)
}

struct Walk<'a> {
    roots: &'a [Root],
    trace: Trace,
    /// Each module met so far, and whether it is a namespace package; `None` if it is not shipped.
    met: BTreeMap<String, Option<bool>>,
    /// The roots that gave a module.
    used: HashSet<usize>,
    /// Bytes of source.
    allowance: usize,
    /// Code has run that was not read, or that may have changed where modules come from.
    is_lost: bool,
}

impl<'a> Walk<'a> {
    fn new(roots: &'a [Root], allowance: usize) -> Self {
        let (trace, met, used) = Default::default();
        Self { roots, trace, met, used, allowance, is_lost: allowance == 0 }
    }

    /// `package` is what its relative imports start from.
    fn run(&mut self, text: &str, label: &str, package: Option<&str>, depth: usize) {
        self.allowance = self.allowance.saturating_sub(text.len());
        if self.allowance == 0 || depth > DEEPEST_IMPORT {
            self.is_lost = true;
            return;
        }
        let Outline { imports, changes_imports, newest_syntax } = Outline::of(text);
        let syntax = newest_syntax.map(|syntax| (syntax, label.to_owned()));
        self.trace.newest_syntax = self.trace.newest_syntax.take().max(syntax);
        for (line, module) in imports {
            if let Some(module) = absolute(&module, package) {
                self.import(&module, &format!("{label}:{line}"), depth + 1);
            }
        }
        self.is_lost |= changes_imports;
    }

    /// Each package on the way is imported first.
    fn import(&mut self, module: &str, site: &str, depth: usize) {
        // A missing name below an ordinary package may be one of its attributes.
        let mut must_be_module = true;
        let ends = module.match_indices('.').map(|(at, _)| at).chain([module.len()]);
        for name in ends.map(|end| &module[..end]).take(DEEPEST_IMPORT) {
            let is_name = |next: char| next.is_alphanumeric() || "_.".contains(next);
            if self.is_lost
                || SPARKS_PACKAGES.contains(&name)
                || name.is_empty()
                || !name.chars().all(is_name)
            {
                return;
            }
            let known = self.met.get(name).copied();
            match known.unwrap_or_else(|| self.load(name, site, must_be_module, depth)) {
                Some(is_namespace) => must_be_module = is_namespace,
                None => return,
            }
        }
    }

    fn load(&mut self, name: &str, site: &str, must_be_module: bool, depth: usize) -> Option<bool> {
        let (roots, stem) = (self.roots, name.replace('.', "/"));
        let all = roots.iter().enumerate().filter_map(|(index, root)| {
            Some((index, root.find(&stem, &mut |path| self.trace.watch(path))?))
        });
        // The first root wins, unless a later one has something that Python would rather take.
        let best = all.min_by_key(|(_, found)| match found {
            Found::Loadable(_) => 0,
            Found::Zipped(_) => 1,
            Found::Namespace => 2,
        });
        let is_namespace = best.as_ref().map(|(_, found)| *found == Found::Namespace);
        self.met.insert(name.to_owned(), is_namespace);
        match best {
            Some((index, Found::Loadable(file))) => {
                self.used.insert(index);
                self.run_file(&roots[index], file, name, depth);
            }
            Some((index, Found::Zipped(file))) if !must_be_module => {
                self.trace.blocked_by = Some((roots[index].label(&file), site.to_owned()));
                self.is_lost = true;
            }
            Some((_, Found::Namespace)) => {}
            // The interpreter may have its own.
            _ if must_be_module => {
                let (module, site) = (name.to_owned(), site.to_owned());
                self.trace.needs.push(Need { module, site, misplaced: None });
                self.is_lost |= self.trace.needs.len() >= MOST_NEEDS;
            }
            _ => {}
        }
        is_namespace
    }

    fn run_file(&mut self, root: &Root, file: Option<String>, module: &str, depth: usize) {
        let text =
            file.as_ref().and_then(|file| root.read(file, &mut |path| self.trace.watch(path)));
        let Some((file, text)) = file.zip(text) else {
            self.is_lost = true;
            return;
        };
        if let (Root::Zip(zip), None) = (root, &self.trace.opens_data) {
            self.trace.opens_data =
                zips::data_opened_by_path(zip, &file, &text).map(|data| (root.label(&file), data));
        }
        let parent = module.rsplit_once('.').map(|(parent, _)| parent);
        let package = if file.ends_with("/__init__.py") { Some(module) } else { parent };
        self.run(&text, &root.label(&file), package, depth);
    }
}

fn absolute(module: &str, package: Option<&str>) -> Option<String> {
    let name = module.trim_start_matches('.');
    match module.len() - name.len() {
        0 => Some(name.to_owned()),
        dots => {
            let base = package?.rsplitn(dots, '.').nth(dots - 1)?;
            Some(format!("{base}.{name}").trim_end_matches('.').to_owned())
        }
    }
}
