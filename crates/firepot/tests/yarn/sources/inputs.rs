//! A job's files on real web, FTP and S3 servers.

use std::fs;
use std::process::Stdio;

use crate::common::bucket::{Bucket, S3_SECRET};
use crate::common::probe::{QUICK, facts};
use crate::common::servers::Server;
use crate::common::user::{CLUSTER, Ran, User, eventually, files_under, lab};
use crate::differential::differences;

const FTP_SECRET: &str = "ftp-password";

/// The web and FTP servers both serve the user's folder.
struct Sources {
    web: String,
    ftp: String,
    bucket: Bucket,
    _servers: [Server; 2],
}

fn serve(user: &User) -> Sources {
    let web = Server::start(|port| {
        user.command("busybox", &["httpd", "-f", "-p", &format!("127.0.0.1:{port}")])
    });
    let ftp = Server::start(|port| {
        let args = ["-m", "pyftpdlib", "-i", "127.0.0.1", "-p", port, "-u", "me", "-P", FTP_SECRET];
        user.command("/usr/bin/python3", &args)
    });
    let bucket = user.bucket("127.0.0.1");
    user.write("conf/spark-defaults.conf", bucket.properties());
    Sources {
        web: format!("http://127.0.0.1:{}", web.port),
        ftp: format!("ftp://me:{FTP_SECRET}@127.0.0.1:{}", ftp.port),
        bucket,
        _servers: [web, ftp],
    }
}

fn with_conf(mut user: User) -> User {
    user.variables.push(("SPARK_CONF_DIR", user.folder.join("conf").display().to_string()));
    user
}

#[test]
fn every_kind_of_source_arrives_as_under_stock() {
    let user = User::on("3.5.9").with_plain_folder().with_probe();
    let Sources { web, ftp, bucket, _servers } = serve(&user);
    // Spark's own client needs Hadoop's connector, and firepot does not.
    let jars = lab().join("packages/ivy/jars");
    let connector =
        ["org.apache.hadoop_hadoop-aws-3.3.4", "com.amazonaws_aws-java-sdk-bundle-1.12.262"]
            .map(|name| format!("{}/{name}.jar", jars.display()));
    user.write("conf/spark-env.sh", format!("SPARK_DIST_CLASSPATH={}\n", connector.join(":")));
    user.write("a.conf", "a").write("b.txt", "bb").write("c1.txt", "1").write("c2.txt", "22");
    user.shell("for jar in web ftp; do jar cf $jar.jar b.txt; done; tar czf data.tar.gz b.txt")
        .ok();
    for key in ["lib/b.jar", "lib/a.jar", "lib/more/c.jar", "lib/notes.txt"] {
        bucket.put(&user, key, fs::read(user.folder.join("web.jar")).unwrap());
    }
    bucket.put(&user, "data.tar.gz", fs::read(user.folder.join("data.tar.gz")).unwrap());
    let options = [
        "--class",
        "Probe",
        "--jars",
        &format!("{ftp}/ftp.jar,s3a://data/lib/*.jar,{web}/web.jar#renamed.jar"),
        "--files",
        &format!("{web}/a.conf#app.conf,{ftp}/b.txt,s3a://data/lib/notes.txt,c*.txt"),
        "--archives",
        "s3a://data/data.tar.gz#data",
        &format!("{web}/probe.jar"),
        "executor",
    ];
    let is_delivery = |name: &str| name.contains(" file ") || name.ends_with(" jars");
    assert_eq!(differences(&user, &[&CLUSTER, &QUICK, &options], is_delivery), [""; 0]);
}

