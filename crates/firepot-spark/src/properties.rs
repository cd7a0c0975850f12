//! Java's properties format, as in `spark-defaults.conf` and the files sent to a cluster.

use std::fmt::Write;

use anyhow::{Context, Result};

const BLANK: [char; 3] = [' ', '\t', '\x0c'];

/// The pairs in order, as `java.util.Properties.load` reads them.
pub fn parse(text: &str) -> Result<Vec<(String, String)>> {
    let text = text.replace("\r\n", "\n");
    let mut lines = text.split(['\n', '\r']).map(|line| line.trim_start_matches(BLANK)).zip(1..);
    let mut pairs = Vec::new();
    while let Some((first, number)) = lines.next() {
        if first.is_empty() || first.starts_with(['#', '!']) {
            continue;
        }
        let mut line = first.to_owned();
        while (line.len() - line.trim_end_matches('\\').len()) % 2 == 1 {
            line.pop();
            line.push_str(lines.next().map_or("", |(next, _)| next));
        }
        let (key, value) = split_pair(&line);
        let pair = unescape(key).zip(unescape(value));
        pairs.push(pair.with_context(|| {
            format!(
                "line {number} has a \\u without four hexadecimal digits; write a backslash as \\\\"
            )
        })?);
    }
    Ok(pairs)
}

fn split_pair(line: &str) -> (&str, &str) {
    let mut escaped = false;
    let is_separator = |character: char| {
        let found = !escaped && (BLANK.contains(&character) || matches!(character, '=' | ':'));
        escaped = !escaped && character == '\\';
        found
    };
    let (key, rest) = line.split_at(line.find(is_separator).unwrap_or(line.len()));
    let rest = rest.trim_start_matches(BLANK);
    (key, rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start_matches(BLANK))
}

fn unescape(text: &str) -> Option<String> {
    // Through UTF-16, since two \u escapes may be the halves of one character.
    let mut units = Vec::with_capacity(text.len());
    let mut characters = text.chars();
    while let Some(mut character) = characters.next() {
        if character == '\\' {
            character = match characters.next() {
                Some('u') => {
                    let mut digits = (0..4).map(|_| characters.next()?.to_digit(16));
                    units.push(digits.try_fold(0, |unit, digit| Some(unit * 16 + digit?))? as u16);
                    continue;
                }
                Some('t') => '\t',
                Some('n') => '\n',
                Some('r') => '\r',
                Some('f') => '\x0c',
                Some(other) => other,
                None => break,
            };
        }
        units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
    }
    Some(String::from_utf16_lossy(&units))
}

/// One `key=value` line per pair, for a reader that decodes UTF-8, as Spark's do.
pub fn write<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let mut text = String::new();
    for (key, value) in pairs {
        escape(key, true, &mut text);
        text.push('=');
        escape(value, false, &mut text);
        text.push('\n');
    }
    text
}

fn escape(text: &str, is_key: bool, out: &mut String) {
    for (index, character) in text.char_indices() {
        let needs_backslash = match character {
            '\\' => true,
            ' ' => is_key || index == 0,
            '=' | ':' | '#' | '!' => is_key,
            _ => false,
        };
        if character.is_ascii_control() {
            let _ = write!(out, "\\u{:04x}", character as u32);
        } else {
            out.extend(needs_backslash.then_some('\\').into_iter().chain([character]));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn reads_every_form_that_java_does() {
        for (text, key, value) in [
            ("a b", "a", "b"),
            ("  a \t = b c\r\n", "a", "b c"),
            ("# x\\\n! y\na:b=c", "a", "b=c"),
            ("a=one \\\r\n    two", "a", "one two"),
            ("a=b\\\\\n", "a", "b\\"),
            ("a\\ b\\=c", "a b=c", ""),
            ("a==b", "a", "=b"),
            ("a=\\u6570据\\ud83d\\ude00\\t\\q", "a", "数据😀\tq"),
        ] {
            assert_eq!(parse(text).unwrap(), [(key.into(), value.into())], "{text:?}");
        }
    }

    #[test]
    fn a_broken_escape_names_its_line() {
        assert!(parse("a=1\nb=C:\\users").unwrap_err().to_string().starts_with("line 2"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_is_written_reads_back(key in "[a=:#! \\\\\n\r\t数]{1,8}", value in "(?s).{0,20}") {
            prop_assert_eq!(parse(&write([(&*key, &*value)])).unwrap(), [(key, value)]);
        }

        #[test]
        fn no_text_panics(text in "[a=u0 \\\\\n\r数]{0,30}") {
            let _ = parse(&text);
        }
    }
}
