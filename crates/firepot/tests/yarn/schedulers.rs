//! What schedulers read and send, on YARN.
