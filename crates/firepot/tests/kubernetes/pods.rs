//! Applications as real pods.

use crate::common::probe::facts;
use crate::common::user::{ORDERS, User, WEATHER, eventually, lab, sparks};
use crate::team::{K8S, OS, SPARK_4};

fn runs_on_both_kinds_of_base(example: &str, result: &str) {
    for spark in sparks() {
        let user = User::of_team(&spark);
        user.copy_example_for(example, &spark);
        for base in [&format!("localhost:5000/spark:{spark}"), OS] {
            let ran = user
                .firepot(&[&["run", "--base", base, "--push", &user.repository("job")], &K8S])
                .prints("Registered executor");
            // The driver's log lines share the stream.
            result.lines().for_each(|line| {
                assert!(ran.stdout.lines().any(|printed| printed == line), "{base}: {line}")
            });
        }
    }
}

#[test]
fn maven_orders() {
    runs_on_both_kinds_of_base("maven-orders", ORDERS);
}

#[test]
#[ignore = "slow"]
fn python_weather() {
    runs_on_both_kinds_of_base("python-weather", WEATHER);
}

#[test]
fn stock_spark_submit_runs_the_image_under_any_uid() {
    let user = User::of_team("4.1.4").with_plain_folder();
    user.copy_example("maven-orders");
    user.write("pod.yaml", "apiVersion: v1\nkind: Pod\nspec:\n  securityContext: {runAsUser: 4321}\n  containers: [{name: spark}]");
    let pod = format!("spark.kubernetes.driver.pod.name={}", user.name);
    let templates = [
        "--conf",
        "spark.kubernetes.driver.podTemplateFile=pod.yaml",
        "--conf",
        "spark.kubernetes.executor.podTemplateFile=pod.yaml",
    ];
    let ship = |form| {
        user.firepot(&[
            &[
                "ship",
                "--print",
                form,
                "--base",
                OS,
                "--push",
                &user.repository("job"),
                "--conf",
                &pod,
            ],
            &K8S,
            &templates,
        ])
        .ok()
        .stdout
    };
    user.shell(&ship("args")).ok();
    user.shell(&format!("kubectl logs {}", user.name)).prints("Norway: 2 orders, 162.90");
    let operator = ship("operator");
    for line in [
        "kind: SparkApplication",
        "mainApplicationFile: local:///opt/firepot/app/order-totals-1.0.jar",
        "serviceAccount: spark",
        "/job@sha256:",
    ] {
        assert!(operator.contains(line), "{line} in\n{operator}");
    }
}

#[test]
fn a_private_registry_needs_a_login_and_a_pull_secret() {
    let user = User::of_team("4.1.4").with_probe();
    let repository = format!("localhost:5443/{}", user.name);
    let run = |more: &[&str]| {
        user.firepot(&[
            &["run", "probe.jar", "--base", SPARK_4, "--push", &repository],
            &K8S,
            more,
            &["--", "executor"],
        ])
    };
    run(&[]).fails_with("no stored login for localhost:5443");
    user.log_in("localhost:5443", "lab:lab-password");
    run(&[])
        .fails_with("ImagePullBackOff")
        .says("hint: check the image's name")
        .says("pullSecrets");
    user.shell(&format!("kubectl create secret docker-registry {} --docker-server localhost:5443 --docker-username lab --docker-password lab-password", user.name)).ok();
    let ran =
        run(&["--conf", &format!("spark.kubernetes.container.image.pullSecrets={}", user.name)])
            .ok();
    assert!(facts(&ran.stdout).contains_key("executor command"));
}

#[test]
fn files_and_arguments_arrive_and_no_file_stays_behind() {
    let user = User::of_team("4.1.4");
    let job = "import sys, pyspark
def read(_): return open('别名.conf').read() + open('data/inner.txt').read()
with pyspark.SparkContext() as spark:
    print('RESULT', read(0), spark.parallelize([1], 1).map(read).collect(), sys.argv[1:])
sys.exit(7)";
    user.write("job.py", job)
        .write("db.conf", "hunter2")
        .write("inner.txt", "!")
        .shell("tar czf data.tgz inner.txt")
        .ok();
    let files = [
        "--files",
        "db.conf#别名.conf",
        "--archives",
        "data.tgz#data",
        "--",
        "$(SPARK_USER) $$",
        "数据 \"x\"",
    ];
    let ran = user.firepot(&[
        &["run", "--base", SPARK_4, "--push", &user.repository("job")],
        &K8S,
        &files,
    ]);
    assert!(
        ran.stdout.contains("RESULT hunter2! ['hunter2!'] ['$(SPARK_USER) $$', '数据 \"x\"']"),
        "{}",
        ran.stdout
    );
    assert_eq!(ran.code, Some(7));
    let pod = ran.says("the driver exited with code 7").pod();
    let prefix = pod.strip_suffix("-driver").unwrap();
    assert!(!user.shell("kubectl get secrets").ok().stdout.contains(prefix));
    assert!(
        !user
            .shell(&format!("kubectl get events --field-selector involvedObject.name={pod}"))
            .prints("Started")
            .stdout
            .contains("FailedMount")
    );
    let image = user
        .shell(&format!("kubectl get pod {pod} -o jsonpath={{.spec.containers[0].image}}"))
        .ok()
        .stdout;
    let top = user.manifest(&image)["layers"].as_array().unwrap().last().unwrap()["digest"].clone();
    let listing = format!("curl -s localhost:5000/v2/{}/job/blobs/{top} | tar tz", user.name);
    assert!(!user.shell(&listing).prints("project/job.py").stdout.contains("db.conf"));
}

