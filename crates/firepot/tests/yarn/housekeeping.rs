//! `gc`, and the shared store.

mod racing;
mod shared;

use std::fs;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::common::servers::free_port;
use crate::common::user::{CLUSTER, User, eventually, files_under};

const NOW: [&str; 2] = ["--older-than", "0"];
const YARN: [&str; 2] = ["--master", "yarn"];

impl User {
    /// The kind and name of each item, in every place.
    fn gc(&self, args: &[&[&str]]) -> Vec<String> {
        let json = self.firepot(&[&["gc", "--json"], &args.concat()]).ok().json();
        let places = json["places"].as_array().unwrap().iter();
        let items = places.flat_map(|place| place["items"].as_array().unwrap());
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        items.map(|item| format!("{} {}", text(&item["kind"]), text(&item["name"]))).collect()
    }

    /// Spares the upload of Spark.
    fn sparks_own_jars(&self) -> String {
        format!("--conf=spark.yarn.jars=local:{}/jars/*", self.spark_home.display())
    }

    fn write_zeros(&self, name: &str, size: u64) {
        fs::File::create(self.folder.join(name)).unwrap().set_len(size).unwrap();
    }
}

fn has(items: &[String], kind: &str, ending: &str) -> bool {
    items.iter().any(|item| item.starts_with(kind) && item.ends_with(ending))
}

/// A firepot that stands still, and is killed when this is dropped.
struct Stopped(Child);

