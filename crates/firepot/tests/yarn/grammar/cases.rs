//! Generated command lines, with their properties files, `spark-env.sh` and variables.

use std::fs;
use std::path::{Path, PathBuf};

use firepot_spark::Environment;

use super::oracle::Dice;
use crate::common::user::User;

/// An option, its property, its variable, values that Spark takes, and values that it refuses.
/// In a value, `@` stands for the user's folder and `^` for a relative path to it.
type Topic = (&'static str, &'static str, &'static str, Values, Values);
type Values = &'static [&'static str];

const MASTERS: Values =
    &["yarn", "yarn", "yarn", "local[2]", "spark://a:7077,b:7077", "k8s://https://k:1", "k8s://k"];
const COUNTS: Values = &["1", "2", "+3", "16"];
const NOT_COUNTS: Values = &["0", "-1", "two", "1.5", "", "99999999999"];
const SIZES: Values = &["512m", "2G", "1g", "3072M"];
const NOT_SIZES: Values = &["0", "1.5g", "-1g", "lots", "2 g"];
const JARS: Values = &[
    "@/b.jar,@/a.jar",
    "^/a.jar",
    "@/lib/*.jar",
    "file:@/a.jar,local:/opt/x.jar",
    "@/a.jar,,^/b.jar,",
    "@/current.jar",
];
const FILES: Values =
    &["@/a.txt", "^/a.txt#alias.txt,@/数据.txt", "file://@/a%20b.txt", "@/a b.txt"];
