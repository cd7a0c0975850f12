//! Both examples give the right result in every mode, on every Spark.

use crate::user::{CLIENT, CLUSTER, User, sparks};

pub const ORDERS: &str = "Norway: 2 orders, 162.90\nJapan: 3 orders, 161.23\nKenya: 2 orders, 105.80\nPeru: 3 orders, 80.35\n";
pub const WEATHER: &str = "Lima: low 22.0, mean 24.0, high 26.0\nNairobi: low 18.0, mean 19.5, high 21.0\nOslo: low -9.0, mean -4.5, high 1.5\n";

fn runs_everywhere(user: &User, result: &str) {
    for mode in [&[][..], &CLIENT, &CLUSTER] {
        user.firepot(&[&["run"], mode]).prints(result).says("succeeded: ");
    }
}

#[test]
fn maven_orders() {
    for spark in sparks() {
        let user = User::on(&spark);
        user.copy_example("maven-orders");
        if spark.starts_with('3') {
            user.edit("pom.xml", "_2.13", "_2.12").edit("pom.xml", "4.1.4", "3.5.9");
        }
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