#[test]
fn a_split_fat_jar_runs_and_can_be_listed_read_and_killed() {
    let user = User::of_team("4.1.4").with_probe();
    user.shell(&format!("mkdir fat; cd fat; jar xf {}/cache/v1/entries/spark-3.5.9-scala2.12/jars/mesos-*.jar; cd ..; jar uf probe.jar -C fat org", lab().display())).ok();
    let image = ["--base", SPARK_4, "--push", &user.repository("job")];
    // A jar that Spark loads by itself must share a class loader with every piece.
    let extra = ["--jars", "local:///opt/spark/jars/jline-2.14.6.jar", "--", "executor"];
    let seen = facts(&user.firepot(&[&["run", "probe.jar"], &image, &K8S, &extra]).ok().stdout);
    for jars in [&seen["driver jars"], &seen["executor jars"]] {
        assert!(["probe", "libraries-", "jline"].iter().all(|name| jars.contains(name)), "{jars}");
    }
    let detached = user
        .firepot(&[&["run", "probe.jar", "--detach", "--json"], &image, &K8S, &["--", "sleep"]])
        .ok()
        .json();
    assert!(detached["app"]["libraries"][0].as_str().unwrap().starts_with("libraries-"));
    let id = detached["id"].as_str().unwrap();
    eventually("it prints", || user.firepot(&[&["logs", id]]).stdout.contains("FACT"));
    user.firepot(&[&["status", id]]).prints("running");
    user.firepot(&[&["list"], &K8S[..2], &K8S[6..8]]).prints(id);
    user.firepot(&[&["kill", id]]).prints("killed");
    let prefix = id.strip_prefix("spark:").unwrap().strip_suffix("-driver").unwrap();
    eventually("nothing is left", || {
        !user.shell("kubectl get pods,services").ok().stdout.contains(prefix)
    });
}

#[test]
fn a_run_that_cannot_work_ends_with_its_fix() {
    let user = User::of_team("4.1.4");
    user.write("job.py", "import sys, pyspark\nhog = sys.argv[1:] and b'x' * 3_000_000_000\npyspark.SparkContext().stop()");
    let run = |more: &[&str]| {
        let run = ["run", "--base", SPARK_4, "--push", &user.repository("job")];
        user.firepot(&[&run, &K8S, &["--conf", "spark.firepot.check=off"], more])
    };
    let too_big = ["--driver-memory", "900g", "--conf", "spark.firepot.kubernetes.startTimeout=1s"];
    let pod = run(&too_big)
        .fails_with("Insufficient memory")
        .says("hint: ask for less with --driver-memory")
        .pod();
    assert!(!user.shell("kubectl get pods").ok().stdout.contains(&pod));
    run(&["--conf", "spark.kubernetes.authenticate.driver.serviceAccountName=default"])
        .fails_with("cannot get resource \"pods\"")
        .says("init --print kubernetes");
    run(&["--", "hog"]).fails_with("OOMKilled").says("hint: raise spark.driver.memoryOverhead");
    run(&["--conf", "spark.kubernetes.namespace=absent"]).fails_with("no namespace `absent`");
    run(&["--master", "k8s://127.0.0.1:1"]).fails_with("cannot reach Kubernetes");

    let setup = format!(
        "kubectl create namespace {0}; '{1}' init --print kubernetes | kubectl apply --namespace {0} -f -",
        user.name,
        env!("CARGO_BIN_EXE_firepot")
    );
    user.shell(&setup).ok();
    run(&[
        "--conf",
        &format!("spark.kubernetes.namespace={}", user.name),
        "--conf",
        "spark.firepot.native=false",
    ])
    .ok()
    .says("handing over");
}
