//! Code through a store on a fixed image, and files through the upload path, with a real S3 server.

use serde_json::Value;

use crate::common::bucket::{Bucket, S3_SECRET};
use crate::common::probe::facts;
use crate::common::servers::Server;
use crate::common::user::{ORDERS, Ran, User, eventually, files_under, lab};
use crate::team::{K8S, NODE, OS, QUICK_JVMS, SPARK_4, s3_image};

const STORE: [&str; 2] = ["--conf", "spark.firepot.store=s3a://data/store"];
const UPLOAD: [&str; 2] = ["--conf", "spark.kubernetes.file.upload.path=s3a://data/up"];
/// No node matches, so the pod never starts.
const PENDING: [&str; 4] = [
    "--conf",
    "spark.kubernetes.driver.node.selector.absent=yes",
    "--conf",
    "spark.kubernetes.submission.waitAppCompletion=false",
];

impl User {
    /// Has the bucket's settings and the image in `spark-defaults.conf`, outside the project.
    fn with_defaults(mut self, spark: &str) -> (Self, Bucket) {
        let bucket = self.bucket(NODE);
        let image = format!("spark.kubernetes.container.image {}\n", s3_image(spark));
        self.write(
            "../conf/spark-defaults.conf",
            bucket.properties() + &image + &QUICK_JVMS.join("\n"),
        );
        self.variables
            .push(("SPARK_CONF_DIR", self.scratch.path().join("conf").display().to_string()));
        (self, bucket)
    }

    /// Submits `job.py` as a pod of that name that never starts.
    fn submit_pending(&self, pod: &str, options: &[&str]) -> Ran {
        let name = format!("spark.kubernetes.driver.pod.name={}-{pod}", self.name);
        self.firepot(&[&["submit", "--conf", &name], &K8S, &PENDING, options, &["job.py"]])
    }

    /// With none of the settings that the submission had.
    fn kill_pod(&self, pod: &str) {
        let mut kill = self.firepot_command(&[&["kill", &format!("spark:{}-{pod}", self.name)]]);
        let ran = Ran::of(kill.env_remove("SPARK_CONF_DIR")).ok();
        assert!(!ran.stderr.contains("warning"), "{ran:?}");
    }
}

fn names_under(bucket: &Bucket, user: &User, folder: &str) -> Vec<String> {
    let keys = bucket.keys(user).into_iter().filter(|key| key.starts_with(folder));
    let mut names = Vec::from_iter(keys.map(|key| key.rsplit('/').next().unwrap().to_owned()));
    names.sort();
    names
}

fn sends_nothing_again(user: &User) {
    let again = user.firepot(&[&["run", "--detach", "--json"], &K8S, &PENDING[..2]]).ok().json();
    user.firepot(&[&["kill", again["id"].as_str().unwrap()]]).ok();
    assert_eq!(again["shipment"]["bytes_sent"], 0, "{again}");
    assert!(again["shipment"]["pieces_reused"].as_u64() >= Some(2), "{again}");
}

fn runs_a_maven_project(spark: &str) {
    let mut user = User::of_team(spark);
    let bucket = user.deliver_by_store(spark);
    user.copy_example_for("maven-orders", spark);
    let ran = user.firepot(&[&["run"], &K8S]).prints("Registered executor");
    ORDERS.lines().for_each(|line| assert!(ran.stdout.contains(line), "{line}"));
    let pod = ran.pod();
    let objects = user.json_of("kubectl get pods,configmaps,secrets -o json");
    let prefix = pod.strip_suffix("-driver").unwrap();
    let own = objects["items"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|object| object.to_string().contains(prefix));
    let own: Vec<&Value> = own.collect();
    assert_eq!(own[0]["spec"]["containers"][0]["image"], s3_image(spark));
    assert!(own.iter().any(|object| object["kind"] == "ConfigMap"));
    assert!(own.iter().all(|object| object["kind"] != "Secret"), "the keys outlive the run");

    let pieces = names_under(&bucket, &user, "store/v1/pieces");
    assert!(pieces.iter().any(|name| name.starts_with("commons-csv")), "{pieces:?}");
    assert!(!pieces.iter().any(|name| name.contains("aws")), "the image has the connector");
    let stored = bucket.keys(&user).into_iter().map(|key| bucket.get(&user, &key));
    let shown = own.iter().map(ToString::to_string).chain([ran.stdout, ran.stderr]);
    assert!(!stored.chain(shown).any(|text| text.contains(S3_SECRET)));
    sends_nothing_again(&user);
}

