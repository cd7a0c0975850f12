//! After a kill in mid-push, the next push gives the same image.

use std::time::Instant;

use crate::common::chance::Chance;
use crate::common::user::User;
use crate::team::{SPARK_4, by_digest};

#[test]
#[ignore = "slow"]
fn a_push_that_is_killed_anywhere_spoils_nothing() {
    let (mut user, mut chance) = (User::of_team("4.1.4"), Chance(6));
    user.variables.push(("FIREPOT_CACHE_DIR", user.cache().display().to_string()));
    user.write("job.py", "import pyspark");
    let image = ["image", "--base", SPARK_4, "--push"];
    let push = |name: &str| user.firepot(&[&image, &[&user.repository(name)]]).ok().stdout;
    // The first also reads the base.
    push("first");
    user.write("weights.bin", chance.bytes(8 << 20));
    let began = Instant::now();
    push("timed");
    let (span, mut hits) = (began.elapsed(), 0);
    for round in 0..8 {
        user.write("weights.bin", chance.bytes(8 << 20));
        let name = format!("killed{round}");
        let command = || user.firepot_command(&[&image, &[&user.repository(&name)]]);
        hits += (0..2).filter(|_| chance.kill(command(), span)).count();
        let pushed = push(&name);
        // The registry checks each blob's digest, and must have every one that the manifest names.
        let layers = user.manifest(&pushed)["layers"].clone();
        let last =
            layers.as_array().unwrap().last().unwrap()["digest"].as_str().unwrap().to_owned();
        let by_digest = by_digest(&pushed);
        let (host, path) = by_digest.split_once('@').unwrap().0.split_once('/').unwrap();
        user.shell(&format!("curl -fsS http://{host}/v2/{path}/blobs/{last} | sha256sum"))
            .prints(&last[7..]);
        user.shell("rm -r ../cache/v1/entries/gzip-*").ok();
        let digest = |reference: &str| reference.split_once('@').unwrap().1.to_owned();
        assert_eq!(digest(&push(&format!("whole{round}"))), digest(&pushed));
    }
    assert!(hits >= 4, "only {hits} kills came in time");
}
