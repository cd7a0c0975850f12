//! The `explain` rules.
