//! Maven's daemon, where it is installed. Each workspace gets one of its own.

use std::cell::Cell;
use std::env;
use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_content::Digest;
use firepot_spark::{is_secret, split_words};

use crate::build::DAEMON_IDLE_SECONDS;
use crate::build::program::home_folder;
use crate::build::snapshot::files_ending;

pub(super) struct Mvnd {
    /// Not in the cache, which may be deleted: an mvnd that has lost its registry never ends.
    storage: PathBuf,
    /// Whether this process started the daemon, which then knows nothing out of date.
    is_fresh: Cell<bool>,
}

impl Mvnd {
    pub fn of(root: &Path) -> Self {
        let base = env::var_os("MVND_DAEMON_STORAGE")
            .map_or_else(|| home_folder().join(".m2/mvnd"), PathBuf::from);
        let name = format!("firepot-{}", Digest::of(root.as_os_str().as_encoded_bytes()).short());
        Self { storage: base.join(name), is_fresh: Cell::new(false) }
    }

    /// mvnd keeps resolved dependencies for as long as their files keep their mtimes, whatever the
    /// POMs now say. So a call that `resolves` needs a new daemon.
    pub fn prepare(&self, resolves: bool) -> Result<()> {
        let prepare = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.storage)?;
            if resolves
                && !self.is_fresh.replace(true)
                && let Ok(registry) =
                    File::options().write(true).open(self.storage.join("registry.bin"))
            {
                // A daemon ends once it is not listed. `mvnd --stop` would kill by a process id,
                // which after a restart of the machine is another process's.
                registry.write_all_at(&vec![0; registry.metadata()?.len() as usize], 0)?;
            }
            std::io::Result::Ok(())
        };
        prepare().with_context(|| format!("cannot write to {}", self.storage.display()))
    }

    /// What makes mvnd build as `mvn` would, whose `global_settings` it does not know.
    pub fn arguments(&self, global_settings: Option<PathBuf>) -> Vec<String> {
        let options = split_words(&env::var("MAVEN_OPTS").unwrap_or_default());
        // mvnd splits its JVM's arguments at every space, and writes them to its registry.
        let is_for_maven = |option: &String| {
            option.contains(' ')
                || is_secret("", option)
                || option.starts_with("-Dmaven.repo.local=")
        };
        let (for_maven, for_jvm): (Vec<_>, Vec<_>) = options.into_iter().partition(is_for_maven);
        let mut arguments = vec![
            // Modules that are built side by side would interleave their lists of dependencies.
            "--serial".to_owned(),
            format!("-Dmvnd.daemonStorage={}", self.storage.display()),
            format!("-Dmvnd.idleTimeout={DAEMON_IDLE_SECONDS}s"),
            // Its own limits, of 10 s and 3 s, are too short for a busy machine.
            "-Dmvnd.connectTimeout=120s".to_owned(),
            "-Dmvnd.maxLostKeepAlive=600".to_owned(),
        ];
        arguments
            .extend((!for_jvm.is_empty()).then(|| format!("-Dmvnd.jvmArgs={}", for_jvm.join(" "))));
        arguments.extend(for_maven.into_iter().filter(|option| option.starts_with("-D")));
        arguments
            .extend(global_settings.map(|path| format!("--global-settings={}", path.display())));
        arguments
    }

    /// mvnd logs each call's arguments and output, which may hold passwords.
    pub fn delete_logs(&self) {
        for log in files_ending(&self.storage, ".log") {
            let _ = fs::remove_file(log);
        }
    }
}
