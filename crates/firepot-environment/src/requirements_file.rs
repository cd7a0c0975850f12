//! pip's requirements files, with their includes followed. uv reads each requirement itself.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use firepot_report::{WithHint, refuse};
use regex::Regex;

use crate::Requirements;
use crate::pin::split_name;

const DEEPEST_INCLUDE: usize = 16;

static OPTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(--[a-z-]+|-[a-zA-Z])[=\s]*(.*)$").expect("valid"));
static HASH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\s+--hash[=\s]+(\S+)").expect("valid"));

#[derive(Clone, Copy)]
struct Include {
    is_constraints: bool,
    depth: usize,
}

impl Requirements {
    pub(crate) fn add_requirements_file(&mut self, path: &Path) -> Result<()> {
        self.include(path, Include { is_constraints: false, depth: 0 })
    }

    /// Lines as in a requirements file that lies in `folder`.
    pub(crate) fn add_requirements(&mut self, text: &str, folder: &Path) -> Result<()> {
        self.add_lines(text, folder, Include { is_constraints: false, depth: 0 })
    }

    fn include(&mut self, path: &Path, how: Include) -> Result<()> {
        if how.depth > DEEPEST_INCLUDE {
            refuse!("{} includes itself", path.display(); "remove one of the -r or -c lines");
        }
        let bytes = fs::read(path)
            .with_context(|| format!("cannot read {}", path.display()))
            .with_hint("correct the name of that requirements file")?;
        // It follows a byte-order mark: `pip freeze >` writes UTF-16 in PowerShell.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        self.add_lines(&text, path.parent().unwrap_or(path), how)
    }

    fn add_lines(&mut self, text: &str, folder: &Path, how: Include) -> Result<()> {
        for line in logical_lines(text) {
            let Some(found) = OPTION.captures(&line) else {
                self.add_line(&line, how);
                continue;
            };
            let value = found[2].trim_matches(['"', '\'']);
            let is_remote = value.contains("://") || value.starts_with('$');
            let below = Include { depth: how.depth + 1, ..how };
            match &found[1] {
                "-r" | "--requirement" | "-c" | "--constraint" if is_remote => {
                    self.add_line(&line, how)
                }
                "-r" | "--requirement" => self.include(&folder.join(value), below)?,
                "-c" | "--constraint" => {
                    self.include(&folder.join(value), Include { is_constraints: true, ..below })?
                }
                // Nothing that ships can point back at this machine.
                "-e" | "--editable" => self.add_line(&as_place(value), how),
                "-f" | "--find-links" if !is_remote => {
                    let beside = Some(folder.join(value)).filter(|path| path.exists());
                    self.wheel_folders.push(beside.unwrap_or_else(|| self.root.join(value)));
                }
                "-f" => self.options.push(format!("--find-links {value}")),
                "-i" => self.options.push(format!("--index-url {value}")),
                "--trusted-host" => self.trusted_hosts.push(value.to_owned()),
                "--require-hashes" | "--prefer-binary" | "--use-feature" => {}
                "--pre" => self.allows_prereleases = true,
                option => self.options.push(format!("{option} {value}").trim_end().to_owned()),
            }
        }
        Ok(())
    }

    fn add_line(&mut self, line: &str, how: Include) {
        let mut requirement = HASH.replace_all(line, "").into_owned();
        // uv fills them in only in URLs, where they may be secret.
        for (name, value) in variables_in(line).into_iter().filter(|_| !line.contains("://")) {
            requirement = requirement.replace(&name, &value);
        }
        if let Some((name, _)) = split_name(&requirement) {
            // uv would resolve past a wrong one.
            for hash in HASH.captures_iter(line) {
                self.hashes.entry(name.clone()).or_default().insert(hash[1].to_owned());
            }
        }
        (if how.is_constraints { &mut self.constraints } else { &mut self.lines })
            .push(requirement);
    }
}

/// Each `${NAME}` in `text` that is set, with its value.
pub(crate) fn variables_in(text: &str) -> Vec<(String, String)> {
    let names = text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    let value = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    names.filter_map(|name| Some((format!("${{{name}}}"), value(name)?))).collect()
}

/// `-e lib` means a folder, where `lib` alone would be a package.
fn as_place(editable: &str) -> String {
    let is_bare_name = split_name(editable).is_some_and(|(_, rest)| !rest.starts_with('@'));
    format!("{}{editable}", if is_bare_name { "./" } else { "" })
}

/// Without comments, and with continued lines joined.
fn logical_lines(text: &str) -> Vec<String> {
    let (mut lines, mut pending) = (Vec::new(), String::new());
    for line in text.lines().flat_map(|line| line.split('\r')).chain([""]) {
        let mut marks = line.match_indices('#').map(|(at, _)| at);
        let comment = marks.find(|at| *at == 0 || line[..*at].ends_with(char::is_whitespace));
        let code = line[..comment.unwrap_or(line.len())].trim_end();
        pending += code.trim_end_matches('\\');
        if !code.ends_with('\\') {
            lines.push(std::mem::take(&mut pending).trim().to_owned());
        }
    }
    lines.retain(|line| !line.is_empty());
    lines
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn includes_constraints_hashes_and_options_are_read() {
        let root = tempfile::tempdir().unwrap();
        let utf16 = "\u{feff}six<2 # old\r\n".encode_utf16().flat_map(u16::to_le_bytes);
        fs::create_dir(root.path().join("需求 a")).unwrap();
        fs::write(root.path().join("需求 a/limits.txt"), Vec::from_iter(utf16)).unwrap();
        fs::write(root.path().join("需求 a/base.txt"), "-climits.txt\n-e lib\n-i https://a/#b")
            .unwrap();
        let text = "-r '需求 a/base.txt'\r\nI_dna==3.7 \\\r\n  --hash=sha256:ab \\\r\n --hash sha256:cd\r\n # via x";
        let mut found = Requirements::default();
        found.add_requirements(text, root.path()).unwrap();
        assert_eq!(found.lines, ["./lib", "I_dna==3.7"]);
        assert_eq!(found.constraints, ["six<2"]);
        assert_eq!(found.options, ["--index-url https://a/#b"]);
        assert_eq!(Vec::from_iter(&found.hashes["i-dna"]), ["sha256:ab", "sha256:cd"]);
    }

    #[test]
    fn a_circle_of_includes_is_refused() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("a.txt"), "-r a.txt").unwrap();
        let error = Requirements::default().add_requirements("-r a.txt", root.path()).unwrap_err();
        assert!(firepot_report::causes(&error)[0].ends_with("a.txt includes itself"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn layout_and_comments_change_nothing(
            lines in prop::collection::vec(("[a-z]{1,6}", "(==[0-9])?", "(\\\\\n)?", "( +#[^\r\n]*)?", "(\r?\n){1,2}"), 0..6)
        ) {
            let text: String = lines.iter().map(|(a, b, wrap, comment, end)| format!(" {a}{wrap}{b}{comment}{end}")).collect();
            let expected: Vec<String> = lines.iter().map(|(a, b, ..)| format!("{a}{b}")).collect();
            prop_assert_eq!(logical_lines(&text), expected);
        }
    }
}
