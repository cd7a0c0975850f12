//! Ways of logging in to Kubernetes, and connections to it that drop.

use std::io::copy;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread::{sleep, spawn};
use std::time::Duration;

use serde_json::json;

use crate::common::user::{Ran, User};
use crate::team::{K8S, SPARK_4};

/// A way to the API server that cuts each connection after a second. Returns its port.
fn dropping_proxy() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect("127.0.0.1:443").unwrap();
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                spawn(move || copy(&mut from, &mut to));
            }
            spawn(move || {
                sleep(Duration::from_secs(1));
                [client, server].map(|end| end.shutdown(Shutdown::Both))
            });
        }
    });
    port
}

#[test]
fn an_exec_plugin_logs_in_and_every_line_arrives_once_over_dropped_connections() {
    let user = User::of_team("4.1.4");
    let token = user.shell("kubectl create token spark").ok().stdout;
    let version = "client.authentication.k8s.io/v1";
    let answer = json!({ "apiVersion": version, "kind": "ExecCredential", "status": { "token": token.trim() } });
    let plugin = json!({ "apiVersion": version, "command": "echo", "args": [answer.to_string()], "interactiveMode": "Never" });
    let server = format!("https://127.0.0.1:{}", dropping_proxy());
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "it",
        "contexts": [{ "name": "it", "context": { "cluster": "it", "user": "it" } }],
        "clusters": [{ "name": "it", "cluster": { "server": server, "certificate-authority": std::env::var("LAB_CA").unwrap() } }],
        "users": [{ "name": "it", "user": { "exec": plugin } }],
    });
    let job = "import time, pyspark\nfor number in range(3000):\n    print('line', number, flush=True)\n    time.sleep(0.002)";
    user.write("../kubeconfig", config.to_string()).write("job.py", job);
    let image = ["run", "--base", SPARK_4, "--push", &user.repository("job")];
    let mut command = user.firepot_command(&[&image, &K8S, &["--master", "k8s://"]]);
    let ran = Ran::of(command.env("KUBECONFIG", "../kubeconfig")).ok();
    let numbers = ran.stdout.lines().filter_map(|line| line.strip_prefix("line "));
    assert_eq!(Vec::from_iter(numbers), Vec::from_iter((0..3000).map(|number| number.to_string())));
}

#[test]
fn inside_a_pod_its_service_account_logs_in() {
    let user = User::of_team("4.1.4");
    let folder = "/run/secrets/kubernetes.io/serviceaccount";
    let script = format!(
        "token=$(kubectl create token spark) unshare --mount sh -ec 'mount -t tmpfs tmpfs /run; mkdir -p {folder}; cd {folder}
        printf $token >token; printf spark >namespace; cp $LAB_CA ca.crt; unset KUBECONFIG
        HOME=/nowhere KUBERNETES_SERVICE_HOST=10.96.0.1 KUBERNETES_SERVICE_PORT=443 \"$0\" status spark:absent' '{}'",
        env!("CARGO_BIN_EXE_firepot")
    );
    user.shell(&script).fails_with("there is no pod spark:absent");
}