impl Stopped {
    /// `is_under_way` is given the process's id.
    fn in_mid_upload(mut command: Command, is_under_way: impl Fn(u32) -> bool) -> Self {
        let process = Self(command.stderr(Stdio::null()).spawn().unwrap());
        eventually("the upload is under way", || is_under_way(process.0.id()));
        kill_process(Pid::from_child(&process.0), Signal::STOP).unwrap();
        process
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn what_was_shipped_stays_until_it_is_released() {
    let user = User::new();
    user.write("firepot.toml", "[conf]\n'spark.firepot.store' = '../store'");
    for text in ["print(1)", "print(22)"] {
        user.write("job.py", text).firepot(&[&["ship", "job.py", "--name", "etl"]]).ok();
    }
    let pieces = || files_under(&user.scratch.path().join("store/v1/pieces")).len();
    let (store, before) = (["--only", "store"], pieces());
    assert_eq!(user.gc(&[&NOW, &store]), [""; 0]);
    let listed = user.gc(&[&["--list"]]);
    let [one, _] = &listed[..] else { panic!("{listed:?}") };
    let edition = one.strip_prefix("published ").unwrap();
    user.firepot(&[&["gc", "--release", "etl", "--dry-run"]]).ok().says("would release 2 items");
    assert_eq!(user.gc(&[&["--release", edition]]), [one.as_str()]);

    assert_eq!(user.gc(&[&store]), [""; 0], "it has 14 days yet");
    let planned = user.gc(&[&NOW, &store, &["--dry-run"]]);
    assert!(!planned.is_empty() && pieces() == before);
    assert_eq!(user.gc(&[&store, &["--max-size", "0"]]), planned);
    assert_eq!(pieces(), before - planned.len());
    user.gc(&[&["--release", "etl"]]);
    user.firepot(&[&["gc"], &NOW]).prints("piece").says("leaving 0 B");
    assert_eq!(pieces(), 0);

    user.firepot(&[&["gc", "--release", "etl"]]).fails_with("nothing called `etl`");
    user.firepot(&[&["gc", "--older-than", "7"]]).fails_with("such as 12h or 7d");
    user.firepot(&[&["gc", "--conf=spark.firepot.store=/tmp"]])
        .fails_with("is open to other users");
    let down = "--conf=spark.hadoop.yarn.resourcemanager.address=127.0.0.1:1";
    user.firepot(&[&["gc", down], &YARN]).fails_with("the ResourceManager does not answer");
}

#[test]
fn a_stalled_submission_keeps_everything_and_a_killed_one_nothing() {
    let user = User::newcomer();
    user.write("job.py", "print('never runs')").write_zeros("secret", 1 << 30);
    let foreign = format!("/user/{}/.sparkStaging/application_1_0001/theirs", user.name);
    user.shell(&format!("echo x | hdfs dfs -put - {foreign}")).ok();
    let args = ["run", "job.py", "--files", "secret", &user.sparks_own_jars()];
    let stalled = Stopped::in_mid_upload(user.firepot_command(&[&args, &CLUSTER]), |id| {
        let counts = fs::read_to_string(format!("/proc/{id}/io")).unwrap();
        counts.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() > 150 << 20
    });
    assert_eq!(user.gc(&[&NOW, &YARN, &["--only", "store"]]), [""; 0]);
    drop(stalled);
    let planned = user.gc(&[&YARN, &["--dry-run"]]);
    assert!(
        has(&planned, "staging application_", "") && !has(&planned, "piece", ""),
        "{planned:?}"
    );
    let gone = user.gc(&[&NOW, &YARN]);
    assert!(has(&gone, "staging", "") && has(&gone, "piece", "job.py"), "{gone:?}");
    assert_eq!(user.hdfs_files(&format!("/user/{}", user.name)), [foreign]);
}

#[test]
fn on_s3_the_parts_of_a_killed_upload_go_and_nobody_elses() {
    let user = User::new();
    let bucket = user.bucket("127.0.0.1");
    let store = "'spark.firepot.store' = 's3a://data/store'";
    user.write("firepot.toml", format!("[conf]\n{store}\n{}", bucket.toml()));
    user.write("job.py", "print(1)").write_zeros("large.jar", 300 << 20);
    bucket.request(&user, "/store/theirs?uploads=", "-X POST");
    let uploads = || bucket.request(&user, "?uploads=", "");
    let ship = user.firepot_command(&[&["ship", "job.py", "--jars", "large.jar", "--name=etl"]]);
    let stalled = Stopped::in_mid_upload(ship, |_| {
        let keys = bucket.keys(&user).join(" ");
        ["/uploads/", "/leases/", "job.py"].iter().all(|part| keys.contains(part))
    });
    assert_eq!(user.gc(&[&NOW, &["--only", "store"]]), [""; 0]);
    assert!(uploads().contains("large.jar"));
    drop(stalled);
    user.gc(&[&["--release", "etl"]]);
    let gone = user.gc(&[&NOW]);
    assert!(has(&gone, "upload", "") && has(&gone, "piece", "job.py"), "{gone:?}");
    assert!(!uploads().contains("large.jar") && uploads().contains("theirs"));
    assert!(matches!(&bucket.keys(&user)[..], [mark] if mark.ends_with("-last")));
}

#[test]
#[ignore = "slow"]
fn a_supervised_driver_keeps_its_files_until_it_ends() {
    let (user, port) = (User::new().with_probe(), free_port());
    // With no worker, the driver waits.
    let _master = user.spark_master(Some(port), "");
    let settings = format!(
        "[conf]\n'spark.master' = 'spark://127.0.0.1:{port}'\n'spark.master.rest.enabled' = true\n'spark.firepot.store' = '../store'"
    );
    user.write("firepot.toml", settings).write("secret", "x");
    let run = ["run", "probe.jar", "--deploy-mode=cluster", "--supervise", "--files=secret"];
    let id = user.firepot(&[&run, &["--detach"]]).ok().stdout.trim().to_owned();
    let store = user.scratch.path().join("store");
    // The lease of the process that submitted it is made a day old.
    user.shell(r#"cd ../store/v1/leases; mv "$(grep -l '"client"' *)" 1000-a-b"#).ok();
    assert_eq!(user.gc(&[&NOW, &["--only", "store"]]), [""; 0]);
    user.firepot(&[&["gc", "--release", &id]]).fails_with("a live run must end first");

    user.shell(&format!("curl -fsS -X POST http://127.0.0.1:{port}/v1/submissions/kill/{id}")).ok();
    eventually("its staging goes", || has(&user.gc(&[]), "staging", ""));
    // Without the master, which may forget it at any time.
    assert!(has(&user.gc(&[&NOW, &["--master", "local"]]), "piece", "/probe.jar"));
    assert!(files_under(&store).is_empty());
}
