//! The examples in `--help`, for the commands whose grammar states none.

use clap::Command;

pub fn with_examples(command: Command) -> Command {
    let examples: &[&str] = match command.get_name() {
        "shell" => &["shell --master yarn"],
        "submit" => &["submit --master yarn --deploy-mode cluster --class com.example.Etl etl.jar"],
        "build" => &["build --target prod -o dist"],
        "ship" => &["ship --target prod --print args"],
        "status" => &["status application_1700000000000_0001"],
        "logs" => &["logs --follow --target k8s jobs:etl-driver"],
        "kill" => &["kill --target prod application_1700000000000_0001"],
        "list" => &["list --target prod --all"],
        "init" => &["init", "init --print schema > firepot.schema.json"],
        "completions" => &["completions fish > ~/.config/fish/completions/firepot.fish"],
        _ => return command,
    };
    command.after_help(format!("Example:\n  firepot {}", examples.join("\n  firepot ")))
}

#[test]
fn every_command_has_an_example_that_parses() {
    use clap::{CommandFactory, Parser};

    use crate::arguments::Arguments;

    for command in Arguments::command().get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = command.get_name();
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let lines = help.lines().filter_map(|line| shlex::split(line.strip_prefix("  ")?));
        let mut shown = Vec::new();
        for words in lines {
            let stages = words.split(|word| ["|", ">"].contains(&&**word));
            for call in stages.filter(|stage| stage[0] == "firepot") {
                if let Err(error) = Arguments::try_parse_from(call) {
                    panic!("{call:?}: {error}");
                }
                shown.push(call[1].clone());
            }
        }
        assert!(shown.iter().any(|shown| shown == name), "`{name}` has no example");
    }
}