#[test]
fn a_maven_project_runs_from_the_store_with_lent_credentials() {
    runs_a_maven_project("4.1.4");
}

fn runs_a_python_project(spark: &str) -> (User, Bucket) {
    let mut user = User::of_team(spark).with_environment_job();
    let bucket = user.deliver_by_store(spark);
    user.firepot(&[&["run"], &K8S])
        .prints("RESULT 1.17.0 __firepot_env__ 1.17.0 __firepot_env__ helped");
    sends_nothing_again(&user);
    (user, bucket)
}

#[test]
#[ignore = "slow"]
fn a_python_project_runs_from_the_store_in_its_environment() {
    let (user, _bucket) = runs_a_python_project("4.1.4");
    let dry = user.firepot(&[&["run", "--dry-run", "--json"], &K8S]).ok().json();
    let uploads = dry["uploads"].as_array().unwrap();
    assert!(
        uploads.len() == 3 && uploads.iter().all(|piece| piece["placement"] == "already-stored"),
        "{dry}"
    );
    let manifest = user.firepot(&[&["ship", "--print", "operator"], &K8S]).ok().stdout;
    for text in ["s3a://data/store/v1/pieces/", "#__firepot_env__", "spark-s3:4.1.4"] {
        assert!(manifest.contains(text), "{text} in\n{manifest}");
    }
}

#[test]
#[ignore = "slow"]
fn projects_run_from_the_store_on_spark_3() {
    runs_a_maven_project("3.5.9");
    runs_a_python_project("3.5.9");
}

#[test]
#[ignore = "slow"]
fn stock_spark_submit_runs_what_was_shipped_to_the_store() {
    let (user, _bucket) = User::of_team("4.1.4").with_environment_job().with_defaults("4.1.4");
    user.edit("firepot.toml", "runtime", "delivery = 'store'\nruntime");
    let pod = format!("spark.kubernetes.driver.pod.name={}", user.name);
    let command =
        user.firepot(&[&["ship", "--print", "args", "--conf", &pod], &K8S, &STORE]).ok().stdout;
    user.shell(&format!("SPARK_DIST_CLASSPATH={} {command}", s3a_class_path())).ok();
    user.shell(&format!("kubectl logs {}", user.name)).prints("RESULT 1.17.0 __firepot_env__");
}

/// S3A for Spark 4.1's own client.
fn s3a_class_path() -> String {
    let jars = files_under(&lab().join("packages/ivy/jars")).into_iter();
    let jars = jars.map(|jar| jar.display().to_string());
    Vec::from_iter(jars.filter(|jar| jar.contains("software.amazon") || jar.contains("aws-3.4")))
        .join(":")
}

#[test]
fn what_cannot_work_is_refused_before_submitting() {
    let user = User::of_team("4.1.4");
    user.write("job.py", "import pyspark")
        .write("firepot.toml", "[target.pods]\ndelivery = 'store'");
    let run = |more: &[&str]| user.firepot(&[&["run", "--target", "pods"], &K8S, more]);
    run(&[]).fails_with("no image is named");
    run(&["--base", OS]).fails_with("has no Spark");
    run(&["--base", SPARK_4]).fails_with("no store is named");
    run(&["--base", SPARK_4, STORE[0], STORE[1]])
        .fails_with("cannot read the store, since it has no hadoop-aws")
        .says("--tier platform");
    // An image that only the nodes may pull is taken on trust.
    run(&["--base", "localhost:5443/private", "--conf", "spark.firepot.store=/a/folder"])
        .fails_with("names no store that pods can read")
        .says("taking it that the image has this machine's Spark");
    user.submit_pending("none", &["--conf", "spark.kubernetes.container.image=none"])
        .fails_with("job.py is on this machine")
        .says("spark.kubernetes.file.upload.path");
}

