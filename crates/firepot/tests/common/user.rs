//! A user with a folder and a cache of their own, and the commands that they type.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use regex::Regex;
use walkdir::WalkDir;

pub const CLUSTER: [&str; 6] =
    ["--master", "yarn", "--deploy-mode", "cluster", "--num-executors", "1"];
pub const CLIENT: [&str; 4] = ["--master", "yarn", "--num-executors", "1"];

pub const ORDERS: &str = "Norway: 2 orders, 162.90\nJapan: 3 orders, 161.23\nKenya: 2 orders, 105.80\nPeru: 3 orders, 80.35\n";
pub const WEATHER: &str = "Lima: low 22.0, mean 24.0, high 26.0\nNairobi: low 18.0, mean 19.5, high 21.0\nOslo: low -9.0, mean -4.5, high 1.5\n";

pub fn lab() -> PathBuf {
    env::var_os("FIREPOT_LAB").expect("these tests need the lab: run lab/test").into()
}

pub fn sparks() -> Vec<String> {
    env::var("FIREPOT_TEST_SPARKS").expect("run lab/test").split(' ').map(String::from).collect()
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub struct User {
    /// Has a space and Chinese in its name, and the cluster's node cannot see it.
    pub folder: PathBuf,
    pub spark_home: PathBuf,
    pub name: String,
    pub variables: Vec<(&'static str, String)>,
    pub scratch: tempfile::TempDir,
}

impl User {
    /// Shares a store with other tests, which spares the upload of Spark.
    pub fn new() -> Self {
        Self::on("4.1.4")
    }

    pub fn on(spark: &str) -> Self {
        let scratch = tempfile::tempdir_in("/tmp").unwrap();
        let folder = scratch.path().join("my 项目");
        fs::create_dir(&folder).unwrap();
        let scala = if spark.starts_with('3') { "2.12" } else { "2.13" };
        let spark_home = lab().join(format!("cache/v1/entries/spark-{spark}-scala{scala}"));
        Self { folder, spark_home, name: "tester".to_owned(), variables: Vec::new(), scratch }
    }

    /// One whom the cluster has never seen.
    pub fn newcomer() -> Self {
        let user = Self::new();
        let name = format!(
            "user{}",
            user.scratch.path().file_name().unwrap().to_str().unwrap().replace('.', "")
        );
        Self { name, ..user }
    }

    /// Stock Spark cannot take every file name that firepot can.
    pub fn with_plain_folder(mut self) -> Self {
        self.folder.set_file_name("project");
        fs::create_dir(&self.folder).unwrap();
        self
    }

    pub fn cache(&self) -> PathBuf {
        self.scratch.path().join("cache")
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) -> &Self {
        let path = self.folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    pub fn edit(&self, name: &str, from: &str, to: &str) -> &Self {
        let text = fs::read_to_string(self.folder.join(name)).unwrap();
        assert!(text.contains(from), "{name} has no {from}");
        self.write(name, text.replace(from, to))
    }

    pub fn copy_example(&self, name: &str) {
        let example = repository().join("examples").join(name);
        for file in files_under(&example) {
            let relative = file.strip_prefix(&example).unwrap();
            if !relative.starts_with("target") {
                self.write(relative.to_str().unwrap(), fs::read(&file).unwrap());
            }
        }
    }

    /// With the example's POM changed to that Spark.
    pub fn copy_example_for(&self, name: &str, spark: &str) {
        self.copy_example(name);
        if spark.starts_with('3') && self.folder.join("pom.xml").exists() {
            self.edit("pom.xml", "_2.13", "_2.12").edit("pom.xml", "4.1.4", "3.5.9");
        }
    }

    pub fn command(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(args).current_dir(&self.folder);
        command
            .env("SPARK_HOME", &self.spark_home)
            .env("FIREPOT_CACHE_DIR", self.cache())
            .env("HADOOP_USER_NAME", &self.name);
        command.env(
            "MAVEN_OPTS",
            format!("-XX:TieredStopAtLevel=1 -Dmaven.repo.local={}", lab().join("maven").display()),
        );
        // On YARN, the driver's Python must match the node's.
        command.envs(env::var("HADOOP_CONF_DIR").map(|_| ("PYSPARK_PYTHON", "/usr/bin/python3")));
        // Training takes a minute, so only the tests of warm start turn it on.
        command.env("FIREPOT_WARM_START", "false");
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn firepot_command(&self, args: &[&[&str]]) -> Command {
        self.command(env!("CARGO_BIN_EXE_firepot"), &args.concat())
    }

    pub fn firepot(&self, args: &[&[&str]]) -> Ran {
        Ran::of(&mut self.firepot_command(args))
    }

    pub fn shell(&self, script: &str) -> Ran {
        let path = format!("{}/bin:{}", self.spark_home.display(), env::var("PATH").unwrap());
        Ran::of(self.command("bash", &["-ec", script]).env("PATH", path))
    }

    /// Every file at or under a path on HDFS.
    pub fn hdfs_files(&self, path: &str) -> Vec<String> {
        let listing = self.shell(&format!("hdfs dfs -ls -R {path} || true")).stdout;
        let files = listing.lines().filter(|line| line.starts_with('-'));
        files.map(|line| line[line.find(" /").unwrap() + 1..].to_owned()).collect()
    }

    pub fn staged_files(&self) -> Vec<String> {
        self.hdfs_files(&format!("/user/{}/.sparkStaging", self.name))
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.tail());
        self
    }

    #[track_caller]
    pub fn fails_with(self, text: &str) -> Self {
        assert!(self.code.is_some_and(|code| code != 0), "{}", self.tail());
        self.says(text)
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?} in:\n{}", self.tail());
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "expected {text:?} in:\n{}", self.tail());
        self.ok()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub fn application_id(&self) -> String {
        Regex::new(r"application_\d+_\d+")
            .unwrap()
            .find(&format!("{}{}", self.stderr, self.stdout))
            .expect("an id")
            .as_str()
            .to_owned()
    }

    pub fn pod(&self) -> String {
        Regex::new(r"spark:([\w-]+-driver)").unwrap().captures(&self.stderr).expect("an id")[1]
            .to_owned()
    }

    fn tail(&self) -> String {
        let last = |text: &str| {
            let lines: Vec<&str> = text
                .lines()
                .filter(|line| !line.contains(" INFO ") && !line.starts_with("FACT"))
                .collect();
            lines[lines.len().saturating_sub(60)..].join("\n")
        };
        format!("--- stdout\n{}\n--- stderr\n{}", last(&self.stdout), last(&self.stderr))
    }
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

#[track_caller]
pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(began.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(100));
    }
}
