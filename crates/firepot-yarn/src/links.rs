//! The entries of a container's working folder, and where each comes from.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use firepot_content::unique_name;
use firepot_report::{refuse, warn};
use firepot_spark::{App, Language, Location, Resource, Url, safe_file_name};

use crate::delivery::SparkFiles;

pub(crate) const APP_JAR: &str = "__app__.jar";
pub(crate) const SPARK_LIBS: &str = "__spark_libs__";
pub(crate) const PYTHON_FILES: &str = "__pyfiles__";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Code,
    /// Code that is also on the user's class path.
    Jar,
    /// The Python script, which executors do not get.
    DriverScript,
    /// May hold secrets, so it goes to staging and never to the store.
    RunFile,
    /// Staged like a run file, and only for the driver.
    Keytab,
}

impl Role {
    pub fn may_be_stored(self) -> bool {
        !matches!(self, Self::RunFile | Self::Keytab)
    }

    pub fn reaches_executors(self) -> bool {
        !matches!(self, Self::DriverScript | Self::Keytab)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub name: String,
    pub source: Location,
    pub role: Role,
    pub is_archive: bool,
}

/// A link with the file that a node will fetch for it.
#[derive(Clone, Debug)]
pub(crate) struct Placed {
    pub link: Link,
    pub url: Url,
    pub size: u64,
    pub modified: u64,
    pub is_public: bool,
}

#[derive(Default)]
pub(crate) struct Links {
    pub links: Vec<Link>,
    /// The user's class path after the application's jar: link names and `local:` URLs.
    pub secondary_jars: Vec<String>,
    file_names: HashSet<String>,
}

impl Links {
    /// In the order of Spark's client, since the first of two files with one name wins.
    pub fn of(app: &App, spark: &SparkFiles) -> Result<Self> {
        let mut links = Self::default();
        if let Some(archive) = &spark.archive {
            links.add(archive, SPARK_LIBS.into(), Role::Code, true)?;
        }
        for jar in &spark.jars {
            links.add(jar, format!("{SPARK_LIBS}/{}", jar.file_name()), Role::Code, false)?;
        }
        if app.language == Language::Jvm {
            links.add(&app.primary, APP_JAR.into(), Role::Code, false)?;
        }
        for jar in &app.jars {
            links.add(jar, jar.link_name(), Role::Jar, false)?;
        }
        let own_archives = app.own_archives().map(|archive| (archive, Role::Code, true));
        let files = app.files.iter().map(|file| (file, Role::RunFile, false));
        for (file, role, is_archive) in files
            .chain(own_archives)
            .chain(app.archives.iter().map(|archive| (archive, Role::RunFile, true)))
        {
            links.add(file, file.link_name(), role, is_archive)?;
        }
        if app.language == Language::Python {
            links.add(&app.primary, app.primary.link_name(), Role::DriverScript, false)?;
        }
        for file in spark.python.iter().chain(&app.py_files) {
            let folder = if file.file_name().ends_with(".py") {
                format!("{PYTHON_FILES}/")
            } else {
                String::new()
            };
            links.add(file, folder + &file.link_name(), Role::Code, false)?;
        }
        Ok(links)
    }

    /// Under a name of its own, since the same file may be among `--files`.
    pub fn add_keytab(&mut self, path: &Path) {
        let file_name = safe_file_name(&path.file_name().unwrap_or_default().to_string_lossy());
        let (name, source) =
            (format!("{file_name}-{}", unique_name()), Location::Client(path.into()));
        self.links.push(Link { name, source, role: Role::Keytab, is_archive: false });
    }

    fn add(
        &mut self,
        resource: &Resource,
        name: String,
        role: Role,
        is_archive: bool,
    ) -> Result<()> {
        if let Location::Node(_) = resource.location {
            self.secondary_jars.extend((role == Role::Jar).then(|| resource.to_string()));
            return Ok(());
        }
        // The NodeManager writes the name into a shell script unescaped, and takes a colon for a URL.
        if let Some(character) = name.chars().find(|character| "\"$`\\\n:".contains(*character)) {
            refuse!("YARN cannot deliver {resource}, as its name holds {character:?}"; "rename the file");
        }
        let is_new = self.file_names.insert(resource.file_name());
        if self.links.iter().any(|link| link.name == name) || (!is_new && role != Role::RunFile) {
            if role == Role::RunFile {
                refuse!("two files would both be called {name} in the working folder"; "give one another name, as in FILE#NAME");
            }
            // A package is both a jar and a py-file, and one link serves as both.
            let source = |link: &Link| Resource::from(link.source.clone()).to_string();
            if !self.links.iter().any(|link| source(link) == resource.to_string()) {
                warn(format!("leaving out {resource}, since Spark keeps only one file per name"));
            }
            return Ok(());
        }
        self.secondary_jars.extend((role == Role::Jar).then(|| Url::encode(&name)));
        self.links.push(Link { name, source: resource.location.clone(), role, is_archive });
        Ok(())
    }
}
