//! Tokens and logins that only a JVM can get.

use crate::common::probe::QUICK;
use crate::common::user::{CLUSTER, Ran, User};
use crate::realm::{DRY_RUN, HANDED_OVER, keytab};

#[test]
fn each_reason_is_given() {
    let user = User::with_ticket("alice");
    let login = ["--principal", "alice", "--keytab", &keytab("alice")];
    let plan = |options: &[&[&str]]| user.firepot(&[&DRY_RUN, &CLUSTER, &options.concat()]).ok();
    let is_native = |ran: Ran| !ran.stderr.contains(HANDED_OVER);
    for (setting, service, keytab_suffices) in [
        ("spark.hadoop.hive.metastore.uris=thrift://localhost:1", "Hive", true),
        ("spark.hadoop.hbase.security.authentication=kerberos", "HBase", true),
        ("spark.kafka.clusters.a.auth.bootstrap.servers=localhost:1", "Kafka", true),
        ("spark.security.credentials.mine.enabled=true", "mine", true),
        (
            "spark.hadoop.hadoop.security.key.provider.path=kms://http@localhost:1/kms",
            "the KMS",
            false,
        ),
        (
            "spark.kerberos.access.hadoopFileSystems=webhdfs://localhost:1",
            "webhdfs://localhost:1",
            false,
        ),
    ] {
        plan(&[&["--conf", setting]]).says(&format!("needs a token for {service}"));
        assert_eq!(is_native(plan(&[&["--conf", setting], &login])), keytab_suffices, "{setting}");
    }
    plan(&[&["--principal", "alice", "--keytab", "local:/etc/a.keytab"]])
        .says("keytab is on the nodes");

    let with_variable = |name, value: &str, options: &[&str]| {
        Ran::of(user.firepot_command(&[&DRY_RUN, &CLUSTER, options]).env(name, value)).ok()
    };
    user.write("conf/hive-site.xml", "<configuration><property><name>hive.metastore.uris</name><value>thrift://localhost:1</value></property></configuration>");
    with_variable("SPARK_CONF_DIR", "conf", &[]).says("a token for Hive");
    assert!(is_native(with_variable(
        "SPARK_CONF_DIR",
        "conf",
        &["--conf", "spark.security.credentials.hive.enabled=false"]
    )));
    user.write("krb5.conf", "");
    with_variable("SPARK_SUBMIT_OPTS", "-Djava.security.krb5.conf=krb5.conf", &[])
        .says("export KRB5_CONFIG");
    // A file that is no library hides the real one.
    user.write("lib/libgssapi_krb5.so.2", "");
    with_variable("LD_LIBRARY_PATH", "lib", &[]).says("libgssapi_krb5 is not installed");
}

#[test]
fn sparks_client_gets_its_code_from_the_store() {
    let user = User::with_ticket("scheduler");
    let options = ["--proxy-user", "bob", "--conf", "spark.security.credentials.mine.enabled=true"];
    (user.firepot(&[&["submit"], &CLUSTER, &QUICK, &options, &["whoami.jar"]]))
        .ok()
        .says(HANDED_OVER)
        .says("Not copying hdfs://lab/user/bob/.firepot");
}
