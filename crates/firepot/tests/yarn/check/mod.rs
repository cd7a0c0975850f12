//! `firepot check` and `explain`, against what stock Spark really does.

mod archives;
mod cluster;
mod explain;
mod jvm;
mod launch;
mod python;
