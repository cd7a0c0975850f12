//! `viewfs:` as the default file system, with no fallback, and unknown to the node.

use crate::common::user::User;

#[test]
fn staging_the_store_and_sources_are_behind_mounts() {
    let mut user = User::with_ticket("alice");
    let shared = format!("{}.shared", user.scratch.path().display());
    user.shell(&format!("echo a >a.txt; hdfs dfs -mkdir {shared}; hdfs dfs -put a.txt {shared}"))
        .ok();
    user.add_to_core_site(&[
        ("fs.defaultFS", "viewfs://all"),
        ("fs.viewfs.mounttable.all.homedir", "/people/homes"),
        ("fs.viewfs.mounttable.all.link./people/homes", "hdfs://lab/user"),
        ("fs.viewfs.mounttable.all.link./data/shared", &format!("hdfs://lab{shared}")),
        ("fs.viewfs.mounttable.all.link./tmp", "hdfs://lab/tmp"),
        ("fs.viewfs.mounttable.all.link./app-logs", "hdfs://lab/app-logs"),
    ]);
    let mut run = user.start_waiting(&["--files", "viewfs://all/data/shared/*.txt"]);
    run.until("waiting\n");
    let id = run.so_far().application_id();
    let staged = user.hdfs_files(&format!("/user/alice/.sparkStaging/{id}"));
    assert!(staged.len() == 1 && staged[0].ends_with("__spark_conf__.zip"), "{staged:?}");
    let script = format!(
        "hdfs dfs -get /user/alice/.sparkStaging/{id}/*.zip; jar xf *.zip
        cat __spark_dist_cache__.properties | tr -d '\\\\'"
    );
    (user.shell(&script))
        .prints(&format!("hdfs://lab{shared}/a.txt#a.txt"))
        .prints("hdfs://lab/user/alice/.firepot/");
    run.release().prints("token for ha-hdfs:lab").prints("an executor wrote as alice");
    user.firepot(&[&["logs", &id]]).prints("an executor wrote as alice");
}
