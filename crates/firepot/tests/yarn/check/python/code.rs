//! The entry script, its imports, and `--py-files`.

use super::*;
use crate::common::user::{files_under, sparks};
use crate::rule;

const PACKAGE: &str = "mkdir -p src/shop; echo 'from . import prices' >src/shop/__init__.py; touch src/shop/prices.py";
/// Debian's Python has this one as a file, which loads under its own name only.
const EXTENSION: &str = "cp /usr/lib/python3*/lib-dynload/_queue.*.so src/shop";

fn with_zip(job: &str, script: &str) -> Job {
    let user = author(job, &format!("{PACKAGE}; {script}; cd src; zip -qr ../deps.zip ."));
    local(user, &["--py-files", "deps.zip"])
}

rule!(top_folder, "error python-zip-layout", "No module named 'shop'", |is_broken| {
    with_zip("import shop", either(is_broken, "mkdir src/top; mv src/shop src/top", "true"))
});

rule!(doubled_folder, "error python-zip-layout", "No module named 'shop.prices'", |is_broken| {
    // The look-alike is a namespace package.
    let script =
        either(is_broken, "mv src shop; mkdir src; mv shop src", "rm src/shop/__init__.py");
    with_zip("import shop.prices", script)
});

rule!(extension, "error python-zip-extension", "No module named 'shop._queue'", |is_broken| {
    let code = either(
        is_broken,
        "import shop._queue",
        r"try: import shop._queue\nexcept ImportError: pass",
    );
    with_zip("import shop", &format!("{EXTENSION}; printf '{code}' >src/shop/prices.py"))
});

rule!(
    late_extension,
    "warning python-zip-extension",
    "No module named 'shop._queue'",
    |is_broken| {
        let fallback = either(is_broken, "true", "touch src/shop/_queue.py");
        let script =
            format!("{EXTENSION}; echo import shop._queue >src/shop/prices.py; {fallback}");
        with_zip("def main():\n    import shop\nmain()", &script)
    }
);

rule!(data_by_path, "warning python-zip-data", "NotADirectoryError", |is_broken| {
    let code = either(
        is_broken,
        "import os; open(os.path.join(os.path.dirname(__file__), 'rates.csv'))",
        "import pkgutil; print(__file__, pkgutil.get_data('shop', 'rates.csv'))",
    );
    with_zip(
        "import shop",
        &format!("touch src/shop/rates.csv; echo \"{code}\" >src/shop/prices.py"),
    )
});

rule!(wheel, "warning python-file-not-importable", "No module named 'six'", |is_broken| {
    let name = either(is_broken, "six.whl", "six.zip");
    let job = RUNS_A_TASK.replace("x: x", "x: __import__('six').PY3");
    // Without site-packages, where the machine may have a six of its own.
    let script = format!(
        "cp $FIREPOT_LAB/python/pypi/files/six-1.17.0-*.whl {name}; /usr/bin/python3 -m venv --without-pip env"
    );
    local(
        author(&job, &script),
        &["--py-files", name, "--conf", "spark.pyspark.python=env/bin/python"],
    )
});

rule!(
    source_archive,
    "warning python-file-not-importable",
    "No module named 'shop'",
    |is_broken| {
        let script =
            format!("{PACKAGE}; cd src; tar -czf ../deps.tar.gz shop; zip -qr ../deps.egg shop");
        local(
            author("import shop", &script),
            &["--py-files", either(is_broken, "deps.tar.gz", "deps.egg")],
        )
    }
);

rule!(missing_module, "error python-import-missing", "No module named 'shop'", |is_broken| {
    let job =
        either(is_broken, "import sys, shop", "import sys\nsys.path.append('src')\nimport shop");
    local(author(job, PACKAGE), &[])
});

rule!(module_left_behind, "warning python-import-missing", "exitCode: 13", |is_broken| {
    let user = author(&format!("import helpers\n{STARTS_SPARK}"), "touch helpers.py");
    on_yarn(user, if is_broken { &[] } else { &["--py-files", "helpers.py"] })
});

rule!(new_syntax, "error python-syntax-too-new", "SyntaxError", |is_broken| {
    let code = either(is_broken, "type Price = int", "type = int");
    with_zip("import shop", &format!("echo '{code}' >src/shop/prices.py"))
});

rule!(another_pyspark, "warning pyspark-displaced", "Py4J", |is_broken| {
    let home = User::on(either(is_broken, "3.5.9", "4.1.4")).spark_home;
    let script = format!("cp {}/python/lib/pyspark.zip deps.zip", home.display());
    let job = "from pyspark.sql import SparkSession\nSparkSession.builder.getOrCreate().sql('select 1').collect()";
    local(author(job, &script), &["--py-files", "deps.zip"])
});

#[test]
fn what_is_remembered_follows_the_files() {
    let job = local(author("import helpers", "echo import json >helpers.py"), &[]);
    let settled_findings = || {
        std::thread::sleep(std::time::Duration::from_millis(50));
        job.findings()
    };
    assert_eq!(settled_findings(), [""; 0]);
    job.user.write("helpers.py", "import shop");
    assert_eq!(settled_findings(), ["error python-import-missing"]);
    job.user.write("shop/__init__.py", "");
    assert_eq!(settled_findings(), [""; 0]);
}

#[test]
fn projects_are_checked_and_the_examples_are_clean() {
    let user = User::new();
    user.copy_example("python-weather");
    let findings = |user: &User| user.firepot(&[&["check", "--json"]]).json()["findings"].clone();
    assert_eq!(findings(&user), serde_json::json!([]));
    user.edit("src/weather/stations.py", "\nimport ", "\nimport no_such_module, ");
    user.write("tools/clean.sh", "#!/bin/sh\r\n");
    assert_eq!(findings(&user)[0]["code"], "python-import-missing");
    assert_eq!(findings(&user)[1]["code"], "script-from-windows");

    let user = User::new();
    user.copy_example("python-forecast");
    assert_eq!(findings(&user), serde_json::json!([]));
}

/// Some of them do need numpy or pandas, which the lab's Python may lack.
#[test]
#[ignore = "slow"]
fn sparks_own_examples_are_clean() {
    for spark in sparks() {
        let user = User::on(&spark);
        let mut scripts = files_under(&user.spark_home.join("examples"));
        scripts.retain(|path| path.extension() == Some("py".as_ref()));
        assert!(scripts.len() > 100);
        let mut job = Job::new(user, &[]);
        for script in scripts {
            let text = std::fs::read_to_string(&script).unwrap();
            let needs_packages = ["numpy", "pandas"].iter().any(|name| {
                text.contains(&format!("\nimport {name}"))
                    || text.contains(&format!("\nfrom {name}"))
            });
            job.args = vec![script.display().to_string()];
            let mut findings = job.findings();
            findings
                .retain(|finding| !(needs_packages && finding == "error python-import-missing"));
            assert_eq!(findings, [""; 0], "{}", script.display());
        }
    }
}
