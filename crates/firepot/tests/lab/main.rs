//! firepot as users run it, against real Spark, Maven, HDFS and YARN. Run these with `lab/test`.

mod differential;
mod examples;
mod failures;
mod maven;
mod maven_project;
mod probe;
mod python;
mod runs;
mod stock;
mod store;
mod user;
