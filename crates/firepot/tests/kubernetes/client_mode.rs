//! A driver on this machine, with executors in pods.
