//! Images and pods, against real registries and a real Kubernetes. Run these with `lab/test`.

mod check;
mod client_mode;
#[path = "../common/mod.rs"]
mod common;
mod connections;
mod delivery;
mod differential;
mod environments;
mod explain;
mod images;
mod inventory;
mod lean;
mod packages;
mod pods;
mod rebase;
mod registries;
#[path = "../fixtures/repository.rs"]
mod repository;
mod resilience;
mod scale;
mod schedulers;
mod team;
mod warm;
