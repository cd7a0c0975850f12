//! Poetry's way of writing version ranges.

use crate::Wanted;

/// `^3.5`, `~3.5`, `*` and bare versions as standard specifiers. Those cannot say "or", so a
/// constraint with `|` allows any version.
pub fn from_poetry(constraint: &str) -> String {
    let clause = |text: &str| {
        let version = text.trim_start_matches(['^', '~', ' ']);
        let leading = |count: usize| version.split('.').take(count).collect::<Vec<_>>().join(".");
        match text.chars().next()? {
            '*' => None,
            '^' => {
                let zeros = version.split('.').take_while(|number| *number == "0").count();
                Some(format!(">={version},=={}.*", leading(zeros + 1)))
            }
            '~' if !text.starts_with("~=") => Some(format!(">={version},=={}.*", leading(2))),
            '0'..='9' if version.contains(char::is_alphabetic) => Some(format!("=={version}")),
            '0'..='9' => Wanted::release(text).map(|release| release.to_string()),
            _ => Some(text.to_owned()),
        }
    };
    let clauses = constraint.split(',').filter(|_| !constraint.contains('|'));
    clauses.map(str::trim).filter_map(clause).collect::<Vec<_>>().join(",")
}
