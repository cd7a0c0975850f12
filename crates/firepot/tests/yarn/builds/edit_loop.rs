//! What holds for every tool, on a build with the modules `core`, `job` and `broken`.

use std::fs;
use std::process::Stdio;

use super::{Developer, edit_keeping_mtime, is_reused, libraries, output};
use crate::common::user::Ran;
use crate::maven_project::{READ, printing};

pub const MAIN: &str = "job/src/main/java/Main.java";
pub const CSV_CLASS: &str = "org.apache.commons.csv.CSVFormat.class.getName()";
const CORE: &str = "the core/src/main/java/Core.java";
const WORD: &str = "job/src/main/resources/word.txt";
const EXTRA: &str = "job/src/main/resources/extra.txt";

pub fn has(resource: &str) -> String {
    format!(r#"(Main.class.getResource("/{resource}") != null)"#)
}

/// The build files must be there already. `add_csv` is an edit of one that keeps its length.
pub fn every_change_takes_effect(user: &Developer, add_csv: [&str; 3]) -> Vec<u32> {
    let facts = [
        r#""one""#.to_owned(),
        "Core.VALUE".to_owned(),
        READ.replace("NAME", "word.txt"),
        has("extra.txt"),
        has("org/apache/commons/csv/CSVFormat.class"),
    ];
    user.write(MAIN, printing("Main", &facts.join(r#" + " " + "#)));
    user.write(CORE, "public class Core { public static final int VALUE = 1; }");
    user.write("broken/src/main/java/Broken.java", "this does not compile");
    user.write(WORD, "red").write(EXTRA, "");
    assert_eq!(output(user), "one 1 red true false");
    assert!(is_reused(user));
    let daemons = user.daemons();
    assert_eq!(daemons.len(), 1);

    fs::remove_file(user.folder.join(EXTRA)).unwrap();
    assert_eq!(output(user), "one 1 red false false");
    edit_keeping_mtime(user, MAIN, "one", "two");
    assert_eq!(output(user), "two 1 red false false");
    user.edit(MAIN, "two", "one");
    assert_eq!(output(user), "one 1 red false false");
    edit_keeping_mtime(user, WORD, "red", "tan");
    assert_eq!(output(user), "one 1 tan false false");
    edit_keeping_mtime(user, CORE, "1", "2");
    assert_eq!(output(user), "one 2 tan false false");

    user.edit(MAIN, r#""one""#, "missing");
    user.firepot(&[&["run"]]).fails_with("Main.java:").says("cannot find symbol");
    user.edit(MAIN, "missing", r#""six""#);
    let start = || {
        let mut command = user.firepot_command(&[&["run"]]);
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for at_once in [start(), start()] {
        Ran::from(at_once.wait_with_output().unwrap()).prints("six 2 tan false false");
    }
    assert_eq!(user.daemons(), daemons);

    let [file, from, to] = add_csv;
    assert_eq!(from.len(), to.len());
    edit_keeping_mtime(user, file, from, to);
    assert_eq!(output(user), "six 2 tan false true");
    assert!(libraries(user).contains("commons-csv-1.10.0.jar"));
    daemons
}

pub fn the_module_is_chosen_by_name_folder_or_main(user: &Developer) {
    let main = |args: &[&str]| {
        user.firepot(&[&["build", "--json"], args]).ok().json()["app"]["main"].clone()
    };
    let tool = "the core/src/main/java/Tool.java";
    user.write(tool, printing("Tool", "1"));
    let ran = user.firepot(&[&["build"]]).fails_with("2 modules that could be the application");
    ran.says("\n  core").says("\n  job");
    user.firepot(&[&["build", "--module", "jbo"]]).fails_with("no module `jbo`").says("\n  job");
    assert_eq!(main(&["--module", "job"]), "Main");
    assert_eq!(main(&["--main", "Tool"]), "Tool");
    assert_eq!(main(&["the core"]), "Tool");
    fs::remove_file(user.folder.join(tool)).unwrap();
}

/// The build must have a plugin for fat jars, and commons-csv.
pub fn the_fat_jar_ships_only_when_needed(user: &Developer, relocate: impl Fn()) {
    let jar = "new java.util.zip.ZipFile(new java.io.File(Main.class.getProtectionDomain().getCodeSource().getLocation().toURI()))";
    user.write(MAIN, printing("Main", &format!(r#"{jar}.getEntry("Core.class")"#)));
    user.firepot(&[&["run"]]).prints("Core.class").says("since Main calls getCodeSource");
    user.write(
        MAIN,
        printing("Main", &format!("{CSV_CLASS} + {}", READ.replace("NAME", "word.txt"))),
    );
    assert!(libraries(user).contains("commons-csv-1.10.0.jar"));

    relocate();
    assert_eq!((output(user), libraries(user)), ("moved.CSVFormattan".into(), "[]".into()));
    edit_keeping_mtime(user, WORD, "tan", "red");
    assert_eq!(output(user), "moved.CSVFormatred");
}
