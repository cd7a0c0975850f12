//! What the YARN and Kubernetes tests share. Neither uses all of it.
#![allow(dead_code)]

pub mod bucket;
pub mod chance;
pub mod many_jars;
pub mod mirror;
pub mod probe;
pub mod rules;
pub mod servers;
pub mod user;
pub mod warmth;
