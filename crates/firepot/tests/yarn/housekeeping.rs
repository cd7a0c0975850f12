//! `gc`, and the shared store.
