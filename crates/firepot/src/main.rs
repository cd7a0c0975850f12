//! The `firepot` command: arguments in, messages out. The work is in `firepot-pipeline`.

mod arguments;
mod commands;
mod spark_options;
mod tables;
mod terminal;

use std::env;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::Parser;
use firepot_report::interrupt;

use crate::arguments::Arguments;

/// Linked under one of these names, firepot is `firepot submit`.
const SPARK_SUBMIT_NAMES: [&str; 3] = ["spark-submit", "spark2-submit", "spark3-submit"];

fn main() -> ExitCode {
    firepot_report::install(terminal::Terminal::default());
    let mut wants_json = false;
    ExitCode::from(dispatch(&mut wants_json).unwrap_or_else(|error| {
        terminal::show_error(&error, wants_json);
        if interrupt::requested() { interrupt::EXIT_CODE } else { 1 }
    }))
}

fn dispatch(wants_json: &mut bool) -> Result<u8> {
    let words = env::args_os().map(|word| {
        word.into_string().map_err(|word| anyhow!("the argument {word:?} is not UTF-8"))
    });
    let words = words.collect::<Result<Vec<String>>>()?;
    // `submit` has spark-submit's grammar, in which even `--` and `--help` mean something else.
    match &words[..] {
        [program, rest @ ..]
            if SPARK_SUBMIT_NAMES.iter().any(|name| Path::new(program).ends_with(name)) =>
        {
            commands::submit(rest)
        }
        [_, command, rest @ ..] if command == "submit" => commands::submit(rest),
        _ => {
            let arguments = Arguments::parse_from(words);
            *wants_json = arguments.json;
            commands::execute(arguments)
        }
    }
}
