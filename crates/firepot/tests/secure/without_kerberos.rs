//! Proxy users under simple authentication. These run in the plain YARN lab.

use crate::common::user::{CLUSTER, User};

#[test]
fn the_cluster_decides_who_may_act_for_whom() {
    let user = User { name: "scheduler".into(), ..User::without_ticket() };
    let ran = user.run_natively(&["--proxy-user", "bob"]).prints("an executor wrote as bob");
    assert_eq!(
        user.firepot(&[&["status", &ran.application_id(), "--json"]]).ok().json()["user"],
        "bob"
    );
    for command in [&["run", "whoami.jar"], &["ship", "whoami.jar"]] {
        (user.firepot(&[command, &CLUSTER, &["--proxy-user", "carol"]]))
            .fails_with("scheduler is not allowed to impersonate carol");
    }
    user.shell("hdfs dfs -ls /user/carol").fails_with("No such file");
}
