//! Python projects in the layouts that people use.

use crate::common::user::{CLIENT, CLUSTER, User};

const HELPER: &str = "from importlib.metadata import version
def join(*parts): return ' '.join(map(str, [version('my-job'), *parts]))";

#[test]
fn a_scripts_data_and_its_projects_version_are_found_on_executors() {
    let user = User::new();
    let job = "\u{feff}import os, pathlib, pyspark, helper
DATA = pathlib.Path(__file__).resolve().parent / 'data' / '数据.txt'
def read(_):
    beside = os.path.join(os.path.dirname(__file__), 'data', '数据.txt')
    return helper.join(DATA.read_text(), open(beside).read(), str(DATA).startswith(os.getcwd()))
with pyspark.SparkContext() as spark:
    print(DATA.read_text(), spark.parallelize([1], 1).map(read).collect())
";
    user.write("jobs/job.py", job.replace('\n', "\r\n")).write("jobs/data/数据.txt", "42");
    user.write("jobs/helper/__init__.py", HELPER)
        .write("pyproject.toml", "project = { name = 'My.Job', version = '2.5' }");
    for mode in [&[][..], &CLIENT, &CLUSTER] {
        user.firepot(&[&["run", "jobs/job.py"], mode]).prints("42 ['2.5 42 42 True']");
    }
}

#[test]
fn a_package_runs_with_relative_imports_and_its_exit_code() {
    let user = User::new();
    user.write("src/app/__init__.py", "").write("src/app/code.py", "CODE = 3");
    user.write(
        "src/app/__main__.py",
        "import sys\nfrom .code import CODE\nprint(sys.argv[1:])\nsys.exit(CODE)",
    );
    let ran = user.firepot(&[&["run", "--", "--flag", "a b"]]);
    assert_eq!((ran.code, &*ran.stdout), (Some(3), "['--flag', 'a b']\n"));
}

#[test]
fn a_run_that_never_starts_spark_says_so_and_its_output_is_not_shipped() {
    let user = User::new();
    user.write(
        "job.py",
        "import pathlib\n(pathlib.Path(__file__).parent / 'result.csv').write_text('1')",
    );
    let files = || user.firepot(&[&["build", "--json"]]).ok().json()["app"]["files"].to_string();
    for _twice in 0..2 {
        user.firepot(&[&["run"]]).prints("warning: job.py ended without starting Spark");
        assert!(user.folder.join("result.csv").exists());
        assert_eq!(files(), r#"["job.py"]"#);
    }
    user.write("result.csv", "now the user's own");
    assert_eq!(files(), r#"["job.py","result.csv"]"#);
}
