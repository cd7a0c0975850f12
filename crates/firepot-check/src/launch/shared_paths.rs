//! Whether a cluster's nodes are likely to see a path of this machine.

use std::net::IpAddr;
use std::path::Path;

use firepot_spark::{Master, Submission};

const NETWORK_FILE_SYSTEMS: [&str; 8] =
    ["nfs", "cifs", "smb", "lustre", "gpfs", "ceph", "beegfs", "fuse."];

pub(super) fn is_shared(path: &Path, submission: &Submission) -> bool {
    match submission.master {
        Master::Local => true,
        Master::Kubernetes => crate::cluster::is_mounted(path, &submission.settings),
        Master::Standalone if is_master_here(submission) => true,
        Master::Standalone | Master::Yarn => {
            is_on_network(path, &std::fs::read_to_string("/proc/self/mounts").unwrap_or_default())
        }
    }
}

/// Only workers on this machine can reach such a master.
fn is_master_here(submission: &Submission) -> bool {
    let url = submission.settings.get("spark.master").unwrap_or_default();
    let address = url.trim_start_matches("spark://").split(',').next().unwrap_or_default();
    let host = address.rsplit_once(':').unwrap_or_default().0.trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn is_on_network(path: &Path, mounts: &str) -> bool {
    let holding = mounts.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        let (folder, kind) = (fields.next()?.replace("\\040", " "), fields.next()?);
        path.starts_with(&folder).then_some((folder.len(), kind))
    });
    let innermost = holding.max_by_key(|(length, _)| *length);
    innermost.is_some_and(|(_, kind)| NETWORK_FILE_SYSTEMS.iter().any(|net| kind.starts_with(net)))
}

#[test]
fn the_innermost_mount_decides() {
    let mounts = "a / ext4 rw\nb:/ /my\\040home nfs4 rw\nc /my\\040home/tmp tmpfs rw";
    let shared = ["/my home/a", "/my home/tmp/a", "/my homes"]
        .map(|path| is_on_network(path.as_ref(), mounts));
    assert_eq!(shared, [true, false, false]);
}
