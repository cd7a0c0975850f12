//! `firepot.toml` with one target applied.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use firepot_image::Component;
use firepot_report::refuse;
use firepot_spark::{Environment, Location, Origin, Resource, Settings, Wanted};

use crate::config_file::{
    Conf, ConfigFile, Delivery, FILE_NAME, ImageTable, RuntimeTable, TargetTable, flatten,
};

pub(crate) struct Config {
    pub folder: PathBuf,
    pub file: ConfigFile,
    pub runtime: RuntimeTable,
    pub delivery: Delivery,
    pub image: ImageTable,
    /// From `image.without`, in order of name.
    pub without: Vec<&'static Component>,
    pub connectors: Vec<String>,
    pub settings: Settings,
    /// This process's, with the target's Hadoop folder.
    pub environment: Environment,
}

impl Config {
    /// Reads the file in the first of `folders` that has one.
    pub fn load(folders: &[&Path], target_name: Option<&str>) -> Result<Self> {
        let found = folders.iter().find(|folder| folder.join(FILE_NAME).is_file());
        let file = found
            .map(|folder| ConfigFile::read(&folder.join(FILE_NAME)))
            .transpose()?
            .unwrap_or_default();
        let folder = found.unwrap_or(&folders[0]).to_path_buf();
        let no_target = TargetTable::default();
        let target = match target_name.map(|name| (name, file.target.get(name))) {
            None => &no_target,
            Some((_, Some(target))) => target,
            Some((name, None)) => {
                let known: Vec<&str> = file.target.keys().map(String::as_str).collect();
                let others = if known.is_empty() {
                    "run `firepot init`".to_owned()
                } else {
                    format!("use one of: {}", known.join(", "))
                };
                refuse!("{} has no target `{name}`", folder.join(FILE_NAME).display(); "add a [target.{name}] table, or {others}");
            }
        };
        let origin = |table: &str| Origin::Project(folder.clone(), table.to_owned());
        let table = format!("target.{}", target_name.unwrap_or_default());
        let mut settings = Settings::default();
        set_conf(&mut settings, &file.conf, origin("conf"));
        set_conf(&mut settings, &target.conf, origin(&format!("{table}.conf")));
        for (key, value) in [
            ("spark.master", &target.master),
            ("spark.submit.deployMode", &target.deploy_mode),
            ("spark.yarn.queue", &target.queue),
        ] {
            value.iter().for_each(|value| settings.set(key, value, origin(&table)));
        }
        for (key, shared, own) in [
            ("spark.files", &file.files, &target.files),
            ("spark.archives", &file.archives, &target.archives),
            ("spark.jars", &file.jars, &target.jars),
            ("spark.submit.pyFiles", &file.py_files, &target.py_files),
        ] {
            let listed =
                shared.iter().chain(own).map(|item| Resource::parse(item, &folder).to_string());
            let items: Vec<String> =
                settings.list(key).into_iter().map(String::from).chain(listed).collect();
            if !items.is_empty() {
                settings.set(
                    key,
                    items.join(","),
                    origin(if own.is_empty() { "" } else { &table }),
                );
            }
        }
        let mut environment = Environment::of_process();
        target
            .hadoop_conf_dir
            .iter()
            .for_each(|path| environment.pin_hadoop_conf(&folder.join(path)));
        let (own, shared) = (target.runtime.clone(), file.runtime.clone());
        let runtime = RuntimeTable {
            spark: own.spark.or(shared.spark),
            java: own.java.or(shared.java),
            python: own.python.or(shared.python),
            platform: own.platform.or(shared.platform),
            glibc: own.glibc.or(shared.glibc),
        };
        let (own, shared) = (target.image.clone(), file.image.clone());
        let image = ImageTable {
            repository: own.repository.or(shared.repository),
            base: own.base.or(shared.base),
            platforms: if own.platforms.is_empty() { shared.platforms } else { own.platforms },
            plain_http: own.plain_http.or(shared.plain_http),
            without: own.without.or(shared.without),
        };
        let names = BTreeSet::from_iter(image.without.iter().flatten());
        let without =
            names.into_iter().map(|name| Component::named(name)).collect::<Result<_>>()?;
        let connectors = [&file.connectors[..], &target.connectors].concat();
        let delivery = target.delivery.or(file.delivery).unwrap_or_default();
        Ok(Self {
            folder,
            file,
            runtime,
            delivery,
            image,
            without,
            connectors,
            settings,
            environment,
        })
    }

    /// Settles the project's Python by `[runtime]`.
    pub fn pin_python(&self, wanted: &mut Wanted) -> Result<()> {
        if let Some(version) = &self.runtime.python {
            wanted.python = Wanted::release(version).filter(|_| version.starts_with("3."));
            if wanted.python.is_none() {
                refuse!("`{version}` is not a Python version"; "write it as \"3.11\"");
            }
        }
        Ok(())
    }

    /// The `files` and `archives` of every target, since one's secrets are not another's data.
    pub fn run_files(&self) -> Vec<PathBuf> {
        let of_targets = self
            .file
            .target
            .values()
            .flat_map(|target| target.files.iter().chain(&target.archives));
        let items = self.file.files.iter().chain(&self.file.archives).chain(of_targets);
        let found = items.flat_map(|item| Resource::parse(item, &self.folder).expand()).flatten();
        found
            .filter_map(|resource| {
                if let Location::Client(path) = resource.location { Some(path) } else { None }
            })
            .collect()
    }
}

fn set_conf(settings: &mut Settings, conf: &Conf, origin: Origin) {
    for (key, value) in conf.iter().flat_map(|(key, value)| flatten(key.get_ref(), value)).flatten()
    {
        settings.set(&key, value, origin.clone());
    }
}

#[cfg(test)]
mod tests {
    use firepot_report::causes;

    use super::*;

    fn load(text: &str, target: Option<&str>) -> Result<Config> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(FILE_NAME), text).unwrap();
        Config::load(&[folder.path()], target)
    }

    #[test]
    fn a_target_overrides_settings_and_adds_files() {
        let text = "\u{feff}files = ['/a,b']\r\n[conf]\r\nspark.a = 1\r\n'spark.b' = true\r\n\
            [target.prod]\r\nmaster = 'yarn'\r\nfiles = ['/c#d']\r\nconf = { 'spark.a' = 0.5 }\r\n";
        let settings = load(text, Some("prod")).unwrap().settings;
        let values: Vec<&str> = settings.iter().map(|(_, setting)| &*setting.value).collect();
        assert_eq!(values, ["0.5", "true", "file:///a%2Cb,file:///c#d", "yarn"]);
    }

    #[test]
    fn mistakes_point_at_their_line() {
        for (text, ending) in [
            ("\n[target.prod]\n  mastr = 'yarn'", "3 |   mastr = 'yarn'\n      ^"),
            ("[conf]\n'executor.memory' = '1g'", "2 | 'executor.memory' = '1g'\n    ^"),
            ("[runtime]\npython = 3.10", "2 | python = 3.10\n             ^"),
        ] {
            let error = load(text, None).err().unwrap();
            assert!(causes(&error)[0].ends_with(ending), "{}", causes(&error)[0]);
        }
    }
}
