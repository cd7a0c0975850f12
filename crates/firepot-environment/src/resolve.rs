//! Asking uv which Python packages a project needs.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use firepot_content::{Cache, Digest, ZipBuilder, read_text};
use firepot_fetch::without_logins;
use firepot_report::{Hint, step};
use firepot_spark::Version;
use toml::Value;

use crate::package::Distribution;
use crate::pin::{Pin, split_name};
use crate::pyproject::own_description;
use crate::requirements_file::variables_in;
use crate::uv::{file_url, find_uv, output_of, platform_options};
use crate::wheel::digest_of_source;
use crate::workshop::Workshop;
use crate::{Requirements, SPARKS_OWN, pylock};

/// What a resolution starts from, besides the project's files.
pub(crate) struct Given<'a> {
    /// From the project's own lock; they cannot change.
    pub locked: &'a [Pin],
    /// Installed already, by conda or in a base image; replaced only if they must be.
    pub present: &'a [Distribution],
}

impl Requirements {
    /// Of all that decides a resolution which came to `pins`. The same on every machine.
    pub(crate) fn pypi_inputs(&self, given: &Given, pins: &[Pin], cache: &Cache) -> Result<String> {
        let text = Vec::from_iter(self.all_text().iter().map(|line| without_logins(line)));
        let local =
            pins.iter().filter_map(|pin| pin.path.as_ref()).map(|path| self.root.join(path));
        let local = local.map(|path| match path.is_file() {
            true => Ok(vec![digest_of_source(&path, cache)?.to_string()]),
            false => Ok(own_description(&path)),
        });
        let inputs = (
            (
                text,
                self.variables(),
                &self.hashes,
                self.allows_prereleases,
                &self.choices.extras,
                &self.choices.skip,
            ),
            Vec::from_iter(given.locked.iter().map(Pin::label)),
            Vec::from_iter(given.present.iter().map(|found| (&found.name, &found.version))),
            (local.collect::<Result<Vec<_>>>()?, self.wheel_folder_digests(cache)?),
        );
        Ok(Digest::of_key(&inputs).short().to_owned())
    }

    /// What must be added to `given`. Of `preferred`, the versions stay where they can.
    pub(crate) fn resolve(
        &self,
        given: &Given,
        preferred: &[Pin],
        workshop: &Workshop,
    ) -> Result<Vec<Pin>> {
        let Workshop { system, python, .. } = *workshop;
        step(format!("resolving {} for Python 3.{python} on {system}", self.source));
        // Where no version is left to choose, the index could add nothing to what uv has cached.
        let is_settled = |pin: &Pin| {
            let is_same = |earlier: &Pin| {
                (&earlier.name, &earlier.version, &earlier.url)
                    == (&pin.name, &pin.version, &pin.url)
            };
            let exact = pin.version.as_ref().map(|version| format!("=={version}"));
            let is_named = |line: &String| {
                split_name(line)
                    .is_some_and(|(name, rest)| name == pin.name && Some(rest) == exact.as_deref())
            };
            pin.path.is_some() || preferred.iter().any(is_same) || self.lines.iter().any(is_named)
        };
        if !preferred.is_empty()
            && let Ok(pins) = self.ask_uv(given, preferred, true, workshop)
            && pins.iter().all(is_settled)
        {
            return Ok(pins);
        }
        self.ask_uv(given, preferred, false, workshop).map_err(|error| {
            let hint = if error.to_string().contains("No solution") {
                "loosen one of those versions, or set another `python` or `glibc` under [runtime] in firepot.toml"
            } else {
                "check that package and its index"
            };
            let context = format!("cannot resolve {} for Python 3.{python} on {system}", self.source);
            error.context(context).hint(format!("{hint}\n`skip = [\"NAME\"]` under [python] leaves out a package that the job never imports"))
        })
    }

    fn ask_uv(
        &self,
        given: &Given,
        preferred: &[Pin],
        is_offline: bool,
        workshop: &Workshop,
    ) -> Result<Vec<Pin>> {
        let Workshop { system, cache, .. } = *workshop;
        let scratch = cache.scratch()?;
        let answer = scratch.path().join("pylock.toml");
        let preferred = preferred.iter().filter_map(|pin| Some((&pin.name, pin.version.as_ref()?)));
        let present = given.present.iter().map(|found| (&found.name, &found.version));
        let mut versions = BTreeMap::from_iter(preferred.chain(present));
        versions.retain(|_, version| version.parse::<Version>().is_ok());
        let entry = |(name, version): (&String, &String)| {
            let fields = [("name", name), ("version", version)];
            fields.into_iter().map(|(key, text)| (key.to_owned(), text.as_str().into())).collect()
        };
        fs::write(&answer, pylock::write(versions.into_iter().map(entry).collect()))?;

        let stand_ins = write_stand_ins(given.present, &scratch.path().join("present"))?;
        let mut compile =
            self.compile_command(scratch.path(), Some(stand_ins), given.locked, cache)?;
        compile.args(platform_options(system)).arg("--python").arg(workshop.interpreter()?);
        output_of(
            compile.args(is_offline.then_some("--offline")).arg("--output-file").arg(&answer),
        )?;

        let mut pins = pylock::pins(&toml::from_str(&read_text(&answer)?)?, scratch.path(), &[]);
        pins.retain(|pin| !given.locked.iter().any(|locked| locked.name == pin.name));
        let variables = self.variables();
        for pin in &mut pins {
            pin.entry = None;
            for (name, value) in &variables {
                pin.url = pin.url.take().map(|url| url.replace(value, name));
            }
            pin.path = pin.path.take().map(|path| self.path_from_root(path.as_ref()));
            if let Some(own) = self.hashes.get(&pin.name).filter(|own| !own.is_empty()) {
                pin.hashes = own.iter().cloned().collect();
            }
        }
        pins.retain(|pin| self.ships(&pin.name) && !is_present(pin, given.present));
        Ok(pins)
    }

