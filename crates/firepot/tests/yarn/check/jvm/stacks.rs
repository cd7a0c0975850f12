//! Real stacks.
