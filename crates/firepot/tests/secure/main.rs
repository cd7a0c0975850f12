//! Kerberos, proxy users and failover, against a real KDC. Run these with `lab/test secure`.

#[path = "../common/mod.rs"]
mod common;

mod differential;
mod failover;
mod hand_over;
mod logins;
mod logs;
mod realm;
mod viewfs;
mod without_kerberos;