const READER: &str = "import os, pyspark, helper
def read(_):
    texts = [open(name).read() for name in ['别名.conf', 'data/inner.txt', 'a.txt', 'b.txt', 'web.txt']]
    return ' '.join([helper.TEXT, str(os.path.getsize('large.bin')), *texts])
with pyspark.SparkContext() as spark:
    print('RESULT', read(0), spark.parallelize([1], 1).map(read).collect(), flush=True)";

#[test]
fn submit_takes_files_from_everywhere_and_leaves_the_upload_path_empty() {
    let (user, bucket) = User::of_team("4.1.4").with_defaults("4.1.4");
    user.write("job.py", READER).write("helper.py", "TEXT = 'helped'").write("db.conf", "hunter2");
    user.write("large.bin", vec![7; 2 << 20])
        .write("inner.txt", "inner")
        .write("../web/web.txt", "web");
    user.shell("tar czf data.tgz inner.txt").ok();
    ["a", "b"].iter().for_each(|name| bucket.put(&user, &format!("in/{name}.txt"), name));
    let web =
        Server::start(|port| user.command("python3", &["-m", "http.server", "-d", "../web", port]));
    let files = format!(
        "db.conf#别名.conf,large.bin,s3a://data/in/*.txt,http://{NODE}:{}/web.txt",
        web.port
    );
    let pod = format!("spark.kubernetes.driver.pod.name={}", user.name);
    let lists = ["--files", &files, "--archives", "data.tgz#data", "--py-files", "helper.py"];
    let ran = user
        .firepot(&[&["submit", "--conf", &pod], &K8S, &STORE, &UPLOAD, &lists, &["job.py"]])
        .ok();
    assert!(!ran.stderr.contains("handing over") && !ran.stderr.contains(S3_SECRET), "{ran:?}");
    let seen = "helped 2097152 hunter2 inner a b web";
    let log = user
        .shell(&format!("kubectl logs {}", user.name))
        .prints(&format!("RESULT {seen} ['{seen}']"));
    assert!(!log.stdout.contains(S3_SECRET));
    assert_eq!(names_under(&bucket, &user, "store/v1/pieces"), ["helper.py", "job.py"]);
    assert_eq!(names_under(&bucket, &user, "up"), [""; 0]);
}

#[test]
#[ignore = "slow"]
fn a_jar_runs_from_the_upload_path_with_no_secret_among_its_arguments() {
    let (user, bucket) = User::of_team("3.5.9").with_probe().with_defaults("3.5.9");
    let pod = format!("spark.kubernetes.driver.pod.name={}", user.name);
    user.firepot(&[&["submit", "--conf", &pod], &K8S, &UPLOAD, &["probe.jar", "executor"]]).ok();
    let seen = facts(&user.shell(&format!("kubectl logs {}", user.name)).ok().stdout);
    for role in ["driver", "executor"] {
        assert!(seen[&format!("{role} jars")].contains("probe.jar"));
        assert!(!seen[&format!("{role} command")].contains(S3_SECRET));
    }
    assert_eq!(bucket.keys(&user), [""; 0]);
}

