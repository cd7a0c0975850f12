//! spark-submit's options, as part of firepot's other commands.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, Error, FromArgMatches};
use firepot_spark::{FLAGS, Flag, Options};

const HEADING: &str = "Spark options";

/// With `ALL` false, only those that say where the cluster is.
pub struct SparkOptions<const ALL: bool>(pub Options);

impl<const ALL: bool> SparkOptions<ALL> {
    fn flags() -> impl Iterator<Item = &'static Flag> {
        FLAGS.iter().filter(|flag| ALL || matches!(flag.name, "master" | "properties-file"))
    }
}

impl<const ALL: bool> Args for SparkOptions<ALL> {
    fn augment_args(command: Command) -> Command {
        let conf = Arg::new("conf")
            .long("conf")
            .short('c')
            .value_name("KEY=VALUE")
            .action(ArgAction::Append);
        let flags = Self::flags().map(|flag| {
            let argument =
                Arg::new(flag.name).long(flag.name).help(flag.help).help_heading(HEADING);
            match flag.value_name {
                "" => argument.action(ArgAction::Set).num_args(0).default_missing_value("true"),
                name => argument
                    .value_name(name)
                    .allow_hyphen_values(flag.name == "driver-java-options"),
            }
        });
        command
            .arg(conf.help("A Spark property; may be repeated").help_heading(HEADING))
            .args(flags)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const ALL: bool> FromArgMatches for SparkOptions<ALL> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let mut options = Options::default();
        for flag in Self::flags() {
            matches
                .get_one::<String>(flag.name)
                .into_iter()
                .for_each(|value| options.set_flag(flag, value));
        }
        for pair in matches.get_many::<String>("conf").into_iter().flatten() {
            let wrong = |_| {
                Error::raw(
                    ErrorKind::InvalidValue,
                    format!("`--conf {pair}` has no value; write it as --conf KEY=VALUE"),
                )
            };
            options.add_conf(pair).map_err(wrong)?;
        }
        Ok(Self(options))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
