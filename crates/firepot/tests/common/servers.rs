//! Servers that a test starts for itself, among them a standalone Spark cluster.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use super::user::{User, eventually};

/// It ends with the test.
pub struct Server {
    process: Child,
    pub port: u16,
}

impl Server {
    /// `command` is given a free port of the loopback address, and this waits until it listens.
    pub fn start(command: impl FnOnce(&str) -> Command) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let process =
            command(&port.to_string()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let server = Self { process, port };
        eventually("the server listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

pub struct Standalone {
    pub url: String,
    _daemons: [Server; 2],
}

impl User {
    /// A master and a worker with one core.
    pub fn standalone(&self) -> Standalone {
        let daemon = |class: &str, args: &[&str]| {
            Server::start(|port| {
                let class = format!("org.apache.spark.deploy.{class}");
                let own = [&class, "--host", "127.0.0.1", "--port", port, "--webui-port", "0"];
                let mut command = self.command(self.spark_home.join("bin/spark-class"), &own);
                command
                    .args(args)
                    .current_dir(self.scratch.path())
                    .env("LC_ALL", "C.UTF-8")
                    .env("SPARK_MASTER_OPTS", "-Dspark.master.rest.enabled=false");
                command
            })
        };
        let master = daemon("master.Master", &[]);
        let url = format!("spark://127.0.0.1:{}", master.port);
        let worker = daemon("worker.Worker", &["--cores", "1", "--work-dir", "worker", &url]);
        Standalone { url, _daemons: [worker, master] }
    }
}
