//! Recognising files that hold keys, which must never enter a store or an image.

use std::fs::File;
use std::io::Read;
use std::path::Path;

const BY_NAME: [&str; 5] = [".netrc", ".git-credentials", ".pgpass", ".dockercfg", "krb5cc"];
const BY_SUFFIX: [&str; 2] = [".keytab", ".jceks"];
const MAY_BY_SUFFIX: [&str; 5] = [".pem", ".key", ".json", "credentials", "config"];
const MARKS: [&str; 4] =
    ["PRIVATE KEY-----", "aws_secret_access_key", "client-key-data:", "\"auths\""];

/// `head` gives the start of the file, and is called only where the name is not enough.
pub fn holds_credentials(path: &str, head: impl FnOnce() -> Vec<u8>) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let has_suffix = |suffixes: &[&str]| suffixes.iter().any(|suffix| name.ends_with(suffix));
    let has_mark =
        |head: Vec<u8>| MARKS.iter().any(|mark| String::from_utf8_lossy(&head).contains(mark));
    BY_NAME.contains(&name)
        || has_suffix(&BY_SUFFIX)
        || (name.starts_with("id_") || has_suffix(&MAY_BY_SUFFIX)) && has_mark(head())
}

pub fn is_credentials_file(path: &Path) -> bool {
    holds_credentials(&path.to_string_lossy(), || {
        let mut head = Vec::new();
        let _ = File::open(path).and_then(|file| file.take(16 << 10).read_to_end(&mut head));
        head
    })
}
