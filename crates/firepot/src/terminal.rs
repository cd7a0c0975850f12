//! Progress, warnings and errors on stderr: with bars and colour on a terminal, plain in a pipe.

use std::io::{self, ErrorKind, Write};
use std::sync::OnceLock;

use anstyle::{AnsiColor, Style};
use firepot_pipeline::Outcome;
use firepot_report::{Level, Reporter, Transfer, causes, hints};
use firepot_spark::redact_urls;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use jiff::Zoned;
use serde_json::json;

const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const ADVICE: Style = AnsiColor::Cyan.on_default().bold();
const SUCCESS: Style = AnsiColor::Green.on_default().bold();
const QUIET: Style = Style::new().dimmed();
/// A smaller transfer is over before a bar could be read.
const WORTH_A_BAR: u64 = 8 << 20;

#[derive(Default)]
pub struct Terminal {
    bars: OnceLock<MultiProgress>,
}

impl Reporter for Terminal {
    fn message(&self, level: Level, text: &str) {
        let line = match level {
            Level::Step => format!("{QUIET}{text}{QUIET:#}"),
            Level::Note => labelled("note", ADVICE, text),
            Level::Warning => labelled("warning", WARNING, text),
            Level::Error => labelled("error", ERROR, text),
            Level::Hint => labelled("hint", ADVICE, text),
            Level::Quote => text.to_owned(),
            // Scripts cut these lines by column, so they start as in Spark's default layout.
            Level::Log => format!("{} {text}", Zoned::now().strftime("%y/%m/%d %T")),
        };
        match self.bars.get() {
            Some(bars) => bars.suspend(|| print_line(&line)),
            None => print_line(&line),
        }
    }

    fn transfer(&self, label: &str, total_bytes: u64) -> Box<dyn Transfer> {
        if total_bytes < WORTH_A_BAR {
            return Box::new(());
        }
        let template =
            "{msg} [{bar:30}] {decimal_bytes} of {decimal_total_bytes}, {decimal_bytes_per_sec}";
        let style = ProgressStyle::with_template(template).expect("valid").progress_chars("=> ");
        let bar =
            ProgressBar::new(total_bytes).with_style(style).with_finish(ProgressFinish::AndClear);
        Box::new(Bar(self
            .bars
            .get_or_init(MultiProgress::new)
            .add(bar)
            .with_message(label.to_owned())))
    }
}

struct Bar(ProgressBar);

impl Transfer for Bar {
    fn advance(&self, bytes: u64) {
        self.0.inc(bytes);
    }
}

fn labelled(label: &str, style: Style, text: &str) -> String {
    format!("{style}{label}:{style:#} {text}")
}

fn print_line(line: &str) {
    // With stderr closed there is nowhere left to complain.
    let _ = anstream::stderr().write_all(format!("{}\n", redact_urls(line)).as_bytes());
}

/// Writes to stdout, where a reader that has had enough, like `head`, is no error.
pub fn print_result(text: &str) -> io::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

/// The closing line, after the cluster's reason for a failure.
pub fn show_summary(verb: &str, outcome: &Outcome) {
    if let Some(diagnostics) = &outcome.diagnostics {
        let lines: Vec<&str> = diagnostics
            .lines()
            .filter(|line| !line.trim_start().starts_with("at "))
            .take(15)
            .collect();
        print_line(&labelled("error", ERROR, &lines.join("\n  ")));
    }
    let explanation = outcome.explanation.as_ref();
    explanation.iter().for_each(|cause| print_line(&labelled("cause", ERROR, &cause.to_string())));
    let hint = explanation.map_or(&outcome.hint, |cause| &cause.fix);
    hint.iter().for_each(|hint| print_line(&labelled("hint", ADVICE, hint)));
    let subject = outcome.id.as_ref().or(outcome.app.as_ref().map(|app| &app.main));
    let style = if outcome.exit_code == 0 { SUCCESS } else { ERROR };
    print_line(&labelled(
        verb,
        style,
        &format!("{}; {outcome}", subject.map_or("the image", String::as_str)),
    ));
}

pub fn show_error(error: &anyhow::Error, as_json: bool) {
    let causes: Vec<String> = causes(error).iter().map(|cause| redact_urls(cause)).collect();
    print_line(&labelled("error", ERROR, &causes.join("\n").replace('\n', "\n  ")));
    hints(error).iter().for_each(|hint| print_line(&labelled("hint", ADVICE, hint)));
    if as_json {
        let _ = print_result(&format!("{:#}\n", json!({ "error": causes, "hints": hints(error) })));
    }
}
