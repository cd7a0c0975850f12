//! Interpreters, and environments in `--archives`.

use std::sync::LazyLock;

use super::*;
use crate::common::user::lab;
use crate::rule;

const VENV: &str = "/usr/bin/python3 -m venv --without-pip env";
const COPIED_VENV: &str = "/usr/bin/python3 -m venv --without-pip --copies env";
const PACK: &str = "tar -C env -cf - . | gzip -1 >env.tar.gz";
const IN_ARCHIVE: [&str; 2] = ["--conf", "spark.pyspark.python=./env/bin/python"];

/// Another Python than Debian's, from the lab's copy of conda-forge.
static PYTHON_3_10: LazyLock<String> = LazyLock::new(|| {
    let prefix = format!("{}/python-3.10", env!("CARGO_TARGET_TMPDIR"));
    let script = format!(
        "[[ -e {prefix} ]] && exit; {} env --output env.tar.gz --python 3.10
        mkdir -p {prefix}.new; tar -xzf env.tar.gz -C {prefix}.new; mv {prefix}.new {prefix}",
        env!("CARGO_BIN_EXE_firepot")
    );
    User::new().with_mirror().write("job.py", "").shell(&script).ok();
    format!("{prefix}/bin/python")
});

fn packed(job: &str, script: &str) -> Job {
    let user = author(&format!("{job}\n{STARTS_SPARK}"), script);
    on_yarn(user, &[&["--archives", "env.tar.gz#env"], &IN_ARCHIVE[..]].concat())
}

rule!(top_folder, "error python-not-in-archive", "Cannot run program", |is_broken| {
    packed("", &format!("{VENV}; {}", either(is_broken, "tar -czf env.tar.gz env", PACK)))
});

rule!(no_alias, "error python-not-in-archive", "Cannot run program", |is_broken| {
    let python = either(is_broken, "./env/bin/python", "env.tar.gz/bin/python");
    let setting = format!("spark.yarn.appMasterEnv.PYSPARK_PYTHON={python}");
    let user = author(STARTS_SPARK, &format!("{VENV}; {PACK}"));
    on_yarn(user, &["--archives", "env.tar.gz", "--conf", &setting])
});

rule!(zipped_links, "error python-environment-format", "exitCode: 13", |is_broken| {
    let links = either(is_broken, "--symlinks", "");
    let script = format!("{VENV}; cd env; zip -qr1 {links} ../env.zip bin/python{{,3}} pyvenv.cfg");
    on_yarn(
        author(STARTS_SPARK, &script),
        &[&["--archives", "env.zip#env"], &IN_ARCHIVE[..]].concat(),
    )
});

rule!(execute_bits, "warning python-environment-format", "Permission denied", |is_broken| {
    let name = either(is_broken, "env.tar", "env.tgz");
    let user = author(
        RUNS_A_TASK,
        &format!("{COPIED_VENV}; tar -C env -caf {name} bin/python pyvenv.cfg"),
    );
    let cluster = ["--master", "local-cluster[1,1,1024]", "--archives", &format!("{name}#env")];
    let driver = ["--conf", "spark.pyspark.driver.python=/usr/bin/python3"];
    Job::new(user, &[&cluster, &driver, &IN_ARCHIVE, &["job.py"]])
});

rule!(link_outside, "warning python-environment-not-portable", "Cannot run program", |is_broken| {
    let base = either(is_broken, "$PWD/python3", "/usr/bin/python3");
    packed("", &format!("ln -s /usr/bin/python3; {VENV}; ln -sf {base} env/bin/python3; {PACK}"))
});

rule!(editable, "warning python-editable-install", "exitCode: 13", |is_broken| {
    let install = either(
        is_broken,
        "echo $PWD/src >$site/_shop.pth",
        "mv src $site; echo src >$site/_shop.pth",
    );
    let site = "site=$(echo env/lib/*/site-packages)";
    packed(
        "import shop",
        &format!("{VENV}; {site}; mkdir src; touch src/shop.py; {install}; {PACK}"),
    )
});

// The look-alike also shows that an environment's pyspark does no harm, whatever its version.
rule!(missing_package, "error python-import-missing", "exitCode: 13", |is_broken| {
    let wheel = either(is_broken, "iniconfig", "six-1.17.0");
    let install = format!(
        "cd env/lib/*/site-packages; jar xf $FIREPOT_LAB/python/pypi/files/{wheel}-*.whl
        mkdir pyspark; echo 'raise SystemExit(1)' >pyspark/__init__.py; cd -"
    );
    packed("import json, six", &format!("{VENV}; {install}; {PACK}"))
});

rule!(interpreter_for_a_mac, "error native-code-platform", "exitCode: 13", |is_broken| {
    let change = either(is_broken, r"printf '\xcf\xfa\xed\xfe%64s' >env/bin/python", "true");
    packed("", &format!("{COPIED_VENV}; rm env/bin/python3*; {change}; {PACK}"))
});

rule!(path_of_the_client, "warning python-only-on-client", "Cannot run program", |is_broken| {
    let mut user = author(STARTS_SPARK, VENV);
    let python = if is_broken { user.folder.join("env") } else { lab().join("python/tools") };
    user.variables.push(("PYSPARK_PYTHON", format!("{}/bin/python", python.display())));
    on_yarn(user, &[])
});

rule!(archive_in_client_mode, "error python-not-found", "Cannot run program", |is_broken| {
    let user = author("", &format!("{VENV}; {PACK}; {}", either(is_broken, "rm -r env", "true")));
    local(user, &[&["--archives", "env.tar.gz#env"], &IN_ARCHIVE[..]].concat())
});

rule!(skew, "warning python-version-skew", "Python in worker has different version", |is_broken| {
    let driver = either(is_broken, &PYTHON_3_10, "env/bin/python");
    local(author(RUNS_A_TASK, VENV), &["--conf", &format!("spark.pyspark.driver.python={driver}")])
});

/// Debian's interpreter falls back on /usr, so only another one would fail here.
#[test]
fn a_copied_interpreter_needs_a_standard_library() {
    for change in ["sed -i \"s|^home.*|home = $PWD|\" env/pyvenv.cfg", "rm env/pyvenv.cfg"] {
        let library = "touch $(echo env/lib/*/site-packages)/shop.py";
        let script =
            format!("{VENV}; rm env/bin/python; touch env/bin/python; {library}; {change}; {PACK}");
        assert_eq!(packed("", &script).findings(), ["warning python-environment-not-portable"]);
    }
}

#[test]
fn a_python_that_spark_does_not_support_is_flagged() {
    let findings = |spark| {
        let user = author_on(spark, "", "");
        on_yarn(user, &["--conf", "spark.pyspark.python=python3.8"]).findings()
    };
    assert_eq!(findings("4.1.4"), ["warning python-unsupported"]);
    assert_eq!(findings("3.5.9"), [""; 0]);
}

/// Needs Spark 3.3.4, the newest that Debian's Python 3.11 is too new for.
#[test]
#[ignore = "slow"]
fn a_python_that_spark_does_not_support_really_fails() {
    let job = |python: &str| {
        let user = author_on("3.3.4", RUNS_A_TASK, "");
        local(user, &["--conf", &format!("spark.pyspark.python={python}")])
    };
    let (broken, benign) = (job("/usr/bin/python3"), job(&PYTHON_3_10));
    assert_eq!(broken.findings(), ["warning python-unsupported"]);
    broken.fails_under_stock_with("Could not serialize object");
    assert_eq!(benign.findings(), [""; 0]);
    benign.under_stock().ok();
}
