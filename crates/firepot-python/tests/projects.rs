//! Projects as people have them: what ships, where it starts, which Spark it wants.

use std::fs;
use std::path::PathBuf;

use firepot_content::Cache;
use firepot_python::{PythonProject, Selection};
use firepot_report::hints;

const JOB: &str = "from pyspark.sql import SparkSession\nif __name__ == '__main__':\n    pass\n";

struct Folder {
    root: PathBuf,
    cache: Cache,
    _scratch: tempfile::TempDir,
}

fn folder(files: &[(&str, &str)]) -> Folder {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap().join("我的 project");
    for (name, text) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), text).unwrap();
    }
    Folder { root, cache: Cache::at(&scratch.path().join("cache")).unwrap(), _scratch: scratch }
}

impl Folder {
    fn open(&self, main: Option<&str>) -> anyhow::Result<PythonProject> {
        PythonProject::open(&self.root, main, &Selection::default(), &self.cache)
    }
}

#[test]
fn only_sources_and_their_data_ship() {
    let left_out = [
        ".env",
        "ignored.csv",
        "venv/pyvenv.cfg",
        "venv/lib/x.py",
        "pkg/__pycache__/a.pyc",
        "out/_SUCCESS",
        "out/year=1/part-0.parquet",
        "spark-warehouse/t/part-0",
        "derby.log",
        "build/lib/x.py",
        "me.keytab",
        "secret.conf",
        "firepot.toml",
        "scratch/a.txt",
    ];
    let mut files = vec![
        ("job.py", JOB),
        (".gitignore", "\u{feff}*.csv\r\n"),
        ("pkg/数据.txt", ""),
        ("kept.csv", ""),
    ];
    files.extend(left_out.map(|name| (name, "")));
    files.push(("account.json", "-----BEGIN PRIVATE KEY-----"));
    let folder = folder(&files);
    let selection =
        Selection { include: vec!["kept.csv".into()], exclude: vec!["scratch/".into()] };
    let mut project = PythonProject::open(&folder.root, None, &selection, &folder.cache).unwrap();
    project.withhold(&[folder.root.join("secret.conf")]);
    assert_eq!(Vec::from_iter(project.files), ["job.py", "kept.csv", "pkg/数据.txt"]);
}

#[test]
fn a_lone_script_takes_only_the_neighbours_that_it_uses() {
    let script = "import os, helper\r\nopen(Path(__file__).parent / 'data' / 'a.txt')\r\n";
    let files = [
        ("job.py", script),
        ("helper.py", "from pkg import x"),
        ("pkg/x.py", ""),
        ("data/a.txt", ""),
        ("taxes.pdf", ""),
    ];
    let folder = folder(&files);
    let project = PythonProject::open(
        &folder.root.join("job.py"),
        None,
        &Selection::default(),
        &folder.cache,
    )
    .unwrap();
    assert_eq!(Vec::from_iter(project.files), ["data/a.txt", "helper.py", "job.py", "pkg/x.py"]);
}

#[test]
fn a_console_script_beats_a_stub_main() {
    let folder = folder(&[
        ("pyproject.toml", "[tool.poetry.scripts]\netl = 'app.cli:main'\nlint = 'app.lint:main'"),
        ("src/app/__main__.py", ""),
        ("src/app/lint.py", ""),
        ("src/app/cli.py", "from . import (\n  other,\n  work,\n)"),
        ("src/app/work.py", "def go():\n    import pyspark"),
        ("tests/test_job.py", JOB),
    ]);
    assert_eq!(folder.open(None).unwrap().main(), "app.cli:main");
    assert_eq!(folder.open(Some("lint")).unwrap().main(), "app.lint:main");
    assert_eq!(folder.open(Some("app")).unwrap().main(), "src/app/__main__.py");
    assert!(folder.open(Some("app.gone:main")).is_err());
}

#[test]
fn several_jobs_are_listed() {
    let folder = folder(&[
        ("jobs/a.py", JOB),
        ("jobs/b.py", JOB),
        ("tool.py", "if __name__ == '__main__': pass"),
    ]);
    let error = folder.open(None).err().unwrap();
    assert!(hints(&error)[0].ends_with("one of:\n  jobs/a.py\n  jobs/b.py"));
}

#[test]
fn the_lock_beats_a_pin_and_a_pin_beats_a_range() {
    let range = (
        "pyproject.toml",
        "[dependency-groups]\ndev = ['pyspark-stubs==1', 'pyspark[sql] >=3.5, <4']",
    );
    let pin = ("requirements-dev.txt", "\u{feff}# pyspark==2.4\r\nPySpark==3.5.3 \\\r\n");
    let lock = ("uv.lock", "[[package]]\nname = 'pyspark'\nversion = '3.5.1'");
    let poetry = (
        "pyproject.toml",
        "[tool.poetry.group.dev.dependencies]\npyspark = { version = '~3.4.1' }",
    );
    let conda = ("environment.yml", "dependencies:\n  - conda-forge::pyspark=4.0");
    let inline =
        ("job.py", "# /// script\n# dependencies = ['pyspark==4.1.4']\n# ///\nimport pyspark");
    for (files, expected) in [
        (&[range][..], ">=3.5, <4"),
        (&[range, pin], "==3.5.3"),
        (&[range, pin, lock], "==3.5.1"),
        (&[poetry], "==3.4.*, >=3.4.1"),
        (&[conda], "==4.0.*"),
        (&[inline], "==4.1.4"),
    ] {
        let wanted =
            folder(&[&[("job.py", JOB)], files].concat()).open(None).unwrap().wanted().unwrap();
        assert_eq!(wanted.spark.unwrap().to_string(), expected);
    }
}

#[test]
fn an_edit_to_a_large_project_compresses_one_segment_again() {
    let names = Vec::from_iter((0..9000).map(|number| format!("data/{number}.txt")));
    let files = names.iter().map(|name| (&**name, &**name)).chain([("job.py", JOB)]);
    let project = folder(&Vec::from_iter(files));
    let (archive, out) =
        (project.root.with_file_name("a.tar.gz"), project.root.with_file_name("out"));
    let segments_after_packing = || {
        project.open(None).unwrap().archive(&project.cache).unwrap().save_as(&archive).unwrap();
        fs::read_dir(project.root.with_file_name("cache/v1/entries")).unwrap().count()
    };
    let before = segments_after_packing();
    fs::write(project.root.join("data/77.txt"), "edited").unwrap();
    assert!(before > 1);
    assert_eq!(segments_after_packing(), before + 1);

    let mut compare = std::process::Command::new("sh");
    compare.args(["-ec", r#"mkdir "$1"; tar -xzf "$0" -C "$1"; diff -r "$1" "$2""#]);
    assert!(compare.args([&archive, &out, &project.root]).status().unwrap().success());
}
