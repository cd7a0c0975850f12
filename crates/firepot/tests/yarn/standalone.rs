//! A standalone master, in both deploy modes.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use regex::Regex;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::common::probe::facts;
use crate::common::servers::{Server, free_port};
use crate::common::user::{ORDERS, Ran, User, eventually, files_under, lab, sparks};

const IN_CLUSTER: [&str; 3] =
    ["--deploy-mode=cluster", "--conf=spark.ui.enabled=false", "--conf=spark.cores.max=1"];
const REST: &str = "--conf=spark.master.rest.enabled=true";
const WAIT: &str = "--conf=spark.standalone.submit.waitAppCompletion=true";
const IN_FOLDER: &str = "--conf=spark.firepot.store=../store";

/// Needs no executor: it fails, sleeps, or fails only the first time.
const BRIEF: &str = r#"public class Brief {
  public static void main(String[] args) throws Exception {
    System.out.println("started");
    if (args[0].equals("sleep")) Thread.sleep(600_000);
    if (args[0].equals("fail") || new java.io.File("tried").createNewFile()) System.exit(3);
  }
}"#;

fn with_brief(user: User) -> User {
    user.write("Brief.java", BRIEF);
    user.shell("javac Brief.java; jar cfe brief.jar Brief Brief.class").ok();
    user
}

fn url(ports: &[u16]) -> String {
    let addresses = Vec::from_iter(ports.iter().map(|port| format!("127.0.0.1:{port}")));
    format!("spark://{}", addresses.join(","))
}

fn master_option(ports: &[u16]) -> String {
    format!("--master={}", url(ports))
}

/// As Airflow finds it.
fn driver_id(ran: &Ran) -> String {
    Regex::new(r"driver-[0-9\-]+").unwrap().find(&ran.stderr).expect("an id").as_str().to_owned()
}

fn driver_output(user: &User, id: &str) -> String {
    fs::read_to_string(user.scratch.path().join("worker").join(id).join("stdout"))
        .unwrap_or_default()
}

/// Stands before a real master, and keeps the requests to create a driver.
fn tap(target: u16) -> (u16, Arc<Mutex<Vec<u8>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, sent) = (listener.local_addr().unwrap().port(), Arc::new(Mutex::new(Vec::new())));
    let kept = sent.clone();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut master = TcpStream::connect(("127.0.0.1", target)).unwrap();
            let (mut from, mut to) = (master.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Both)));
            let (kept, mut buffer) = (kept.clone(), [0; 4096]);
            thread::spawn(move || {
                while let Ok(count @ 1..) = client.read(&mut buffer) {
                    kept.lock().unwrap().extend(&buffer[..count]);
                    master.write_all(&buffer[..count]).unwrap();
                }
            });
        }
    });
    (port, sent)
}

