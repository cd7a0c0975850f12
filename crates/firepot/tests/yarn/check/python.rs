//! The `python` rules.
