//! The rules on archives, native code and scripts.

use super::python::{STARTS_SPARK, author, either, local, on_yarn};
use crate::common::probe::QUICK;
use crate::common::rules::Job;
use crate::common::user::{CLUSTER, User};
use crate::rule;

const DATA: &str = "mkdir data; seq 100000 >data/numbers";
const READS_DATA: &str = "open(pyspark.SparkFiles.get('data') + '/numbers')";

fn with_archive(name: &str, script: &str) -> Job {
    let user =
        author(&format!("{STARTS_SPARK}{READS_DATA}"), &format!("{DATA}; cd data; {script}"));
    local(user, &["--archives", &format!("data/{name}#data")])
}

rule!(cut_tar, "error archive-damaged", "Unexpected EOF", |is_broken| {
    // Nothing misses the end of gzip's trailer.
    with_archive(
        "a.tgz",
        &format!("tar -czf a.tgz numbers; truncate -s -{} a.tgz", either(is_broken, "9000", "2")),
    )
});

rule!(cut_zip, "error archive-damaged", "Exception", |is_broken| {
    with_archive(
        "a.zip",
        &format!("zip -q a.zip numbers; truncate -s {}30 a.zip", either(is_broken, "-", "+")),
    )
});

rule!(misnamed, "error archive-damaged", "not in gzip format", |is_broken| {
    with_archive("a.tgz", either(is_broken, "tar -cf a.tgz numbers", "tar -czf a.tgz numbers"))
});

rule!(cut_application, "error archive-damaged", "Failed to load class", |is_broken| {
    let cut = either(is_broken, "truncate -s -30 app.jar", "true");
    let user = author("", &format!("cp $SPARK_HOME/jars/ivy-*.jar app.jar; {cut}"));
    // A main class that Spark's own jars do not have.
    let main = if is_broken { "com.example.Main" } else { "org.apache.ivy.Main" };
    Job::new(user, &[&["--class", main, "app.jar", "-version"]])
});

rule!(cut_library, "warning archive-damaged", "No module named 'shop'", |is_broken| {
    let script = format!(
        "touch shop.py; zip -qm a.zip shop.py; {}",
        either(is_broken, "truncate -s -9 a.zip", "true")
    );
    local(author("import shop", &script), &["--py-files", "a.zip"])
});

rule!(other_suffix, "warning archive-not-unpacked", "NotADirectoryError", |is_broken| {
    let name = either(is_broken, "a.tar.xz", "a.TGZ");
    with_archive(name, &format!("tar -c{}f {name} numbers", either(is_broken, "J", "z")))
});

rule!(own_root, "error archive-path-refused", "outside of", |is_broken| {
    with_archive(
        "a.tar",
        &format!("tar -cf ../a.tar {}; mv ../a.tar .", either(is_broken, ".", "./numbers")),
    )
});

rule!(parent_path, "error archive-path-refused", "Member name contains '..'", |is_broken| {
    with_archive(
        "a.tgz",
        &format!("tar -czPf a.tgz numbers {}", either(is_broken, "../job.py", "")),
    )
});

/// Each of `builds` is a name in the jar and a `sed` script that changes a real library.
fn with_native_code(builds: &[(&str, &str)]) -> Job {
    let job = "import pyspark.java_gateway as java, zipfile\njava.launch_gateway().jvm.java.lang.System.load(zipfile.ZipFile('a.jar').extract('libsum.so'))";
    let mut script =
        "echo 'int puts(); int sum() { return puts(\"\"); }' | gcc -shared -fPIC -xc -o real -"
            .to_owned();
    for (name, change) in builds {
        script += &format!("; LC_ALL=C sed '{change}' real >{name}; zip -qm a.jar {name}");
    }
    local(author(job, &script), &["--jars", "a.jar"])
}

const FOR_ARM: &str = r"1s/\x03\x00\x3e\x00/\x03\x00\xb7\x00/";

rule!(other_processor, "warning native-code-platform", "UnsatisfiedLinkError", |is_broken| {
    let both = [("libsum-aarch64.so", FOR_ARM), ("libsum.so", "")];
    with_native_code(if is_broken { &[("libsum.so", FOR_ARM)] } else { &both })
});

