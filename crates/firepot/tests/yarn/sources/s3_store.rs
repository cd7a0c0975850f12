//! The store's rules on a real S3 server.

use std::process::Stdio;
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::common::bucket::{Bucket, S3_SECRET};
use crate::common::user::{Ran, User};

const SHIP: [&str; 10] = [
    "ship",
    "job.py",
    "--jars",
    "large.jar",
    "--master",
    "yarn",
    "--deploy-mode",
    "cluster",
    "--json",
    "--conf=spark.yarn.jars=local:/opt/jars/*",
];

/// `large.jar` goes in several parts.
fn user_with_store() -> (User, Bucket) {
    let user = User::new();
    let bucket = user.bucket("127.0.0.1");
    let store = "'spark.firepot.store' = 's3a://data/my 存储'";
    user.write("firepot.toml", format!("[conf]\n{store}\n{}", bucket.toml()));
    user.write("job.py", "print(1)").write("large.jar", "0123456789".repeat(2_000_000));
    (user, bucket)
}

fn key_of(user: &User, bucket: &Bucket, name: &str) -> String {
    let keys = bucket.keys(user);
    let key = keys.iter().find(|key| key.ends_with(name)).unwrap_or_else(|| panic!("{keys:?}"));
    key.replace("my 存储", STORE)
}

const STORE: &str = "my%20%E5%AD%98%E5%82%A8";

#[test]
fn racers_write_each_piece_once_and_the_next_sends_nothing() {
    let (user, bucket) = user_with_store();
    let versions = "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>";
    bucket.request(&user, "?versioning=", &format!("-X PUT --data-binary '{versions}'"));
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| user.firepot(&[&SHIP]).ok()))));

    let again = user.firepot(&[&SHIP]).ok();
    assert_eq!(again.json()["shipment"]["bytes_sent"], 0, "{}", again.stdout);
    assert!(!again.stderr.contains(S3_SECRET));
    let history = bucket.request(&user, "?versions=", "");
    assert_eq!(history.matches("/large.jar</Key>").count(), 1, "{history}");
    assert_eq!(history.matches("/pyspark.zip</Key>").count(), 1, "{history}");
    assert!(!bucket.request(&user, "?uploads=", "").contains("<Upload>"));
    let large = key_of(&user, &bucket, "large.jar");
    assert!(bucket.get(&user, &large) == "0123456789".repeat(2_000_000));

    bucket.put(&user, &large, "shorter");
    user.firepot(&[&SHIP]).fails_with("has changed since it was stored");
}

#[test]
fn a_sweep_takes_what_no_lease_names_and_a_submission_waits_for_its_notice() {
    let (user, bucket) = user_with_store();
    let [unused, leased] = ["a", "b"].map(|digit| digit.repeat(64));
    for digest in [&unused, &leased] {
        bucket.put(&user, &format!("{STORE}/v1/pieces/{digest}/old.jar"), "old");
    }
    let lease =
        format!(r#"{{"holder":{{"kind":"later","cluster":"","id":""}},"pieces":["{leased}"]}}"#);
    bucket.put(&user, &format!("{STORE}/v1/leases/1-set-random"), lease);
    user.firepot(&[&SHIP]).ok();
    let keys = bucket.keys(&user).join("\n");
    assert!(!keys.contains(&unused) && keys.contains(&leased), "{keys}");
    assert_eq!(keys.matches("/sweeps/").count(), 1, "{keys}");

    // Another sweep read the leases before the next submission wrote its own.
    let large = key_of(&user, &bucket, "large.jar");
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let notice = format!("{STORE}/v1/sweeps/{now}-other");
    bucket.put(&user, &notice, format!("[{:?}]", large.rsplit('/').nth(1).unwrap()));
    let mut command = user.firepot_command(&[&SHIP]);
    let mut waiting = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    thread::sleep(Duration::from_secs(2));
    assert!(waiting.try_wait().unwrap().is_none());
    bucket.delete(&user, &large);
    bucket.delete(&user, &notice);
    Ran::from(waiting.wait_with_output().unwrap()).ok();
    assert_eq!(key_of(&user, &bucket, "large.jar"), large);
}

#[test]
fn credentials_come_from_variables_or_a_profile_and_wrong_ones_are_explained() {
    let (mut user, bucket) = user_with_store();
    let settings = format!(
        "[conf]\n'spark.firepot.store' = 's3a://data/store'\n'spark.hadoop.fs.s3a.bucket.data.endpoint' = '{}'\n",
        bucket.endpoint
    );
    user.write("firepot.toml", settings);
    user.variables.extend(
        [("AWS_ACCESS_KEY_ID", "lab"), ("AWS_SECRET_ACCESS_KEY", "wrong")]
            .map(|(name, value)| (name, value.to_owned())),
    );
    user.firepot(&[&SHIP]).fails_with("check the credentials");

    user.write(
        "keys",
        format!(
            "\u{feff}[etl]\r\naws_access_key_id = lab\r\naws_secret_access_key = {S3_SECRET}\r\n"
        ),
    );
    user.variables
        .extend([("AWS_SHARED_CREDENTIALS_FILE", "keys".into()), ("AWS_PROFILE", "etl".into())]);
    let provider = |class| format!("--conf=spark.hadoop.fs.s3a.aws.credentials.provider={class}");
    user.firepot(&[&SHIP, &[&provider("com.amazonaws.auth.profile.ProfileCredentialsProvider")]])
        .ok();
    user.firepot(&[&SHIP, &[&provider("com.example.Vault")]]).fails_with("only a JVM can run");

    user.variables.push(("AWS_SECRET_ACCESS_KEY", S3_SECRET.into()));
    user.firepot(&[&SHIP]).ok();
}
