//! spark-shell and pyspark, started as Spark's own scripts would.

use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::{fs, thread};

use anyhow::{Context, Result};
use firepot_content::{Blob, Cache};
use firepot_report::{WithHint, refuse};
use firepot_spark::{Language, Location, Submission, SubmitLine, split_words};

use crate::process::{POLL, settle_files, wait};
use crate::terminal::Terminal;
use crate::{ClientJvm, Java};

/// Runs the shell for the submission's language until the user leaves it, and returns its exit code.
pub fn run_shell(java: &Java, submission: &mut Submission, cache: &Cache) -> Result<u8> {
    settle_files(submission, cache)?;
    let terminal = Terminal::lend()?;
    match submission.app.language {
        Language::Jvm => spark_shell(java, submission, &terminal),
        Language::Python => pyspark(java, submission, &terminal, cache),
    }
}

fn spark_shell(java: &Java, submission: &mut Submission, terminal: &Terminal) -> Result<u8> {
    let Submission { app, environment, .. } = submission;
    app.jars.insert(0, app.primary.clone());
    app.main_class = Some("org.apache.spark.repl.Main".to_owned());
    if app.jars.iter().any(|jar| matches!(jar.location, Location::Node(_))) {
        // Spark tells the shell's compiler only of `file:` jars.
        let paths = app.jars.iter().filter_map(|jar| match &jar.location {
            Location::Client(path) => path.to_str(),
            Location::Node(path) => Some(path),
            _ => None,
        });
        let paths = paths.collect::<Vec<_>>().join(":");
        app.args.splice(..0, ["-bootclasspath".to_owned(), paths]);
    }
    let options = environment.get("SPARK_SUBMIT_OPTS").unwrap_or_default();
    environment.set("SPARK_SUBMIT_OPTS", format!("{options} -Dscala.usejavacp=true"));
    environment.set("SPARK_SCALA_SHELL", "1");
    let mut jvm = shell_jvm(java, submission, "spark-shell")?;
    wait(&mut jvm.spawn()?, || terminal.is_asked_to_stop())
}

/// pyspark would start the JVM itself, through spark-submit and with every setting as an argument.
/// So the JVM comes first here, and Python is told where it listens.
fn pyspark(
    java: &Java,
    submission: &mut Submission,
    terminal: &Terminal,
    cache: &Cache,
) -> Result<u8> {
    let mut python = python_command(submission, cache)?;
    submission.app.args.clear();
    let scratch = cache.scratch()?;
    let address_file = scratch.path().join("gateway");
    let mut jvm = shell_jvm(java, submission, "pyspark-shell")?;
    // It ends when its stdin does. In a group of its own, it does not get the user's Ctrl-C.
    jvm.command
        .env("_PYSPARK_DRIVER_CONN_INFO_PATH", &address_file)
        .stdin(Stdio::piped())
        .process_group(0);
    let mut gateway = jvm.spawn()?;
    let outcome =
        await_address(&mut gateway, &address_file, terminal).and_then(|(port, secret)| {
            let started = python
                .env("PYSPARK_GATEWAY_PORT", port.to_string())
                .env("PYSPARK_GATEWAY_SECRET", secret)
                .spawn();
            let mut child = started
                .with_context(|| format!("cannot start {}", python.get_program().display()))
                .with_hint("check PYSPARK_DRIVER_PYTHON and spark.pyspark.driver.python")?;
            wait(&mut child, || terminal.is_asked_to_stop())
        });
    // This closes its stdin first.
    gateway.wait()?;
    outcome
}

fn shell_jvm(java: &Java, submission: &Submission, shell: &str) -> Result<ClientJvm> {
    ClientJvm::for_line(
        java,
        submission,
        &SubmitLine::new(submission, |_, _| true).for_shell(shell),
    )
}

fn await_address(gateway: &mut Child, file: &Path, terminal: &Terminal) -> Result<(u32, String)> {
    loop {
        // It appears by rename: the port, the secret's length, and the secret.
        if let Some((port, rest)) = fs::read(file).unwrap_or_default().split_first_chunk() {
            let secret = String::from_utf8_lossy(rest.get(4..).unwrap_or_default());
            return Ok((u32::from_be_bytes(*port), secret.into_owned()));
        }
        if let Some(status) = gateway.try_wait()? {
            refuse!("Spark's JVM ended before the shell began ({status})"; "its own message is above");
        }
        anyhow::ensure!(!terminal.was_interrupted() && !terminal.is_asked_to_stop(), "interrupted");
        thread::sleep(POLL);
    }
}

fn python_command(submission: &Submission, cache: &Cache) -> Result<Command> {
    let Submission { app, settings, environment, runtime, .. } = submission;
    let Location::Client(launcher) = &app.primary.location else {
        anyhow::bail!("{} is not on this machine", app.primary);
    };
    let shared = settings.get("spark.pyspark.python");
    let of_driver = settings.get("spark.pyspark.driver.python").or(shared);
    let of_workers = shared.or(environment.get("PYSPARK_PYTHON")).unwrap_or("python3");
    let mut python =
        Command::new(of_driver.or(environment.get("PYSPARK_DRIVER_PYTHON")).unwrap_or(of_workers));
    let options = split_words(environment.get("PYSPARK_DRIVER_PYTHON_OPTS").unwrap_or_default());
    if options.is_empty() && !io::stdin().is_terminal() {
        // Otherwise Python takes a pipe for a script, and skips the start-up file.
        python.arg("-i");
    }
    let own_path = environment.get("PYTHONPATH").into_iter().flat_map(std::env::split_paths);
    let startup = cache.keep(Blob::from_bytes("firepot-shell.py", include_str!("shell.py")))?;
    python
        .args(options)
        .args(&app.args)
        .envs(environment.iter())
        .env("PYSPARK_PYTHON", of_workers)
        .env(
            "PYTHONPATH",
            std::env::join_paths(runtime.python_archives().into_iter().chain(own_path))?,
        )
        .env("SPARK_CONNECT_MODE", "0")
        .env("FIREPOT_LAUNCHER", launcher)
        .env("OLD_PYTHONSTARTUP", environment.get("PYTHONSTARTUP").unwrap_or_default())
        .env("PYTHONSTARTUP", startup);
    Ok(python)
}
