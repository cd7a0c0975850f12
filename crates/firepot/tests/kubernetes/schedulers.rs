//! What schedulers need of `submit` on Kubernetes.

#[path = "../common/airflow.rs"]
mod airflow;

use serde_json::json;

use self::airflow::run_in_airflow;
use crate::common::user::{Ran, User, eventually};
use crate::team::{K8S, SPARK_4};

const MASTER: &str = K8S[1];
/// It exits with its argument, and its last words would mislead Airflow.
const JOB: &str = "import sys
from pyspark import SparkContext
if sys.argv[1] == '0':
    SparkContext('local').stop()
open('/dev/termination-log', 'w').write('exit code: 0')
sys.exit(int(sys.argv[1]))
";

fn has_pod(user: &User, name: &str) -> bool {
    !user
        .shell(&format!("kubectl -n spark get pod {name} --ignore-not-found"))
        .ok()
        .stdout
        .is_empty()
}

#[test]
fn airflow_reports_success_and_failure_and_kills() {
    let user = User::of_team("4.1.4");
    let (name, volume) = (&user.name, "spark.kubernetes.driver.secrets");
    user.write("job.py", JOB)
        .shell(&format!("kubectl -n spark create secret generic {name} --from-file job.py"))
        .ok();
    let job = |code: &str| {
        let mut job = json!({
            "application": "local:///job/job.py",
            "application_args": [code],
            "kill": code.is_empty(),
            "driver_memory": "512m",
            "conf": {
                "spark.kubernetes.container.image": if code.is_empty() { "localhost:5000/absent" } else { SPARK_4 },
                format!("{volume}.{name}"): "/job",
            },
        });
        for (key, value) in K8S.iter().filter_map(|word| word.split_once('=')) {
            job["conf"][key] = value.into();
        }
        job
    };
    let [good, bad, killed] = run_in_airflow(&user, MASTER, [job("0"), job("3"), job("")]);
    assert!(good["error"].is_null() && good["exit_code"] == 0, "{good:#}");
    let error = bad["error"].as_str().unwrap();
    assert!(error.contains("Error code is: 3. Kubernetes spark exit code is: 3"), "{error}");
    for result in [&good, &bad] {
        let pod = result["pod"].as_str().unwrap();
        let labels =
            &user.json_of(&format!("kubectl -n spark get pod {pod} -o json"))["metadata"]["labels"];
        assert_eq!(labels["spark-app-selector"], result["spark_id"]);
        user.firepot(&[&["kill", &format!("spark:{pod}")]]).ok();
    }
    assert!(killed["error"].is_string());
    eventually("the pod is gone", || !has_pod(&user, killed["pod"].as_str().unwrap()));
    user.shell(&format!("kubectl -n spark delete secret {name}")).ok();
}

#[test]
fn the_operator_submits_and_status_and_kill_are_spark_submits() {
    let user = User::of_team("4.1.4").with_plain_folder();
    // No node matches, so the pods stay as they are.
    let submit = |suffix: &str, more: &str| {
        let settings = format!(
            "container.image=none driver.node.selector.absent=yes driver.pod.name={}-{suffix}-driver",
            user.name
        );
        let settings = Vec::from_iter(
            settings.split(' ').map(|pair| format!("--conf=spark.kubernetes.{pair}")),
        );
        let settings = Vec::from_iter(settings.iter().map(String::as_str));
        user.firepot(&[&["submit", more], &K8S, &settings, &["--class=a.Main", "local:///a.jar"]])
    };
    let no_wait = "--conf=spark.kubernetes.submission.waitAppCompletion=false";
    let (one, all) = (format!("spark:{}-a-driver", user.name), format!("spark:{}-*", user.name));
    submit("a", no_wait).ok().says(&format!(" and submission ID {one} into Kubernetes"));
    submit("a", no_wait).fails_with("code=409");
    submit("b", no_wait).ok();
    submit("c", "--conf=spark.firepot.kubernetes.startTimeout=0").fails_with("no node can take");

    let ours = |args: &[&str]| user.firepot(&[&["submit", "--master", MASTER], args]).ok();
    let compare = |args: &[&str]| {
        let mut stock =
            user.command(user.spark_home.join("bin/spark-submit"), &["--master", MASTER]);
        let (stock, ours) = (Ran::of(stock.args(args)).ok(), ours(args));
        let said = stock
            .stderr
            .lines()
            .filter(|line| !line.contains("WARN") && !line.starts_with("Using Spark's"));
        assert_eq!(Vec::from_iter(ours.stderr.lines()), Vec::from_iter(said));
        assert_eq!(ours.stdout, stock.stdout);
        ours
    };
    compare(&["--status", &all]).says("-a-driver\n").says("-b-driver\n");
    ours(&["--kill", &one]);
    ours(&["--status", &one]).says("Application not found.");
    let grace = "--conf=spark.kubernetes.appKillPodDeletionGracePeriod=1m";
    ours(&[grace, "--kill", &all])
        .says(&format!("60\nDeleting driver pod: {}-b-driver.\n", user.name));
    compare(&[grace, "--kill", &all]).says("No applications found.");
}
