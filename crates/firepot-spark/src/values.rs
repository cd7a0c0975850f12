//! Typed values of settings, read as Spark reads them.

use std::str::FromStr;

use anyhow::{Context, Result};
use firepot_report::refuse;

use crate::Settings;

impl Settings {
    fn parsed<T>(
        &self,
        key: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(setting) = self.setting(key) else { return Ok(None) };
        match parse(setting.value.trim()) {
            Some(value) => Ok(Some(value)),
            None => {
                refuse!("{key} is `{}` (from {})", setting.value, setting.origin; "use {expected}")
            }
        }
    }

    pub fn boolean(&self, key: &str) -> Result<Option<bool>> {
        self.parsed(key, "true or false", |text| text.to_lowercase().parse().ok())
    }

    pub fn number<T: FromStr>(&self, key: &str) -> Result<Option<T>> {
        self.parsed(key, "a number", |text| text.parse().ok())
    }

    pub fn positive(&self, key: &str) -> Result<Option<i32>> {
        self.parsed(key, "a whole number above 0", |text| {
            text.parse().ok().filter(|count| *count > 0)
        })
    }

    /// A bare number counts mebibytes.
    pub fn mebibytes(&self, key: &str) -> Result<Option<i64>> {
        self.size_in_mebibytes(key, 1 << 20)
    }

    pub fn size_in_mebibytes(&self, key: &str, bare_unit: i64) -> Result<Option<i64>> {
        self.parsed(key, "a whole number and a unit, such as 512m or 4g", |text| {
            Some(parse_bytes(text, bare_unit)? >> 20)
        })
    }

    pub fn milliseconds(&self, key: &str) -> Result<Option<i64>> {
        self.parsed(key, "a whole number and a unit, such as 30s or 1h", parse_milliseconds)
    }

    /// The heap of the driver or an executor, and its container with the overhead, in mebibytes.
    pub fn memory(&self, role: &str, default_factor: f64) -> Result<(i64, i64)> {
        let size = |name: &str| self.mebibytes(&format!("spark.{role}.{name}"));
        let heap = size("memory")?.unwrap_or(1024);
        let factor =
            self.number(&format!("spark.{role}.memoryOverheadFactor"))?.unwrap_or(default_factor);
        let by_factor =
            ((heap as f64 * factor) as i64).max(size("minMemoryOverhead")?.unwrap_or(384));
        let given = size("memoryOverhead")?
            .or(self.mebibytes(&format!("spark.yarn.{role}.memoryOverhead"))?);
        Ok((heap, heap + given.unwrap_or(by_factor)))
    }

    /// The items of a comma-separated value.
    pub fn list(&self, key: &str) -> Vec<&str> {
        let items = self.get(key).unwrap_or_default().split(',');
        items.map(str::trim).filter(|item| !item.is_empty()).collect()
    }

    /// The driver's JVM options: the administrator's defaults, then the user's.
    pub fn driver_java_options(&self) -> Result<Vec<String>> {
        self.java_options_split_by(|text| Ok(split_words(text)))
    }

    /// The same for a driver on this machine, whose options Spark splits in another way.
    pub fn java_options_split_by(
        &self,
        split: fn(&str) -> Result<Vec<String>>,
    ) -> Result<Vec<String>> {
        let mut options = Vec::new();
        for key in ["spark.driver.defaultJavaOptions", "spark.driver.extraJavaOptions"] {
            let words = split(self.get(key).unwrap_or_default());
            options.extend(words.with_context(|| format!("cannot read {key}"))?);
            if options.iter().any(|option| option.starts_with("-Xmx")) {
                refuse!("{key} sets the heap size with -Xmx"; "use --driver-memory or spark.driver.memory");
            }
        }
        Ok(options)
    }
}

pub fn parse_bytes(text: &str, bare_unit: i64) -> Option<i64> {
    let (number, unit) = split_unit(text)?;
    number.checked_mul(match unit.as_str() {
        "" => bare_unit,
        "b" => 1,
        unit => {
            let letter = unit.strip_suffix('b').unwrap_or(unit);
            1 << (10 * ["k", "m", "g", "t", "p"].iter().position(|known| *known == letter)? + 10)
        }
    })
}

pub fn parse_milliseconds(text: &str) -> Option<i64> {
    let (number, unit) = split_unit(text)?;
    number.checked_mul(match unit.as_str() {
        "us" => return Some(number / 1000),
        "" | "ms" => 1,
        "s" => 1000,
        "m" | "min" => 60_000,
        "h" => 3_600_000,
        "d" => 86_400_000,
        _ => return None,
    })
}

fn split_unit(text: &str) -> Option<(i64, String)> {
    let unit = text.trim_start_matches(|character: char| character.is_ascii_digit());
    Some((text[..text.len() - unit.len()].parse().ok()?, unit.to_lowercase()))
}

/// Splits JVM options as Spark does for a cluster: at blanks outside quotes, with a backslash
/// escaping only inside double quotes.
pub fn split_words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some('"'), '\\') => word.get_or_insert_default().extend(characters.next()),
            (Some(open), _) if open == character => quote = None,
            (None, '"' | '\'') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (None, ' ' | '\t' | '\r' | '\n') => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(value: &str) -> Settings {
        let mut settings = Settings::default();
        settings.derive("key", value);
        settings
    }

    #[test]
    fn sizes_take_sparks_units() {
        for (text, mebibytes) in
            [("512", 512), ("2G", 2048), ("1gb", 1024), ("2048k", 2), ("1t", 1 << 20)]
        {
            assert_eq!(with(text).mebibytes("key").unwrap(), Some(mebibytes), "{text}");
        }
        for text in ["1.5g", "g", "-1g", "4 g", "4gig", "99999999999p"] {
            assert!(with(text).mebibytes("key").is_err(), "{text}");
        }
    }

    #[test]
    fn words_split_at_blanks_outside_quotes() {
        let words = split_words(r#" -Da="x \"y\"" -Db='c:\d e'  '' -Dc=\n"#);
        assert_eq!(words, [r#"-Da=x "y""#, r"-Db=c:\d e", "", r"-Dc=\n"]);
    }
}
