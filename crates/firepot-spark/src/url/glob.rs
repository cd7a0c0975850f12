//! Globs, on any file system that can list a folder.

use std::io;
use std::path::PathBuf;

use firepot_content::list_folder;
use glob::Pattern;

use super::Url;

impl Url {
    pub fn is_glob(path: &str) -> bool {
        path.contains(['*', '?', '[', '{'])
    }

    /// As [`Url::glob`], on this machine.
    pub fn glob_here(pattern: &str) -> io::Result<Vec<PathBuf>> {
        let names = |folder: &str| {
            let paths = list_folder(folder.as_ref());
            Ok(paths
                .iter()
                .filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()))
                .collect())
        };
        Ok(Self::glob(pattern, &names)?.into_iter().map(PathBuf::from).collect())
    }

    /// The absolute paths that `pattern` may match, sorted. `names` lists a folder, and is asked
    /// only where there is a wildcard, so not every path need exist.
    pub fn glob(
        pattern: &str,
        names: &dyn Fn(&str) -> io::Result<Vec<String>>,
    ) -> io::Result<Vec<String>> {
        let mut paths = vec![String::new()];
        for part in pattern.split('/').filter(|part| !part.is_empty()) {
            // In Hadoop `**` stays within one folder.
            let matcher =
                Pattern::new(&part.replace("**", "*")).ok().filter(|_| Self::is_glob(part));
            for folder in std::mem::take(&mut paths) {
                let mut inside = vec![part.to_owned()];
                if let Some(matcher) = &matcher {
                    inside = names(&format!("{folder}/"))?;
                    inside.retain(|name| matcher.matches(name));
                }
                paths.extend(inside.iter().map(|name| format!("{folder}/{name}")));
            }
        }
        paths.sort();
        Ok(paths)
    }
}

#[test]
fn a_wildcard_matches_within_one_folder() {
    let names = |_: &str| Ok(["b.jar", "a.jar", "a.zip"].map(String::from).to_vec());
    for (pattern, found) in [
        ("/lib/**.jar", "/lib/a.jar /lib/b.jar"),
        ("/b*/[a].zi?", "/b.jar/a.zip"),
        ("/c[1.txt", "/c[1.txt"),
    ] {
        assert_eq!(Url::glob(pattern, &names).unwrap().join(" "), found, "{pattern}");
    }
}
