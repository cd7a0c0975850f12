//! spark-submit's command line: `[options] <application> [arguments]`.

use anyhow::Result;
use firepot_report::refuse;

use crate::{FLAGS, Options};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CommandLine {
    pub options: Options,
    pub primary: Option<String>,
    pub app_args: Vec<String>,
    /// An option that only Spark can judge, such as `--version`. Parsing stopped there.
    pub unknown_option: Option<String>,
}

impl CommandLine {
    pub fn parse(words: &[String]) -> Result<Self> {
        let mut line = Self::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                line.primary = Some(word.clone());
                line.app_args = words.cloned().collect();
                break;
            }
            let (name, attached) = match word.split_once('=') {
                Some((name, value)) if name.starts_with("--") && !value.is_empty() => {
                    (name, Some(value))
                }
                _ => (word.as_str(), None),
            };
            let mut value = || match attached.or_else(|| words.next().map(String::as_str)) {
                Some(value) => anyhow::Ok(value),
                None => refuse!("{name} has no value"; "write it as {name} VALUE"),
            };
            let flag = FLAGS.iter().find(|flag| name.strip_prefix("--") == Some(flag.name));
            match flag {
                Some(flag) if flag.value_name.is_empty() => line.options.set_flag(flag, "true"),
                Some(flag) => line.options.set_flag(flag, value()?),
                None if matches!(name, "--conf" | "-c") => line.options.add_conf(value()?)?,
                None => {
                    line.unknown_option = Some(name.to_owned());
                    break;
                }
            }
        }
        Ok(line)
    }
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
        assert_eq!((line.unknown_option.as_deref(), line.primary), (Some("--remote"), None));
    }

    #[test]
    fn missing_values_are_refused() {
        assert!(parse("--master").is_err());
        assert!(parse("--conf spark.a x.jar").is_err());
    }
}
