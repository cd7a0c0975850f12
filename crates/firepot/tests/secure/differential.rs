//! With a keytab, an application sees the same under firepot as under stock spark-submit.

use std::collections::BTreeSet;

use regex::Regex;

use crate::common::probe::{Facts, QUICK, facts};
use crate::common::user::{CLUSTER, Ran, User, sparks};
use crate::realm::{HANDED_OVER, keytab, login_settings};

/// Facts that differ between any two runs, and the files that docs/yarn.md says differ by design.
const INCIDENTAL: &str = r"^(setting spark\.(app\.submitTime|org\.apache\.hadoop\.yarn\..*)|\w+ variable (JVM_PID|APP_SUBMIT_TIME_ENV|LOCALIZATION_COUNTERS)|\w+ file \./(__spark_conf__/__spark_\w+\.(properties|xml)|\.?(launch_container|default_container_executor\w*)\.sh(\.crc)?))$";
const NUMBERING: &str = r"(application|container)_(?:e\d+_)?\d+_\d+|(?:secure-node:|\.port=|Ports?=)\d+|filecache/\d+/[^/]+|(\.keytab-)[\da-f-]+";

fn seen(user: &User, mut command: std::process::Command, login: &[&str]) -> Facts {
    let ran =
        Ran::of(command.args(CLUSTER).args(QUICK).args(login).args(["probe.jar", "executor"])).ok();
    assert!(!ran.stderr.contains(HANDED_OVER));
    let id = ran.application_id();
    let (incidental, numbering) = (Regex::new(INCIDENTAL).unwrap(), Regex::new(NUMBERING).unwrap());
    let steady = |text: &str| numbering.replace_all(text, "$1$2").replace(":///", ":/");
    let [principal, keytab] = login_settings(login[1], login[3]);
    let facts =
        facts(&user.firepot(&[&["logs", &id, &principal, &keytab]]).ok().stdout).into_iter();
    let facts = facts.filter(|(name, _)| !incidental.is_match(name));
    facts.map(|(name, value)| (steady(&name), steady(&value))).collect()
}

#[test]
fn with_a_keytab() {
    for spark in sparks() {
        let user = User::in_realm(&spark).with_probe();
        let login = ["--principal", "alice@LAB.TEST", "--keytab", &keytab("alice")];
        let stock =
            seen(&user, user.command(user.spark_home.join("bin/spark-submit"), &[]), &login);
        let ours = seen(&user, user.firepot_command(&[&["submit"]]), &login);
        assert!(stock.contains_key("driver file ./alice.keytab-"));
        assert!(stock.contains_key("executor file ./container_tokens"));
        let names: BTreeSet<&String> = stock.keys().chain(ours.keys()).collect();
        let compared = names.into_iter().map(|name| (name, stock.get(name), ours.get(name)));
        let differing: Vec<_> = compared.filter(|(_, stock, ours)| stock != ours).collect();
        assert!(differing.is_empty(), "{spark}: {differing:#?}");
    }
}
