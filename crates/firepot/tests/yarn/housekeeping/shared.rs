//! A team's store that every user reads.

use std::fs;

use super::{NOW, YARN, has};
use crate::common::probe::QUICK;
use crate::common::user::{CLIENT, CLUSTER, User, files_under, lab};

/// The store's URL, as `firepot.toml` now names it.
fn name_shared_store(team: &User) -> String {
    let root = format!("/tmp/{}/shared", team.name);
    team.write("firepot.toml", format!("[conf]\n'spark.firepot.sharedStore' = 'hdfs://{root}'"));
    root
}

#[test]
#[ignore = "slow"]
fn two_users_send_nothing_that_is_shared_and_the_node_fetches_it_once() {
    let mut user = User::newcomer();
    let (team, root) = (user.name.clone(), name_shared_store(&user));
    user.with_many_libraries();
    user.firepot(&[&["ship", "--shared"], &YARN]).ok();
    assert!(!user.hdfs_files(&root).iter().any(|file| file.ends_with("/app-1.jar")));

    for (name, mode, libraries) in [("a", &CLUSTER[..], 12), ("b", &CLIENT, 11)] {
        user.name = format!("{team}{name}");
        let loaded = format!("the executor loaded {libraries} libraries");
        user.firepot(&[&["run"], mode, &QUICK]).prints(&loaded);
        let own = user.hdfs_files(&format!("/user/{}/.firepot/v1/pieces", user.name));
        assert!(matches!(&own[..], [jar] if jar.ends_with("/app-1.jar")), "{own:?}");
        let private = format!("yarn/run/data/nm-local-dir/usercache/{}/filecache", user.name);
        let mut fetched = files_under(&lab().join(private));
        fetched.retain(|file| file.extension().is_some_and(|suffix| suffix == "jar"));
        assert!(fetched.iter().all(|jar| jar.ends_with("app-1.jar")), "{fetched:?}");
        // The next user lacks a library, and so one of the team's archives is not theirs.
        let pom = fs::read_to_string(user.folder.join("pom.xml")).unwrap();
        let (before, first) = pom.split_once("<dependency>").unwrap();
        user.write("pom.xml", format!("{before}{}", first.split_once("</dependency>").unwrap().1));
    }
    let log = fs::read_to_string(lab().join("yarn/run/log/NodeManager.log")).unwrap();
    let downloads = log.lines().filter(|line| line.contains("Downloading public resource"));
    let urls = downloads.filter_map(|line| line.split_once(&root)?.1.split(',').next());
    let mut urls = Vec::from_iter(urls);
    assert!(urls.iter().any(|url| url.ends_with("-jars.tar")), "{urls:?}");
    assert!(urls.iter().any(|url| url.contains("/libraries-")), "{urls:?}");
    assert!(urls.iter().any(|url| url.ends_with(".jar")), "{urls:?}");
    urls.sort();
    assert!(urls.windows(2).all(|pair| pair[0] != pair[1]), "{urls:?}");
    user.name = team;
    user.shell(&format!("hdfs dfs -rm -r {root}")).ok();
}

#[test]
fn a_shared_store_is_used_only_while_it_is_safe_and_on_offer() {
    let mut user = User::newcomer();
    let (team, root) = (user.name.clone(), name_shared_store(&user));
    user.write("job.py", "print(1)");
    let (jars, shared) = (user.sparks_own_jars(), ["--only", "shared"]);
    let job = ["job.py", &jars, "--name=platform"];
    user.firepot(&[&["ship", "--shared"], &job, &YARN]).ok();
    let plan = |user: &User| {
        let ran = user.firepot(&[&["run", "--dry-run", "--json"], &job, &CLUSTER]).ok();
        (ran.stdout.matches("already-stored").count(), ran.stderr)
    };

    user.name = format!("{team}a");
    assert_eq!(plan(&user).0, 2, "pyspark and Py4J");
    user.firepot(&[&["gc"], &shared]).fails_with(&format!("belongs to {team}"));
    user.name = format!("{team}b");
    let printed = user.firepot(&[&["ship", "--print=args"], &job, &CLUSTER]).ok().stdout;
    assert!(printed.contains("/.firepot/") && !printed.contains(&format!("{root}/")), "{printed}");

    user.name = team.clone();
    assert!(has(&user.gc(&[&shared, &["--release", "platform"]]), "published platform@", ""));
    assert_eq!(user.gc(&[&shared, &NOW]), [""; 0], "a submission may be on its way");
    assert_eq!(plan(&user).0, 0);
    let again = user.firepot(&[&["ship", "--shared", "--json"], &job, &YARN]).ok().json();
    assert_eq!((&again["shipment"]["bytes_sent"], plan(&user).0), (&0.into(), 2));

    user.shell(&format!("hdfs dfs -chmod 777 {root}/v1/pieces")).ok();
    let (stored, said) = plan(&user);
    assert!(stored == 0 && said.contains("can be written by other users (mode 777)"), "{said}");
}