#[test]
fn the_request_and_the_answers_are_spark_submits() {
    User::new().shell("hdfs dfs -touch /tmp/b.jar").ok();
    for spark in sparks() {
        let mut user = with_brief(User::on(&spark).with_plain_folder());
        user.write("a.txt", "").write("lib.jar", "").write("data.zip", "");
        user.write("conf/spark-defaults.conf", "spark.master.rest.enabled true\nspark.a 项目");
        user.write("conf/spark-env.sh", "SPARK_FROM_SCRIPT=1\nOTHER=2");
        let rest_port = free_port();
        let _master = user.spark_master(Some(rest_port), "");
        user.variables = vec![("SPARK_CONF_DIR", "conf".into()), ("LC_ALL", "C.UTF-8".into())];
        let (port, sent) = tap(rest_port);
        let master = master_option(&[free_port(), port]);
        let both = |args: &str| {
            let args = Vec::from_iter([&*master].into_iter().chain(args.split(' ')));
            let stock = user.command(user.spark_home.join("bin/spark-submit"), &args);
            [stock, user.firepot_command(&[&["submit"], &args])].map(|mut command| {
                let ran = Ran::of(&mut command).ok();
                let sent = String::from_utf8(std::mem::take(&mut *sent.lock().unwrap())).unwrap();
                (ran, sent)
            })
        };
        let mut id = String::new();
        for args in [
            "--conf spark.driver.supervise=true --conf spark.driver.host=here brief.jar",
            "--supervise --name job --driver-memory 2g --driver-cores 2 --total-executor-cores 3 \
             --driver-java-options -Da=b --jars lib.jar,hdfs:///tmp/b.jar --files a.txt#b,local:/c \
             --archives data.zip#d --packages a:b:1 --class Other brief.jar é --conf",
        ] {
            let [stock, ours] =
                both(&format!("--deploy-mode cluster {args}")).map(|(ran, sent)| {
                    // Java writes a file's URL in either way.
                    let body = sent[sent.find('{').unwrap()..].replace("file:///", "file:/");
                    let body = body.replace("local:///", "local:/");
                    let mut values = serde_json::Deserializer::from_str(&body).into_iter::<Value>();
                    let mut request = values.next().unwrap().unwrap();
                    assert!(request["sparkProperties"]["spark.app.submitTime"].take().is_string());
                    // Spark's scripts set this for Beeline when they have no terminal.
                    request["environmentVariables"]
                        .as_object_mut()
                        .unwrap()
                        .remove("SPARK_BEELINE_OPTS");
                    (ran, request)
                });
            assert_eq!(ours.1, stock.1);
            let ran = ours.0.says("every worker needs brief.jar").says("spark.firepot.store");
            id = driver_id(&ran.says(" is now SUBMITTED."));
        }
        for (ran, _) in both("--kill driver-1-1") {
            let last = "Error: Driver driver-1-1 has already finished or does not exist";
            assert_eq!((ran.stderr.lines().last(), &*ran.stdout), (Some(last), ""));
        }
        let status = user.firepot(&[&["submit", &master, "--status", &id]]).ok();
        status.says("\n  \"driverState\" : \"SUBMITTED\",\n");
        user.firepot(&[&["submit", &master, "--kill", &id]]).ok().says("is killed successfully.");
        user.firepot(&[&["status", &master, &id]]).prints("killed");
    }
}

#[test]
fn drivers_run_over_rest_with_a_dead_first_master() {
    let user = with_brief(User::new().with_probe());
    user.write("secret.txt", "x");
    let (rest_port, web_port) = (free_port(), free_port());
    let daemon = user.spark_master(Some(rest_port), "");
    let _worker = user.spark_worker(&url(&[daemon.port]), 2, web_port);
    let master = master_option(&[free_port(), rest_port]);
    let cluster = [&IN_CLUSTER[..], &[&master, REST]].concat();
    user.firepot(&[&["run", "probe.jar"], &cluster]).fails_with("spark.firepot.store");
    user.write("job.py", "").firepot(&[&["submit"], &cluster, &["job.py"]]).fails_with("client");

    let on_hdfs = "--conf=spark.firepot.store=hdfs:///user/tester/drivers";
    let web = format!("--conf=spark.worker.ui.port={web_port}");
    let run = ["run", "probe.jar", "--files=secret.txt", on_hdfs, &web];
    let ran = user.firepot(&[&run, &cluster, &["--", "executor", "é 项"]]).ok();
    let seen = facts(&ran.stdout);
    assert!(seen["setting spark.jars"].starts_with("hdfs://lab-node:8020/user/tester/drivers/v1/"));
    assert!(seen["setting spark.files"].contains("/drivers/staging/"));
    assert_eq!((&*seen["argument 1"], &*seen["executor jars"]), ("é 项", "[probe.jar]"));
    assert!(!user.hdfs_files("/user/tester/drivers").iter().any(|file| file.contains("secret")));
    user.firepot(&[&["logs", "--stderr", &driver_id(&ran), &master, &web]]).prints("SparkContext");

    let submit = |args: &[&str]| user.firepot(&[&["submit", IN_FOLDER], &cluster, args]);
    submit(&[WAIT, "brief.jar", "fail"]).fails_with(" is now FAILED.");
    submit(&[WAIT, "--class=Brief", "/absent/a.jar"]).fails_with("/absent/a.jar");
    let ran = submit(&[WAIT, "--supervise", "brief.jar", "once"]).ok();
    assert_eq!(driver_output(&user, &driver_id(&ran)), "started\nstarted\n");

    let id = driver_id(&submit(&["--files=secret.txt", "brief.jar", "sleep"]).ok());
    eventually("it runs", || driver_output(&user, &id) == "started\n");
    let stored = |folder: &str| files_under(&user.scratch.path().join("store").join(folder));
    assert!(
        stored("v1/leases").iter().any(|lease| fs::read_to_string(lease).unwrap().contains(&id))
    );
    assert!(stored("staging").iter().any(|file| file.ends_with("secret.txt")));
    let by_setting = format!("--conf=spark.master.rest.port={rest_port}");
    user.firepot(&[&["status", &id, &master_option(&[daemon.port]), &by_setting]])
        .prints("running");
    user.firepot(&[&["kill", &id, &master, IN_FOLDER]]).prints("killed");
    assert!(stored("staging").is_empty());
    user.firepot(&[&["status", "driver-1-1", &master]]).fails_with("does not know");
    user.firepot(&[&["status", &id]]).fails_with("--master spark://");
}

