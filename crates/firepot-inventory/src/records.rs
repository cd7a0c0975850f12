//! The files in which package managers and runtimes say what is installed.

use serde::Deserialize;

use crate::{Kind, Package};

type Reader = fn(&str) -> Vec<Package>;

/// `path` has no leading slash.
pub(crate) fn reader_for(path: &str) -> Option<Reader> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    Some(match (folder, name) {
        ("var/lib/dpkg", "status") => dpkg,
        // Distroless images have a file for each package.
        ("var/lib/dpkg/status.d", _) if !name.ends_with(".md5sums") => dpkg,
        ("lib/apk/db" | "usr/lib/apk/db", "installed") => apk,
        ("etc" | "usr/lib", "os-release") => os_release,
        (_, "release") => jvm,
        // The one in /usr/include is an OS package's, whose version counts the vendor's patches.
        (_, "patchlevel.h") if !folder.starts_with("usr/include/") => python,
        (_, "METADATA") if folder.ends_with(".dist-info") => distribution,
        (_, "PKG-INFO") if folder.ends_with(".egg-info") || folder == "EGG-INFO" => distribution,
        _ if name.ends_with(".egg-info") => distribution,
        _ if folder.ends_with("conda-meta") && name.ends_with(".json") => conda,
        _ => return None,
    })
}

/// The rest of the first line that starts with `key`, unquoted; empty if there is none.
fn field<'a>(text: &'a str, key: &str) -> &'a str {
    let value = text.lines().find_map(|line| line.strip_prefix(key));
    value.unwrap_or_default().trim().trim_matches(['"', '\''])
}

fn named(kind: Kind, name: &str, version: &str) -> Option<Package> {
    (!name.is_empty() && !version.is_empty()).then(|| Package::new(kind, name, version))
}

fn dpkg(text: &str) -> Vec<Package> {
    let package = |record: &str| {
        let status = field(record, "Status:");
        if status.ends_with("not-installed") || status.ends_with("config-files") {
            return None;
        }
        // Advisories name the source package, which may have a version of its own.
        let source = field(record, "Source:").replace(" (", "@").replace(')', "");
        let package = named(Kind::Deb, field(record, "Package:"), field(record, "Version:"))?;
        Some(package.with("arch", field(record, "Architecture:")).with("upstream", &source))
    };
    text.split("\n\n").filter_map(package).collect()
}

fn apk(text: &str) -> Vec<Package> {
    let package = |record: &str| {
        let package = named(Kind::Apk, field(record, "P:"), field(record, "V:"))?;
        let origin = Some(field(record, "o:")).filter(|origin| *origin != package.name);
        Some(package.with("arch", field(record, "A:")).with("upstream", origin.unwrap_or_default()))
    };
    text.split("\n\n").filter_map(package).collect()
}

fn os_release(text: &str) -> Vec<Package> {
    // Debian's testing has no number.
    let versions = [field(text, "VERSION_ID="), field(text, "VERSION_CODENAME=")];
    Vec::from_iter(versions.iter().find_map(|version| named(Kind::Os, field(text, "ID="), version)))
}

fn jvm(text: &str) -> Vec<Package> {
    let version = field(text, "JAVA_VERSION=");
    // conda-forge's says `17.0.18-internal`.
    Vec::from_iter(named(Kind::Jvm, "openjdk", version.trim_end_matches("-internal")))
}

fn python(text: &str) -> Vec<Package> {
    Vec::from_iter(named(Kind::Python, "python", field(text, "#define PY_VERSION ")))
}

fn distribution(text: &str) -> Vec<Package> {
    let name = field(text, "Name:").to_lowercase().replace('_', "-");
    Vec::from_iter(named(Kind::Pypi, &name, field(text, "Version:")))
}

/// The channel is left out, since its URL may hold a token.
fn conda(text: &str) -> Vec<Package> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Record {
        name: String,
        version: String,
        build: String,
        subdir: String,
    }
    let Record { name, version, build, subdir } = serde_json::from_str(text).unwrap_or_default();
    let package = named(Kind::Conda, &name, &version);
    Vec::from_iter(package.map(|package| package.with("build", &build).with("subdir", &subdir)))
}
