//! What firepot says to mistakes that need no Spark to be found.

use std::fs;
use std::process::Command;

/// The command, its exit code and all that it printed, in a folder with the given files.
fn transcript(files: &[(&str, &str)], args: &str) -> String {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().canonicalize().unwrap().join("project");
    fs::create_dir(&folder).unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_firepot"));
    command.args(args.split(' ')).current_dir(&folder).env_clear();
    let output = command
        .env("FIREPOT_CACHE_DIR", scratch.path().join("cache"))
        .env("SPARK_HOME", &folder)
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    format!(
        "$ firepot {args}\n{}exit {}\n\n",
        text.replace(folder.to_str().unwrap(), "PROJECT"),
        output.status.code().unwrap()
    )
}

#[test]
fn mistakes() {
    let job = ("job.py", "import pyspark");
    let cases: &[(&[(&str, &str)], &str)] = &[
        (&[], "run"),
        (&[], "run missing.jar --json"),
        (&[("app.jar", "<html>")], "run app.jar"),
        (&[("build.sbt", "")], "build"),
        (&[("pom.xml", "")], "build"),
        (&[job], "run"),
        (&[job], "run --files missing.conf"),
        (&[job], "run --master yarn-cluster"),
        (&[job], "run --main jobs.etl:main"),
        (&[job], "run --conf spark.a"),
        (&[job, ("firepot.toml", "[target.prod]\nmaster = 'yarn'")], "run --target dev"),
        (&[job, ("firepot.toml", "[target.prod]\ndeploy_mode = 'cluster'")], "run"),
        (&[], "status application_1_1"),
        (&[], "submit --master"),
    ];
    insta::assert_snapshot!(
        cases.iter().map(|(files, args)| transcript(files, args)).collect::<String>()
    );
}
