//! The user name that Hadoop gives a Kerberos principal.

use regex::{Captures, Regex};

use crate::HadoopConf;
use crate::kerberos::default_realm;

pub(crate) const RULES_KEY: &str = "hadoop.security.auth_to_local";
/// `DEFAULT`, or `RULE:[PARTS:FORMAT](FILTER)s/FROM/TO/g/L`, as Hadoop's `KerberosName` reads them.
const RULE: &str =
    r"^\s*(?:DEFAULT|RULE:\[(\d+):([^\]]*)\](?:\(([^)]*)\))?(?:s/([^/]*)/([^/]*)/(g)?)?)/?(L)?";

/// `None` if no rule applies, or if one needs more of Java's patterns than Rust's have.
pub(crate) fn of(principal: &str, conf: &HadoopConf) -> Option<String> {
    apply(&conf.get_or(RULES_KEY, "DEFAULT"), principal, default_realm)
}

fn apply(mut rules: &str, principal: &str, own_realm: fn() -> Option<String>) -> Option<String> {
    let Some((name, realm)) = principal.rsplit_once('@') else {
        return Some(principal.to_owned());
    };
    let parts: Vec<&str> = [realm].into_iter().chain(name.split('/')).collect();
    let grammar = Regex::new(RULE).expect("it is valid");
    loop {
        let rule = grammar.captures(rules)?;
        rules = &rules[rule[0].len()..];
        let group = |index| rule.get(index).map(|found| found.as_str());
        let result = match group(1) {
            None if own_realm().is_none_or(|own| own == realm) => parts[1].to_owned(),
            Some(count) if count.parse() == Ok(parts.len() - 1) => {
                let base = fill(&rule[2], |index| parts.get(index).copied());
                if let Some(filter) = group(3)
                    && !Regex::new(&format!("^(?:{filter})$")).ok()?.is_match(&base)
                {
                    continue;
                }
                match group(4) {
                    Some(from) => {
                        let to = |found: &Captures| {
                            fill(&rule[5], |index| Some(found.get(index)?.as_str()))
                        };
                        let limit = usize::from(group(6).is_none());
                        Regex::new(from).ok()?.replacen(&base, limit, to).into_owned()
                    }
                    None => base,
                }
            }
            _ => continue,
        };
        let is_plain = !result.is_empty() && !result.contains(['/', '@']);
        return is_plain.then(|| if group(7).is_some() { result.to_lowercase() } else { result });
    }
}

/// Replaces `$0` to `$9`. A backslash quotes the next character.
fn fill<'a>(template: &str, part: impl Fn(usize) -> Option<&'a str>) -> String {
    let (mut filled, mut characters) = (String::new(), template.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => filled.extend(characters.next()),
            '$' => filled.extend(characters.next().and_then(|next| part(next.to_digit(10)? as _))),
            _ => filled.push(character),
        }
    }
    filled
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn own_realm() -> Option<String> {
        Some("OWN.TEST".into())
    }

    #[test]
    fn the_first_rule_that_fits_decides() {
        let rules = r"RULE:[2:$1/$2@$0](nightly/.*@OWN\.TEST)s/.*/batch/
            DEFAULT
            RULE:[1:$1@$0](.*@AD\.TEST)s/@.*///L
            RULE:[1:$1](.*-.*)s/-/_/g RULE:[2:$2;$1](admin;.*)s/admin;(.*)/$1_root/";
        for (principal, name) in [
            ("alice@OWN.TEST", Some("alice")),
            ("etl/edge@OWN.TEST", Some("etl")),
            ("nightly/edge@OWN.TEST", Some("batch")),
            ("Carol@AD.TEST", Some("carol")),
            ("a-b-c@FAR.TEST", Some("a_b_c")),
            ("dan/admin@FAR.TEST", Some("dan_root")),
            ("eve@FAR.TEST", None),
            ("bob", Some("bob")),
        ] {
            assert_eq!(apply(rules, principal, own_realm).as_deref(), name, "{principal}");
        }
        assert_eq!(apply("RULE:[1:$1]s/(?<=a)b// DEFAULT", "ab@OWN.TEST", own_realm), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_rules_give_a_plain_name_or_none(
            rules in r"(DEFAULT|RULE:\[[012]:[$012@/]{0,5}\](\([a.*@\[]{0,4}\))?(s/[a.*(]{0,3}/[$1b\\]{0,3}/g?)?| |/L){0,4}",
            principal in "[a/@]{0,4}@OWN.TEST",
        ) {
            let name = apply(&rules, &principal, own_realm);
            assert!(name.is_none_or(|name| !name.is_empty() && !name.contains(['/', '@'])));
        }
    }
}
