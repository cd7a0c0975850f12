//! Hadoop's globs, on any file system: `*`, `?`, `[a-z]`, `[^a]`, `{a,b}` and `\`.

use std::collections::BTreeSet;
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
        let mut found = BTreeSet::new();
        for pattern in alternatives(pattern)? {
            let mut paths = vec![String::new()];
            for part in pattern.split('/').filter(|part| !part.is_empty()) {
                let matcher = Some(part).filter(|part| Self::is_glob(part)).and_then(matcher);
                for folder in std::mem::take(&mut paths) {
                    let mut inside = vec![part.to_owned()];
                    if let Some(matcher) = &matcher {
                        inside = names(&format!("{folder}/"))?;
                        inside.retain(|name| matcher.matches(name));
                    }
                    paths.extend(inside.iter().map(|name| format!("{folder}/{name}")));
                }
            }
            found.extend(paths);
        }
        Ok(found.into_iter().collect())
    }
}

/// The pattern once for each choice in its braces.
fn alternatives(pattern: &str) -> io::Result<Vec<String>> {
    const MOST_STEPS: usize = 10_000;
    let (mut open, mut done) = (vec![pattern.to_owned()], Vec::new());
    for _ in 0..MOST_STEPS {
        let Some(pattern) = open.pop() else { return Ok(done) };
        let innermost = pattern.match_indices('}').find_map(|(end, _)| {
            let start = pattern[..end].rfind('{').filter(|at| !pattern[..*at].ends_with('\\'))?;
            Some((start, end))
        });
        match innermost {
            Some((start, end)) => open.extend(
                pattern[start + 1..end]
                    .split(',')
                    .map(|choice| [&pattern[..start], choice, &pattern[end + 1..]].concat()),
            ),
            None => done.push(pattern),
        }
    }
    Err(io::Error::other(format!("its braces give over {MOST_STEPS} choices")))
}

/// The same in the glob crate's spelling. `None` if it is no pattern after all.
fn matcher(part: &str) -> Option<Pattern> {
    let (mut spelled, mut characters) = (String::new(), part.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => spelled += &Pattern::escape(&characters.next()?.to_string()),
            '^' if spelled.ends_with('[') => spelled.push('!'),
            '*' if spelled.ends_with('*') => {}
            other => spelled.push(other),
        }
    }
    Pattern::new(&spelled).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn glob(pattern: &str) -> io::Result<String> {
        let names = |_: &str| Ok(["b.jar", "a.jar", "a.zip", "*"].map(String::from).to_vec());
        Ok(Url::glob(pattern, &names)?.join(" "))
    }

    #[test]
    fn patterns_match_as_in_hadoop() {
        for (pattern, found) in [
            ("/lib/**.jar", "/lib/a.jar /lib/b.jar"),
            ("/[^a].ja?", "/b.jar"),
            ("/{x/a.{zi,ja}*,y}", "/x/a.jar /x/a.zip /y"),
            ("/\\*", "/*"),
            ("/c[1.txt", "/c[1.txt"),
        ] {
            assert_eq!(glob(pattern).unwrap(), found, "{pattern}");
        }
        assert!(glob(&"{a,b}".repeat(40)).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_short_pattern_gives_absolute_paths(pattern in r"/[ab数*?,/^{}\[\]\\]{0,10}") {
            let found = glob(&pattern).unwrap();
            prop_assert!(found.split_whitespace().all(|path| path.starts_with('/')));
        }
    }
}
