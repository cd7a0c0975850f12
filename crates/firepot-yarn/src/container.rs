//! The ApplicationMaster's environment, command and Spark settings, in cluster mode.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use firepot_report::{refuse, warn};
use firepot_spark::{Language, Location, Resource, Settings, Submission, Url};

use crate::conf_archive::{HADOOP_FOLDER, LINK as CONF, RESOURCES_FILE, SETTINGS_FILE};
use crate::delivery::{JARS_KEY, SparkFiles};
use crate::links::{APP_JAR, Links, PYTHON_FILES, Role, SPARK_LIBS};
use crate::shell::{exact, with_placeholders};

/// Linux allows one argument 128 KiB, and the NodeManager passes the whole line as one.
const LONGEST_COMMAND: usize = 120 << 10;

pub(crate) struct Container<'a> {
    pub submission: &'a Submission,
    pub spark: &'a SparkFiles,
    pub links: &'a Links,
    pub id: &'a str,
    pub user: &'a str,
    pub staging: &'a Url,
}

impl Container<'_> {
    /// The settings as the driver will see them.
    pub fn settings(&self) -> Settings {
        let Submission { app, settings, .. } = self.submission;
        let mut settings = settings.clone();
        settings.remove("spark.driver.host");
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        settings.derive("spark.app.submitTime", now.as_millis().to_string());
        settings.derive("spark.submit.pyFiles", Resource::join(&app.py_files));
        let lists = [
            ("jars", &app.jars),
            ("files", &app.files),
            ("archives", &app.archives),
            ("pyFiles", &app.py_files),
        ];
        for (name, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
            settings.derive(&format!("spark.yarn.dist.{name}"), Resource::join(list));
        }
        if !self.links.secondary_jars.is_empty() {
            settings.derive("spark.yarn.secondary.jars", self.links.secondary_jars.join(","));
        }
        if let Some(keytab) = self.links.links.iter().find(|link| link.role == Role::Keytab) {
            settings.derive("spark.kerberos.keytab", &keytab.name);
        }
        if self.spark.archive.is_none() {
            let on_nodes =
                self.spark.jars.iter().filter(|jar| matches!(jar.location, Location::Node(_)));
            settings.derive(JARS_KEY, Resource::join(&on_nodes.cloned().collect::<Vec<_>>()));
        }
        match (app.language, &app.primary.location) {
            (Language::Python, _) => settings.derive("spark.yarn.isPython", "true"),
            (Language::Jvm, Location::Node(_)) => {
                settings.derive("spark.yarn.user.jar", app.primary.to_string())
            }
            (Language::Jvm, _) => {}
        }
        if let Some(path) = self.python_path() {
            let key = "spark.executorEnv.PYTHONPATH";
            settings.derive(key, append(settings.get(key), &path));
        }
        settings
    }

    /// Values reach the node's shell as Spark sends them, since jobs rely on `$VARIABLE` in them.
    pub fn environment(&self) -> Result<BTreeMap<String, String>> {
        let Submission { settings, environment: client, app, .. } = self.submission;
        let mut variables = BTreeMap::from([
            ("CLASSPATH".to_owned(), self.class_path()?),
            (
                "SPARK_YARN_STAGING_DIR".to_owned(),
                format!(
                    "{}://{}{}",
                    self.staging.scheme, self.staging.authority, self.staging.path
                ),
            ),
        ]);
        if self.submission.runtime.line >= (3, 4) {
            variables.insert("SPARK_PREFER_IPV6".to_owned(), self.prefers_ipv6().to_string());
        }
        let python_path = self.python_path();
        for (name, value) in settings
            .under("spark.yarn.appMasterEnv.")
            .chain(python_path.as_deref().map(|path| ("PYTHONPATH", path)))
        {
            variables
                .insert(name.to_owned(), append(variables.get(name).map(String::as_str), value));
        }
        variables.entry("SPARK_USER".to_owned()).or_insert(self.user.to_owned());
        for (name, replaces) in [
            ("PYSPARK_DRIVER_PYTHON", false),
            ("PYSPARK_PYTHON", false),
            ("PYTHONHASHSEED", true),
            ("SPARK_DIST_CLASSPATH", true),
        ] {
            if let Some(value) =
                client.get(name).filter(|_| replaces || !variables.contains_key(name))
            {
                variables.insert(name.to_owned(), value.to_owned());
            }
        }
        // A NodeManager often has no UTF-8 locale, and the JVM then garbles its arguments.
        let names = self.links.links.iter().map(|link| &link.name);
        if !app
            .args
            .iter()
            .chain(names)
            .chain(&settings.driver_java_options()?)
            .all(|text| text.is_ascii())
        {
            variables.entry("LANG".to_owned()).or_insert("C.UTF-8".to_owned());
        }
        Ok(variables)
    }

    pub fn command(&self, heap_mebibytes: i64) -> Result<Vec<String>> {
        let Submission { settings, runtime, app, .. } = self.submission;
        let mut words = Vec::new();
        if let Some(folders) = settings.get("spark.driver.extraLibraryPath") {
            let folders = self.on_cluster(folders).replace('"', r#"\\\""#);
            words.push(format!(r#"LD_LIBRARY_PATH=\"{folders}:$LD_LIBRARY_PATH\""#));
        }
        words.extend(["{{JAVA_HOME}}/bin/java", "-server"].map(String::from));
        if runtime.line >= (3, 4) {
            words.push(format!("-Djava.net.preferIPv6Addresses={}", self.prefers_ipv6()));
        }
        words.extend(runtime.module_options.iter().cloned());
        words.extend([format!("-Xmx{heap_mebibytes}m"), "-Djava.io.tmpdir={{PWD}}/tmp".to_owned()]);
        words.extend(
            settings
                .driver_java_options()?
                .iter()
                .map(|option| with_placeholders(&option.replace("{{APP_ID}}", self.id))),
        );
        if settings.get("spark.yarn.am.extraJavaOptions").is_some() {
            warn("spark.yarn.am.extraJavaOptions has no effect in cluster mode");
        }
        words.extend(
            [
                "-Dspark.yarn.app.container.log.dir=<LOG_DIR>",
                "org.apache.spark.deploy.yarn.ApplicationMaster",
            ]
            .map(String::from),
        );
        let entry = match app.language {
            Language::Jvm => [
                "--class",
                app.main_class.as_deref().unwrap_or_default(),
                "--jar",
                &app.primary.to_string(),
            ]
            .map(exact),
            Language::Python => {
                let script = match &app.primary.location {
                    Location::Node(path) => path.clone(),
                    _ => app.primary.link_name(),
                };
                ["--class", "org.apache.spark.deploy.PythonRunner", "--primary-py-file", &script]
                    .map(exact)
            }
        };
        words.extend(entry);
        words.extend(app.args.iter().flat_map(|argument| ["--arg".to_owned(), exact(argument)]));
        words.extend([
            "--properties-file".to_owned(),
            in_working_folder(&format!("{CONF}/{SETTINGS_FILE}")),
        ]);
        words.extend([
            "--dist-cache-conf".to_owned(),
            in_working_folder(&format!("{CONF}/{RESOURCES_FILE}")),
        ]);
        words.extend(["1>", "<LOG_DIR>/stdout", "2>", "<LOG_DIR>/stderr"].map(String::from));
        if words.iter().map(|word| word.len() + 1).sum::<usize>() > LONGEST_COMMAND {
            refuse!("the application's arguments are too long for YARN, at over 120 KiB once quoted"; "send them in a file, with --files");
        }
        Ok(words)
    }

    fn class_path(&self) -> Result<String> {
        let Submission { settings, environment, app, .. } = self.submission;
        let entry_for = |jar: &Resource, link: &str| match &jar.location {
            Location::Node(path) => self.on_cluster(path),
            _ => in_working_folder(link),
        };
        let extra = ["spark.driver.defaultExtraClassPath", "spark.driver.extraClassPath"]
            .map(|key| settings.get(key));
        let mut entries: Vec<String> =
            extra.into_iter().flatten().map(|path| self.on_cluster(path)).collect();
        entries.extend(["{{PWD}}".to_owned(), in_working_folder(CONF)]);
        if settings.boolean("spark.yarn.user.classpath.first")? == Some(true) {
            entries
                .extend((app.language == Language::Jvm).then(|| entry_for(&app.primary, APP_JAR)));
            entries.extend(app.jars.iter().map(|jar| entry_for(jar, &jar.link_name())));
        }
        entries.push(in_working_folder(&format!("{SPARK_LIBS}/*")));
        let on_nodes =
            self.spark.jars.iter().filter(|jar| matches!(jar.location, Location::Node(_)));
        entries.extend(on_nodes.map(|jar| entry_for(jar, "")));
        entries.extend(environment.get("SPARK_DIST_CLASSPATH").map(|path| self.on_cluster(path)));
        entries.push(in_working_folder(&format!("{CONF}/{HADOOP_FOLDER}")));
        Ok(entries.join("<CPS>"))
    }

    fn python_path(&self) -> Option<String> {
        let (scripts, archives): (Vec<_>, Vec<_>) =
            self.submission.app.py_files.iter().partition(|file| file.file_name().ends_with(".py"));
        let mut entries =
            Vec::from_iter((!scripts.is_empty()).then(|| in_working_folder(PYTHON_FILES)));
        entries.extend(self.spark.python.iter().chain(archives).map(|archive| {
            match &archive.location {
                Location::Node(path) => path.clone(),
                _ => in_working_folder(&archive.link_name()),
            }
        }));
        (!entries.is_empty())
            .then(|| append(self.submission.environment.get("PYTHONPATH"), &entries.join("<CPS>")))
    }

    /// A path of this machine, as the nodes spell it.
    fn on_cluster(&self, path: &str) -> String {
        let settings = &self.submission.settings;
        match settings
            .get("spark.yarn.config.gatewayPath")
            .zip(settings.get("spark.yarn.config.replacementPath"))
        {
            Some((here, there)) => path.replace(here, there),
            None => path.to_owned(),
        }
    }

    fn prefers_ipv6(&self) -> bool {
        let options = ["SPARK_SUBMIT_OPTS", "JAVA_TOOL_OPTIONS"]
            .map(|name| self.submission.environment.get(name));
        options
            .into_iter()
            .flatten()
            .any(|options| options.contains("-Djava.net.preferIPv6Addresses=true"))
    }
}

fn in_working_folder(name: &str) -> String {
    format!("{{{{PWD}}}}/{name}")
}

fn append(path: Option<&str>, more: &str) -> String {
    path.map_or_else(|| more.to_owned(), |path| format!("{path}<CPS>{more}"))
}
