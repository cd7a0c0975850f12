//! A jar that the user built, which ships as it is.

use std::path::Path;

use anyhow::Result;
use firepot_content::{Cache, Digest, SourceFile};
use firepot_report::refuse;
use firepot_spark::Wanted;
use serde::{Deserialize, Serialize};

use crate::maven::spark_version_in_pom;
use crate::{Contents, Jar};

#[derive(Default, Serialize, Deserialize)]
pub struct ReadyJar {
    /// `None` only if it was not needed, and could not be chosen.
    pub main_class: Option<String>,
    /// Of the main class's package, since a fat jar's libraries say little about the job.
    own: Contents,
    spark: Option<String>,
}

impl ReadyJar {
    /// Remembered by fingerprint, as listing a fat jar takes longer than submitting it.
    pub fn read(path: &Path, named_main: Option<&str>, cache: &Cache) -> Result<Self> {
        let file = SourceFile::at(path)?;
        let key =
            Digest::of_key(&("ready jar", path.to_string_lossy(), file.fingerprint, named_main));
        if let Some(known) = cache.recall(&key) {
            return Ok(known);
        }
        let jar = Self::inspect(path, named_main)?;
        if file.is_settled {
            cache.remember(&key, &jar);
        }
        Ok(jar)
    }

    /// For a jar that need have no entry point.
    pub fn read_any(path: &Path, named_main: Option<&str>, cache: &Cache) -> Result<Self> {
        Self::read(path, named_main, cache).or_else(|_| Jar::open(path).map(|_| Self::default()))
    }

    fn inspect(path: &Path, named_main: Option<&str>) -> Result<Self> {
        let (mut jar, place) = (Jar::open(path)?, path.display().to_string());
        let declared = jar.manifest_main_class()?;
        let entry = |class: &str| format!("{}.class", class.replace('.', "/"));
        let main_class = match named_main.or(declared.as_deref()) {
            Some(class) if jar.read(&entry(class))?.is_some() => class.to_owned(),
            // A full name may belong to a class in --jars, or to one of Spark's own.
            _ if named_main.is_some_and(|name| name.contains('.')) => {
                named_main.unwrap_or_default().to_owned()
            }
            _ => {
                let contents = jar.contents()?;
                if contents.classes == 0 {
                    refuse!("{place} holds no classes"; "check that the build compiles your sources");
                }
                contents.choose_main(named_main, None, &place)?
            }
        };
        let main_entry = entry(&main_class);
        let package =
            |name: &str| name.rfind('/').map_or(String::new(), |end| name[..end].to_owned());
        let own = jar.contents_of(|name| package(name) == package(&main_entry))?;
        let is_own_pom =
            |name: &String| name.starts_with("META-INF/maven/") && name.ends_with("/pom.xml");
        // The shade and jar plugins both put the project's own POM first.
        let pom = jar.names().find(is_own_pom);
        let pom = pom.map(|name| jar.read_text(&name)).transpose()?.flatten();
        Ok(Self {
            main_class: Some(main_class),
            own,
            spark: pom.and_then(|pom| spark_version_in_pom(&pom)),
        })
    }

    pub fn wanted(&self) -> Wanted {
        Wanted {
            spark: self.spark.as_deref().and_then(Wanted::release),
            source: "the jar's POM".to_owned(),
            scala: self.own.scala.clone(),
            minimum_java: self.own.java,
            ..Wanted::default()
        }
    }
}
