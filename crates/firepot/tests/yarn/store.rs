//! The store on HDFS: reuse, privacy, races and clean-up.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use crate::common::probe::{QUICK, facts};
use crate::common::user::{CLIENT, CLUSTER, Ran, User, eventually, files_under, lab};

const PROBE: [&str; 2] = ["run", "probe.jar"];
const NO_WORK: [&str; 2] = ["--", "none"];

/// What the node has fetched for the user, apart from each run's configuration.
fn on_node(user: &User) -> Vec<PathBuf> {
    let mut files = files_under(
        &lab().join(format!("yarn/run/data/nm-local-dir/usercache/{}/filecache", user.name)),
    );
    files.retain(|file| file.extension().is_some_and(|suffix| suffix == "jar"));
    files
}

fn stored(user: &User) -> Vec<String> {
    user.hdfs_files(&format!("/user/{}/.firepot/v1/pieces", user.name))
}

#[test]
fn only_what_changed_is_sent_or_fetched() {
    let user = User::newcomer();
    user.with_many_libraries();
    let run = |mode: &[&str]| {
        let ran = user.firepot(&[&["run", "--json"], mode, &QUICK]).ok();
        assert!(ran.stderr.contains("the executor loaded 12 libraries"), "{}", ran.stderr);
        (ran.json()["shipment"]["bytes_sent"].as_u64().unwrap(), ran.stderr)
    };
    assert!(run(&CLUSTER).0 > 300_000_000);
    let (fetched, pieces) = (on_node(&user), stored(&user));
    assert!(pieces.len() <= 6, "the libraries are not grouped: {pieces:?}");

    assert!(run(&CLUSTER).0 < 100_000);
    assert_eq!(run(&CLIENT).0, 0);
    assert_eq!((on_node(&user), stored(&user)), (fetched.clone(), pieces.clone()));

    user.edit("src/main/java/Job.java", "first edition", "second edition");
    let (sent, output) = run(&CLUSTER);
    assert!(sent < 100_000 && output.contains("second"));
    let new: Vec<String> =
        stored(&user).into_iter().filter(|piece| !pieces.contains(piece)).collect();
    assert!(matches!(&new[..], [jar] if jar.ends_with("/app-1.jar")), "{new:?}");
    assert_eq!(on_node(&user).len(), fetched.len() + 1);

    let user = user.with_plain_folder();
    user.with_many_libraries();
    let printed = user.firepot(&[&["ship", "--print", "args"], &CLUSTER]).ok().stdout;
    let id = user.shell(&printed).ok().application_id();
    user.firepot(&[&["logs", &id]]).prints("the executor loaded 12 libraries");
}

#[test]
fn a_password_in_a_file_does_not_outlive_the_run() {
    let user = User::newcomer();
    let password = format!("password-of-{}", user.name);
    user.write("db.conf", password.repeat(5000))
        .write("firepot.toml", format!("[conf]\n'spark.db.key' = '{password}'"));
    let job = "import pyspark\npyspark.SparkContext().stop()\nprint(len(open('db.conf').read()))";
    user.write("job.py", job);
    for mode in [&CLUSTER[..], &CLIENT] {
        user.firepot(&[&["run", "--files", "db.conf"], mode, &QUICK])
            .prints(&(password.len() * 5000).to_string());
    }
    eventually("staging is gone", || user.staged_files().is_empty());
    // Archives are opened, since compression would hide the password.
    let search = format!(
        "mkdir ../found; cd ../found; hdfs dfs -get /user/{} hdfs; cp -r ../cache .
        find . -name '*.tar.gz' -execdir tar xf {{}} ';' -o -name '*.zip' -execdir jar xf {{}} ';'
        test -n \"$(find . -name job.py)\"; ! grep -r -l {password} .",
        user.name
    );
    user.shell(&search).ok();
}

#[test]
fn a_store_that_another_user_prepared_is_not_used() {
    let (user, intruder) = (User::newcomer().with_probe(), User::newcomer());
    let digest = user.shell("sha256sum probe.jar").ok().stdout[..64].to_owned();
    let store = format!("/tmp/{}/{}/.firepot", intruder.name, user.name);
    let plant = format!(
        "echo planted >probe.jar; hdfs dfs -mkdir -p {store}/v1/pieces/{digest}
        hdfs dfs -put probe.jar {store}/v1/pieces/{digest}; hdfs dfs -chmod -R 777 /tmp/{}",
        intruder.name
    );
    intruder.shell(&plant).ok();
    let staging = format!("spark.yarn.stagingDir=/tmp/{}", intruder.name);
    let ran = user.firepot(&[&PROBE, &CLUSTER, &QUICK, &["--conf", &staging], &NO_WORK]).ok();
    let ran = ran.says(&format!("belongs to {}", intruder.name));
    assert!(facts(&ran.stdout)["driver variable SPARK_YARN_STAGING_DIR"].contains(&intruder.name));
    assert_eq!(
        user.hdfs_files(&format!("/tmp/{}", intruder.name)).len(),
        1,
        "nothing is added or left behind"
    );
}

