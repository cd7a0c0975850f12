//! A jar's manifest.

use std::collections::BTreeMap;

pub(crate) const PATH: &str = "META-INF/MANIFEST.MF";
const LONGEST_LINE: usize = 72;

/// An attribute of the main section.
pub fn attribute(manifest: &str, name: &str) -> Option<String> {
    let unfolded = manifest.replace("\r\n", "\n").replace('\r', "\n").replace("\n ", "");
    let mut pairs = unfolded
        .lines()
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.split_once(':'));
    pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim().to_owned())
}

/// The manifest without what is about the jar as a whole, such as the time of its build.
pub(crate) fn for_packages(manifest: &str) -> String {
    const KEPT: [&str; 5] =
        ["manifest-version", "multi-release", "sealed", "specification-", "implementation-"];
    let (mut in_main_section, mut keeps) = (true, true);
    let is_kept = |line: &&str| {
        in_main_section &= !line.trim_end_matches(['\r', '\n']).is_empty();
        if !line.starts_with(' ') {
            keeps =
                !in_main_section || KEPT.iter().any(|name| line.to_lowercase().starts_with(name));
        }
        keeps
    };
    manifest.split_inclusive('\n').filter(is_kept).collect()
}

pub(crate) fn write(attributes: &BTreeMap<String, String>) -> String {
    let mut manifest = String::from("Manifest-Version: 1.0\r\n");
    for (name, value) in attributes.iter().filter(|(name, _)| *name != "Manifest-Version") {
        let line = format!("{name}: {}", value.replace(['\r', '\n'], " "));
        let mut rest = line.as_str();
        while rest.len() >= LONGEST_LINE {
            let (head, tail) = rest.split_at(rest.floor_char_boundary(LONGEST_LINE - 1));
            manifest.extend([head, "\r\n "]);
            rest = tail;
        }
        manifest.extend([rest, "\r\n"]);
    }
    manifest + "\r\n"
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn long_values_fold_and_read_back(value in "[a.数][a.:数 ]{0,200}x") {
            let manifest = write(&BTreeMap::from([("Main-Class".to_owned(), value.clone())]));
            prop_assert!(manifest.lines().all(|line| line.len() <= LONGEST_LINE));
            prop_assert_eq!(attribute(&manifest, "main-class"), Some(value));
        }
    }
}
