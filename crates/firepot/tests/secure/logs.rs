//! A driver's output, from its node through SPNEGO and from each kind of aggregated file.

use crate::common::probe::QUICK;
use crate::common::user::{CLUSTER, User, eventually};
use crate::realm::state;

#[test]
fn from_the_node_through_spnego() {
    let user = User::with_ticket("alice");
    user.shell("curl -so /dev/null -w '%{http_code}' http://secure-node:8042/ws/v1/node")
        .prints("401");
    let mut run = user.start_waiting(&[]);
    // Nothing is aggregated while the job runs.
    run.until("waiting\n");
    let id = run.so_far().application_id();
    user.firepot(&[&["logs", &id]]).prints("waiting");
    user.firepot(&[&["kill", &id]]).ok();
    run.release().fails_with("killed");
}

#[test]
fn from_each_aggregated_format() {
    let user = User::with_ticket("alice");
    let expected = user.shell("java 'Whoami$Lines'").ok().stdout;
    // The lab's own setting comes last.
    for (format, codec) in [("TFile", "lzo"), ("TFile", "gz"), ("IFile", "gz")] {
        user.tell_lab(&format!("aggregate {format} {codec}"));
        let ran =
            user.firepot(&[&["run", "whoami.jar", "--class", "Whoami$Lines"], &CLUSTER, &QUICK]);
        assert!(ran.stdout == expected, "{format} {codec}: {}", ran.stderr);
        let id = ran.application_id();
        eventually("the node has dropped its copy", || {
            !state().join("log/containers").join(&id).exists()
        });
        let folder = format!("/app-logs/alice/bucket-logs-{}/*/{id}", format.to_lowercase());
        let size: usize = user
            .shell(&format!("hdfs dfs -stat %b '{folder}/*'"))
            .ok()
            .stdout
            .trim()
            .parse()
            .unwrap();
        assert!(size < expected.len(), "{format} {codec}");
        assert!(user.firepot(&[&["logs", &id]]).ok().stdout == expected, "{format} {codec}");
    }
}
