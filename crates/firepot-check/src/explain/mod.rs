//! The cause of a failed run, from its log.
