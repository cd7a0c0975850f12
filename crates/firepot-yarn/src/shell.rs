//! Quoting for a container's command.
//!
//! The NodeManager first replaces `{{NAME}}`, every `}}` and markers such as `<LOG_DIR>`, then puts
//! the line inside `bash -c "..."`. Text thus passes one substitution and two shells.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

/// One word that arrives byte for byte. Nothing in it means anything to YARN or the outer shell.
pub(crate) fn exact(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_./:=,+@-".contains(&byte);
    if !text.is_empty() && text.bytes().all(is_plain) {
        return text.to_owned();
    }
    let mut word = String::from(r"\$'");
    for byte in text.bytes() {
        let _ = if is_plain(byte) {
            write!(word, "{}", byte as char)
        } else {
            write!(word, r"\x{byte:02x}")
        };
    }
    word + "'"
}

/// As [`exact`], except for the placeholders that Spark documents for JVM options.
pub(crate) fn with_placeholders(text: &str) -> String {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\{\{[A-Za-z_][A-Za-z0-9_]*\}\}|<LOG_DIR>|<CPS>").expect("valid")
    });
    let mut word = String::new();
    let mut rest = 0;
    for found in PLACEHOLDER.find_iter(text) {
        if found.start() > rest {
            word += &exact(&text[rest..found.start()]);
        }
        let _ = write!(word, "'{}'", found.as_str());
        rest = found.end();
    }
    if rest < text.len() || word.is_empty() {
        word += &exact(&text[rest..]);
    }
    word
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// What a program would get for `word` in a container whose `X` is "a b".
    fn through_a_container(word: &str) -> String {
        let line = format!("printf %s {word}")
            .replace("<LOG_DIR>", "/logs")
            .replace("{{", "$")
            .replace("}}", "");
        let output = Command::new("bash")
            .arg("-c")
            .arg(format!("exec bash -c \"{line}\""))
            .env("X", "a b")
            .output()
            .unwrap();
        String::from_utf8(output.stdout).unwrap()
    }

    #[test]
    fn placeholders_are_filled_and_the_rest_is_kept() {
        let word = with_placeholders(r#"-Da={{X}}y<LOG_DIR>/{"b":{"c":`$X`}}"#);
        assert_eq!(through_a_container(&word), r#"-Da=a by/logs/{"b":{"c":`$X`}}"#);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_text_arrives_unchanged(text in r#"([ -~\n\r\t数😀]|\{\{X\}\}|<LOG_DIR>|\\\\){0,16}"#) {
            prop_assert_eq!(through_a_container(&exact(&text)), text);
        }
    }
}
