//! Recognising files that hold keys, which must never enter a store or an image.

use std::fs::File;
use std::io::Read;
use std::path::Path;

const BY_NAME: [&str; 5] = [".netrc", ".git-credentials", ".pgpass", ".dockercfg", "krb5cc"];
const BY_SUFFIX: [&str; 2] = [".keytab", ".jceks"];
const MAY_BY_SUFFIX: [&str; 5] = [".pem", ".key", ".json", "credentials", "config"];
const PACKAGE_LISTS: [&str; 7] = [
    "environment.yml",
    "environment.yaml",
    "pyproject.toml",
    "uv.toml",
    "poetry.lock",
    "Pipfile",
    "pip.conf",
];
const MARKS: [&str; 4] =
    ["PRIVATE KEY-----", "aws_secret_access_key", "client-key-data:", "\"auths\""];

/// `head` gives the start of the file, and is called only where the name is not enough.
pub fn holds_credentials(path: &str, head: impl FnOnce() -> Vec<u8>) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let has_suffix = |suffixes: &[&str]| suffixes.iter().any(|suffix| name.ends_with(suffix));
    if BY_NAME.contains(&name) || has_suffix(&BY_SUFFIX) {
        return true;
    }
    let lists_packages = has_suffix(&PACKAGE_LISTS)
        || has_suffix(&[".txt", ".in"])
            && ["requirements", "constraints"].iter().any(|word| path.contains(word));
    if lists_packages {
        return has_login(&String::from_utf8_lossy(&head()));
    }
    let has_mark =
        |head: Vec<u8>| MARKS.iter().any(|mark| String::from_utf8_lossy(&head).contains(mark));
    (name.starts_with("id_") || has_suffix(&MAY_BY_SUFFIX)) && has_mark(head())
}

/// In an HTTP URL, and spelled out rather than taken from a variable.
fn has_login(text: &str) -> bool {
    let urls = text.split("https://").flat_map(|part| part.split("http://")).skip(1);
    let mut logins = urls.filter_map(|url| url.split(['/', ' ', '\n']).next()?.rsplit_once('@'));
    logins.any(|(login, _)| !login.rsplit(':').next().unwrap_or(login).starts_with('$'))
}

pub fn is_credentials_file(path: &Path) -> bool {
    holds_credentials(&path.to_string_lossy(), || {
        let mut head = Vec::new();
        let _ = File::open(path).and_then(|file| file.take(16 << 10).read_to_end(&mut head));
        head
    })
}

#[test]
fn a_list_of_packages_counts_only_with_a_login_spelled_out() {
    let holds = |name, text: &str| holds_credentials(name, || text.into());
    assert!(holds("requirements/prod.txt", "-i https://me:hunter2@index.example/simple"));
    assert!(holds("environment.yml", "- pip:\n  - git+https://token@git.example/a@main"));
    assert!(!holds(
        "requirements.txt",
        "-i https://me:${TOKEN}@index.example\ngit+https://b/c@main"
    ));
}