#[test]
fn uploads_go_when_a_submission_fails_or_is_killed_or_its_pod_is_gone() {
    let (user, bucket) = User::of_team("4.1.4").with_defaults("4.1.4");
    user.write("job.py", "");
    let submit = |name: &str, more: &[&str]| {
        user.write(name, name).submit_pending(name, &[&UPLOAD, &["--files", name], more].concat())
    };
    let uploaded = || {
        let mut names = names_under(&bucket, &user, "up");
        names.retain(|name| name != "job.py" && name != "submitted");
        names
    };
    submit("refused", &["--conf", "spark.kubernetes.namespace=absent"]).fails_with("no namespace");
    assert_eq!(bucket.keys(&user), [""; 0]);
    for name in ["deleted", "ended", "killed", "live"] {
        submit(name, &[]).ok();
    }
    user.kill_pod("killed");
    assert_eq!(uploaded(), ["deleted", "ended", "live"]);

    let end = r#"--subresource status --type merge -p '{"status": {"phase": "Failed"}}'"#;
    user.shell(&format!(
        "kubectl delete pod {0}-deleted; kubectl patch pod {0}-ended {end}",
        user.name
    ))
    .ok();
    // Another submission is still uploading, and one died long ago before it had a pod.
    let key = bucket.keys(&user).remove(0);
    let place = Vec::from_iter(key.split('/').take(2)).join("/");
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    bucket.put(&user, &format!("{place}/{now}-0123456789abcdef/0/underway"), "");
    bucket.put(&user, &format!("{place}/1000-0123456789abcdef/0/abandoned"), "");
    submit("later", &[]).ok();
    assert_eq!(uploaded(), ["later", "live", "underway"]);
    ["ended", "later", "live"].iter().for_each(|name| user.kill_pod(name));
    assert_eq!(names_under(&bucket, &user, "up"), ["underway"]);
}