#[test]
fn the_store_keeps_only_what_live_drivers_need() {
    let (user, port) = (User::new(), free_port());
    // With no worker, a driver waits until it is killed.
    let _master = user.spark_master(Some(port), "");
    let master = master_option(&[port]);
    let submit = |name: &str| {
        let (jar, file) = (format!("{name}.jar"), format!("{name}.txt"));
        user.write(&jar, name).write(&file, name);
        let job = ["--class=A", "--files", &file, &jar];
        driver_id(&user.firepot(&[&["submit", &master, REST, IN_FOLDER], &IN_CLUSTER, &job]).ok())
    };
    submit("live");
    user.firepot(&[&["kill", &master, &submit("ended")]]).ok();
    user.shell(
        r#"cd ../store/v1; rm -r sweeps; cd leases; for name in *; do mv $name 1-${name#*-}; done"#,
    )
    .ok();
    submit("new");
    let kept = |folder: &str| {
        let files = files_under(&user.scratch.path().join("store").join(folder));
        let mut names = Vec::from_iter(files.iter().filter_map(|file| file.file_name()?.to_str()));
        names.retain(|name| name.contains('.'));
        names.sort();
        names.join(" ")
    };
    assert_eq!([kept("v1/pieces"), kept("staging")], ["live.jar new.jar", "live.txt new.txt"]);
}

#[test]
fn without_rest_sparks_client_takes_over_and_still_gets_the_store() {
    let user = with_brief(User::new());
    let daemon = user.spark_master(None, "");
    let _worker = user.spark_worker(&url(&[daemon.port]), 1, 0);
    let dead = free_port();
    let cluster = [&IN_CLUSTER[..], &[IN_FOLDER]].concat();
    user.firepot(&[&["submit", &master_option(&[dead])], &cluster, &["brief.jar"]])
        .fails_with("no master listens");
    let master = master_option(&[dead, daemon.port]);
    let ran = user.firepot(&[
        &["submit", &master, REST, "--supervise"],
        &cluster,
        &["brief.jar", "once"],
    ]);
    let id = driver_id(&ran.ok().says("handing over"));
    eventually("it is restarted", || driver_output(&user, &id) == "started\nstarted\n");
    let log =
        fs::read_to_string(user.scratch.path().join("worker").join(&id).join("stderr")).unwrap();
    assert!(log.contains("/store/v1/pieces/") && log.contains(&url(&[dead, daemon.port])), "{log}");
    user.firepot(&[&["status", &id, &master]]).fails_with("spark.master.rest.port");
}

#[test]
#[ignore = "slow"]
fn run_needs_no_rest_in_either_mode() {
    for spark in sparks() {
        let user = with_brief(User::on(&spark).with_probe());
        let daemon = user.spark_master(None, "");
        let _worker = user.spark_worker(&url(&[daemon.port]), 2, 0);
        let master = master_option(&[free_port(), daemon.port]);
        let run = [&["run", &master, IN_FOLDER], &IN_CLUSTER[..]].concat();
        let ran =
            user.firepot(&[&run, &["probe.jar", "--", "executor"]]).ok().says("succeeded: driver-");
        assert_eq!(facts(&driver_output(&user, &driver_id(&ran)))["executor jars"], "[probe.jar]");
        // Spark's client itself exits with 0 here.
        user.firepot(&[&run, &["brief.jar", "--", "fail"]]).fails_with("failed: driver-");

        let mut command = user.firepot_command(&[&run, &["brief.jar", "--", "sleep"]]);
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        lines.find(|line| line.ends_with("is accepted")).unwrap();
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        assert!(lines.last().unwrap().starts_with("killed: driver-"));
        assert_eq!(child.wait().unwrap().code(), Some(130));

        // With both cores, which shows that the killed driver has gone.
        let client = [&*master, "--executor-cores=2", "probe.jar"];
        for ran in [
            user.firepot(&[&["submit"], &client, &["executor"]]),
            user.firepot(&[&["run"], &client, &["--", "executor"]]),
        ] {
            assert_eq!(facts(&ran.ok().stdout)["executor jars"], "[probe.jar]");
        }
    }
}

