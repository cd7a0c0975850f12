//! A driver on this machine, with its executors in pods.

use std::fs::File;
use std::process::{Command, Stdio};

use crate::common::bucket::S3_SECRET;
use crate::common::probe::facts;
use crate::common::user::{ORDERS, Ran, User, eventually};
use crate::team::{K8S, NODE, QUICK_JVMS, SPARK_4};

const CLIENT: [&str; 4] = ["--master", "k8s://", "--deploy-mode", "client"];

impl User {
    fn in_client_mode(&self, command: &[&str], last: &[&str]) -> Command {
        let quick = QUICK_JVMS.map(|pair| ["--conf", pair]).concat();
        self.firepot_command(&[command, &CLIENT, &K8S[4..], &quick, last])
    }

    fn on_built_image(&self, command: &str) -> Command {
        self.in_client_mode(&[command, "--base", SPARK_4, "--push", &self.repository("job")], &[])
    }
}

#[test]
#[ignore = "slow"]
fn executors_take_a_maven_projects_libraries_from_the_built_image() {
    let user = User::of_team("4.1.4");
    user.copy_example("maven-orders");
    let ran = Ran::of(&mut user.on_built_image("run")).prints(ORDERS).says("Registered executor");
    let served = Vec::from_iter(ran.stderr.lines().filter(|line| line.contains("Added JAR")));
    assert!(served.len() == 1 && served[0].contains("order-totals"), "{served:?}");
    Ran::of(&mut user.on_built_image("ship")).fails_with("pass --deploy-mode cluster");
}

#[test]
#[ignore = "slow"]
fn executors_take_a_python_environment_from_the_built_image() {
    let user = User::of_team("4.1.4").with_environment_job();
    Ran::of(&mut user.on_built_image("run")).prints(" 1.17.0 env helped");
}

#[test]
fn executors_take_a_jar_from_the_store_and_no_secret_is_among_any_arguments() {
    let mut user = User::of_team("4.1.4").with_probe();
    let _bucket = user.deliver_by_store("4.1.4");
    let ran = Ran::of(&mut user.in_client_mode(&["run", "probe.jar"], &["--", "executor"]))
        .ok()
        .says("Added JAR s3a://data/store/v1/pieces/");
    let seen = facts(&ran.stdout);
    assert!(seen["executor jars"].contains("probe.jar"));
    assert!(seen.contains_key("executor variable SPARK_EXECUTOR_POD_NAME"));
    assert_eq!(seen["setting spark.driver.host"], NODE);
    let executors = seen.iter().filter(|(name, _)| name.starts_with("executor"));
    let mut shown = executors.map(|(_, fact)| fact).chain([&seen["driver command"], &ran.stderr]);
    assert!(!shown.any(|text| text.contains(S3_SECRET)));
}

#[test]
#[ignore = "slow"]
fn executors_take_a_python_environment_from_the_store() {
    let mut user = User::of_team("4.1.4").with_environment_job();
    let _bucket = user.deliver_by_store("4.1.4");
    Ran::of(&mut user.in_client_mode(&["run"], &[])).prints(" 1.17.0 __firepot_env__ helped");
}

#[test]
#[ignore = "slow"]
fn shells_have_their_projects_on_the_executors() {
    let python = "from weather.stations import city_of, cities
print('RESULT', sorted(set(sc.parallelize(sorted(cities()), 1).map(city_of).collect())))\n";
    let scala = r#"println("RESULT " + sc.parallelize(Seq(1), 1).map(_ => s"${new com.example.OrderTotals.Order().getCents} ${org.apache.commons.csv.CSVFormat.DEFAULT.getDelimiterString}").collect().head)"#;
    for (example, typed, result) in [
        ("python-weather", python, "RESULT ['Lima', 'Nairobi', 'Oslo']"),
        ("maven-orders", scala, "RESULT 0 ,"),
    ] {
        let user = User::of_team("4.1.4");
        user.copy_example(example);
        user.write("../typed", format!("{typed}\n"));
        let typed = File::open(user.folder.join("../typed")).unwrap();
        Ran::of(user.on_built_image("shell").stdin(typed)).prints(result);
    }
}

#[test]
#[ignore = "slow"]
fn with_no_store_the_driver_serves_a_project_to_a_fixed_image() {
    let user = User::of_team("4.1.4");
    user.copy_example("python-weather");
    user.write("firepot.toml", "delivery = 'store'");
    Ran::of(&mut user.in_client_mode(&["run", "--base", SPARK_4], &[])).prints("Oslo: low -9.0");
}

#[test]
fn submit_becomes_sparks_driver() {
    let user = User::of_team("4.1.4").with_plain_folder().with_probe();
    let image = format!("spark.kubernetes.container.image={SPARK_4}");
    let host = format!("spark.driver.host={NODE}");
    let rest = ["--conf", &image, "--conf", &host, "probe.jar", "executor"];
    let quick = QUICK_JVMS.map(|pair| ["--conf", pair]).concat();
    let mut submit = user.firepot_command(&[&["submit"], &K8S[..2], &K8S[4..], &quick, &rest]);
    let process = submit.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("that very process is Spark's JVM", || {
        let command = std::fs::read_to_string(format!("/proc/{}/cmdline", process.id())).unwrap();
        command.contains("org.apache.spark.deploy.SparkSubmit")
    });
    let seen = facts(&Ran::from(process.wait_with_output().unwrap()).ok().stdout);
    assert!(seen["executor command"].contains("KubernetesExecutorBackend"));
}
