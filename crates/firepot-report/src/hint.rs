//! Attaches the fix to an error, so that it can be shown after the cause chain.

use std::error::Error;
use std::{fmt, io};

/// One link of an error chain that holds advice rather than a cause.
#[derive(Debug)]
struct Hinted {
    hint: String,
    error: anyhow::Error,
}

impl fmt::Display for Hinted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "hint: {}", self.hint)
    }
}

impl Error for Hinted {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.error.as_ref())
    }
}

pub trait Hint {
    /// Says what the user can do about this error.
    fn hint(self, hint: impl Into<String>) -> anyhow::Error;
}

impl<E: Into<anyhow::Error>> Hint for E {
    fn hint(self, hint: impl Into<String>) -> anyhow::Error {
        Hinted { hint: hint.into(), error: self.into() }.into()
    }
}

pub trait WithHint<T> {
    /// [`Hint::hint`] for the error side of a result.
    fn with_hint(self, hint: impl Into<String>) -> anyhow::Result<T>;
}

impl<T, E: Into<anyhow::Error>> WithHint<T> for Result<T, E> {
    fn with_hint(self, hint: impl Into<String>) -> anyhow::Result<T> {
        self.map_err(|error| error.hint(hint))
    }
}

/// What went wrong, outermost first, without the hints.
pub fn causes(error: &anyhow::Error) -> Vec<String> {
    let causes = error.chain().filter(|link| !link.is::<Hinted>());
    let mut causes: Vec<String> = causes.map(ToString::to_string).collect();
    // Some libraries repeat their source's text in their own.
    causes.dedup_by(|inner, outer| outer.ends_with(inner.as_str()));
    causes
}

pub fn hints(error: &anyhow::Error) -> Vec<&str> {
    let hinted = error.chain().filter_map(|link| link.downcast_ref::<Hinted>());
    let mut hints = Vec::from_iter(hinted.map(|link| link.hint.as_str()));
    // Any write can meet a full disk, and the advice given for its other failures does not fit.
    let mut failures = error.chain().filter_map(|link| link.downcast_ref::<io::Error>());
    if failures.any(|failure| failure.kind() == io::ErrorKind::StorageFull) {
        hints = vec!["free some space there; `firepot gc --max-size SIZE` shrinks the cache"];
    }
    hints
}

/// Returns early with an error and its fix: `refuse!("no {thing}"; "make a {thing}")`.
#[macro_export]
macro_rules! refuse {
    ($($message:expr),+; $($hint:expr),+ $(,)?) => {
        return Err($crate::Hint::hint(::anyhow::anyhow!($($message),+), format!($($hint),+)).into())
    };
}

#[cfg(test)]
mod tests {
    use anyhow::{Context, anyhow};

    use super::*;

    #[test]
    fn hints_survive_added_context_and_stay_out_of_the_causes() {
        let result: anyhow::Result<()> = Err(anyhow!("inner")).with_hint("fix it");
        let error = result.context("outer").unwrap_err();
        assert_eq!(causes(&error), ["outer", "inner"]);
        assert_eq!(hints(&error), ["fix it"]);
    }
}