const JVM: Values =
    &["-Da=1", r#"-Da='b c' -Dd="e \"f\"""#, r"-Da=b\ c -Dd=e\\f", "-Dname=Xmx", ""];
const TEXTS: Values =
    &["plain", "a b", "x=y:z#!", "", "数据 😀", r"back\slash", " padded ", "two\nlines", "-v"];

#[rustfmt::skip]
const TOPICS: &[Topic] = &[
    ("--master", "spark.master", "MASTER", MASTERS, &["yarn-cluster", "YARN", "k8s:k", "k8s://ftp://k"]),
    ("--deploy-mode", "spark.submit.deployMode", "DEPLOY_MODE", &["cluster", "cluster", "client"], &["Cluster", "both"]),
    ("--class", "", "", &["com.example.Main", "Outer$Inner"], &[]),
    ("--name", "spark.app.name", "SPARK_YARN_APP_NAME", &["nightly", "a b", "--name", "数据=1"], &[]),
    ("--driver-memory", "spark.driver.memory", "SPARK_DRIVER_MEMORY", SIZES, NOT_SIZES),
    ("--executor-memory", "spark.executor.memory", "SPARK_EXECUTOR_MEMORY", SIZES, NOT_SIZES),
    ("--driver-cores", "spark.driver.cores", "", COUNTS, NOT_COUNTS),
    ("--executor-cores", "spark.executor.cores", "SPARK_EXECUTOR_CORES", COUNTS, &["0", "two"]),
    ("--num-executors", "spark.executor.instances", "", COUNTS, NOT_COUNTS),
    ("--total-executor-cores", "spark.cores.max", "", COUNTS, NOT_COUNTS),
    ("--driver-java-options", "spark.driver.extraJavaOptions", "", JVM, &["-Xmx1g", "-Da='b"]),
    ("", "spark.driver.defaultJavaOptions", "", JVM, &["-Da -Xmx1g"]),
    ("--driver-class-path", "spark.driver.extraClassPath", "", &["/opt/b/*:/opt/a.jar", "/opt/a.jar"], &[]),
    ("--driver-library-path", "spark.driver.extraLibraryPath", "", &["/opt/native", "/a:/b"], &[]),
    ("--jars", "spark.jars", "", JARS, &["@/lib/*.jar#one.jar"]),
    ("--files", "spark.files", "", FILES, &[]),
    ("--archives", "spark.archives", "", &["@/a.zip#env", "^/a.zip"], &[]),
    ("--py-files", "spark.submit.pyFiles", "", &["@/job.py,^/a.zip", "local:/opt/x.py"], &[]),
    ("", "spark.yarn.dist.jars", "", &["@/lib/2.jar"], &[]),
    ("", "spark.yarn.dist.files", "", &["@/job.R#data"], &[]),
    ("--packages", "spark.jars.packages", "", &["a:b:1", "a:b:2,c:d:3"], &[]),
    ("--exclude-packages", "spark.jars.excludes", "", &["a:b", "c:d"], &[]),
    ("--repositories", "spark.jars.repositories", "", &["file:/one", "file:/two"], &[]),
    ("--queue", "spark.yarn.queue", "", &["etl", "root.a"], &[]),
    ("--principal", "spark.kerberos.principal", "", &["me/host"], &[]),
    ("--keytab", "spark.kerberos.keytab", "", &["@/a.txt"], &[]),
    ("", "spark.yarn.principal", "", &["old/host"], &[]),
    ("", "spark.yarn.keytab", "", &["@/a.zip"], &[]),
    ("--proxy-user", "", "", &["alice"], &[]),
    ("", "spark.driver.supervise", "", &["true", "false"], &[]),
    ("", "spark.dynamicAllocation.enabled", "", &["true", "TRUE", "false"], &[]),
    ("", "spark.master.rest.enabled", "", &["true", "False"], &["yes"]),
    ("", "spark.custom", "", TEXTS, &[]),
    ("", "spark.odd key:1", "", TEXTS, &[]),
    ("", "not.spark", "", TEXTS, &[]),
];

/// Whole options that are rare, wrong, or not in every Spark.
const ODDITIES: &[Values] = &[
    &["--supervise"],
    &["--supervise"],
    &["--supervise=false"],
    &["-v"],
    &["--verbose"],
    &["--load-spark-defaults"],
    &["--load-spark-defaults"],
    &["--driver-default-class-path", "/opt/last/*"],
    &["--kill", "driver-1"],
    &["--status=spark:pod"],
    &["--conf", "spark.no.value"],
    &["--properties-file", "@/absent.conf"],
    &["--properties-file", "@"],
];

/// Only Spark can answer a line with one of these.
const FOR_SPARK: &[Values] = &[
    &["--version"],
    &["--remote", "sc://host"],
    &["--conf", "spark.remote=sc://host"],
    &["--class", "org.apache.spark.repl.Main"],
    &["--unheard-of", "x"],
    &["--name="],
    &["-cspark.a=1"],
    &["--"],
    &["--kill", "a", "--status", "b"],
    &["pyspark-shell"],
];

const APPLICATIONS: Values = &[
    "@/app.jar",
    "^/app.jar",
    "@/app.jar",
    "file:@/app.jar",
    "@/current.jar",
    "@/job.py",
    "^/my job.py",
];

pub struct Case {
    pub words: Vec<String>,
    /// Before `spark-env.sh`.
    pub environment: Environment,
    pub conf: PathBuf,
    pub may_go_to_spark: bool,
}

pub fn write_files(user: &User) {
    let script = "mkdir lib; for name in a.txt 'a b.txt' 数据.txt job.py 'my job.py' job.R; do echo >\"$name\"; done
        jar cfe app.jar InManifest a.txt; ln -s app.jar current.jar
        for name in a.jar b.jar a.zip lib/1.jar lib/2.jar; do cp app.jar $name; done";
    user.shell(script).ok();
}

pub fn generate(user: &User, number: usize) -> Case {
    let mut dice = Dice(0x5eed ^ (number as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let conf = user.folder.join(format!("conf-{number}"));
    let mut environment = Environment::default();
    environment.set_path("SPARK_HOME", &user.spark_home);
    environment.set_path("SPARK_CONF_DIR", &conf);
    let (mut options, mut files) = (Vec::<Vec<String>>::new(), [const { String::new() }; 4]);
    let (mut script, mut has_line_break) = (String::new(), false);
    let uses_script = dice.one_in(6);
    // Few topics with several sources each, so that the sources compete.
    let mut topics = vec![TOPICS[0], TOPICS[1]];
    topics.extend((0..dice.below(7)).map(|_| dice.pick(TOPICS)));
    for (option, key, variable, good, bad) in topics {
        for _ in 0..=dice.below(3) {
            let values = if !bad.is_empty() && dice.one_in(25) { bad } else { good };
            let value = in_folder(dice.pick(values), &user.folder);
            match dice.below(8) {
                0..3 if !option.is_empty() => options.push(spell(&mut dice, option, &value)),
                3 if !variable.is_empty() && uses_script => {
                    script += &format!("{}{variable}='{value}'\n", dice.pick(&["", "export "]));
                }
                3 | 4 if !variable.is_empty() => environment.set(variable, value),
                _ if key.is_empty() => {}
                5.. => {
                    files[dice.pick(&[0, 0, 0, 1, 1, 2, 3])] += &property(&mut dice, key, &value)
                }
                _ => {
                    let name = dice.pick(&["--conf", "-c"]);
                    let words = spell(&mut dice, name, &format!("{key}={value}"));
                    has_line_break |= words.len() == 1 && value.contains('\n');
                    options.push(words);
                }
            }
        }
    }
    match dice.below(20) {
        0 => {}
        1 => environment.set("YARN_CONF_DIR", "/etc/yarn"),
        2..6 if uses_script => script += "HADOOP_CONF_DIR=${SPARK_CONF_DIR}/hadoop\nunset MASTER\n",
        _ => environment.set("HADOOP_CONF_DIR", "/etc/hadoop"),
    }
    for (name, value) in [
        ("SPARK_SUBMIT_OPTS", r"-Dx='a b' -Dy=c\ d"),
        ("SPARK_DIST_CLASSPATH", "/opt/dist/*:/opt/a.jar"),
        ("SPARK_MEM", "3072m"),
        ("SPARK_ENV_LOADED", dice.pick(&["", "1"])),
    ] {
        dice.one_in(8).then(|| environment.set(name, value));
    }
    fs::create_dir(&conf).unwrap();
    uses_script.then(|| fs::write(conf.join("spark-env.sh"), script).unwrap());
    dice.one_in(10).then(|| fs::write(conf.join("java-opts"), "-Done=1\n-Dtwo='2 3'\n").unwrap());
    let extra = "--extra-properties-file";
    let names =
        [("spark-defaults.conf", ""), ("mine", "--properties-file"), ("x", extra), ("y", extra)];
    let uses_extra = dice.one_in(8);
    for (text, (name, option)) in files.iter().zip(names).filter(|(text, _)| !text.is_empty()) {
        fs::write(conf.join(name), text).unwrap();
        if !option.is_empty() && (option != extra || uses_extra) {
            options.push(spell(&mut dice, option, conf.join(name).to_str().unwrap()));
        }
    }
    let may_go_to_spark = dice.one_in(20);
    let count = dice.pick(&[0, 0, 0, 1, 1, 2]);
    let mut whole: Vec<Values> = (0..count).map(|_| dice.pick(ODDITIES)).collect();
    let actions = whole
        .iter()
        .filter(|words| words[0] == "--kill" || words[0].starts_with("--status"))
        .count();
    whole.extend(may_go_to_spark.then(|| dice.pick(FOR_SPARK)));
    options.extend(
        whole.iter().map(|words| words.iter().map(|word| in_folder(word, &user.folder)).collect()),
    );
    for index in 1..options.len() {
        options.swap(index, dice.below(index + 1));
    }
    let mut words = options.concat();
    match dice.below(30) {
        0 => {}
        1 => words.push("--queue".to_owned()),
        2 => words.extend(["--class", "Elsewhere", "spark-internal"].map(String::from)),
        3 => words.extend(["--class", "OnNodes", "local:/opt/app.jar", "x"].map(String::from)),
        _ => {
            words.push(in_folder(dice.pick(APPLICATIONS), &user.folder));
            let arguments = [TEXTS, &["--master", "--help", "--conf=a"]].concat();
            words.extend((0..dice.below(4)).map(|_| dice.pick(&arguments).to_owned()));
        }
    }
    let may_go_to_spark = may_go_to_spark || has_line_break || actions > 1 || words.is_empty();
    Case { words, environment, conf, may_go_to_spark }
}

fn in_folder(value: &str, folder: &Path) -> String {
    let depth = std::env::current_dir().unwrap().components().count() - 1;
    let folder = folder.to_str().unwrap();
    value.replace('^', &format!(".{}@", "/..".repeat(depth))).replace('@', folder)
}

fn spell(dice: &mut Dice, option: &str, value: &str) -> Vec<String> {
    match option.starts_with("--") && !value.is_empty() && dice.one_in(3) {
        true => vec![format!("{option}={value}")],
        false => vec![option.to_owned(), value.to_owned()],
    }
}

/// One of the ways to write a pair in a properties file.
fn property(dice: &mut Dice, key: &str, value: &str) -> String {
    let key = key.replace(' ', "\\ ").replace(':', "\\:");
    let value = value
        .replace('\\', "\\\\")
        .replace('\n', "\\n")
        .replace('据', dice.pick(&["据", "\\u636E"]));
    let end = dice.pick(&["\n", "\n", "\r\n", "\r"]);
    let before =
        dice.pick(&["", "", "  ", "# spark.master=commented \\$", "! x$$"]).replace('$', end);
    let separator = dice.pick(&[" ", "=", " = ", ":", "\t", "   \\$   "]).replace('$', end);
    format!("{before}{key}{separator}{value}{}{end}", dice.pick(&["", "", " \t"]))
}
