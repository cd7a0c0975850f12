//! The examples give the right result.

use crate::builds::{Developer, libraries};
use crate::common::user::{CLIENT, CLUSTER, ORDERS, User, WEATHER, sparks};

fn runs_everywhere(user: &User, result: &str) {
    for mode in [&[][..], &CLIENT, &CLUSTER] {
        user.firepot(&[&["run"], mode]).prints(result).says("succeeded: ");
    }
}

#[test]
fn maven_orders() {
    for spark in sparks() {
        let user = User::on(&spark);
        user.copy_example_for("maven-orders", &spark);
        runs_everywhere(&user, ORDERS);
    }
}

#[test]
#[ignore = "slow"]
fn sbt_words() {
    let user = Developer::new();
    user.copy_example("sbt-words");
    for mode in [&[][..], &CLUSTER] {
        user.firepot(&[&["run"], mode]).prints("fire: 4\npot: 3\nlights: 2\n");
    }
    // Spark is left out even if it is not provided.
    assert_eq!(libraries(user.edit("build.sbt", " % Provided", "")), r#"["config-1.4.3.jar"]"#);
}

#[test]
#[ignore = "slow"]
fn gradle_visits() {
    let user = Developer::new();
    user.copy_example("gradle-visits");
    user.firepot(&[&["run"], &CLUSTER]).prints("/checkout: 1\n/home: 3\n/search?q=pots,pans: 2\n");
    user.edit("build.gradle.kts", "compileOnly", "implementation");
    assert_eq!(libraries(&user), r#"["commons-csv-1.10.0.jar"]"#);
}

#[test]
fn maven_modules() {
    let user = User::new();
    user.copy_example("maven-modules");
    user.firepot(&[&["run", "distances"], &CLUSTER]).prints("total: 161 km\n");
    assert!(!user.folder.join("temperatures/target/classes/com").exists());
    user.firepot(&[&["run", "--main", "MeanTemperature"]]).prints("mean: 20 C\n");
}

#[test]
fn python_weather() {
    for spark in sparks() {
        let user = User::on(&spark);
        user.copy_example("python-weather");
        runs_everywhere(&user, WEATHER);
    }
}