#[test]
#[ignore = "slow"]
fn twenty_submissions_race_into_an_empty_store() {
    let user = User::newcomer().with_probe();
    let start = |_| {
        user.firepot_command(&[&PROBE, &CLUSTER, &QUICK, &NO_WORK])
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    for racer in (0..20).map(start).collect::<Vec<_>>() {
        Ran::from(racer.wait_with_output().unwrap()).ok();
    }
    assert_eq!(stored(&user).len(), 2);
    assert!(user.hdfs_files(&format!("/user/{}/.firepot/v1/uploads", user.name)).is_empty());
}

#[test]
fn after_a_kill_in_mid_upload_the_next_run_succeeds() {
    let user = User::newcomer().with_probe();
    let mut child = user.firepot_command(&[&PROBE, &CLUSTER, &QUICK, &NO_WORK]).spawn().unwrap();
    // Hashing reads Spark's jars once, so anything beyond that is the upload.
    let jars: u64 = files_under(&user.spark_home.join("jars"))
        .iter()
        .map(|jar| jar.metadata().unwrap().len())
        .sum();
    let bytes_read = || -> u64 {
        fs::read_to_string(format!("/proc/{}/io", child.id()))
            .unwrap()
            .split_whitespace()
            .nth(1)
            .unwrap()
            .parse()
            .unwrap()
    };
    while bytes_read() < jars * 5 / 4 {
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(user.hdfs_files(&format!("/user/{}/.firepot/v1/uploads", user.name)).len(), 1);
    assert!(!stored(&user).iter().any(|piece| piece.ends_with(".tar")));
    user.firepot(&[&PROBE, &CLUSTER, &QUICK, &NO_WORK]).ok();
}

#[test]
fn old_pieces_go_unasked_unless_their_run_is_live() {
    let user = User::newcomer().with_probe();
    user.shell("jar cf live.jar Probe.java; jar cf ended.jar Probe.class").ok();
    let start = |jar: &str| {
        user.firepot(&[&PROBE, &CLUSTER, &QUICK, &["--detach", "--jars", jar, "--", "sleep"]])
            .ok()
            .application_id()
    };
    let live = start("live.jar");
    // Its lease is made to look ancient, beside one of a run that the cluster has forgotten.
    let age = format!(
        r#"store=/user/{}/.firepot/v1; digest=$(sha256sum ended.jar | cut -c1-64)
        hdfs dfs -mv "$store/leases/*" $store/leases/1000-a-b; hdfs dfs -rm -r "$store/sweeps/*"
        hdfs dfs -mkdir $store/pieces/$digest; hdfs dfs -put ended.jar $store/pieces/$digest
        echo '{{"holder":{{"kind":"yarn-application","cluster":"lab-node:8032","id":"application_1_0001"}},"pieces":["'$digest'"]}}' |
          hdfs dfs -put - $store/leases/1000-c-d"#,
        user.name
    );
    user.shell(&age).ok();
    let other = start("probe.jar");
    let has = |name: &str| stored(&user).iter().any(|piece| piece.ends_with(name));
    assert_eq!((has("/live.jar"), has("/ended.jar")), (true, false));
    for id in [live, other] {
        user.firepot(&[&["kill", &id]]).ok();
    }
}

#[test]
#[ignore = "slow"]
fn the_users_own_spark_archive_or_jars_are_honoured() {
    let user = User::newcomer().with_probe();
    let setup = format!(
        "tar cf spark.tar -C \"$SPARK_HOME/jars\" .; hdfs dfs -mkdir -p libs; hdfs dfs -put spark.tar .; hdfs dfs -put {0}/jars/spark-*.jar libs",
        user.spark_home.display()
    );
    user.shell(&setup).ok();
    let jars = format!(
        "spark.yarn.jars=hdfs:///user/{}/libs/spark-*.jar,local:{}/jars/*",
        user.name,
        user.spark_home.display()
    );
    let archive = format!("spark.yarn.archive=hdfs:///user/{}/spark.tar", user.name);
    let has_guava = |conf: &[&str]| {
        let seen = facts(
            &user.firepot(&[&PROBE, &CLUSTER, &QUICK, conf, &["--", "executor"]]).ok().stdout,
        );
        assert!(seen.contains_key("executor file ./__spark_libs__/spark-core_2.13-4.1.4.jar"));
        seen.keys().any(|name| name.contains("__spark_libs__/guava"))
    };
    assert!(!has_guava(&["--conf", &jars]));
    assert!(has_guava(&["--conf", &jars, "--conf", &archive]), "the archive comes first");
    assert_eq!(stored(&user).len(), 1);
}

#[test]
fn a_folder_that_the_nodes_can_see_serves_as_a_store() {
    let user = User::new().with_probe();
    let folder = tempfile::tempdir_in(lab()).unwrap();
    let store = format!("spark.firepot.store={}/store", folder.path().display());
    user.firepot(&[&PROBE, &CLUSTER, &QUICK, &["--conf", &store, "--", "executor"]]).ok();
    assert_eq!(files_under(&folder.path().join("store/v1/pieces")).len(), 2);
}
