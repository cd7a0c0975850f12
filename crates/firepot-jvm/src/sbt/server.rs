//! A running sbt of firepot's own, reached through files in a private folder.
//!
//! sbt's socket server will not do: a build has one, which may be an editor's, with whatever JDK,
//! options and variables it was started with, and a reload would drop its user's settings.
//!
//! ```text
//! question   a module and flags, a line each; sbt deletes it when it has done
//! answer     JSON, unless sbt failed
//! output     what sbt prints; locked for as long as it lives, and emptied after each question
//! ```

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result};
use firepot_content::{Cache, Digest};
use firepot_report::{interrupt, note};

use super::home::DaemonHome;
use crate::BuildRequest;
use crate::build::DAEMON_IDLE_SECONDS;
use crate::build::program::Program;
use crate::scripted::Question;

pub(super) const SCRIPT: &str = include_str!("serve.scala");
const OPTIONS: [&str; 6] = [
    "-batch",
    // These two leave the user's own sbt free to start and to serve.
    "-Dsbt.server.autostart=false",
    "-Dsbt.server.forcestart=true",
    "-Dsbt.log.noformat=true",
    "-Dsbt.supershell=false",
    "-Djline.terminal=none",
];
const POLL: Duration = Duration::from_millis(5);
const TIME_TO_END: Duration = Duration::from_secs(60);
/// For an sbt that should end with firepot, in case firepot is killed.
const BRIEF_IDLE_SECONDS: u64 = 60;

pub(super) struct Server {
    pub home: DaemonHome,
    /// If this process started it.
    child: Option<Child>,
    stays: bool,
}

impl Server {
    /// The workspace's running sbt if it fits, else a new one.
    pub fn reach(
        program: &Program,
        jdk: &Path,
        started_with: &Digest,
        request: &BuildRequest,
        cache: &Cache,
    ) -> Result<Self> {
        if let Some(home) = DaemonHome::recall(request.workspace, cache) {
            let fits = home.started_with == *started_with && request.daemon && !request.rebuild;
            let mut earlier = Self { home, child: None, stays: false };
            // An open question is one whose asker was interrupted.
            earlier.stays = fits && earlier.is_alive() && !earlier.file("question").exists();
            if earlier.stays {
                return Ok(earlier);
            }
        }
        let home = DaemonHome::create(request.workspace, started_with.clone(), cache)?;
        let mut server = Self { home, child: None, stays: request.daemon };
        server.start(program, jdk)?;
        Ok(server)
    }

    fn start(&mut self, program: &Program, jdk: &Path) -> Result<()> {
        let output = File::options().append(true).create_new(true).open(self.file("output"))?;
        output.lock()?;
        let is_code = |line: &&str| !line.trim().is_empty() && !line.trim().starts_with("//");
        let script: Vec<&str> = SCRIPT.lines().filter(is_code).collect();
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([jdk.join("bin")].into_iter().chain(env::split_paths(&path)))?;
        let idle = if self.stays { DAEMON_IDLE_SECONDS } else { BRIEF_IDLE_SECONDS };
        let mut command = program.command(jdk)?;
        command.args(OPTIONS).args(&program.args);
        command.args([&format!("set Global / commands += {}", script.join("\n")), "firepot"]);
        command
            .env("FIREPOT_SBT_HOME", &self.home.folder)
            .env("FIREPOT_SBT_IDLE_SECONDS", idle.to_string());
        // sbt lets clients in through a socket there while it starts.
        command.env("XDG_RUNTIME_DIR", &self.home.folder);
        command.env("PATH", path).env_remove("SBT_NATIVE_CLIENT");
        command.stdout(output.try_clone()?).stderr(output);
        if self.stays {
            note(format!(
                "starting sbt, which stays until it has been idle for {} minutes",
                idle / 60
            ));
            // Out of reach of a later Ctrl-C.
            command.process_group(0);
        }
        self.child = Some(command.spawn().with_context(|| program.cannot_run())?);
        Ok(())
    }

    pub fn is_new(&self) -> bool {
        self.child.is_some()
    }

    pub fn update(&mut self, started_with: Digest, request: &BuildRequest, cache: &Cache) {
        if self.home.started_with != started_with {
            self.home.started_with = started_with;
            self.home.remember(request.workspace, cache);
        }
    }

    /// The answer, or else what sbt printed.
    pub fn ask(&mut self, asked: &Question) -> Result<Result<Vec<u8>, String>> {
        let (module, mut flags) = (asked.module.unwrap_or_default(), asked.flags());
        // A running sbt ignores a changed definition, and is asked for the model after each change.
        flags.extend((asked.module.is_none() && !self.is_new()).then_some("reload"));
        let [draft, question, answer, output] =
            ["draft", "question", "answer", "output"].map(|name| self.file(name));
        let _ = fs::remove_file(&answer);
        fs::write(&draft, format!("{module}\n{}\n", flags.join("\n")))?;
        fs::rename(&draft, &question)?;
        while question.exists() && self.is_alive() {
            interrupt::check()?;
            thread::sleep(POLL);
        }
        self.stays &= self.is_alive();
        let printed = String::from_utf8_lossy(&fs::read(&output).unwrap_or_default()).into_owned();
        // It may hold a repository's password.
        let _ = File::options().write(true).truncate(true).open(&output);
        Ok(fs::read(&answer).ok().filter(|_| !question.exists()).ok_or(printed))
    }

    fn file(&self, name: &str) -> PathBuf {
        self.home.folder.join(name)
    }

    pub fn is_alive(&self) -> bool {
        File::open(self.file("output")).is_ok_and(|output| is_held(&output))
    }
}

impl Drop for Server {
    /// Waits for its end, since the next sbt writes to the same folders.
    fn drop(&mut self) {
        if self.stays {
            return;
        }
        let (output, began) = (File::open(self.file("output")), Instant::now());
        self.home.retire();
        while output.as_ref().is_ok_and(is_held) && began.elapsed() < TIME_TO_END {
            thread::sleep(POLL);
        }
        if let Some(child) = &mut self.child {
            let _ = child.try_wait();
        }
    }
}

fn is_held(output: &File) -> bool {
    matches!(output.try_lock_shared(), Err(fs::TryLockError::WouldBlock))
}
