//! A submission in spark-submit's own terms, for Spark's client or for a person to paste.

use crate::settings::is_padding;
use crate::submission::NO_PRIMARY;
use crate::{Flag, Master, Resource, Setting, Submission, properties, redact_urls};

/// Linux starts no program with an argument or a variable of over 128 KiB. Spark adds to its lists.
pub const LONGEST_LIST: usize = 64 << 10;

pub struct SubmitLine<'a> {
    submission: &'a Submission,
    settings: Vec<(&'a str, &'a str)>,
    shell: Option<&'a str>,
}

impl<'a> SubmitLine<'a> {
    /// Of the settings, the line carries those that `keep` accepts.
    pub fn new(submission: &'a Submission, keep: impl Fn(&str, &Setting) -> bool) -> Self {
        let kept = submission.settings.iter().filter(|(key, setting)| keep(key, setting));
        let settings = kept.map(|(key, setting)| (key, &*setting.value)).collect();
        Self { submission, settings, shell: None }
    }

    /// With one of Spark's shells, such as `spark-shell`, in the application's place.
    pub fn for_shell(self, shell: &'a str) -> Self {
        Self { shell: Some(shell), ..self }
    }

    /// The arguments for spark-submit.
    pub fn args(&self) -> Vec<String> {
        self.args_with(&self.settings, self.lists())
    }

    /// The text of a properties file and the arguments that go with it, so that settings, which
    /// may be secret, stay out of the process list.
    pub fn file_and_args(&self) -> (String, Vec<String>) {
        // Spark trims what it reads from a file, and people look for the master in `ps`.
        let (in_args, in_file): (Vec<_>, Vec<_>) =
            self.settings.iter().partition(|(key, value)| {
                value.trim_matches(is_padding) != *value || short_option(key).is_some()
            });
        let is_unfit =
            |(_, list): &(_, String)| has_login_or_query(list) || list.len() > LONGEST_LIST;
        let (unfit, plain): (Vec<_>, Vec<_>) = self.lists().into_iter().partition(is_unfit);
        let text = properties::write(in_file.into_iter().chain(as_settings(&unfit)));
        (text, self.args_with(&in_args, plain))
    }

    /// Lines for `spark-defaults.conf`; [`Self::application`] is the rest of the command.
    pub fn defaults(&self) -> String {
        properties::write(self.settings.iter().copied().chain(as_settings(&self.lists())))
    }

    /// What no property can say: the class, the application and its arguments.
    pub fn application(&self) -> Vec<String> {
        let Submission { app, proxy_user, .. } = self.submission;
        let mut words = Vec::new();
        for (option, value) in [("--proxy-user", proxy_user), ("--class", &app.main_class)] {
            words.extend(value.iter().flat_map(|value| [option.to_owned(), value.clone()]));
        }
        let program = self.shell.or((!self.submission.has_primary()).then_some(NO_PRIMARY));
        words.push(program.map_or_else(|| app.primary.to_string(), String::from));
        words.extend(app.args.iter().cloned());
        words
    }

    fn args_with(&self, settings: &[(&str, &str)], lists: Vec<(&str, String)>) -> Vec<String> {
        let (short, long): (Vec<_>, Vec<_>) =
            settings.iter().partition(|(key, _)| short_option(key).is_some());
        let mut words = Vec::new();
        for (key, value) in short.into_iter().chain(long) {
            words.extend(match short_option(key) {
                Some(option) => [option.to_owned(), value.to_owned()],
                None => ["--conf".to_owned(), format!("{key}={value}")],
            });
        }
        words.extend(lists.into_iter().flat_map(|(name, value)| [format!("--{name}"), value]));
        // Spark overwrites this property with whether the option is there.
        if self.submission.master == Master::Standalone
            && self.submission.settings.boolean("spark.driver.supervise").ok() == Some(Some(true))
        {
            words.push("--supervise".to_owned());
        }
        words.extend(self.application());
        words
    }

    fn lists(&self) -> Vec<(&'static str, String)> {
        let app = &self.submission.app;
        let archives = app.all_archives();
        let lists = [
            ("jars", &app.jars),
            ("py-files", &app.py_files),
            ("files", &app.files),
            ("archives", &archives),
        ];
        let given = lists.into_iter().filter(|(_, list)| !list.is_empty());
        let jars = self.submission.jars_as_given.clone().filter(|jars| !jars.is_empty());
        let joined = given.map(|(name, list)| (name, Resource::join(list)));
        jars.map(|jars| ("jars", jars)).into_iter().chain(joined).collect()
    }
}

fn as_settings<'a>(lists: &'a [(&str, String)]) -> impl Iterator<Item = (&'a str, &'a str)> {
    lists.iter().filter_map(|(name, list)| Some((Flag::named(name)?.key, list.as_str())))
}

/// A query may hold a signature.
fn has_login_or_query(list: &str) -> bool {
    redact_urls(list) != list
        || list.split(',').any(|url| url.starts_with("http") && url.contains('?'))
}

fn short_option(key: &str) -> Option<&'static str> {
    match key {
        "spark.master" => Some("--master"),
        "spark.submit.deployMode" => Some("--deploy-mode"),
        _ => None,
    }
}
