//! The `launch` rules.
