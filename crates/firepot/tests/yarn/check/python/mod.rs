//! The rules on Python code, zips and environments.

mod code;
mod environments;

use crate::common::probe::QUICK;
use crate::common::rules::Job;
use crate::common::user::{CLUSTER, User};

const LOCAL: [&str; 4] = ["--master", "local[1]", "--conf", "spark.ui.enabled=false"];
pub(super) const STARTS_SPARK: &str = "import pyspark\ncontext = pyspark.SparkContext()\n";
const RUNS_A_TASK: &str =
    "import pyspark\npyspark.SparkContext().parallelize([1], 1).map(lambda x: x).collect()\n";

/// A user with `job.py`, who has run `script`.
pub(super) fn author(job: &str, script: &str) -> User {
    author_on("4.1.4", job, script)
}

fn author_on(spark: &str, job: &str, script: &str) -> User {
    let mut user = User::on(spark).with_plain_folder();
    // These JVMs end too soon to gain from the optimising compiler.
    user.variables.push(("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC".into()));
    user.write("job.py", job).shell(script).ok();
    user
}

pub(super) fn local(user: User, args: &[&str]) -> Job {
    Job::new(user, &[&LOCAL, args, &["job.py"]])
}

/// With Spark's jars taken from the node, which spares their upload.
pub(super) fn on_yarn(user: User, args: &[&str]) -> Job {
    let jars = format!("spark.yarn.jars=local:{}/jars/*", user.spark_home.display());
    Job::new(user, &[&CLUSTER, &QUICK, &["--conf", &jars], args, &["job.py"]])
}

/// Picks the broken job's text or its look-alike's.
pub(super) fn either<'a>(is_broken: bool, broken: &'a str, benign: &'a str) -> &'a str {
    if is_broken { broken } else { benign }
}