    /// The packages that the project names, with the wheels that they have for any Python.
    pub(crate) fn named_packages(&self, oldest_python: u64, cache: &Cache) -> Result<Vec<Pin>> {
        let scratch = cache.scratch()?;
        let mut compile = self.compile_command(scratch.path(), None, &[], cache)?;
        compile.args([
            "--no-deps",
            "--universal",
            "--format=pylock.toml",
            &format!("--python-version=3.{oldest_python}"),
        ]);
        // Whatever goes wrong here is told better by the resolution that follows.
        let answer = output_of(&mut compile).unwrap_or_default();
        Ok(pylock::pins(&toml::from_str(&answer)?, &self.root, &[]))
    }

    /// Without dev groups and the project itself.
    pub(crate) fn export_uv_lock(&self, lock: &Path, cache: &Cache) -> Result<Vec<Pin>> {
        let key = Digest::of_key(&(
            "uv export",
            &self.root,
            read_text(lock)?,
            own_description(&self.root),
            &self.choices.extras,
        ));
        let answer: String = match cache.recall(&key) {
            Some(answer) => answer,
            None => {
                let words = [
                    "export",
                    "--frozen",
                    "--no-default-groups",
                    "--no-emit-project",
                    "--no-header",
                    "--format=pylock.toml",
                ];
                let mut export = self.uv_command(&find_uv(cache)?, &words);
                export.args(self.choices.extras.iter().map(|extra| format!("--extra={extra}")));
                let answer = output_of(&mut export)
                    .with_context(|| format!("cannot read {}", lock.display()));
                let answer = answer.map_err(|error| error.hint("run `uv lock`"))?;
                cache.remember(&key, &answer);
                answer
            }
        };
        Ok(pylock::pins(&toml::from_str::<Value>(&answer)?, &self.root, &[]))
    }

    fn compile_command(
        &self,
        scratch: &Path,
        more: Option<String>,
        locked: &[Pin],
        cache: &Cache,
    ) -> Result<Command> {
        let mut command = self.uv_command(&find_uv(cache)?, &["pip", "compile", "--no-header"]);
        let list = scratch.join("requirements.txt");
        self.write_list(&list, &Vec::from_iter(self.lines.iter().cloned().chain(more)), &[])?;
        command.arg(list).args(self.allows_prereleases.then_some("--prerelease=allow"));
        let mut lines = Vec::from_iter(&self.lines);
        if let Some((path, listed)) = &self.described_in {
            command
                .arg(path)
                .args(self.choices.extras.iter().map(|extra| format!("--extra={extra}")));
            lines.extend(listed);
        }
        let fixed = locked.iter().filter_map(|pin| {
            let conditions = Pin { hashes: Vec::new(), ..pin.clone() }.conditions();
            Some(format!("{}=={}{conditions}", pin.name, pin.version.as_ref()?))
        });
        // To learn what pyspark needs, uv may have to download all of Spark.
        let has_extras = lines
            .iter()
            .filter_map(|line| split_name(line))
            .any(|(name, rest)| name == "pyspark" && rest.starts_with('['));
        let excluded = SPARKS_OWN
            .into_iter()
            .filter(|_| !has_extras)
            .map(String::from)
            .chain(self.choices.skip.clone());
        for (name, lines) in [
            ("constraints", Vec::from_iter(fixed.chain(self.constraints.clone()))),
            ("excludes", excluded.collect()),
        ] {
            let path = scratch.join(format!("{name}.txt"));
            fs::write(&path, lines.join("\n"))?;
            // As a path, uv would split it at spaces.
            command.arg(format!("--{name}={}", file_url(&path)?));
        }
        Ok(command)
    }

    /// Those in requirements' URLs, outside logins. They may be secret too.
    fn variables(&self) -> Vec<(String, String)> {
        variables_in(&without_logins(&[&self.lines[..], &self.constraints].concat().join("\n")))
    }

    /// So that the lock holds in any checkout.
    fn path_from_root(&self, path: &Path) -> String {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let (up, inside) = self
            .root
            .ancestors()
            .enumerate()
            .find_map(|(up, above)| Some((up, path.strip_prefix(above).ok()?)))
            .unwrap_or((0, &path));
        let relative = format!("{}{}", "../".repeat(up), inside.display());
        if relative.is_empty() { ".".to_owned() } else { relative }
    }
}

pub(crate) fn is_present(pin: &Pin, present: &[Distribution]) -> bool {
    let version = |text: &str| text.parse::<Version>().ok();
    let is_same = |found: &Distribution| {
        found.name == pin.name
            && pin.version.as_deref().and_then(version) == version(&found.version)
    };
    pin.path.is_none() && pin.url.is_none() && present.iter().any(is_same)
}

/// Empty wheels, since an index may not have what is installed. Returns the line that offers them.
fn write_stand_ins(present: &[Distribution], folder: &Path) -> Result<String> {
    fs::create_dir(folder)?;
    for Distribution { name, version, .. } in present {
        let stem = format!("{}-{version}", name.replace('-', "_"));
        let mut wheel =
            ZipBuilder::new(File::create(folder.join(format!("{stem}-py3-none-any.whl")))?);
        let metadata = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n");
        wheel.add_bytes(&format!("{stem}.dist-info/METADATA"), metadata.as_bytes())?;
        wheel.add_bytes(&format!("{stem}.dist-info/RECORD"), b"")?;
        wheel.finish()?;
    }
    Ok(format!("--find-links {}", file_url(folder)?))
}
