//! Each command: call the pipeline, show what came of it.

use std::io::{self, Write};

use anyhow::{Context, Result};
use firepot_pipeline::{
    Destination, EnvironmentSummary, Exported, Firepot, Outcome, RunOptions, Severity, Tier,
    Warmed, setup_manifest,
};
use firepot_report::{WithHint, bytes, count, step};
use firepot_spark::{LogStream, RunStatus, Runs};
use serde::Serialize;
use serde_json::json;

use crate::arguments::{Arguments, Command, Form, SharedTier};
use crate::tables;
use crate::terminal::{print_result, show_summary};

const RECENT_RUNS: usize = 20;

/// Returns the exit code.
pub fn execute(Arguments { command, json }: Arguments) -> Result<u8> {
    let firepot = Firepot::new()?;
    let show_status = |status: RunStatus| show(json, &status, || tables::status(&status));
    let show_export = |verb, exported: Exported, form: Option<Form>| {
        let text = match form {
            Some(Form::Args) => format!("{}\n", exported.command),
            Some(Form::Defaults) => exported.defaults.clone(),
            Some(Form::Operator) => exported
                .operator
                .clone()
                .context("a SparkApplication is for Kubernetes")
                .with_hint("pass --master k8s://URL")?,
            None => String::new(),
        };
        show_summary(verb, &exported.outcome);
        show(json, &exported, || text)
    };
    match command {
        Command::Run { dry_run: true, application, .. } => {
            let dry_run = firepot.dry_run(&application.into())?;
            show(json, &dry_run, || tables::dry_run(&dry_run))
        }
        Command::Run { detach, application, .. } => {
            let driver_output: &mut dyn Write =
                if json { &mut io::stderr() } else { &mut io::stdout() };
            let outcome = firepot.run(
                &application.into(),
                RunOptions { detach, keep_stdout_free: json },
                driver_output,
            )?;
            show(json, &outcome, || {
                outcome.id.iter().filter(|_| detach).map(|id| format!("{id}\n")).collect()
            })?;
            Ok(finish(&outcome))
        }
        Command::Shell(application) => firepot.shell(&application.into()),
        Command::Submit { args } => submit(&args),
        Command::Build { output, application } => show_export(
            "built",
            firepot.build(&application.into(), output.as_deref())?,
            output.map(|_| Form::Args),
        ),
        Command::Check { submit, application } => {
            let checked = match submit {
                Some(words) => firepot.check_submit(&words)?,
                None => firepot.check(&application.into())?,
            };
            checked.show();
            let [errors, warnings] =
                [Severity::Error, Severity::Warning].map(|of| checked.count(of));
            step(format!("{} and {}", count(errors, "error"), count(warnings, "warning")));
            show(json, &checked, String::new).map(|_| u8::from(errors > 0))
        }
        Command::Ship { shared: true, application, .. } => {
            let outcome = firepot.share(&application.into())?;
            show_summary("shared", &outcome);
            show(json, &outcome, String::new)
        }
        Command::Ship { print, application, .. } => {
            show_export("shipped", firepot.ship(&application.into())?, print)
        }
        Command::Env(request) => {
            let packed = firepot.environment(&request.into())?;
            let EnvironmentSummary { python, system, packages } = &packed.summary;
            let (packages, size) = (count(packages.len(), "package"), bytes(packed.size));
            step(format!("packed Python {python} and {packages} for {system} in {size}"));
            show(json, &packed, || format!("{}\n", packed.path.display()))
        }
        Command::Image { output, load, tier, application } => {
            let tier = match tier {
                Some(SharedTier::Base) => Tier::Base,
                Some(SharedTier::Platform) => Tier::Platform,
                None => Tier::Application,
            };
            let destination = Destination::of(output, load);
            let image = firepot.image(&application.into(), tier, &destination)?;
            show_summary("built", &image.outcome);
            show(json, &image, || format!("{}\n", image.reference))
        }
        Command::Warm { on_cluster, application } => {
            let warmed = firepot.warm(&application.into(), on_cluster)?;
            let line =
                |one: &Warmed| format!("{} has a class cache for {}\n", one.place, one.trained_for);
            show(json, &warmed, || warmed.iter().map(line).collect())
        }
        Command::Train { orders } => firepot.train(&orders).map(|()| 0),
        Command::Status(run) => show_status(firepot.with_runs(
            &run.cluster.into(),
            Some(&run.id),
            |runs| runs.status(&run.id),
        )?),
        Command::Kill(run) => {
            show_status(
                firepot.with_runs(&run.cluster.into(), Some(&run.id), |runs| runs.kill(&run.id))?,
            )
        }
        Command::Logs { stderr, follow, run } => {
            let stream = if stderr { LogStream::Stderr } else { LogStream::Stdout };
            let mut text = Vec::new();
            let out: &mut dyn Write = if json { &mut text } else { &mut io::stdout() };
            let read = |runs: &dyn Runs| match follow {
                true => runs.follow(&run.id, Some((stream, out))).map(drop),
                false => runs.logs(&run.id, stream, None, out),
            };
            firepot.with_runs(&run.cluster.into(), Some(&run.id), read)?;
            show(json, &json!({ "id": run.id, "log": String::from_utf8_lossy(&text) }), String::new)
        }
        Command::Explain { subject, cluster } => {
            let explanation = firepot.explain(&subject, &cluster.into())?;
            show(json, &explanation, || match &explanation.fix {
                Some(fix) => format!("{explanation}\nhint: {fix}\n"),
                None => format!("{explanation}\n"),
            })
        }
        Command::List { all, cluster } => {
            let runs = firepot
                .with_runs(&cluster.into(), None, |runs| runs.list(None))?
                .into_iter()
                .enumerate();
            let runs: Vec<RunStatus> = runs
                .filter(|(index, run)| all || *index < RECENT_RUNS || !run.state.has_ended())
                .map(|(_, run)| run)
                .collect();
            show(json, &runs, || tables::runs(&runs))
        }
        Command::Init { print: Some(what), .. } if what == "schema" => {
            show(true, &firepot_pipeline::config_schema(), String::new)
        }
        Command::Init { print: Some(_), .. } => {
            show(json, &json!({ "manifest": setup_manifest() }), || setup_manifest().to_owned())
        }
        Command::Init { project, .. } => {
            let path = firepot.init(&project.into())?;
            show(json, &json!({ "path": path }), || format!("{}\n", path.display()))
        }
        Command::Rebase(command) => command.execute(&firepot, json),
        Command::Completions { shell } => {
            let script = crate::completions::script(shell);
            show(json, &json!({ "script": script }), || script)
        }
        Command::Inventory(command) => command.execute(&firepot, json),
        Command::Housekeeping(command) => command.execute(&firepot, json),
    }
}

pub fn submit(words: &[String]) -> Result<u8> {
    let outcome = Firepot::new()?.submit(words)?;
    // With no run, as after --status, there is nothing to sum up.
    Ok(if outcome.state.is_some() { finish(&outcome) } else { outcome.exit_code })
}

fn finish(outcome: &Outcome) -> u8 {
    show_summary(&outcome.state.map(|state| state.to_string()).unwrap_or_default(), outcome);
    outcome.exit_code
}

pub fn show(json: bool, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<u8> {
    print_result(&if json { serde_json::to_string_pretty(value)? + "\n" } else { text() })?;
    Ok(0)
}
