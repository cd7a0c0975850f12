//! Code from a store, on a fixed image.
