//! The `archives` rules.
