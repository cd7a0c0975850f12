//! The `cluster` rules.