#[test]
fn a_changed_source_is_fetched_again_and_no_secret_is_kept() {
    let user = with_conf(User::newcomer().with_probe());
    let sources = serve(&user);
    let (web, ftp) = (&sources.web, &sources.ftp);
    user.write("secret.conf", "planted-secret");
    let publish = |text: &str| {
        user.write("web 库.jar", format!("web {text}")).write("ftp.jar", format!("ftp {text}"));
        sources.bucket.put(&user, "s3.jar", format!("s3 {text}"));
    };
    let jars = format!("{web}/web%20库.jar,{ftp}/ftp.jar,s3a://data/s3.jar");
    let files = format!("{web}/secret.conf");
    let options = ["--jars", &jars, "--files", &files, "probe.jar"];
    let to_send = || {
        let plan = user.firepot(&[&["run", "--dry-run", "--json"], &CLUSTER, &options]).ok();
        assert!(!plan.stdout.contains(FTP_SECRET) && !plan.stdout.contains(S3_SECRET));
        let uploads = plan.json()["uploads"].as_array().unwrap().clone();
        uploads.iter().filter(|upload| upload["placement"] == "to-store").count()
    };

    publish("one");
    user.shell("touch -d '1 hour ago' *.jar secret.conf").ok();
    let ran = user.firepot(&[&["submit"], &CLUSTER, &QUICK, &options, &["driver"]]).ok();
    assert!(!ran.stderr.contains("handing over"), "{}", ran.stderr);
    let seen = facts(&user.firepot(&[&["logs", &ran.application_id()]]).ok().stdout);
    assert_eq!(seen["driver file ./secret.conf"], "14");
    assert_eq!(to_send(), 0);
    publish("two");
    assert_eq!(to_send(), 3);

    user.shell("hdfs dfs -get '.firepot/v1/pieces/*/*.jar' .firepot/v1/leases ../cache").ok();
    let stored = user.hdfs_files(&format!("/user/{}", user.name)).concat();
    assert!(!stored.contains("secret.conf"), "{stored}");
    let log = user.firepot(&[&["logs", "--stderr", &ran.application_id()]]).ok().stdout;
    let kept = files_under(&user.cache()).into_iter().map(|path| fs::read(path).unwrap());
    for bytes in kept.chain([ran.stderr.into_bytes(), log.into_bytes()]) {
        let text = String::from_utf8_lossy(&bytes);
        assert!(!["planted-secret", FTP_SECRET, S3_SECRET].iter().any(|word| text.contains(word)));
    }
}

#[test]
#[ignore = "slow"]
fn a_hand_over_stores_remote_jars_and_keeps_logins_out_of_ps() {
    let user = with_conf(User::new().with_plain_folder().with_probe());
    let Sources { web, ftp, .. } = &serve(&user);
    user.write("a.conf", "a").write("firepot.toml", format!("files = ['{ftp}/a.conf']"));
    let options =
        ["--conf", "spark.firepot.native=false", "--jars", &format!("{web}/probe.jar#web.jar")];
    user.shell("cp probe.jar job.jar").ok();
    let mut run =
        user.firepot_command(&[&["run", "job.jar"], &CLUSTER, &QUICK, &options, &["--", "driver"]]);
    let run = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut command = String::new();
    eventually("Spark's client starts", || {
        command = user.shell(&format!("ps -ww -o args= --ppid {} || true", run.id())).stdout;
        command.contains("SparkSubmit")
    });
    assert!(
        command.contains("/pieces/") && !command.contains(web) && !command.contains(FTP_SECRET),
        "{command}"
    );
    let seen = facts(&Ran::from(run.wait_with_output().unwrap()).ok().stdout);
    assert_eq!(seen["driver file ./a.conf"], "1");
    assert!(seen["driver jars"].contains("web.jar"));
}

#[test]
fn a_missing_source_is_named_and_other_schemes_are_handed_over() {
    let user = with_conf(User::new());
    user.write("job.py", "");
    let Sources { web, ftp, .. } = &serve(&user);
    let plan = |file: &str| -> Ran {
        user.firepot(&[&["run", "job.py", "--dry-run", "--files", file], &CLUSTER])
    };
    let refusals = [
        plan(&format!("{web}/absent.txt?signature=hunter2")).fails_with("404 Not Found"),
        plan(&format!("{ftp}/absent.txt")).fails_with("cannot download ftp://127.0.0.1"),
        plan("s3a://data/absent.txt").fails_with("s3a://data/absent.txt does not exist"),
    ];
    for Ran { stderr, .. } in refusals {
        assert!(!stderr.contains("hunter2") && !stderr.contains(FTP_SECRET), "{stderr}");
    }
    plan("gs://data/a.txt").ok().says("firepot has no client for `gs:` URLs");
    plan("abfss://data@account.invalid/a.txt").ok().says("no client for `abfss:` URLs");
    plan("conf").ok().says("conf is a folder");
}
