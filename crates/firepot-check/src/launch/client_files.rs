//! Arguments and settings that send a JVM on the cluster to a file on this machine.

use std::path::{Path, PathBuf};

use firepot_python::PythonProject;
use firepot_spark::{
    DeployMode, Location, Master, PYTHON_PROJECT_LINK, Submission, Url, is_secret, split_words,
};

use super::shared_paths::is_shared;
use crate::Finding;

/// Settings that the client reads itself, that are only names, or that other rules judge.
const NOT_FOR_NODES: [&str; 15] = [
    "spark.app.",
    "spark.authenticate.",
    "spark.executorEnv.PYSPARK",
    "spark.firepot.",
    "spark.hadoop.",
    "spark.jars.",
    "spark.kerberos.",
    "spark.kubernetes.",
    "spark.master",
    "spark.pyspark.",
    "spark.r.",
    "spark.remote",
    "spark.ssl.",
    "spark.submit.",
    "spark.yarn.",
];

struct Mention {
    /// Where it is written.
    place: String,
    path: PathBuf,
    is_class_path: bool,
}

pub(super) fn check(submission: &Submission, project: Option<&PythonProject>) -> Vec<Finding> {
    let (Ok(current), false) = (std::env::current_dir(), submission.master == Master::Local) else {
        return Vec::new();
    };
    let mut seen = Vec::new();
    let mut mentions = mentions(submission);
    mentions.retain(|mention| {
        let is_new = !seen.contains(&mention.path);
        seen.push(mention.path.clone());
        is_new
    });
    mentions.iter().filter_map(|mention| judge(mention, &current, submission, project)).collect()
}

fn mentions(Submission { app, settings, deploy_mode, .. }: &Submission) -> Vec<Mention> {
    let mut mentions = Vec::new();
    let mut add = |place: &str, text: &str, is_class_path| {
        let path = match Url::parse(text) {
            Some(url) if url.scheme == "file" => url.path,
            Some(_) => return,
            None => text.trim_start_matches("file:").to_owned(),
        };
        mentions.push(Mention { place: place.to_owned(), path: path.into(), is_class_path });
    };
    let is_driver_away = *deploy_mode == DeployMode::Cluster;
    for word in app.args.iter().filter(|_| is_driver_away) {
        add("an argument", word.split_once('=').map_or(word, |(_, value)| value), false);
    }
    for (key, setting) in settings.iter() {
        let is_read_away = is_driver_away || key.starts_with("spark.executor");
        if !is_read_away || NOT_FOR_NODES.iter().any(|prefix| key.starts_with(prefix)) {
            continue;
        }
        if key.ends_with("JavaOptions") {
            for word in split_words(&setting.value) {
                let agent =
                    word.strip_prefix("-javaagent:").and_then(|rest| rest.split('=').next());
                let property = word.strip_prefix("-D").and_then(|pair| pair.split_once('='));
                let property = property.filter(|(name, value)| !is_secret(name, value));
                agent.or(property.map(|(_, value)| value)).inspect(|text| add(key, text, false));
            }
        } else if key.ends_with(".extraClassPath") {
            setting.value.split(':').for_each(|entry| add(key, entry.trim_end_matches('*'), true));
        } else if setting.value.contains(['/', '.']) && !is_secret(key, &setting.value) {
            add(key, &setting.value, false);
        }
    }
    mentions
}

fn judge(
    Mention { place, path, is_class_path }: &Mention,
    current: &Path,
    submission: &Submission,
    project: Option<&PythonProject>,
) -> Option<Finding> {
    let Submission { app, environment, runtime, .. } = submission;
    let here = current.join(path);
    // A folder among the arguments may be one to write to.
    if !(here.is_file() || *is_class_path && path.is_absolute() && here.is_dir()) {
        return None;
    }
    let resources = || {
        let code = app.jars.iter().chain(&app.py_files).chain([&app.primary]);
        app.files.iter().chain(&app.archives).chain(code)
    };
    let first = path.iter().find(|part| *part != ".")?;
    let is_linked = resources().any(|resource| *resource.link_name() == *first);
    // What lies elsewhere, as under /etc or /opt, may be installed on every node.
    let personal = [environment.path("HOME"), Some(current.into()), Some(std::env::temp_dir())];
    let is_personal = (personal.iter().flatten())
        .any(|folder| folder.parent().is_some() && here.starts_with(folder));
    let is_everywhere = path.is_absolute()
        && (!is_personal || here.starts_with(&runtime.home) || is_shared(&here, submission));
    let shipped = resources()
        .find(|resource| matches!(&resource.location, Location::Client(file) if *file == here));
    // The usual way to give a JDBC driver to a client-mode driver too.
    if is_linked || is_everywhere || *is_class_path && shipped.is_some() {
        return None;
    }
    let packed = project.and_then(|project| {
        project.files.get(here.canonicalize().ok()?.strip_prefix(&project.root).ok()?.to_str()?)
    });
    let name = here.file_name()?.to_string_lossy();
    let fix = match (shipped, packed) {
        (Some(resource), _) => format!("it is shipped, so write `{}`", resource.link_name()),
        (_, Some(file)) if submission.master == Master::Yarn => {
            format!("it ships with the project, so write `{PYTHON_PROJECT_LINK}/{file}`")
        }
        _ if *is_class_path => "pass the jars with --jars".to_owned(),
        _ => format!("ship it with --files and write `{name}`, or give a URL that nodes can read"),
    };
    let message = format!("{} is on this machine, but is opened on the cluster", path.display());
    Some(Finding::new("client-only-file", message, fix).because(format!("{place} names it")))
}