rule!(newer_glibc, "warning native-code-glibc", "GLIBC_2.999' not found", |is_broken| {
    with_native_code(&[("libsum.so", either(is_broken, r"s/GLIBC_2\.2\.5/GLIBC_2.999/", ""))])
});

fn with_script(script: &str) -> Job {
    let job = "import os, subprocess\r\nos.chmod('clean.sh', 0o755)\r\nsubprocess.run(['./clean.sh'], check=True)";
    let user = author(job, "");
    user.write("clean.sh", script).write("table", "a,b\r\n");
    local(user, &["--files", "clean.sh,table"])
}

rule!(carriage_return, "warning script-from-windows", "FileNotFoundError", |is_broken| {
    with_script(either(is_broken, "#!/bin/sh\r\ntrue\r\n", "#!/bin/sh\necho '\r\n'\n"))
});

rule!(byte_order_mark, "warning script-from-windows", "Exec format error", |is_broken| {
    with_script(either(is_broken, "\u{feff}#!/bin/sh\n", "#!/bin/sh\n# \u{feff}\n"))
});

/// The archive holds links to that Spark's jars, which the node can see, in place of their 400 MB.
fn with_sparks_jars(spark: &str, members: &str) -> Job {
    let home = User::on(spark).spark_home;
    let script = format!(
        "mkdir jars; ln -s {}/jars/*.jar jars; tar -czf spark.tgz {members}",
        home.display()
    );
    let archive = ["--conf", "spark.yarn.archive=spark.tgz", "job.py"];
    let job = "import pyspark.sql\npyspark.sql.SparkSession.builder.getOrCreate()";
    Job::new(author(job, &script), &[&CLUSTER, &QUICK, &archive])
}

rule!(
    jars_in_a_folder,
    "error yarn-archive-layout",
    "Could not find or load main class",
    |is_broken| { with_sparks_jars("4.1.4", either(is_broken, "jars", "-C jars .")) }
);

rule!(another_spark, "warning yarn-archive-version", "exited with status 1", |is_broken| {
    with_sparks_jars(either(is_broken, "3.5.9", "4.1.4"), "-C jars .")
});

#[test]
fn real_jars_with_native_code_are_clean() {
    let user = author("", "");
    let jars = ["snappy-java", "zstd-jni", "rocksdbjni", "netty", "jline", "lz4", "leveldbjni"];
    let jars =
        jars.map(|name| format!("{}/jars/{name}-*.jar", user.spark_home.display())).join(",");
    let job = local(user, &["--jars", &jars]);
    assert_eq!(job.findings(), [""; 0]);
    assert_eq!(on_yarn(job.user, &["--jars", &jars]).findings(), [""; 0]);
}

#[test]
fn hostile_archives_get_a_finding_under_a_memory_cap() {
    let user = author("import shop", "");
    user.write("make.py", include_str!("../../fixtures/hostile_archives.py"));
    user.shell("/usr/bin/python3 make.py").ok();
    for (option, file, code) in [
        ("--jars", "bomb.jar", Some("archive-inflates")),
        ("--py-files", "bomb.jar", Some("archive-inflates")),
        ("--archives", "bomb.jar", Some("archive-inflates")),
        ("--archives", "bomb.tgz", Some("archive-inflates")),
        ("--archives", "long-name.tgz", Some("archive-damaged")),
        ("--archives", "deep.zip", Some("archive-damaged")),
        ("--jars", "noise.jar", Some("archive-damaged")),
        ("--archives", "nested.zip", None),
    ] {
        // glibc would reserve 64 MB of addresses for each thread.
        let ran = user.shell(&format!(
            "ulimit -v 600000; touch shop.py; MALLOC_ARENA_MAX=1 {} check --json --submit {option} {file} job.py",
            env!("CARGO_BIN_EXE_firepot")
        ));
        assert_eq!(ran.ok().json()["findings"][0]["code"].as_str(), code, "{file}");
    }
}