#[test]
#[ignore = "slow"]
fn a_project_reaches_spark_3_through_a_store_on_s3() {
    let mut user = User::on("3.5.9").with_plain_folder();
    user.copy_example_for("maven-orders", "3.5.9");
    let bucket = user.bucket("127.0.0.1");
    let site = bucket.settings().map(|(key, value)| {
        let name = key.trim_start_matches("spark.hadoop.");
        format!("<property><name>{name}</name><value>{value}</value></property>")
    });
    user.write(
        "../hadoop/core-site.xml",
        format!("<configuration>{}</configuration>", site.concat()),
    );
    let connector =
        ["org.apache.hadoop_hadoop-aws-3.3.4", "com.amazonaws_aws-java-sdk-bundle-1.12.262"]
            .map(|name| format!("{}/packages/ivy/jars/{name}.jar", lab().display()));
    user.variables = vec![
        ("HADOOP_CONF_DIR", format!("{}/hadoop", user.scratch.path().display())),
        ("SPARK_DIST_CLASSPATH", connector.join(":")),
    ];
    let (rest_port, web_port) = (free_port(), free_port());
    let daemon = user.spark_master(Some(rest_port), "");
    let _worker = user.spark_worker(&url(&[daemon.port]), 2, web_port);
    let (master, web) =
        (master_option(&[rest_port]), format!("--conf=spark.worker.ui.port={web_port}"));
    user.write("../secret.txt", "x");
    let run = [
        "run",
        &master,
        REST,
        &web,
        "--conf=spark.firepot.store=s3a://data/store",
        "--files=../secret.txt",
    ];
    user.firepot(&[&run, &IN_CLUSTER, &["--dry-run"]])
        .prints("to the store")
        .prints("for this run only");
    user.firepot(&[&run, &IN_CLUSTER]).prints(ORDERS);
    let keys = bucket.keys(&user).join(" ");
    assert!(keys.contains("commons-csv") && !keys.contains("secret.txt"), "{keys}");
}

#[test]
#[ignore = "slow"]
fn a_standby_master_is_passed_over_and_then_takes_over() {
    let user = with_brief(User::new());
    let zookeeper = Server::start(|port| {
        let jars = format!("{}/jars/*", user.spark_home.display());
        let main = "org.apache.zookeeper.server.ZooKeeperServerMain";
        user.command(
            "java",
            &[
                "-Dzookeeper.admin.enableServer=false",
                "-cp",
                &jars,
                main,
                port,
                "../zookeeper",
                "500",
            ],
        )
    });
    let options = format!(
        "-Dspark.deploy.recoveryMode=ZOOKEEPER -Dspark.deploy.zookeeper.url=127.0.0.1:{}",
        zookeeper.port
    );
    let [first, second] = [free_port(), free_port()];
    let active = user.spark_master(Some(first), &options);
    let ask = |ports: &[u16], id: &str| user.firepot(&[&["status", id, &master_option(ports)]]);
    eventually("it leads", || ask(&[first], "driver-1-1").stderr.contains("does not know"));
    let standby = user.spark_master(Some(second), &options);
    let _worker = user.spark_worker(&url(&[active.port, standby.port]), 1, 0);
    ask(&[second], "driver-1-1").fails_with("no master is active");

    let master = master_option(&[second, first]);
    let mut command = user.firepot_command(&[
        &["submit", &master, REST, WAIT, IN_FOLDER],
        &IN_CLUSTER,
        &["brief.jar", "sleep"],
    ]);
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let running = lines.find(|line| line.ends_with(" is now RUNNING.")).unwrap();
    let id = running.rsplit(' ').nth(3).unwrap();
    drop(active);
    eventually("the standby leads", || ask(&[second], id).stdout.contains("running"));
    user.firepot(&[&["submit", &master, "--kill", id]]).ok().says("is killed successfully.");
    assert!(lines.last().unwrap().starts_with("killed: driver-"));
    assert_eq!(child.wait().unwrap().code(), Some(1));
}
