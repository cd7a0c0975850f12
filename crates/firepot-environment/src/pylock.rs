//! `pylock.toml`, which is also how uv gives a resolution or a `uv.lock`.

use std::path::Path;

use firepot_fetch::without_logins;
use toml::Value;

use crate::pin::{Pin, normalize, settle_marker};
use crate::pyproject::{strings, tables, text};

/// Paths in the lock start at `folder`.
pub(crate) fn pins(lock: &Value, folder: &Path, extras: &[String]) -> Vec<Pin> {
    let mut groups = strings(lock.get("default-groups"));
    groups.retain(|group| group != "dev");
    let pin = |package: &Value| {
        let marker = text(package, "marker").map(|marker| settle_marker(marker, extras, &groups));
        let path = text(package, "directory.path").or(text(package, "archive.path"));
        let url = remote_source(package);
        let files = || {
            tables(package.get("wheels")).chain(package.get("sdist")).chain(package.get("archive"))
        };
        let hashes = files().filter_map(|file| text(file, "hashes.sha256"));
        let is_indexed = path.is_none() && url.is_none();
        Pin {
            name: normalize(text(package, "name").unwrap_or_default()),
            version: text(package, "version").map(String::from),
            hashes: hashes
                .filter(|_| path.is_none())
                .map(|hash| format!("sha256:{hash}"))
                .collect(),
            path: path.map(|path| folder.join(path).display().to_string()),
            entry: package.as_table().filter(|_| is_indexed).map(|entry| files_of(entry, folder)),
            wheels: wheel_names(package),
            url,
            marker,
        }
    };
    tables(lock.get("packages")).map(pin).collect()
}

pub(crate) fn write(packages: Vec<toml::Table>) -> String {
    let packages = toml::Table::from_iter([("packages".to_owned(), packages.into())]);
    format!("lock-version = '1.0'\ncreated-by = 'firepot'\n{packages}")
}

/// Of a package in any kind of lock.
pub(crate) fn wheel_names(package: &Value) -> Vec<String> {
    let files = tables(package.get("wheels").or(package.get("files")));
    let places = files
        .filter_map(|file| ["name", "file", "url", "path"].iter().find_map(|key| text(file, key)));
    let names = places.filter_map(|place| place.rsplit('/').next());
    names.filter(|name| name.ends_with(".whl")).map(String::from).collect()
}

fn remote_source(package: &Value) -> Option<String> {
    let (source, url) = match package.get("vcs") {
        Some(vcs) => {
            let [kind, url, commit] = ["type", "url", "commit-id"].map(|key| text(vcs, key));
            (vcs, format!("{}+{}@{}", kind?, url?, commit?))
        }
        None => (package.get("archive")?, text(package, "archive.url")?.to_owned()),
    };
    let inside = text(source, "subdirectory").map(|folder| format!("#subdirectory={folder}"));
    Some(without_logins(&url) + &inside.unwrap_or_default())
}

/// What uv needs to install the package from a lock of one entry, wherever that lies.
fn files_of(entry: &toml::Table, folder: &Path) -> toml::Table {
    let mut entry = entry.clone();
    entry.retain(|key, _| ["name", "version", "index", "wheels", "sdist"].contains(&key));
    for (_, value) in &mut entry {
        let files = match value {
            Value::Array(wheels) => &mut wheels[..],
            sdist => std::slice::from_mut(sdist),
        };
        for path in files.iter_mut().filter_map(|file| file.get_mut("path")) {
            *path = folder.join(path.as_str().unwrap_or_default()).display().to_string().into();
        }
    }
    entry
}
