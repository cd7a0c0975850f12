//! Both examples give the right result in every mode, on every Spark.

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
fn python_weather() {
    for spark in sparks() {
        let user = User::on(&spark);
        user.copy_example("python-weather");
        runs_everywhere(&user, WEATHER);
    }
}
