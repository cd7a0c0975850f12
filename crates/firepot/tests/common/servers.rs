//! Servers that a test starts for itself, among them a standalone Spark cluster.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use super::user::{User, eventually};

/// A port of the loopback address on which nothing listens.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// It ends with the test.
pub struct Server {
    process: Child,
    pub port: u16,
}

impl Server {
    /// `command` is given a free port of the loopback address, and this waits until it listens.
    pub fn start(command: impl FnOnce(&str) -> Command) -> Self {
        let port = free_port();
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
    /// A master with no REST server, and a worker with one core.
    pub fn standalone(&self) -> Standalone {
        let master = self.spark_master(None, "");
        let url = format!("spark://127.0.0.1:{}", master.port);
        Standalone { _daemons: [self.spark_worker(&url, 1, 0), master], url }
    }

    /// `options` are for its JVM.
    pub fn spark_master(&self, rest_port: Option<u16>, options: &str) -> Server {
        let rest = match rest_port {
            Some(port) => {
                format!("-Dspark.master.rest.enabled=true -Dspark.master.rest.port={port}")
            }
            None => "-Dspark.master.rest.enabled=false".to_owned(),
        };
        let master = self.spark_daemon(
            "master.Master",
            &format!("{rest} {options}"),
            &["--webui-port", "0"],
        );
        if let Some(port) = rest_port {
            // Each master starts as a standby, and with no options stays one only for a moment.
            let ask = format!("curl -s http://127.0.0.1:{port}/v1/submissions/status/none");
            eventually("REST is served", || {
                let answer = self.shell(&ask).stdout;
                answer.contains("success") && !(options.is_empty() && answer.contains("not alive"))
            });
        }
        master
    }

    /// Its work folder is `worker` in the user's scratch folder.
    pub fn spark_worker(&self, masters: &str, cores: u32, web_port: u16) -> Server {
        let (cores, web_port) = (cores.to_string(), web_port.to_string());
        let args = ["--cores", &cores, "--webui-port", &web_port, "--work-dir", "worker", masters];
        self.spark_daemon("worker.Worker", "", &args)
    }

    fn spark_daemon(&self, class: &str, options: &str, args: &[&str]) -> Server {
        Server::start(|port| {
            let class = format!("org.apache.spark.deploy.{class}");
            let own = [&class, "--host", "127.0.0.1", "--port", port];
            let mut command = self.command(self.spark_home.join("bin/spark-class"), &own);
            command
                .args(args)
                .current_dir(self.scratch.path())
                .env("LC_ALL", "C.UTF-8")
                .env("SPARK_DAEMON_JAVA_OPTS", format!("-XX:TieredStopAtLevel=1 {options}"));
            command
        })
    }
}
