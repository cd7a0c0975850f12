//! Pods that Kubernetes kills.

use crate::common::probe::QUICK;
use crate::common::user::User;
use crate::team::{K8S, SPARK_4};

#[test]
#[ignore = "slow"]
fn an_executor_that_is_killed_for_memory() {
    let user = User::of_team("4.1.4");
    user.write("failing.py", include_str!("../fixtures/failing.py"));
    let image = ["run", "failing.py", "--base", SPARK_4, "--push", &user.repository("job")];
    let more = ["--conf", "spark.task.maxFailures=1", "--", "executor-hog"];
    let ran = user.firepot(&[&image, &K8S, &QUICK, &more]);
    let pod = ran.fails_with("cause: ").says("hint: raise spark.executor.memoryOverhead").pod();
    let explained = user.firepot(&[&["explain", &format!("spark:{pod}")]]);
    user.shell(&format!("kubectl logs {pod} >log; kubectl delete pod {pod}")).ok();
    let cause = "Kubernetes killed an executor for using more memory than its pod's limit";
    explained.prints(cause).prints("OOMKilled");
    user.firepot(&[&["explain", "log"]]).prints(cause);
}
