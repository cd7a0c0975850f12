//! Results as aligned text.

use firepot_pipeline::DryRun;
use firepot_report::bytes;
use firepot_spark::{Placement, RunStatus};
use jiff::Timestamp;
use jiff::tz::TimeZone;

pub fn status(status: &RunStatus) -> String {
    let rows = [
        ("id", status.id.clone()),
        ("name", status.name.clone()),
        ("state", status.state.to_string()),
        ("user", status.user.clone()),
        ("queue", status.queue.clone()),
        ("submitted", local_time(status.submitted_at)),
        ("ended", local_time(status.ended_at)),
        ("url", status.url.clone().unwrap_or_default()),
    ];
    let rows = rows
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| [name.to_owned(), value]);
    let diagnostics = if status.diagnostics.is_empty() {
        String::new()
    } else {
        format!("\n{}\n", status.diagnostics)
    };
    table("", rows)
        + &diagnostics
        + &status.hint.iter().map(|hint| format!("hint: {hint}\n")).collect::<String>()
}

pub fn runs(runs: &[RunStatus]) -> String {
    let heading = ["ID", "STATE", "SUBMITTED", "QUEUE", "NAME"].map(String::from);
    let row = |run: &RunStatus| {
        [
            run.id.clone(),
            run.state.to_string(),
            local_time(run.submitted_at),
            run.queue.clone(),
            run.name.clone(),
        ]
    };
    table("", [heading].into_iter().chain(runs.iter().map(row)))
}

pub fn dry_run(dry_run: &DryRun) -> String {
    let mut text = String::new();
    let mut section = |title: &str, body: String| {
        text.extend((!body.is_empty()).then(|| format!("{title}\n{body}")))
    };
    let list = |names: &[String]| table("  ", names.iter().map(|name| [name.clone()]));
    if let Some(app) = &dry_run.app {
        let spark = format!("{} in {}", app.spark, app.spark_home);
        section(
            "Application",
            table("  ", [["main".to_owned(), app.main.clone()], ["Spark".to_owned(), spark]]),
        );
        section("Libraries", list(&app.libraries));
        section("Project files", list(&app.files));
    }
    let settings = dry_run.settings.iter().map(|setting| {
        [setting.key.clone(), setting.value.clone(), format!("({})", setting.origin)]
    });
    section("Settings", table("  ", settings));
    let uploads = dry_run.preview.uploads.iter().map(|upload| {
        let placement = match upload.placement {
            Placement::AlreadyStored => "already stored",
            Placement::ToStore => "to the store",
            Placement::AlreadyInRegistry => "already in the registry",
            Placement::ToRegistry => "to the registry",
            Placement::ToStaging => "for this run only",
        };
        [upload.name.clone(), bytes(upload.size), placement.to_owned()]
    });
    section("Uploads", table("  ", uploads));
    section("Working folder", list(&dry_run.preview.working_folder));
    text
}

pub fn local_time(milliseconds: Option<i64>) -> String {
    let time = milliseconds.and_then(|milliseconds| Timestamp::from_millisecond(milliseconds).ok());
    time.map(|time| time.to_zoned(TimeZone::system()).strftime("%F %T").to_string())
        .unwrap_or_default()
}

pub fn table<const N: usize>(indent: &str, rows: impl IntoIterator<Item = [String; N]>) -> String {
    /// A longer cell pushes its own row out instead of every row.
    const WIDEST_COLUMN: usize = 48;
    let rows: Vec<[String; N]> =
        rows.into_iter().map(|row| row.map(|cell| cell.replace(char::is_control, " "))).collect();
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .filter(|width| *width <= WIDEST_COLUMN)
            .max()
            .unwrap_or(0)
    };
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells: String =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{indent}{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
