//! Executors that die, and containers that YARN kills.

use std::fs;

use super::{has_all, user, with_jar};
use crate::common::probe::QUICK;
use crate::common::servers::{Server, free_port};
use crate::common::user::{CLUSTER, User, lab};

const ONE_TRY: [&str; 4] =
    ["--conf", "spark.task.maxFailures=1", "--conf", "spark.ui.enabled=false"];

/// Gives the user a YARN of their own on the lab's HDFS. The lab's own never kills for memory:
/// Hadoop leaves that to cgroups unless `memory.enforced` is off.
fn strict_yarn(user: &mut User) -> [Server; 2] {
    let (home, conf) = (lab().join("yarn"), user.scratch.path().join("conf"));
    let data = user.scratch.path().join("node");
    fs::create_dir(&conf).unwrap();
    for name in ["core-site.xml", "hdfs-site.xml", "capacity-scheduler.xml"] {
        fs::copy(home.join("run/conf").join(name), conf.join(name)).unwrap();
    }
    let mut settings = vec![
        ("nodemanager.resource.memory.enforced".to_owned(), "false".to_owned()),
        ("nodemanager.vmem-check-enabled".into(), "false".into()),
        ("nodemanager.hostname".into(), "lab-node".into()),
        (
            "nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage".into(),
            "100".into(),
        ),
        ("nodemanager.local-dirs".into(), data.join("local").display().to_string()),
        ("nodemanager.log-dirs".into(), data.join("logs").display().to_string()),
    ];
    for service in ["scheduler", "resource-tracker", "admin", "webapp"] {
        settings.push((
            format!("resourcemanager.{service}.address"),
            format!("127.0.0.1:{}", free_port()),
        ));
    }
    settings.push(("nodemanager.localizer.address".into(), format!("127.0.0.1:{}", free_port())));
    let mut start = |daemon: &str, key: &str| {
        Server::start(|port| {
            settings.push((key.to_owned(), format!("0.0.0.0:{port}")));
            let property = |(key, value): &(String, String)| {
                format!("<property><name>yarn.{key}</name><value>{value}</value></property>")
            };
            let all: String = settings.iter().map(property).collect();
            fs::write(conf.join("yarn-site.xml"), format!("<configuration>{all}</configuration>"))
                .unwrap();
            let path = format!("{}:{1}/lib/*:{1}/web", conf.display(), home.display());
            let class = format!("org.apache.hadoop.yarn.server.{daemon}");
            let options =
                ["-XX:TieredStopAtLevel=1", "--add-opens=java.base/java.lang=ALL-UNNAMED"];
            let mut command =
                user.command("java", &[&options[..], &["-cp", &path, &class]].concat());
            let java = fs::canonicalize("/usr/bin/java").unwrap();
            command.env("JAVA_HOME", java.ancestors().nth(2).unwrap());
            command.env("HADOOP_CONF_DIR", &conf).env("HADOOP_HOME", &home);
            command
        })
    };
    let daemons = [
        start("resourcemanager.ResourceManager", "resourcemanager.address"),
        start("nodemanager.NodeManager", "nodemanager.webapp.address"),
    ];
    user.variables.push(("HADOOP_CONF_DIR", conf.display().to_string()));
    daemons
}

#[test]
#[ignore = "slow"]
fn yarn_kills_for_memory() {
    let mut user = user("4.1.4");
    let _yarn = strict_yarn(&mut user);
    for (case, who, role) in
        [("executor-hog", "an executor", "executor"), ("driver-hog", "the driver", "driver")]
    {
        let cause = format!("cause: YARN killed {who} for using more memory");
        let ran =
            user.firepot(&[&["run", "failing.py"], &CLUSTER, &QUICK, &ONE_TRY, &["--", case]]);
        let ran = ran.fails_with(&cause).says(&format!("hint: raise spark.{role}.memoryOverhead"));
        user.firepot(&[&["explain", &ran.application_id()]]).prints("[yarn-physical-memory]");
    }
}

#[test]
#[ignore = "slow"]
fn an_executor_that_dies_is_explained_by_its_own_log() {
    let user = with_jar(user("3.5.9"));
    let ran = user.firepot(&[&["run", "failing.jar"], &CLUSTER, &QUICK, &ONE_TRY, &["--", "halt"]]);
    let id = ran.fails_with("[native-library]").says("_000002 stderr, line").application_id();
    user.shell(&format!("yarn logs -applicationId {id} >dump")).ok();
    for subject in [&id, "dump"] {
        let explained = user.firepot(&[&["explain", subject]]).ok().stdout;
        has_all(&explained, &["on an executor", "libplanted.so", "ExecutorLostFailure"]);
    }
}
