//! The `firepot` command: arguments in, messages out. The work is in `firepot-pipeline`.

mod arguments;
mod commands;
mod completions;
mod examples;
mod housekeeping;
mod inventory;
mod rebase;
mod spark_options;
mod tables;
mod terminal;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use firepot_pipeline::Firepot;
use firepot_report::interrupt;

use crate::arguments::Arguments;

fn main() -> ExitCode {
    firepot_report::install(terminal::Terminal::default());
    let mut wants_json = false;
    ExitCode::from(dispatch(&mut wants_json).unwrap_or_else(|error| {
        terminal::show_error(&error, wants_json);
        if interrupt::requested() { interrupt::EXIT_CODE } else { 1 }
    }))
}

fn dispatch(wants_json: &mut bool) -> Result<u8> {
    let words: Vec<OsString> = env::args_os().collect();
    // `submit` has spark-submit's grammar, in which even `--` and `--help` mean something else.
    match &words[..] {
        [_, rest @ ..] if Firepot::spark_submit_link().is_some() => submit(rest),
        [_, command, rest @ ..] if command == "submit" => submit(rest),
        _ => {
            let arguments = Arguments::parse_from(as_text(&words)?);
            *wants_json = arguments.json;
            commands::execute(arguments)
        }
    }
}

/// Stock spark-submit needs neither UTF-8 nor a cache.
fn submit(words: &[OsString]) -> Result<u8> {
    match Firepot::new().and_then(|_| as_text(words)) {
        Ok(words) => commands::submit(&words),
        Err(fault) => Err(Firepot::submit_as_stock(words, &fault)),
    }
}

fn as_text(words: &[OsString]) -> Result<Vec<String>> {
    // The argument itself may be a secret.
    let text = |word: &OsString| word.to_str().map(String::from);
    words.iter().map(text).collect::<Option<_>>().context("an argument is not UTF-8")
}
