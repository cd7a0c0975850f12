//! spark-submit's command line: `[options] <application> [arguments]`.

use anyhow::Result;
use firepot_report::refuse;

use crate::{FLAGS, Flag, Options};

/// With one of these as `--class`, options may follow arguments, and there is no application.
const SPARKS_OWN_CLASSES: [&str; 5] = [
    "org.apache.spark.repl.Main",
    "org.apache.spark.sql.application.ConnectRepl",
    "org.apache.spark.sql.connect.service.SparkConnectServer",
    "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2",
    "org.apache.spark.sql.hive.thriftserver.SparkSQLCLIDriver",
];

/// What Spark's scripts and gateways put in the application's place.
const SPARKS_OWN_PROGRAMS: [&str; 7] = [
    "connect-shell",
    "pyspark-shell",
    "pyspark-shell-main",
    "run-example",
    "spark-shell",
    "sparkr-shell",
    "sparkr-shell-main",
];

/// What `--kill` or `--status` asks about a run, with its id.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Kill(String),
    Status(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CommandLine {
    pub options: Options,
    pub primary: Option<String>,
    pub app_args: Vec<String>,
    pub action: Option<Action>,
    pub is_verbose: bool,
    /// Parsing stopped at what only Spark can answer: a shell, `--version`, `--help`, `--remote`
    /// or an unknown option.
    pub is_for_spark: bool,
}

impl CommandLine {
    /// Refuses only what every Spark does.
    pub fn parse(words: &[String]) -> Result<Self> {
        // Each Spark drops carriage returns, as from a script saved on Windows, in its own way.
        let is_for_spark = words.is_empty() || words.iter().any(|word| word.contains('\r'));
        let mut line = Self { is_for_spark, ..Self::default() };
        let mut words = words.iter();
        while let Some(word) = words.next().filter(|_| !line.is_for_spark) {
            if word.starts_with('-') {
                line.take_option(word, &mut words)?;
            } else {
                line.is_for_spark = SPARKS_OWN_PROGRAMS.contains(&word.as_str());
                line.primary = Some(word.clone());
                line.app_args = words.cloned().collect();
                break;
            }
        }
        Ok(line)
    }

    fn take_option(&mut self, word: &str, rest: &mut std::slice::Iter<String>) -> Result<()> {
        let (name, attached) = match word.split_once('=') {
            Some((name, value)) if name.starts_with("--") && is_one_line(value) => {
                (name, Some(value))
            }
            _ => (word, None),
        };
        let mut value = || match attached.or_else(|| rest.next().map(String::as_str)) {
            Some(value) => anyhow::Ok(value.to_owned()),
            None => refuse!("{name} has no value"; "write it as {name} VALUE"),
        };
        match (name, name.strip_prefix("--").and_then(Flag::named)) {
            (_, Some(flag)) if flag.value_name.is_empty() => self.options.set_flag(flag, "true"),
            (_, Some(flag)) => self.options.set_flag(flag, value()?),
            ("--conf" | "-c", _) => self.add_conf(&value()?)?,
            ("--extra-properties-file", _) => self.options.extra_files.push(value()?),
            ("--verbose" | "-v", _) => self.is_verbose = true,
            // Spark refuses a second action, unless it is asked for help as well.
            ("--kill", _) if self.action.is_none() => self.action = Some(Action::Kill(value()?)),
            ("--status", _) if self.action.is_none() => {
                self.action = Some(Action::Status(value()?))
            }
            _ => self.is_for_spark = true,
        }
        let class = self.options.flag("class");
        self.is_for_spark |= class.is_some_and(|class| SPARKS_OWN_CLASSES.contains(&class));
        Ok(())
    }

    fn add_conf(&mut self, pair: &str) -> Result<()> {
        self.options.add_conf(pair)?;
        let key = pair.split('=').next();
        for flag in FLAGS.iter().filter(|flag| flag.is_conf() && key == Some(flag.key)) {
            self.options.flags.remove(flag.name);
        }
        Ok(())
    }

    /// The arguments as Spark's launcher passes them on to `SparkSubmit`.
    pub fn for_spark_submit(&self) -> Vec<String> {
        let Options { conf, extra_files, .. } = &self.options;
        let as_conf = |key: &str, value: &str| vec!["--conf".to_owned(), format!("{key}={value}")];
        let flags = FLAGS.iter().filter_map(|flag| {
            let (name, value) = (format!("--{}", flag.name), self.options.flag(flag.name)?);
            Some(match flag.value_name {
                "" => vec![name],
                _ if flag.is_conf() => as_conf(flag.key, value),
                _ => vec![name, value.to_owned()],
            })
        });
        let files =
            extra_files.iter().map(|file| vec!["--extra-properties-file".to_owned(), file.clone()]);
        let conf = conf.iter().map(|(key, value)| as_conf(key, value));
        let verbose = self.is_verbose.then(|| "--verbose".to_owned());
        let options = conf.chain(flags).chain(files).flatten().chain(verbose);
        options.chain(self.primary.clone()).chain(self.app_args.clone()).collect()
    }
}

/// Whether Java's `.+` matches it.
fn is_one_line(text: &str) -> bool {
    !text.is_empty() && !text.contains(['\n', '\u{85}', '\u{2028}', '\u{2029}'])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<CommandLine> {
        CommandLine::parse(&line.split(' ').map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn later_options_replace_and_conf_accumulates() {
        let line =
            parse("--jars a --jars=b -c spark.a=1=2 --conf=spark.b= --supervise x.jar -v").unwrap();
        assert_eq!(line.options.flag("jars"), Some("b"));
        assert_eq!(line.options.flag("supervise"), Some("true"));
        let conf = [("spark.a".into(), "1=2".into()), ("spark.b".into(), String::new())];
        assert_eq!(line.options.conf, conf);
        assert_eq!((line.primary.unwrap(), line.app_args), ("x.jar".into(), vec!["-v".into()]));
    }

    #[test]
    fn an_unknown_option_is_left_to_spark() {
        let line = parse("--master yarn --remote sc://host job.py").unwrap();
        assert_eq!((line.is_for_spark, line.primary), (true, None));
    }

    #[test]
    fn missing_values_are_refused() {
        assert!(parse("--master").is_err());
        assert!(parse("--conf spark.a x.jar").is_err());
    }
}
