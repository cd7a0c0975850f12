//! `firepot completions`: a script that teaches a shell the command line.

use clap::{Command, CommandFactory};
use clap_complete::Shell;

use crate::arguments::Arguments;

pub fn script(shell: Shell) -> String {
    script_for(shell, &Arguments::command())
}

fn script_for(shell: Shell, grammar: &Command) -> String {
    // clap_complete offers hidden commands too, and clap cannot remove one.
    let mut public = Command::new("firepot")
        .version(env!("CARGO_PKG_VERSION"))
        .args(grammar.get_arguments())
        .subcommands(grammar.get_subcommands().filter(|command| !command.is_hide_set()));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut public, "firepot", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

#[test]
fn every_shell_is_offered_the_options_but_no_hidden_command() {
    let grammar = Arguments::command().subcommand(Command::new("internal").hide(true));
    for shell in <Shell as clap::ValueEnum>::value_variants() {
        let script = script_for(*shell, &grammar);
        assert!(["explain", "deploy-mode", "json"].iter().all(|word| script.contains(word)));
        assert!(!script.contains("internal"), "{shell}");
    }
}
