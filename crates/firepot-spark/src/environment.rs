//! The environment that Spark's scripts would see: this process's, after `spark-env.sh`.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

#[derive(Clone, Debug, Default)]
pub struct Environment {
    variables: BTreeMap<String, String>,
    /// A target's own Hadoop folder, which not even `spark-env.sh` may change.
    pinned_hadoop_conf: Option<PathBuf>,
}

impl Environment {
    pub fn of_process() -> Self {
        let text = env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self { variables: text.collect(), pinned_hadoop_conf: None }
    }

    /// An empty variable counts as unset, as it does in Spark's scripts.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(PathBuf::from)
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.variables.insert(name.to_owned(), value.into());
    }

    pub fn set_path(&mut self, name: &str, path: &Path) {
        self.set(name, path.to_string_lossy());
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.variables.iter()
    }

    /// The folders that hold the cluster's configuration, in order of precedence.
    pub fn hadoop_conf_folders(&self) -> Vec<PathBuf> {
        ["HADOOP_CONF_DIR", "YARN_CONF_DIR"].iter().filter_map(|name| self.path(name)).collect()
    }

    pub fn pin_hadoop_conf(&mut self, folder: &Path) {
        self.pinned_hadoop_conf = Some(folder.to_owned());
        self.set_path("HADOOP_CONF_DIR", folder);
        self.set_path("YARN_CONF_DIR", folder);
    }

    /// Does what `bin/spark-submit` does before it starts a JVM.
    pub fn enter_spark(&mut self, home: &Path, scala: &str) -> Result<()> {
        self.set_path("SPARK_HOME", home);
        self.set("PYTHONHASHSEED", "0");
        let conf = self.path("SPARK_CONF_DIR").unwrap_or_else(|| home.join("conf"));
        self.set_path("SPARK_CONF_DIR", &conf);
        let script = conf.join("spark-env.sh");
        if self.variables.insert("SPARK_ENV_LOADED".into(), "1".into()).is_none()
            && script.is_file()
        {
            self.source(&script).with_context(|| format!("cannot load {}", script.display()))?;
        }
        self.set("SPARK_SCALA_VERSION", scala);
        if let Some(folder) = self.pinned_hadoop_conf.take() {
            self.pin_hadoop_conf(&folder);
        }
        Ok(())
    }

    fn source(&mut self, script: &Path) -> Result<()> {
        let program = r#"set -a; . "$1" >&2; set +a
            for firepot_name in $(compgen -e); do printf '%s=%s\0' "$firepot_name" "${!firepot_name}"; done"#;
        let mut bash = Command::new("bash");
        bash.args(["-c", program, "bash"])
            .arg(script)
            .envs(&self.variables)
            .stderr(Stdio::inherit());
        let output = bash.output()?;
        ensure!(
            output.status.success() && !output.stdout.is_empty(),
            "it exited ({})",
            output.status
        );
        let text = String::from_utf8_lossy(&output.stdout);
        let pairs = text.split('\0').filter_map(|pair| pair.split_once('='));
        self.variables = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn spark_env_exports_its_variables_and_overrides_the_callers() {
        let home = tempfile::tempdir().unwrap();
        fs::create_dir(home.path().join("conf")).unwrap();
        let script = "echo noise\nHADOOP_CONF_DIR=\"$SPARK_HOME/a b\"\nLINES_OF=$'1\\n2'\n";
        fs::write(home.path().join("conf/spark-env.sh"), script).unwrap();
        let mut environment = Environment::default();
        environment.set("HADOOP_CONF_DIR", "/callers");
        environment.enter_spark(home.path(), "2.13").unwrap();
        assert_eq!(environment.hadoop_conf_folders(), [home.path().join("a b")]);
        assert_eq!(environment.get("LINES_OF"), Some("1\n2"));
    }
}
