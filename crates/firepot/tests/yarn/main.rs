//! firepot as users run it, against real Spark, Maven, HDFS and YARN. Run these with `lab/test`.

mod builds;
mod check;
#[path = "../common/mod.rs"]
mod common;
mod differential;
mod environments;
mod examples;
mod failures;
mod grammar;
mod housekeeping;
mod maven;
mod maven_project;
mod packages;
mod python;
mod resilience;
mod runs;
mod scale;
mod schedulers;
mod shell;
mod sources;
mod standalone;
mod stock;
mod store;
mod warm;
