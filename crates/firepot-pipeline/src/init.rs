//! `firepot init`: a commented `firepot.toml` from what the project shows.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use firepot_jvm::Tool;
use firepot_report::{causes, hints, refuse, warn};
use toml::Value;

use crate::config_file::FILE_NAME;
use crate::prepare::Purpose;
use crate::project::{Kind, Project};
use crate::{Firepot, Request};

const TARGETS: &str = r#"
[conf]
# "spark.executor.memory" = "4g"

# firepot run --target yarn
[target.yarn]
master = "yarn"
deploy-mode = "cluster"
# queue = "default"
# hadoop-conf-dir = "/etc/hadoop/conf"    # default: HADOOP_CONF_DIR

# `firepot init --print kubernetes` prints the service account and role that the driver needs.
# [target.k8s]
# master = "k8s://https://k8s.example.com"
# image = { repository = "registry.example.com/etl" }
# conf = { "spark.kubernetes.authenticate.driver.serviceAccountName" = "spark" }
"#;

impl Firepot {
    /// Returns the file's path.
    pub fn init(&self, request: &Request) -> Result<PathBuf> {
        let project = Project::find(&request.path, request.main.as_deref())?;
        let path = project.folder.join(FILE_NAME);
        if path.exists() {
            refuse!("{} exists already", path.display(); "edit it, or delete it first");
        }
        let mut text = String::from(
            "# Every key is optional. Options on the command line win over this file.\n\n",
        );
        let mut spark = None;
        match project.build(request, &project.config(None)?, Purpose::Files, &self.cache) {
            Ok(built) => {
                text += &format!("main = {}\n", Value::from(built.main));
                spark =
                    built.wanted.spark.and_then(|asked| Some(asked.first()?.version().to_string()));
            }
            Err(error) => {
                warn(format!("`main` is left for you to fill in: {}", causes(&error)[0]));
                text.extend(
                    hints(&error)
                        .iter()
                        .flat_map(|hint| hint.lines())
                        .map(|line| format!("# {line}\n")),
                );
                text += "# main = \"\"\n";
            }
        }
        text.extend(
            request.module.as_deref().map(|module| format!("module = {}\n", Value::from(module))),
        );
        text += "# files = [\"conf/prod.conf#app.conf\"]    # sent for each run, and deleted after it\n";
        text += "\n[runtime]    # default: SPARK_HOME or an installed pyspark, else what the project asks for\n";
        text += &format!("# spark = {}\n", Value::from(spark.as_deref().unwrap_or("4.1")));
        text += match &project.kind {
            Kind::Jvm(workspace) => match workspace.tool {
                Tool::Maven => "\n[maven]\n# args = [\"-Pprod\"]\n",
                Tool::Sbt => "\n[sbt]\n# args = [\"-Dprofile=prod\"]\n",
                Tool::Gradle => "\n[gradle]\n# args = [\"-Pprofile=prod\"]\n",
            },
            Kind::Python => {
                "\n[python]\n# exclude = [\"notebooks/\"]\n# include = [\"generated/\"]    # ships even if git ignores it\n"
            }
            Kind::Jar => "",
        };
        text += TARGETS;
        let written = File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
        written.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}
