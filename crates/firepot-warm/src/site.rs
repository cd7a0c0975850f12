//! A JVM and Spark's jars, laid out as a target has them, and training a class cache there.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use firepot_content::{Blob, read_text};
use firepot_spark::Runtime;

use crate::order::CONTAINER_JARS;
use crate::{CONTAINER_CLASS_PATH, FILE_NAME, Jvm, container_files};

/// Classes that only a real cluster or Python makes Spark load. `lab/record-seeds` lists them.
#[derive(Clone, Copy)]
pub enum Seeds {
    Yarn,
    Kubernetes,
}

impl Seeds {
    /// The files that `train.sh` needs in its folder, and that script.
    pub(crate) fn kit(self) -> [(&'static str, &'static str); 3] {
        let seeds = match self {
            Self::Yarn => include_str!("seeds/yarn.txt"),
            Self::Kubernetes => include_str!("seeds/kubernetes.txt"),
        };
        [
            ("train.sh", include_str!("train.sh")),
            ("Workload.java", include_str!("Workload.java")),
            ("seeds.txt", seeds),
        ]
    }
}

/// Part of every key. A firepot that trains better caches raises it, and so replaces the old ones.
pub const RECIPE: &str = "class cache 1";

pub struct Site {
    pub java_home: PathBuf,
    /// What the class path is relative to.
    pub folder: PathBuf,
    pub class_path: Vec<String>,
    pub module_options: Vec<String>,
    pub seeds: Seeds,
}

impl Site {
    pub fn on_this_machine(jvm: &Jvm, spark: &Runtime) -> Self {
        Self {
            java_home: jvm.home.clone(),
            folder: spark.home.clone(),
            class_path: spark.class_path(),
            module_options: spark.module_options.clone(),
            seeds: Seeds::Yarn,
        }
    }

    /// Fills `folder` as a NodeManager does from firepot's archive of Spark.
    pub fn as_a_container(jvm: &Jvm, spark: &Runtime, folder: &Path) -> Result<Self> {
        let (tar, jars) = (Blob::tar_of("", container_files(spark)?), folder.join(CONTAINER_JARS));
        tar.read_with(|bytes| Ok(tar::Archive::new(bytes).unpack(jars)?))?;
        let class_path = vec![CONTAINER_CLASS_PATH.to_owned()];
        Ok(Self { folder: folder.to_owned(), class_path, ..Self::on_this_machine(jvm, spark) })
    }

    /// Returns the class cache, which lies in `scratch`.
    pub(crate) fn train(&self, scratch: &Path) -> Result<PathBuf> {
        self.seeds.kit().iter().try_for_each(|(name, text)| fs::write(scratch.join(name), text))?;
        let log_path = scratch.join("log");
        let log = File::create(&log_path)?;
        let status = Command::new("bash")
            .args([scratch.join("train.sh"), self.java_home.join("bin/java")])
            .arg(self.class_path.join(":"))
            .args(&self.module_options)
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .status()
            .context("cannot start bash")?;
        ensure!(status.success(), "the training failed: {}", cause_in(&read_text(&log_path)?));
        Ok(scratch.join(FILE_NAME))
    }
}

fn cause_in(log: &str) -> &str {
    let thrown = log.lines().find(|line| line.starts_with("Exception in thread"));
    thrown.or(log.lines().last()).unwrap_or("the JVM ended without a word")
}
