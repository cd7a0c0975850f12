//! Choosing among Python versions by the wheels that the project's packages have.

use std::collections::BTreeMap;

use crate::pin::Pin;

/// The first of `pythons` for which the fewest packages would have to be built from source.
pub(crate) fn best_python(pythons: &[u64], pins: &[Pin]) -> Option<u64> {
    let mut wheels: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
    for pin in pins {
        wheels.entry(&pin.name).or_default().extend(&pin.wheels);
    }
    let lacking = |python: &u64| {
        wheels.values().filter(|names| !names.iter().any(|name| fits(name, *python))).count()
    };
    pythons.iter().copied().min_by_key(lacking)
}

fn fits(wheel: &str, python: u64) -> bool {
    let mut tags = wheel.rsplit('-');
    let (Some(platform), Some(abi), Some(interpreters)) = (tags.next(), tags.next(), tags.next())
    else {
        return false;
    };
    let accepts =
        |tag: &str| match tag.strip_prefix("cp3").and_then(|minor| minor.parse::<u64>().ok()) {
            Some(minor) => minor == python || abi == "abi3" && minor < python,
            None => tag.starts_with("py3"),
        };
    (platform.starts_with("any") || platform.contains("linux"))
        && interpreters.split('.').any(accepts)
}

#[test]
fn the_newest_python_that_has_the_wheels_wins() {
    let pin = |name: &str, tags: &[&str]| Pin {
        name: name.into(),
        wheels: tags.iter().map(|tags| format!("{name}-1-{tags}.whl")).collect(),
        ..Pin::default()
    };
    let pins = [
        pin(
            "a",
            &[
                "cp310-cp310-manylinux1_x86_64",
                "cp311-cp311-manylinux1_x86_64",
                "cp312-cp312-win32",
            ],
        ),
        pin("b", &["cp38-abi3-manylinux1_x86_64"]),
        pin("c", &["py2.py3-none-any"]),
        pin("only-source", &[]),
    ];
    assert_eq!(best_python(&[13, 12, 11, 10], &pins), Some(11));
    assert_eq!(best_python(&[13, 12], &pins), Some(13));
}
