//! Talking to Hadoop without a JVM: its configuration, file systems, RPC and log files.
//!
//! Every call blocks; the sockets live on a small runtime of this crate's own.
//!
//! ```no_run
//! use firepot_hadoop::{HadoopConf, open_file_system};
//!
//! let conf = HadoopConf::load(&["/etc/hadoop/conf".into()])?;
//! let home = conf.home_folder()?;
//! let files = open_file_system(&home, &conf)?.list(&home.path)?;
//! # anyhow::Ok(())
//! ```

mod binary;
mod codec;
mod conf;
mod conf_xml;
mod failover;
mod filesystem;
mod folder;
mod hdfs;
mod hdfs_writer;
mod identity;
mod ifile;
mod java_objects;
mod kerberos;
mod lzo;
mod mounts;
mod name_service;
mod rpc;
mod s3;
mod settle;
mod short_name;
mod simple_proxy;
mod tfile;
mod ticket_cache;
mod tokens;
mod window;

use std::sync::LazyLock;

pub use binary::read_java_string;
pub use conf::HadoopConf;
pub use filesystem::{FileSystem, Stat, explain_failure, is_supported, open_file_system};
pub use identity::PROXY_VARIABLE;
pub use ifile::IFile;
pub use kerberos::LOGIN_FIX;
pub use rpc::{RpcClient, RpcError, RpcService};
pub use tfile::TFile;
pub use tokens::Tokens;
use tokio::runtime::{Builder, Handle, Runtime};

fn io_runtime() -> &'static Handle {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        runtime.expect("the system can start a thread")
    });
    RUNTIME.handle()
}

/// A Java exception's message, without the stack trace that servers append.
fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default().trim()
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
