//! A user who has sbt and Gradle, and leaves no daemon behind.

use std::ops::{Deref, DerefMut};
use std::{env, fs, thread};

use crate::common::user::{User, eventually, lab};

/// The optimising compiler costs a test's short-lived daemon more than it gives.
const QUICK_JVM: &str = "-XX:TieredStopAtLevel=1";

pub struct Developer(User);

impl Developer {
    pub fn new() -> Self {
        let (mut user, home) = (User::new(), lab().join("builds"));
        for line in fs::read_to_string(home.join("environment")).unwrap().leak().lines() {
            let (name, value) = line.split_once('=').unwrap();
            user.variables.push((name, value.to_owned()));
        }
        let registry =
            format!("-Dorg.gradle.daemon.registry.base={}/gradle", user.scratch.path().display());
        user.variables.extend([
            ("PATH", format!("{}/tools/bin:{}", home.display(), env::var("PATH").unwrap())),
            ("GRADLE_OPTS", format!("{QUICK_JVM} {registry} -Dorg.gradle.jvmargs={QUICK_JVM}")),
            ("JAVA_OPTS", QUICK_JVM.to_owned()),
        ]);
        Self(user)
    }

    pub fn with_mvnd() -> Self {
        let (mut user, home) = (Self::new(), env::var("MVND_HOME").expect("set MVND_HOME"));
        let storage = user.scratch.path().join("mvnd").display().to_string();
        let path = format!("{home}/bin:{}", env::var("PATH").unwrap());
        user.variables.extend([("PATH", path), ("MVND_DAEMON_STORAGE", storage)]);
        user
    }

    /// The ids of the JVMs that this user's commands have left running.
    pub fn daemons(&self) -> Vec<u32> {
        let mark = format!("FIREPOT_CACHE_DIR={}\0", self.cache().display());
        let is_daemon = |id: &u32| {
            let read = |name: &str| fs::read(format!("/proc/{id}/{name}")).unwrap_or_default();
            read("comm") == b"java\n" && String::from_utf8_lossy(&read("environ")).contains(&mark)
        };
        let names = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.file_name());
        names.filter_map(|name| name.to_str()?.parse().ok()).filter(is_daemon).collect()
    }

    pub fn stop_daemons(&self) {
        if self.scratch.path().join("gradle").exists() {
            let _ = self.command(lab().join("builds/tools/bin/gradle"), &["--stop"]).output();
        }
        for storage in
            fs::read_dir(self.scratch.path().join("mvnd")).into_iter().flatten().flatten()
        {
            let _ = self
                .command("mvnd", &["--stop"])
                .env("MVND_DAEMON_STORAGE", storage.path())
                .output();
        }
        // sbt ends with its folder.
        let _ = fs::remove_dir_all(self.cache().join("v1/scratch"));
        if !thread::panicking() {
            eventually("the daemons have ended", || self.daemons().is_empty());
        }
    }
}

impl Drop for Developer {
    fn drop(&mut self) {
        self.stop_daemons();
    }
}

impl Deref for Developer {
    type Target = User;

    fn deref(&self) -> &User {
        &self.0
    }
}

impl DerefMut for Developer {
    fn deref_mut(&mut self) -> &mut User {
        &mut self.0
    }
}
