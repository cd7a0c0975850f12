//! The `jvm` rules.
