//! `--packages` in pods, which in the lab have no route out and cannot see the repository's folder.

use crate::common::user::User;
use crate::repository::GREETING_JOB;
use crate::team::{K8S, OS};

fn runs_without_a_network(spark: &str, base: &str) {
    let user = User::of_team(spark).with_own_central();
    user.publish_greeting("1", "hello");
    user.write("job.py", GREETING_JOB);
    // Spark in the pod would stop at once if it were told of this file.
    let settings = format!(
        r#"<ivysettings><settings defaultResolver="lab"/><resolvers>
           <ibiblio name="lab" m2compatible="true" root="file:{}"/></resolvers></ivysettings>"#,
        user.central().display()
    );
    user.write("ivy.xml", settings);
    let packages = ["--packages", "lab:greeting:1", "--conf", "spark.jars.ivySettings=ivy.xml"];
    // Ivy settings hold passwords, so they are not packed with the project.
    let built = user.firepot(&[&["build", "--json"], &K8S, &packages]).ok().json();
    assert_eq!(built["app"]["files"], serde_json::json!(["job.py"]));
    let ran = user
        .firepot(&[&["run", "--base", base, "--push", &user.repository("job")], &K8S, &packages])
        .prints("RESULT hello ['hello'] hello");
    assert!(
        !ran.stderr.contains("handing over") && !ran.stdout.contains(":: resolving"),
        "{ran:?}"
    );
}

#[test]
fn a_python_job_on_a_spark_image() {
    runs_without_a_network("4.1.4", "localhost:5000/spark:4.1.4");
}

#[test]
#[ignore = "slow"]
fn a_python_job_on_other_bases() {
    runs_without_a_network("3.5.9", "localhost:5000/spark:3.5.9");
    runs_without_a_network("4.1.4", OS);
}
