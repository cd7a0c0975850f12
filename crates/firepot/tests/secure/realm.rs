//! The lab's principals, and the job that they run.

use std::fs;
use std::path::PathBuf;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use crate::common::probe::QUICK;
use crate::common::user::{CLUSTER, Ran, User, eventually, lab, repository, sparks};

pub const HANDED_OVER: &str = "Spark's own client";
pub const DRY_RUN: [&str; 3] = ["run", "whoami.jar", "--dry-run"];

const QUICK_JVM: &str = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";

pub fn state() -> PathBuf {
    lab().join("secure-yarn/run")
}

pub fn keytab(name: &str) -> String {
    state().join(format!("keytabs/{name}.keytab")).display().to_string()
}

/// `--principal` and `--keytab`, in the form that every command takes.
pub fn login_settings(principal: &str, keytab: &str) -> [String; 2] {
    [("principal", principal), ("keytab", keytab)]
        .map(|(key, value)| format!("--conf=spark.kerberos.{key}={value}"))
}

impl User {
    /// Has no ticket. `HADOOP_USER_NAME` is one that Kerberos must override.
    pub fn in_realm(spark: &str) -> Self {
        let mut user = Self::on(spark).with_plain_folder();
        user.variables.push(("KRB5CCNAME", format!("FILE:{}", user.ticket_cache().display())));
        // Encrypting Spark's archive takes the lab a minute, so tests use the node's jars.
        let defaults = format!(
            "spark.yarn.jars local:{}/jars/*\nspark.ui.enabled false
            spark.driver.extraJavaOptions {QUICK_JVM}\nspark.executor.extraJavaOptions {QUICK_JVM}",
            user.spark_home.display()
        );
        user.write("spark/spark-defaults.conf", defaults);
        user.variables.push(("SPARK_CONF_DIR", user.folder.join("spark").display().to_string()));
        user
    }

    /// Has `whoami.jar`.
    pub fn without_ticket() -> Self {
        let user = Self::in_realm(sparks().last().unwrap());
        user.write("Whoami.java", include_str!("Whoami.java"));
        let script = r#"javac -J-XX:TieredStopAtLevel=1 -proc:none -cp "$SPARK_HOME/jars/*" Whoami.java
            jar cfe whoami.jar Whoami Whoami*.class"#;
        user.shell(script).ok();
        user
    }

    pub fn with_ticket(name: &str) -> Self {
        let user = Self::without_ticket();
        user.kinit(name);
        user
    }

    pub fn kinit(&self, name: &str) {
        self.shell(&format!("kinit -kt {} {name}", keytab(name))).ok();
    }

    pub fn ticket_cache(&self) -> PathBuf {
        self.scratch.path().join("ticket")
    }

    /// Runs the job with no JVM on this side, relaying its output.
    #[track_caller]
    pub fn run_natively(&self, options: &[&str]) -> Ran {
        let ran = self.firepot(&[&["run", "whoami.jar"], &CLUSTER, &QUICK, options]).ok();
        assert!(!ran.stderr.contains(HANDED_OVER), "{}", ran.stderr);
        ran
    }

    /// A run that lasts until it is released.
    pub fn start_waiting(&self, options: &[&str]) -> Waiting<'_> {
        let signal = format!("{}.go", self.scratch.path().display());
        let args: &[&[&str]] =
            &[&["run", "whoami.jar"], &CLUSTER, &QUICK, options, &["--", &signal]];
        let file = |name| fs::File::create(self.folder.join(name)).unwrap();
        let child = self.firepot_command(args).stdout(file("out")).stderr(file("err")).spawn();
        Waiting { user: self, child: child.unwrap(), signal }
    }

    pub fn tell_lab(&self, words: &str) {
        self.shell(&format!("'{}/lab/secure-yarn' {words}", repository().display())).ok();
    }

    /// Gives this user their own copy of the cluster's settings, with more in `core-site.xml`.
    pub fn add_to_core_site(&mut self, properties: &[(&str, &str)]) {
        self.shell(r#"cp -r "$HADOOP_CONF_DIR" hadoop"#).ok();
        for (key, value) in properties {
            let more = format!("<property><name>{key}</name><value>{value}</value></property>");
            self.edit("hadoop/core-site.xml", "</configuration>", &(more + "</configuration>"));
        }
        self.variables.push(("HADOOP_CONF_DIR", self.folder.join("hadoop").display().to_string()));
    }
}

pub struct Waiting<'a> {
    user: &'a User,
    child: Child,
    signal: String,
}

impl Waiting<'_> {
    pub fn so_far(&mut self) -> Ran {
        let code = self.child.try_wait().unwrap().and_then(|status| status.code());
        let text = |name| fs::read_to_string(self.user.folder.join(name)).unwrap();
        Ran { code, stdout: text("out"), stderr: text("err") }
    }

    #[track_caller]
    pub fn until(&mut self, text: &str) {
        eventually(&format!("it says {text:?}"), || {
            let ran = self.so_far();
            assert!(ran.code.is_none(), "{ran:?}");
            ran.stdout.contains(text) || ran.stderr.contains(text)
        });
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn release(mut self) -> Ran {
        self.user.shell(&format!("hdfs dfs -touchz {}", self.signal)).ok();
        eventually("the run ends", || self.so_far().code.is_some());
        self.so_far()
    }
}

impl Drop for Waiting<'_> {
    /// SIGTERM, so that a failed test leaves no job on the cluster.
    fn drop(&mut self) {
        if self.so_far().code.is_none() {
            self.signal(Signal::TERM);
            self.signal(Signal::CONT);
        }
    }
}
