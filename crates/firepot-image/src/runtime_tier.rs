//! The runtime tier: what a base lacks of a JVM, Python, Spark and Spark's image contract.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::Result;
use firepot_content::{Blob, Cache, Digest, Effort, Member, list_folder, map_parallel};
use firepot_environment::Compiler;
use firepot_report::{refuse, warn};
use firepot_runtime::{install_for_image, release_version};
use firepot_spark::Runtime;
use serde_json::json;

use crate::draft::{Draft, Files, Layer, text_file};
use crate::lean_prefix::pack_prefix;
use crate::packing::{Recipe, pack};
use crate::{Base, Component, spark_layers};

const SPARK_HOME: &str = "/opt/spark";
const WORK_FOLDER: &str = "/opt/spark/work-dir";
pub(crate) const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
pub(crate) const USUAL_LANGUAGE: &str = "C.UTF-8";
pub(crate) const CONTRACT_LAYER: &str = "entrypoint";
pub(crate) const CONTRACT_SETTINGS: [&str; 4] = ["User", "WorkingDir", "Entrypoint", "Cmd"];

pub struct RuntimeTier<'a> {
    /// Copied into the image, unless the base has its own.
    pub spark: &'a Runtime,
    /// What is left out of that copy.
    pub without: &'a [&'static Component],
    pub java: RangeInclusive<u32>,
    /// The minor versions of Python 3 that fit, best first; none if the job needs no Python.
    pub python: Vec<u64>,
}

impl RuntimeTier<'_> {
    /// The minor version of `python3` in an image on `base` with no environment, if it is known.
    pub fn python_on(&self, base: &Base) -> Option<u64> {
        if self.fits_python(base.has_python(), base.python()) {
            base.python()
        } else {
            self.python.first().copied()
        }
    }

    fn fits_python(&self, is_there: bool, minor: Option<u64>) -> bool {
        is_there && minor.is_none_or(|minor| self.python.contains(&minor))
    }

    pub(crate) fn add_to(
        &self,
        draft: &mut Draft,
        own_python: Option<u64>,
        starts_warm: bool,
        cache: &Cache,
    ) -> Result<()> {
        let (base, has_spark) = (&draft.base.name, draft.variable("SPARK_HOME").is_some());
        if !has_spark && !draft.facts.has("/bin/bash") {
            refuse!("{base} has no bash, which Spark's scripts need"; "use a base such as {}", crate::DEFAULT_BASE);
        }
        draft.set_if_unset("PATH", USUAL_PATH);
        let mut recipes = Vec::new();
        match java_version(draft) {
            Some(version) if has_spark && !self.java.contains(&version) => refuse!(
                "{base} has Java {version}, but the application needs Java {}", self.java.start();
                "use a base with that Java, or compile for Java {version}"
            ),
            Some(version) if self.java.contains(&version) => {
                draft.set("JAVA_HOME", java_home(draft).unwrap_or_default())
            }
            None if has_spark => {}
            _ => {
                let version = [17, 21, 25, 11, 8]
                    .into_iter()
                    .find(|version| self.java.contains(version))
                    .unwrap_or(*self.java.start());
                recipes.push(conda_package(
                    draft,
                    "openjdk",
                    &version.to_string(),
                    "/opt/java",
                    cache,
                )?);
                let inner =
                    if draft.facts.has("/opt/java/lib/jvm/release") { "/lib/jvm" } else { "" };
                draft.set("JAVA_HOME", format!("/opt/java{inner}"));
            }
        }
        if !has_spark {
            let folder = format!("{SPARK_HOME}/jars");
            recipes.extend(spark_layers::recipes(self.spark, self.without, &folder, draft)?);
            draft.set("SPARK_HOME", SPARK_HOME);
        } else if let Some(whole) =
            self.without.iter().find(|one| one.main_jar(&self.spark.jars).is_some())
        {
            warn(format!(
                "`image.without` cannot take {} out of {base}, which has its own Spark; use a base such as {}",
                whole.name,
                crate::DEFAULT_BASE
            ));
        }
        draft.jvm_layers += recipes.len();
        let fits = self.fits_python(draft.base.has_python(), draft.base.python());
        if let Some(best) = self.python.first().filter(|_| !fits && own_python.is_none()) {
            recipes.push(conda_package(
                draft,
                "python",
                &format!("3.{best}"),
                "/opt/python",
                cache,
            )?);
        }
        draft.layers.extend(map_parallel(&recipes, |recipe| recipe(cache))?);
        if !has_spark {
            let python = own_python
                .or_else(|| self.python_on(draft.base).filter(|_| !self.python.is_empty()));
            let mut zips = self.spark.python_archives();
            if let Some(minor) = python.filter(|_| starts_warm && !zips.is_empty()) {
                draft.layers.push(compiled_pyspark(&zips, minor, draft, cache)?);
                zips.remove(0);
            }
            self.add_scripts(draft, zips)?;
            add_contract(draft);
        }
        Ok(())
    }

    fn add_scripts(&self, draft: &mut Draft, zips: Vec<PathBuf>) -> Result<()> {
        let mut files = Files::new();
        let place = |path: &Path| {
            anyhow::Ok(format!("{SPARK_HOME}/{}", path.strip_prefix(&self.spark.home)?.display()))
        };
        let scripts = list_folder(&self.spark.home.join("bin"))
            .into_iter()
            .filter(|path| path.is_file() && path.extension() != Some("cmd".as_ref()));
        for path in scripts.chain(zips) {
            files.insert(place(&path)?, Member::File(Blob::from_file("", &path)?, 0o755));
        }
        let licences = ["LICENSE", "NOTICE"].map(|name| self.spark.home.join(name));
        for path in list_folder(&self.spark.home.join("licenses")).iter().chain(&licences) {
            if path.is_file() {
                files.insert(place(path)?, Member::File(Blob::from_file("", path)?, 0o644));
            }
        }
        draft.add_layer("Spark's scripts", Effort::Compress, files);
        Ok(())
    }
}

