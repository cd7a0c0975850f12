//! Jobs by ticket, keytab, proxy and token file, with RPC and data transfers encrypted.

use std::fs;

use crate::common::probe::QUICK;
use crate::common::user::{CLUSTER, Ran, User, files_under, sparks};
use crate::realm::{DRY_RUN, HANDED_OVER, keytab, login_settings, state};

#[test]
fn by_ticket() {
    let user = User::with_ticket("alice");
    let access = "spark.kerberos.access.hadoopFileSystems=hdfs://lab,hdfs://secure-node:1";
    let ran = (user.run_natively(&["--conf", access]))
        .prints("token for ha-hdfs:lab of [alice@LAB.TEST] via [] renewed by [yarn]")
        .prints("an executor wrote as alice")
        .says("cannot get a token for hdfs://secure-node:1");
    let id = ran.application_id();
    user.firepot(&[&["list"]]).prints(&id);
    assert_eq!(user.firepot(&[&["status", &id, "--json"]]).ok().json()["user"], "alice");
    assert!(
        user.hdfs_files("/user/alice/.firepot").iter().any(|path| path.ends_with("whoami.jar"))
    );
    assert_eq!(user.hdfs_files(&format!("/user/alice/.sparkStaging/{id}")), [""; 0]);
}

#[test]
fn by_keytab_which_stays_in_staging() {
    // Someone else's ticket must be neither used nor changed.
    let user = User::with_ticket("alice");
    let ticket = fs::read(user.ticket_cache()).unwrap();
    let login = ["--principal", "nightly/edge", "--keytab", &keytab("nightly")];
    let mut run = user.start_waiting(&login);
    run.until("waiting");
    assert_eq!(fs::read(user.ticket_cache()).unwrap(), ticket);
    let id = run.so_far().application_id();

    let superuser = format!("export KRB5CCNAME={}/superuser.ticket", state().display());
    let listing = format!("{superuser}; hdfs dfs -ls /user/batch/.sparkStaging/{id}");
    let listing = user.shell(&listing).ok().stdout;
    let staged = listing.lines().find(|line| line.ends_with("nightly.keytab")).expect(&listing);
    assert!(staged.starts_with("-rw------- "), "{staged}");
    let mut secrets = secrets_of(&id);
    let mut places = vec![user.shell("ps axeww").ok().stdout.into_bytes()];

    let ran = run.release().prints("an executor wrote as batch");
    assert!(!ran.stderr.contains(HANDED_OVER));
    let [principal, key_file] = login_settings(login[1], login[3]);
    let log = user.firepot(&[&["logs", &id, "--stderr", &principal, &key_file]]).ok().stdout;
    assert!(log.contains("Attempting to login to KDC using principal: nightly/edge"));
    user.shell(&format!("{superuser}; hdfs dfs -get /user/batch home")).ok();
    let kept = [files_under(&user.folder.join("home")), files_under(&user.cache())].concat();
    assert!(kept.iter().any(|path| path.ends_with("whoami.jar")));
    assert!(!kept.iter().any(|path| path.to_string_lossy().contains(".sparkStaging")));
    places.extend(kept.iter().map(|path| fs::read(path).unwrap()));
    places.extend([ran.stdout, ran.stderr, log].map(String::into_bytes));
    secrets.extend(secrets.clone().iter().flat_map(|secret| spellings(&user, secret)));
    for secret in &secrets {
        assert!(!places.iter().any(|place| place.windows(secret.len()).any(|part| part == secret)));
    }
}

/// The keytab's last key, and the password of the HDFS token that the driver was started with.
fn secrets_of(id: &str) -> Vec<Vec<u8>> {
    let keys = fs::read(keytab("nightly")).unwrap();
    let folder = state().join(format!("data/nm-local-dir/usercache/batch/appcache/{id}"));
    let file = files_under(&folder).into_iter().find(|path| path.ends_with("container_tokens"));
    let tokens = fs::read(file.unwrap()).unwrap();
    let kind = b"\x15HDFS_DELEGATION_TOKEN";
    let end = tokens.windows(kind.len()).position(|part| part == kind).unwrap();
    // A key is followed by its version, in four bytes.
    vec![keys[keys.len() - 20..keys.len() - 4].to_vec(), tokens[end - 16..end].to_vec()]
}

