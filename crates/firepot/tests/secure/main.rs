//! Kerberos, proxy users and failover, against a real KDC. Run these with `lab/test secure`.

#[path = "../common/mod.rs"]
mod common;
