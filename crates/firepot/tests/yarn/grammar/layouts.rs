//! firepot in spark-submit's place, in the layouts in which Spark is installed.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::user::{Ran, User};

/// In place of the last JVM, it shows how it was started. Spark's launcher still runs.
const JAVA: &str = r#"#!/bin/bash
[[ $* != *launcher.Main* ]] || exec java -XX:TieredStopAtLevel=1 "$@"
echo "home=$SPARK_HOME site=$SITE words=${*: -3}"
"#;

impl User {
    pub(super) fn script(&self, name: &str, text: &str) -> PathBuf {
        let path = self.write(name, text).folder.join(name);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub(super) fn link_firepot(&self, name: &str) -> PathBuf {
        let path = self.folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let _ = fs::remove_file(&path);
        symlink(env!("CARGO_BIN_EXE_firepot"), &path).unwrap();
        path
    }

    /// A Spark whose scripts and list of jars a test may change.
    pub(super) fn copy_spark(&self, name: &str) -> PathBuf {
        self.shell(&format!(
            r#"mkdir -p {name}/conf; cp -r "$SPARK_HOME/bin" {name}; cp -rs "$SPARK_HOME/jars" {name}
            ln -s "$SPARK_HOME/python" {name}"#
        ))
        .ok();
        self.folder.join(name)
    }

    /// With no `SPARK_HOME`, and `folders` on `PATH`. A loop would run into the time limit.
    pub(super) fn typing(&self, folders: &[&str], words: &[&str]) -> Command {
        let folders = folders.iter().map(|name| self.folder.join(name));
        let path = std::env::join_paths(folders.chain(["/usr/bin", "/bin"].map(PathBuf::from)));
        let mut command = self.command("/usr/bin/timeout", &[&["300"], words].concat());
        command.env_remove("SPARK_HOME").env("PATH", path.unwrap());
        command
    }
}

fn user() -> User {
    let mut user = User::new().with_plain_folder();
    user.script("java/bin/java", JAVA);
    user.variables.push(("JAVA_HOME", user.folder.join("java").display().to_string()));
    user
}

/// Both when firepot starts the JVM and when it hands over.
#[track_caller]
fn finds(user: &User, folders: &[&str], program: &str, home: &Path, site: &str) {
    for words in [&["app.jar", "a", "b"][..], &["--name", "x", "--version"]] {
        let seen = format!("home={} site={site} words={}\n", home.display(), words.join(" "));
        Ran::of(&mut user.typing(folders, &[&[program], words].concat())).prints(&seen);
    }
}

#[test]
fn in_sparks_own_folder() {
    let user = user();
    let home = user.copy_spark("spark");
    user.link_firepot("spark/bin/spark-submit");
    finds(&user, &[], "spark/bin/spark-submit", &home, "");
    // An active environment's pyspark is not what stock would start.
    user.copy_spark(".venv/lib/python3/site-packages/pyspark");
    finds(&user, &["spark/bin"], "spark-submit", &home, "");
    let mut with_home = user.typing(&["spark/bin"], &["spark-submit", "app.jar"]);
    Ran::of(with_home.env("SPARK_HOME", &user.spark_home))
        .prints(&format!("home={} ", user.spark_home.display()));
}

#[test]
fn alone_on_the_path() {
    let user = user();
    user.link_firepot("one/spark-submit");
    user.link_firepot("two/spark-submit");
    user.script("three/spark-submit", "#!/bin/sh\nexec spark-submit \"$@\"\n");
    let mut command =
        user.typing(&["one", "two", "three"], &["spark-submit", "--name", "x", "--version"]);
    Ran::of(&mut command).fails_with("cannot find Spark");
    Ran::of(command.env("SPARK_HOME", &user.spark_home)).prints("words=--name x --version");
}

#[test]
fn in_front_of_a_vendors_wrapper() {
    let user = user();
    let home = user.copy_spark("parcel/lib/spark3");
    let wrapper = format!(
        "#!/bin/sh\nexport SITE=vendor\nexec {}/bin/spark-submit --queue site \"$@\"\n",
        home.display()
    );
    user.script("parcel/bin/spark3-submit", &wrapper);
    user.link_firepot("usr/bin/spark3-submit");
    let path = ["usr/bin", "parcel/bin"];
    finds(&user, &path, "spark3-submit", &home, "vendor");
    Ran::of(&mut user.typing(&path, &["spark3-submit", "app.jar"]))
        .prints("words=--queue site app.jar");
    user.link_firepot("parcel/lib/spark3/bin/spark-submit");
    finds(&user, &path, "spark3-submit", &home, "vendor");
}

#[test]
fn among_pips_scripts() {
    let user = user();
    let script = r#"/usr/bin/python3 -m venv --without-pip env; cd env
        home=$(echo lib/python3*/site-packages)/pyspark; cp -rs "$SPARK_HOME/python/pyspark" "$home"
        cp -r "$SPARK_HOME/bin" "$home"; ln -s "$SPARK_HOME/jars" "$home"
        cp "$SPARK_HOME"/bin/* "$home/find_spark_home.py" bin; printf %s "$PWD/$home""#;
    let home = PathBuf::from(user.shell(script).ok().stdout);
    let mut user = user;
    user.variables.push(("PYSPARK_PYTHON", "python3".to_owned()));
    user.link_firepot("env/bin/spark-submit");
    finds(&user, &["env/bin"], "spark-submit", &home, "");
}

/// Each of these calls `$SPARK_HOME/bin/spark-submit`, and pyspark does so twice.
fn runs_through_the_link(words: &[&str], input: &str) {
    let user = User::new().with_plain_folder();
    user.copy_spark("spark");
    user.link_firepot("spark/bin/spark-submit");
    let mut command = user.typing(&["spark/bin"], words);
    command.stdin(fs::File::open(user.write("input", input).folder.join("input")).unwrap());
    command.env("SPARK_SUBMIT_OPTS", "-XX:TieredStopAtLevel=1 -Dspark.ui.enabled=false");
    // Without a terminal, Python would not be a shell.
    Ran::of(command.env("PYSPARK_DRIVER_PYTHON_OPTS", "-i")).prints("answer 42");
}

#[test]
fn pyspark_and_its_gateway() {
    let program = "print('answer', sc.getConf().get('spark.answer'))\n";
    runs_through_the_link(&["pyspark", "--conf", "spark.answer=42"], program);
}

#[test]
#[ignore = "slow"]
fn spark_shell_and_spark_sql() {
    let program = "println(\"answer \" + sc.getConf.get(\"spark.answer\"))\n";
    runs_through_the_link(&["spark-shell", "--conf", "spark.answer=42"], program);
    let query = "select concat('answer ', 6 * 7)";
    runs_through_the_link(&["spark-sql", "-e", query, "--master", "local"], "");
}