/// In hex, and in both Base64 alphabets at each alignment.
fn spellings(user: &User, secret: &[u8]) -> Vec<Vec<u8>> {
    user.write("secret", secret);
    let script =
        "od -An -tx1 secret | tr -d ' '; for start in 1 2 3; do for base in base64 base64url; do
        tail -c +$start secret | head -c 12 | basenc --$base; done; done";
    user.shell(script).ok().stdout.lines().map(|line| line.as_bytes().to_vec()).collect()
}

#[test]
fn as_a_proxy_user() {
    let mut user = User::with_ticket("scheduler");
    let ran = (user.run_natively(&["--proxy-user", "bob"]))
        .prints("token for ha-hdfs:lab of [bob] via [scheduler@LAB.TEST]")
        .prints("an executor wrote as bob");
    user.shell("hdfs dfs -ls /user/bob/.firepot").fails_with("Permission denied: user=scheduler");
    (user.firepot(&[&["submit", "--proxy-user", "alice"], &CLUSTER, &["whoami.jar"]]))
        .fails_with("scheduler@LAB.TEST is not allowed to impersonate alice")
        .says("hadoop.proxyuser");

    user.variables.push(("HADOOP_PROXY_USER", "bob".into()));
    user.firepot(&[&["logs", &ran.application_id()]]).prints("an executor wrote as bob");
    user.firepot(&[&["ship", "whoami.jar", "--print", "args"], &CLUSTER])
        .prints("/user/bob/.firepot");
}

#[test]
fn by_token_file() {
    let mut user = User::with_ticket("alice");
    let script = r#"java -cp "$HADOOP_CONF_DIR:$SPARK_HOME/jars/*:." 'Whoami$TokenFile' "$PWD/tokens"; kdestroy"#;
    user.shell(script).ok();
    user.variables.push(("HADOOP_TOKEN_FILE_LOCATION", "tokens".into()));
    user.run_natively(&[]).prints("of [alice@LAB.TEST]").prints("an executor wrote as alice");
}

#[test]
fn a_driver_on_this_machine_uses_the_store() {
    let user = User::without_ticket();
    user.shell("jar cf library.jar Whoami.java").ok();
    let login = ["--principal", "alice@LAB.TEST", "--keytab", &keytab("alice")];
    (user.firepot(&[
        &["submit", "--master", "yarn", "--num-executors", "1"],
        &QUICK,
        &login,
        &["--jars", "library.jar", "whoami.jar"],
    ]))
    .prints("an executor wrote as alice")
    .says("Not copying hdfs://lab/user/alice/.firepot");
}

#[test]
fn closing_connections_never_spoils_the_exit() {
    let user = User::in_realm(&sparks()[0]);
    user.kinit("alice");
    user.write("job.py", "");
    let plan = ["run", "job.py", "--dry-run"];
    for _ in 0..20 {
        user.firepot(&[&["list"]]).ok();
        user.firepot(&[&plan, &CLUSTER]).ok();
    }
}

#[test]
fn mistakes_name_their_fix() {
    let user = User::without_ticket();
    let submit =
        |options: &[&str]| user.firepot(&[&["submit"], &CLUSTER, options, &["whoami.jar"]]);
    submit(&[]).fails_with("you have no ticket").says("run kinit");
    user.firepot(&[&["list"]]).fails_with("run kinit");
    submit(&["--keytab", &keytab("alice")]).fails_with("principal");
    submit(&["--principal", "alice", "--keytab", "absent"]).fails_with("absent");
    submit(&["--principal", "alice", "--keytab", &keytab("scheduler")])
        .fails_with("cannot log in as alice@LAB.TEST")
        .says("kinit -kt");
    user.firepot(&[&DRY_RUN, &CLUSTER, &["--principal", "alice", "--keytab", &keytab("alice")]])
        .prints("alice.keytab-");
    assert!(!user.ticket_cache().exists());

    user.shell(&format!("kinit -l 1s -kt {} alice; sleep 2", keytab("alice"))).ok();
    submit(&[]).fails_with("expired").says("run kinit");
    user.kinit("alice");
    submit(&["--conf", "spark.hadoop.hadoop.rpc.protection=integrity"])
        .fails_with("hadoop.rpc.protection");
    user.write("tokens", "not tokens");
    let mut command = user.firepot_command(&[&["submit"], &CLUSTER, &["whoami.jar"]]);
    Ran::of(command.env("HADOOP_TOKEN_FILE_LOCATION", "tokens"))
        .fails_with("cannot read the tokens in");
}
