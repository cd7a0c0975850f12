//! The environment that Spark's scripts would see: this process's, after `spark-env.sh`.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

/// Bash that prints the bash which restores the umask and limits. It starts no process.
const PRINT_LIMITS: &str = r#"umask -p; for firepot_limit in c n u; do
    printf 'ulimit -%s ' $firepot_limit; ulimit -H -$firepot_limit
    printf 'ulimit -S -%s ' $firepot_limit; ulimit -S -$firepot_limit; done; printf '\0'"#;

#[derive(Clone, Debug, Default)]
pub struct Environment {
    variables: BTreeMap<String, String>,
    /// A target's own Hadoop folder, which not even `spark-env.sh` may change.
    pinned_hadoop_conf: Option<PathBuf>,
    /// Bash that sets the umask and limits which `spark-env.sh` left, if it changed any.
    limits: Option<String>,
}

impl Environment {
    pub fn of_process() -> Self {
        let text = env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self { variables: text.collect(), ..Self::default() }
    }

    /// An empty variable counts as unset, as it does in Spark's scripts.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.get_even_if_empty(name).filter(|value| !value.is_empty())
    }

    pub fn get_even_if_empty(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(PathBuf::from)
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.variables.insert(name.to_owned(), value.into());
    }

    pub fn unset(&mut self, name: &str) {
        self.variables.remove(name);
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
        let is_loaded = self.get("SPARK_ENV_LOADED").is_some();
        self.set("SPARK_ENV_LOADED", "1");
        if !is_loaded && script.is_file() {
            self.source(&script).with_context(|| format!("cannot load {}", script.display()))?;
        }
        self.set("SPARK_SCALA_VERSION", scala);
        if let Some(folder) = self.pinned_hadoop_conf.take() {
            self.pin_hadoop_conf(&folder);
        }
        Ok(())
    }

    /// `program` with these variables, none that a script has unset, and the script's limits.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = match &self.limits {
            None => Command::new(program),
            Some(limits) => {
                let mut bash = Command::new("bash");
                bash.args(["-c", &format!(r#"{limits}exec "$0" "$@""#)]).arg(program);
                bash
            }
        };
        let own = Self::of_process().variables.into_keys();
        for name in own.filter(|name| !self.variables.contains_key(name)) {
            command.env_remove(name);
        }
        command.envs(&self.variables);
        command
    }

    /// Bash that prints its exported variables for [`Self::replace_with`].
    pub const PRINT: &str = r#"for firepot_name in $(compgen -e); do
        printf '%s=%s\0' "$firepot_name" "${!firepot_name}"; done"#;

    pub fn replace_with(&mut self, printed: &str) {
        let pairs = printed.split('\0').filter_map(|pair| pair.split_once('='));
        // Bash passes on names that it cannot use itself, such as those with a dot.
        let is_plain = |name: &str| name.chars().all(|c| c == '_' || c.is_ascii_alphanumeric());
        self.variables.retain(|name, _| !is_plain(name));
        self.variables.extend(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())));
    }

    fn source(&mut self, script: &Path) -> Result<()> {
        let program = format!(
            r#"{PRINT_LIMITS}; set -a; . "$1" >&2; set +a; unset IFS; {PRINT_LIMITS}; {}"#,
            Self::PRINT
        );
        let mut bash = self.command("bash");
        let output =
            bash.args(["-c", &program, "bash"]).arg(script).stderr(Stdio::inherit()).output()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let [before, after, variables] = text.splitn(3, '\0').collect::<Vec<_>>()[..] else {
            bail!("it exited ({})", output.status);
        };
        self.limits = (after != before).then(|| after.to_owned());
        self.replace_with(variables);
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

    #[test]
    fn spark_envs_umask_and_limits_reach_the_jvm() {
        let home = tempfile::tempdir().unwrap();
        fs::create_dir(home.path().join("conf")).unwrap();
        fs::write(home.path().join("conf/spark-env.sh"), "umask 057; ulimit -n 123").unwrap();
        let mut environment = Environment::default();
        environment.enter_spark(home.path(), "2.13").unwrap();
        let output = environment.command("sh").args(["-c", "umask; ulimit -n"]).output().unwrap();
        assert_eq!(output.stdout, b"0057\n123\n");
    }
}
