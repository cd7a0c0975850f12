//! The coordinates to resolve together.

use anyhow::Result;
use firepot_report::refuse;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Wish {
    /// Each is `group:artifact:version`.
    pub(crate) coordinates: Vec<String>,
    /// Asks for that jar alone, with no dependencies. Spark's coordinates cannot say this.
    pub(crate) classifier: Option<&'static str>,
}

impl Wish {
    /// From the items of `--packages`, in which Spark also takes `/` for `:`.
    pub fn of(items: &[&str]) -> Result<Self> {
        let coordinates: Vec<String> = items.iter().map(|item| item.replace('/', ":")).collect();
        for (item, coordinate) in items.iter().zip(&coordinates) {
            if item.contains(['[', ']', '(']) && !item.ends_with([']', '[', ')']) {
                refuse!(
                    "the range in `{item}` is cut short, since Spark splits --packages at commas";
                    "write the version as `1.+` or `latest.release`"
                );
            } else if !has_parts(coordinate, 3) {
                refuse!("`{}` is not a Maven coordinate", crate::without_logins(item); "write it as GROUP:ARTIFACT:VERSION");
            }
        }
        Ok(Self { coordinates, classifier: None })
    }
}

pub(crate) fn has_parts(coordinate: &str, count: usize) -> bool {
    let mut parts = coordinate.split([':', '/']);
    parts.clone().count() == count && parts.all(|part| !part.trim().is_empty())
}
