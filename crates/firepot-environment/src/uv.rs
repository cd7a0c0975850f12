//! Finding and running uv.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow};
use firepot_content::{Cache, Digest, SourceFile};
use firepot_fetch::{System, Url, install_conda_package, pip_setting, uv_index, without_logins};
use firepot_report::step;
use firepot_spark::{Environment, Version};

use crate::Requirements;

/// The oldest that firepot is tested with.
const OLDEST: [u64; 2] = [0, 12];
const LINES_SHOWN: usize = 40;

pub(crate) fn find_uv(cache: &Cache) -> Result<PathBuf> {
    if let Some(own) = which::which("uv").ok().filter(|path| is_recent(path, cache)) {
        return Ok(own);
    }
    let oldest = Version::new(OLDEST);
    let name = format!("uv-{oldest}");
    let fetch = |folder: &Path| {
        step(format!("fetching uv from conda-forge, since PATH has none from {oldest} on"));
        let spec = format!("uv >={oldest}");
        install_conda_package(&spec, System::ThisMachine, folder, &cache.entry_path(&name), cache)
    };
    Ok(cache.entry(&name, fetch)?.join("bin/uv"))
}

fn is_recent(program: &Path, cache: &Cache) -> bool {
    let ask = || {
        let output = Command::new(program).arg("--version").output().ok()?;
        let version: Version =
            String::from_utf8(output.stdout).ok()?.split_whitespace().nth(1)?.parse().ok()?;
        Some(version >= Version::new(OLDEST))
    };
    let key = Digest::of_key(&(
        "uv is recent",
        OLDEST,
        SourceFile::at(program).ok().map(|file| file.fingerprint),
    ));
    cache
        .recall(&key)
        .or_else(|| ask().inspect(|answer| cache.remember(&key, answer)))
        .unwrap_or(false)
}

/// `--python-platform`, which knows only some versions of glibc.
pub(crate) fn platform_options(system: System) -> Vec<String> {
    let System::Linux { is_arm, glibc } = system else { return Vec::new() };
    let known = match glibc {
        ..28 => 17,
        28..31 => 28,
        _ => glibc.min(40),
    };
    vec![format!(
        "--python-platform={}-manylinux_2_{known}",
        if is_arm { "aarch64" } else { "x86_64" }
    )]
}

/// The program's stdout, or else the start and end of its complaint.
pub(crate) fn output_of(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output();
    let output =
        output.with_context(|| format!("cannot start {}", command.get_program().display()))?;
    if output.status.success() {
        return Ok(String::from_utf8(output.stdout)?);
    }
    let complaint = without_logins(&String::from_utf8_lossy(&output.stderr));
    let mut lines = Vec::from_iter(
        complaint.trim_start_matches("error: ").lines().filter(|line| !line.trim().is_empty()),
    );
    if lines.len() > LINES_SHOWN {
        lines.splice(4..lines.len() - LINES_SHOWN + 4, ["  ..."]);
    }
    Err(anyhow!(lines.join("\n")))
}

impl Requirements {
    /// uv, in the project's folder so that it finds the project's settings.
    pub(crate) fn uv_command(&self, uv: &Path, words: &[&str]) -> Command {
        let (mut command, environment) = (Command::new(uv), Environment::of_process());
        command
            .args(words)
            .args(["--quiet", "--color=never", "--no-python-downloads"])
            .current_dir(&self.root);
        for host in self.trusted_hosts.iter().chain(&pip_setting("trusted-host", &environment)) {
            command.arg(format!("--allow-insecure-host={host}"));
        }
        if environment.get("SSL_CERT_FILE").is_none() {
            command
                .envs(pip_setting("cert", &environment).pop().map(|file| ("SSL_CERT_FILE", file)));
            command.env("UV_SYSTEM_CERTS", "1");
        }
        command
    }

    /// Writes `lines` as a requirements file that says where packages come from. A file, since a
    /// login must not stand in a process's arguments. `own_indexes` are asked first.
    pub(crate) fn write_list(
        &self,
        path: &Path,
        lines: &[String],
        own_indexes: &[String],
    ) -> Result<()> {
        let environment = Environment::of_process();
        let option = |name: &str, values: &[String]| {
            Vec::from_iter(values.iter().map(|value| format!("--{name} {value}")))
        };
        let from_pip = |name: &str| pip_setting(name, &environment);
        let mut options = self.options.clone();
        if !own_indexes.is_empty() {
            options.retain(|option| !option.starts_with("--extra-index-url"));
            options.extend(option("extra-index-url", own_indexes));
        } else {
            options.extend(option("extra-index-url", &from_pip("extra-index-url")));
        }
        // uv reads none of pip's settings.
        let has_index = self.has_own_index
            || options.iter().any(|option| option.starts_with("--index-url"))
            || uv_index(&environment).is_some();
        if !has_index {
            options.extend(option("index-url", &from_pip("index-url")));
        }
        let (urls, folders): (Vec<_>, Vec<_>) =
            from_pip("find-links").into_iter().partition(|place| place.contains("://"));
        options.extend(option("find-links", &urls));
        let folders =
            folders.iter().map(|folder| self.root.join(folder)).filter(|folder| folder.exists());
        for folder in self.wheel_folders.iter().cloned().chain(folders) {
            options.push(format!("--find-links {}", file_url(&folder)?));
        }
        Ok(fs::write(path, [&options[..], lines].concat().join("\n"))?)
    }
}

/// A path that is safe on a line of a requirements file, whatever it holds.
pub(crate) fn file_url(path: &Path) -> Result<Url> {
    Url::from_file_path(path)
        .ok()
        .with_context(|| format!("{} is not an absolute path", path.display()))
}
