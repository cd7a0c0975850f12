//! Cleaning the cache and stores on demand.