/// A folder in the place of `pyspark.zip`, which is where Spark has Python look first.
fn compiled_pyspark(zips: &[PathBuf], minor: u64, draft: &Draft, cache: &Cache) -> Result<Layer> {
    let (compiler, place) = (Compiler::Fetched(minor), draft.facts.resolve(SPARK_HOME));
    let key = Digest::of_key(&(compiler.key(zips, cache)?, &place));
    pack("pyspark", &key, cache, |scratch| {
        let files = compiler.pyspark(zips, scratch, cache)?.into_iter();
        Ok(files
            .map(|(name, file)| (format!("{}/python/lib/pyspark.zip/{name}", &place[1..]), file))
            .collect())
    })
}

/// What Spark's pods expect of an image: its user, work folder, entrypoint and decommissioning.
fn add_contract(draft: &mut Draft) {
    let files = [
        ("/etc/passwd", passwd(draft)),
        (WORK_FOLDER, Member::Folder(0o1777)),
        ("/opt/entrypoint.sh", text_file(include_str!("entrypoint.sh"), 0o755)),
        ("/opt/decom.sh", text_file(include_str!("decom.sh"), 0o755)),
    ];
    draft.add_layer(
        CONTRACT_LAYER,
        Effort::Compress,
        files.map(|(path, member)| (path.to_owned(), member)).into(),
    );
    draft.set_if_unset("LANG", USUAL_LANGUAGE);
    let values = [json!("185"), json!(WORK_FOLDER), json!(["/opt/entrypoint.sh"]), json!([])];
    for (key, value) in CONTRACT_SETTINGS.into_iter().zip(values) {
        draft.settings[key] = value;
    }
}

/// The base's users, and Spark's.
pub(crate) fn passwd(draft: &Draft) -> Member {
    let mut users =
        String::from_utf8_lossy(&draft.facts.read("/etc/passwd").unwrap_or_default()).into_owned();
    if !users.lines().any(|line| line.split(':').nth(2) == Some("185")) {
        users += &format!("spark:x:185:0::{WORK_FOLDER}:/bin/bash\n");
    }
    // Writable by group 0, so that the entrypoint can name whichever uid the pod was given.
    text_file(users, 0o664)
}

fn conda_package(
    draft: &mut Draft,
    package: &str,
    version: &str,
    place: &str,
    cache: &Cache,
) -> Result<Recipe<'static>> {
    if draft.facts.glibc().is_none() {
        refuse!("{} has neither glibc nor a {package} that fits", draft.base.name; "use a base such as {}", crate::DEFAULT_BASE);
    }
    let prefix = install_for_image(package, version, draft.architecture(), place, cache)?;
    for known in ["lib/jvm/release", "lib/jvm/lib/security/cacerts", "ssl/cacert.pem"]
        .into_iter()
        .filter(|known| prefix.join(known).exists())
    {
        draft.facts.add(&format!("{place}/{known}"), &prefix.join(known));
    }
    draft.prepend("PATH", &[format!("{place}/bin")]);
    let (name, place) = (format!("{package} {version}"), draft.facts.resolve(place));
    Ok(Box::new(move |cache| pack_prefix(&name, &prefix, &place, cache)))
}

pub(crate) fn java_version(draft: &Draft) -> Option<u32> {
    let release = draft.facts.read(&format!("{}/release", java_home(draft)?))?;
    release_version(&String::from_utf8_lossy(&release))
}

pub(crate) fn java_home(draft: &Draft) -> Option<String> {
    draft.variable("JAVA_HOME").map(String::from).or_else(|| {
        Some(
            draft.facts.resolve(&draft.find_program("java")?).strip_suffix("/bin/java")?.to_owned(),
        )
    })
}
