//! Pods that Kubernetes kills.

use crate::common::probe::QUICK;
use crate::common::user::{Ran, User};
use crate::team::{K8S, SPARK_4};

/// Runs a job that fails for memory, and returns what `explain` says of it.
fn explained(job: &str, hint: &str) -> Ran {
    let user = User::of_team("4.1.4");
    user.write("job.py", job);
    let image = ["run", "job.py", "--base", SPARK_4, "--push", &user.repository("job")];
    let more = ["--conf", "spark.task.maxFailures=1", "--", "executor-hog"];
    let pod = user.firepot(&[&image, &K8S, &QUICK, &more]).fails_with("cause: ").says(hint).pod();
    let explained = user.firepot(&[&["explain", &format!("spark:{pod}")]]);
    user.shell(&format!("kubectl delete pod {pod}")).ok();
    explained.prints(hint)
}

#[test]
#[ignore = "slow"]
fn a_driver_that_is_killed_for_memory() {
    let job = "import pyspark\nheld = b'x' * 3_000_000_000";
    explained(job, "hint: raise spark.driver.memoryOverhead").prints("[oom-killed]");
}

/// Under cgroup v1 the kernel kills the largest process alone, and the pod lives on.
#[test]
#[ignore = "slow"]
fn an_executors_python_that_is_killed_for_memory() {
    explained(include_str!("../fixtures/failing.py"), "hint: raise spark.executor.memoryOverhead")
        .prints("[python-worker-crashed]");
}
