//! The options of spark-submit's own JVM, as Spark's launcher reads them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use firepot_content::read_text;
use firepot_report::refuse;

use crate::Environment;

/// Splits at blanks outside quotes. Unlike [`crate::split_words`], and as Spark's launcher does,
/// it lets a backslash escape anywhere but in single quotes.
pub fn split_as_launcher(text: &str) -> Result<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None | Some('"'), '\\') => match characters.next() {
                Some(escaped) => word.get_or_insert_default().push(escaped),
                None => refuse!("it ends in a backslash"; "write a backslash as \\\\"),
            },
            (Some(open), _) if open == character => quote = None,
            (None, '"' | '\'') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (None, _) if character.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    if let Some(quote) = quote {
        refuse!("a {quote} is never closed"; "close it, or put a backslash before it");
    }
    words.extend(word);
    Ok(words)
}

impl Environment {
    /// Those in the file `java-opts`.
    pub fn java_options_in_file(&self) -> Result<Vec<String>> {
        let text = self.path("SPARK_CONF_DIR").map(|conf| read_text(&conf.join("java-opts")));
        split_as_launcher(&text.and_then(Result::ok).unwrap_or_default())
            .context("cannot read java-opts")
    }

    pub fn java_options_in(&self, variable: &str) -> Result<Vec<String>> {
        split_as_launcher(self.get(variable).unwrap_or_default())
            .with_context(|| format!("cannot read {variable}"))
    }

    /// Each `-Dname=value` that spark-submit's JVM would get in any deploy mode.
    pub fn system_properties(&self) -> BTreeMap<String, String> {
        let options = [
            self.java_options_in("JAVA_TOOL_OPTIONS"),
            self.java_options_in_file(),
            self.java_options_in("SPARK_SUBMIT_OPTS"),
        ];
        let property = |option: String| {
            let pair = option.strip_prefix("-D")?;
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            Some((name.to_owned(), value.to_owned()))
        };
        options.into_iter().flatten().flatten().filter_map(property).collect()
    }
}
