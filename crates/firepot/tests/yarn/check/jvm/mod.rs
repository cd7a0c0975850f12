//! The rules on jars and classes.

mod certainty;
mod damage;
mod projects;
mod rules;
mod stacks;

use std::fs;

use crate::common::user::{User, lab};

const LOCAL: [&str; 4] = ["--master", "local[1]", "--conf", "spark.ui.enabled=false"];
const JAVAC: &str = "javac -J-XX:TieredStopAtLevel=1 -proc:none -nowarn";

/// The jar of a lab's Spark whose name starts so.
fn spark_jar(spark: &str, start: &str) -> String {
    find_jar(&User::on(spark).spark_home.join("jars"), start)
}

fn connector(start: &str) -> String {
    find_jar(&lab().join("packages/ivy/jars"), start)
}

fn find_jar(folder: &std::path::Path, start: &str) -> String {
    let mut paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let found = paths.find(|path| path.file_name().unwrap().to_str().unwrap().starts_with(start));
    found.unwrap_or_else(|| panic!("no {start} in {folder:?}")).display().to_string()
}

impl User {
    /// Compiles `source`, which has the class `name` and perhaps others, into `NAME.jar`.
    fn with_jar(self, name: &str, class_path: &str, source: &str) -> Self {
        self.write(&format!("{name}.java"), source);
        let pack = format!("(cd {name} && python3 -m zipfile -c ../{name}.jar *)");
        self.shell(&format!("{JAVAC} -cp \"{class_path}\" -d {name} {name}.java; {pack}")).ok();
        self
    }

    /// `Job.jar`, with `body` in `Job.main` and `rest` beside it.
    fn with_job(self, class_path: &str, body: &str, rest: &str) -> Self {
        let main = format!("public static void main(String[] args) throws Exception {{ {body} }}");
        self.with_jar("Job", class_path, &format!("public class Job {{ {main} {rest} }}"))
    }
}

fn user_on(spark: &str) -> User {
    User::on(spark).with_plain_folder()
}