#[test]
#[ignore = "slow"]
fn a_hand_over_uses_the_store_and_its_uploads_are_removed() {
    let (mut user, bucket) = User::of_team("4.1.4").with_plain_folder().with_defaults("4.1.4");
    user.variables.push(("SPARK_DIST_CLASSPATH", s3a_class_path()));
    user.write("job.py", "import pyspark").write("db.conf", "hunter2");
    let options = ["--files", "db.conf", "--conf", "spark.firepot.native=false"];
    user.submit_pending("pod", &[&STORE[..], &UPLOAD, &options].concat()).ok().says("handing over");
    assert_eq!(names_under(&bucket, &user, "store/v1/pieces"), ["job.py"]);
    assert_eq!(names_under(&bucket, &user, "up"), ["db.conf"]);
    user.kill_pod("pod");
    assert_eq!(names_under(&bucket, &user, "up"), [""; 0]);

    user.write("firepot.toml", "delivery = 'store'");
    let refused = ["--conf=spark.kubernetes.namespace=absent", "--conf=spark.firepot.check=off"];
    let ran = user.firepot(&[&["run"], &K8S, &STORE, &UPLOAD, &options, &refused]);
    ran.fails_with("handing over").says(r#"namespaces "absent" not found"#);
    assert_eq!(names_under(&bucket, &user, "up"), [""; 0]);

    // Spark's client then finds that it has no such file system either.
    user.submit_pending("other", &["--conf", "spark.kubernetes.file.upload.path=other://data/up"])
        .fails_with("since firepot has no client for `other:` URLs");
}

#[test]
fn gc_deletes_the_uploads_of_a_pod_that_was_deleted_unseen() {
    let (user, bucket) = User::of_team("4.1.4").with_defaults("4.1.4");
    user.write("job.py", "").submit_pending("pod", &UPLOAD).ok();
    let gc = |options: &[&str]| {
        let gc = ["gc", "--only=store", "--conf=spark.kubernetes.namespace=spark"];
        user.firepot(&[&gc, &K8S[..2], &UPLOAD, options]).ok();
        names_under(&bucket, &user, "up").len()
    };
    assert_eq!(gc(&[]), 2);
    user.shell(&format!("kubectl delete pod {}-pod", user.name)).ok();
    assert_eq!((gc(&["--dry-run"]), gc(&[])), (2, 0));
}

#[test]
fn a_live_pod_keeps_its_pieces_in_the_store() {
    let (user, bucket) = User::of_team("4.1.4").with_defaults("4.1.4");
    user.write("job.py", "").write("old.py", "# old");
    user.submit_pending("old", &[STORE[0], STORE[1], "--py-files", "old.py"]).ok();
    let is_lease = |key: &String| key.contains("/leases/");
    let lease = bucket.keys(&user).into_iter().find(is_lease).unwrap();
    bucket.put(&user, "store/v1/leases/1000-old-0", bucket.get(&user, &lease));
    bucket.delete(&user, &lease);
    let sweep = || {
        let marks = bucket.keys(&user).into_iter().filter(|key| key.contains("-last"));
        marks.for_each(|mark| bucket.delete(&user, &mark));
        user.submit_pending("new", &STORE).ok();
        user.kill_pod("new");
        names_under(&bucket, &user, "store/v1/pieces")
    };
    assert_eq!(sweep(), ["job.py", "old.py"]);
    let gc = ["gc", "--older-than=0", "--only=store", "--conf=spark.kubernetes.namespace=spark"];
    user.firepot(&[&gc, &K8S[..2], &STORE, &UPLOAD]).ok().says("deleted 0 items");
    user.kill_pod("old");
    eventually("the pod is gone", || {
        user.shell(&format!("kubectl get pod {}-old", user.name)).code != Some(0)
    });
    assert_eq!(sweep(), ["job.py"]);
}

#[test]
#[ignore = "slow"]
fn a_store_and_an_upload_path_on_hdfs() {
    let user = User::of_team("4.1.4");
    let daemon = |class: &str, options: &str| {
        let script = format!(
            "cd ..; mkdir -p hdfs; export HADOOP_USER_NAME=hdfs; jars={}/yarn
            hadoop=(java -cp \"$jars/lib/*:$jars/web\" org.apache.hadoop.hdfs.server.{class})
            options=(-Dhadoop.tmp.dir=$PWD/hdfs -Ddfs.namenode.datanode.registration.ip-hostname-check=false {options})
            [ -e hdfs/dfs ] || \"${{hadoop[@]}}\" \"${{options[@]}}\" -format
            exec \"${{hadoop[@]}}\" \"${{options[@]}}\"",
            lab().display()
        );
        user.command("bash", &["-ec", &script])
    };
    let names = Server::start(|port| {
        daemon(
            "namenode.NameNode",
            &format!(
                "-Dfs.defaultFS=hdfs://{NODE}:{port} -Ddfs.namenode.rpc-bind-host=0.0.0.0 -Ddfs.namenode.http-address=127.0.0.1:0"
            ),
        )
    });
    let root = format!("hdfs://{NODE}:{}", names.port);
    let _data = Server::start(|port| {
        daemon(
            "datanode.DataNode",
            &format!(
                "-Dfs.defaultFS={root} -Ddfs.datanode.address=0.0.0.0:0 -Ddfs.datanode.http.address=127.0.0.1:0 -Ddfs.datanode.ipc.address=127.0.0.1:{port}"
            ),
        )
    });
    user.write("../core-site.xml", "<configuration/>");
    let as_superuser = |args: &str| {
        user.shell(&format!("HADOOP_USER_NAME=hdfs java -cp '..:{}/yarn/lib/*' org.apache.hadoop.fs.FsShell -fs {root} {args}", lab().display()))
    };
    eventually("HDFS takes files", || as_superuser("-put -f /etc/passwd /ready").code == Some(0));
    as_superuser("-chmod 1777 /").ok();

    user.write("job.py", "import pyspark\nwith pyspark.SparkContext() as spark:\n    print('RESULT', spark.parallelize([1], 1).map(lambda _: open('db.conf').read()).collect())");
    let settings = format!(
        "delivery = 'store'\nfiles = ['db.conf']\n[conf]\nspark.firepot.store = '{root}/store'\nspark.kubernetes.file.upload.path = '{root}/up'"
    );
    user.write("firepot.toml", settings).write("db.conf", "hunter2");
    user.firepot(&[&["run", "--base", SPARK_4], &K8S]).prints("RESULT ['hunter2']");
    let listing = as_superuser("-ls -R /").prints("firepot-project.tar.gz").stdout;
    assert!(listing.contains("/up/firepot-") && !listing.contains("db.conf"), "{listing}");
}
