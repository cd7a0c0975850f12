//! Maven projects: never stale, never built in vain, and shipping the right jars.

use std::fs;

use crate::builds::{edit_keeping_mtime, is_reused, libraries, output};
use crate::common::user::{Ran, User, files_under, lab};
use crate::maven_project::{CSV, READ, SPARK, coordinates, plugin, pom, printing};

const MAIN: &str = "src/main/java/Main.java";
const SHADE: &str = "org.apache.maven.plugins:maven-shade-plugin:3.6.0";

#[test]
fn every_kind_of_change_takes_effect_in_the_next_run() {
    let mut user = User::newcomer();
    let snapshot = user.install_library("x:library:1-SNAPSHOT", "library.txt", "old");
    let parent = "<packaging>pom</packaging><build><resources><resource><directory>src/main/resources</directory>\
        <filtering>true</filtering></resource></resources></build>";
    user.write(
        "pom.xml",
        pom("test:parent:1", &[], parent)
            .replace("<properties>", "<properties><colour>red</colour>"),
    );
    user.folder.push("app");
    user.write(
        "pom.xml",
        pom(
            "test:app:1",
            &[&snapshot],
            &format!("<parent>{}</parent>", coordinates("test:parent:1")),
        ),
    );
    let has = |name: &str| format!(r#"(Main.class.getResource("/{name}") != null)"#);
    let facts = [
        r#""one""#.to_owned(),
        has("Extra.class"),
        has("extra.txt"),
        READ.replace("NAME", "library.txt"),
        READ.replace("NAME", "colour.txt"),
    ];
    user.write(MAIN, printing("Main", &facts.join(r#" + " " + "#)))
        .write("src/main/java/Extra.java", "class Extra {}");
    user.write("src/main/resources/extra.txt", "")
        .write("src/main/resources/colour.txt", "${colour}${env.SHADE}");
    let output = |shade: &str| Ran::of(user.firepot_command(&[&["run"]]).env("SHADE", shade)).ok();

    assert_eq!(output("").stdout, "one true true old red\n");
    assert!(!output("").says("reused the build").stderr.contains("Maven"));
    fs::remove_file(user.folder.join("src/main/java/Extra.java")).unwrap();
    assert_eq!(output("").stdout, "one false true old red\n");
    fs::remove_file(user.folder.join("src/main/resources/extra.txt")).unwrap();
    assert_eq!(output("").stdout, "one false false old red\n");
    user.install_library("x:library:1-SNAPSHOT", "library.txt", "new");
    assert_eq!(output("").stdout, "one false false new red\n");
    edit_keeping_mtime(&user, "../pom.xml", "red", "tan");
    assert_eq!(output("").stdout, "one false false new tan\n");
    edit_keeping_mtime(&user, MAIN, "one", "two");
    assert_eq!(output("").stdout, "two false false new tan\n");
    assert_eq!(output("ner").stdout, "two false false new tanner\n");
}

#[test]
fn maven_starts_from_a_class_cache_after_the_first_edit() {
    let mut user = User::newcomer();
    user.variables
        .push(("MAVEN_OPTS", format!("-Dmaven.repo.local={}", lab().join("maven").display())));
    // Maven fills the resource with the options that it was started with.
    let filtered = "<build><resources><resource><directory>src/main/resources</directory>\
        <filtering>true</filtering></resource></resources></build>";
    user.write("pom.xml", pom("test:app:1", &[], filtered))
        .write("src/main/resources/jvm.txt", "${env.MAVEN_OPTS}");
    let build = |value: &str| user.write(MAIN, printing("Main", value)).firepot(&[&["build"]]);
    let options = || fs::read_to_string(user.folder.join("target/classes/jvm.txt")).unwrap();
    let written =
        || files_under(&user.cache()).into_iter().find(|path| path.ends_with("classes.jsa"));

    build("1").ok();
    assert!(!build("nothing").fails_with("cannot find symbol").stderr.contains("cds"));
    assert_eq!(written(), None);
    build("2").ok();
    let file = written().unwrap();
    build("3").ok();
    assert!(options().contains(&format!("SharedArchiveFile={}", file.display())), "{}", options());

    fs::remove_file(&file).and_then(|()| fs::write(&file, "damaged")).unwrap();
    build("4").ok();
    assert!(file.metadata().unwrap().len() > 1 << 20);
    user.write(".mvn/jvm.config", "-Xshare:off");
    build("5").ok();
    assert!(!options().contains("Archive"), "{}", options());
}

#[test]
fn spark_is_left_out_even_if_not_provided_and_connectors_are_kept() {
    let user = User::new();
    user.write(
        "pom.xml",
        pom("test:app:1", &[SPARK, "org.apache.spark:spark-avro_2.13:4.1.4", CSV], ""),
    );
    user.write(MAIN, printing("Main", "1"));
    assert_eq!(libraries(&user), r#"["spark-avro_2.13-4.1.4.jar","commons-csv-1.10.0.jar"]"#);
    assert!(is_reused(&user));
    user.firepot(&[&["build", "--rebuild"]]).ok().says("building app with Maven");
}

#[test]
fn two_dependencies_or_given_jars_with_one_file_name_both_load() {
    let user = User::newcomer();
    let (left, right) = (
        user.install_library("a:utils:1", "a.txt", "left"),
        user.install_library("b:utils:1", "b.txt", "right"),
    );
    user.write("pom.xml", pom("test:app:1", &[&left, &right], ""));
    let reads = ["a.txt", "b.txt", "c.txt", "d.txt"].map(|name| READ.replace("NAME", name));
    user.write(MAIN, printing("Main", &reads.join(" + ")));
    user.shell("for name in c d; do mkdir $name; echo $name >$name.txt; jar cf $name/same.jar $name.txt; done").ok();
    user.firepot(&[&["run", "--jars", "c/same.jar,d/same.jar"]]).prints("leftrightcd");
}

#[test]
fn a_relocating_build_ships_its_shaded_jar_and_only_what_is_outside_it() {
    let user = User::newcomer();
    let outside = user.install_library("x:outside:1", "x.txt", "x");
    let configuration = "<goals><goal>shade</goal></goals><configuration><artifactSet><excludes><exclude>*:outside</exclude></excludes>\
        </artifactSet><relocations><relocation><pattern>org.apache.commons.csv</pattern><shadedPattern>moved</shadedPattern>\
        </relocation></relocations></configuration>";
    user.write("pom.xml", pom("test:app:1", &[CSV, &outside], &plugin(SHADE, configuration)));
    let expression = r#"org.apache.commons.csv.CSVFormat.class.getName() + (Main.class.getResource("/gone.txt") != null)"#;
    user.write(MAIN, printing("Main", expression)).write("src/main/resources/gone.txt", "");
    assert_eq!(output(&user), "moved.CSVFormattrue");
    assert_eq!(libraries(&user), r#"["outside-1.jar"]"#);
    assert!(is_reused(&user));
    fs::remove_file(user.folder.join("src/main/resources/gone.txt")).unwrap();
    assert_eq!(output(&user), "moved.CSVFormatfalse");
    let digest = || {
        user.shell(&format!(
            "'{}' build --rebuild -o out >&2; sha256sum out/app-1.jar",
            env!("CARGO_BIN_EXE_firepot")
        ))
        .ok()
        .stdout
    };
    assert_eq!(digest(), digest());
}

#[test]
fn a_shading_build_stays_separate_unless_the_code_looks_for_its_jar() {
    let user = User::new();
    user.write(
        "pom.xml",
        pom("test:app:1", &[CSV], &plugin(SHADE, "<goals><goal>shade</goal></goals>")),
    );
    user.write(MAIN, printing("Main", "1"));
    assert_eq!(libraries(&user), r#"["commons-csv-1.10.0.jar"]"#);
    let jar = "new java.util.zip.ZipFile(new java.io.File(Main.class.getProtectionDomain().getCodeSource().getLocation().toURI()))";
    user.write(
        MAIN,
        printing(
            "Main",
            &format!(r#"{jar}.getEntry("org/apache/commons/csv/CSVFormat.class") != null"#),
        ),
    );
    user.firepot(&[&["run"]]).prints("true").says("since Main calls getCodeSource");
}

#[test]
fn scala_builds_with_or_without_its_plugin() {
    let scala = plugin(
        "net.alchim31.maven:scala-maven-plugin:4.9.2",
        "<goals><goal>compile</goal></goals>",
    );
    for build in [&scala[..], ""] {
        let (user, source) = (User::new(), "src/main/scala/Job.scala");
        user.write("pom.xml", pom("test:app:1", &["org.scala-lang:scala-library:2.13.16"], build));
        user.write(source, r#"package a; object Job extends App { println("one" + (getClass.getResource("Old.class") != null)) }; class Old"#);
        assert_eq!((output(&user), libraries(&user)), ("onetrue".into(), "[]".into()));
        user.edit(source, "; class Old", "");
        assert_eq!(output(&user), "onefalse");
        edit_keeping_mtime(&user, source, "one", "two");
        assert_eq!(output(&user), "twofalse");
    }
}

#[test]
fn only_the_chosen_module_and_its_siblings_are_built() {
    let mut user = User::new();
    let modules = "<packaging>pom</packaging><modules><module>the core</module><module>job</module><module>broken</module></modules>";
    user.write("pom.xml", pom("test:all:1", &[], modules));
    user.write("the core/pom.xml", pom("test:core:1", &[], ""))
        .write("job/pom.xml", pom("test:job:1", &["test:core:1"], ""));
    user.write("broken/pom.xml", pom("test:broken:1", &["no:such:1"], ""));
    let core = "the core/src/main/java/Core.java";
    user.write(core, "public class Core { public static final int VALUE = 1; public static int get() { return 1; } }");
    user.write(&format!("job/{MAIN}"), printing("Main", "Core.VALUE + Core.get()"));
    assert_eq!(output(&user), "2");
    user.edit(core, "1", "2");
    user.firepot(&[&["run", "--module", "job"]]).prints("4");
    user.firepot(&[&["run", "--module", "jbo"]]).fails_with("one of:\n  core\n  job\n  broken");
    user.folder.push("job");
    assert!(is_reused(&user));
}

#[test]
fn the_wrapper_runs_and_an_unknown_plugin_means_maven_always_does() {
    let user = User::new();
    let copy = r#"<phase>generate-resources</phase><goals><goal>run</goal></goals><configuration><target>
        <copy file="elsewhere.txt" tofile="target/classes/copied.txt"/></target></configuration>"#;
    user.write(
        "pom.xml",
        pom("test:app:1", &[], &plugin("org.apache.maven.plugins:maven-antrun-plugin:3.1.0", copy)),
    );
    user.write("mvnw", "#!/bin/sh\r\ntouch \"$(dirname \"$0\")/wrapped\"\r\nexec mvn \"$@\"\r\n")
        .write(".mvn/wrapper/maven-wrapper.properties", "");
    user.write(MAIN, printing("Main", &READ.replace("NAME", "copied.txt")))
        .write("elsewhere.txt", "one");
    assert_eq!(output(&user), "one");
    assert!(user.folder.join("wrapped").exists());
    edit_keeping_mtime(&user, "elsewhere.txt", "one", "two");
    user.firepot(&[&["run"]]).prints("two").says("the inputs of maven-antrun-plugin are unknown");
}

#[test]
fn a_version_range_picks_up_a_new_release() {
    let user = User::newcomer();
    let publish = |version: &str| {
        let id = user.install_library(&format!("x:ranged:{version}"), "version.txt", version);
        let listing = format!(
            "<metadata><versioning><versions><version>{version}</version></versions></versioning></metadata>"
        );
        fs::write(
            crate::common::user::lab()
                .join(format!("maven/{}/x/ranged/maven-metadata-local.xml", user.name)),
            listing,
        )
        .unwrap();
        id
    };
    user.write("pom.xml", pom("test:app:1", &[&publish("1").replace(":1", ":[1,)")], ""))
        .write("firepot.toml", "[maven]\nargs = ['--offline']");
    user.write(MAIN, printing("Main", &READ.replace("NAME", "version.txt")));
    assert_eq!(output(&user), "1");
    publish("2");
    user.firepot(&[&["run"]]).prints("2").says("ranged has a version range");
}

#[test]
#[ignore = "slow"]
fn a_shell_needs_no_main_class() {
    let user = User::new();
    user.write("pom.xml", pom("test:app:1", &[], ""));
    user.write(
        "src/main/java/a/A.java",
        "package a; public class A { public static int value = 20; }",
    );
    let shell = |path: &str| {
        let firepot = env!("CARGO_BIN_EXE_firepot");
        user.shell(&format!("echo 'println(a.A.value + 1003)' | '{firepot}' shell {path}"))
            .prints("1023")
    };
    shell(".");
    user.write(MAIN, printing("Main", "1"))
        .write("src/main/java/Other.java", printing("Other", "2"));
    shell(".");
    user.shell("jar cf app.jar -C target/classes .").ok();
    shell("app.jar");
}

#[test]
fn broken_projects_get_the_cause_and_the_fix() {
    let user = User::new();
    user.write("pom.xml", "<project>").firepot(&[&["run"]]).fails_with("Non-readable POM");
    user.write("pom.xml", pom("test:app:1", &[], ""))
        .write("target/classes/Left.class", "from an IDE");
    user.firepot(&[&["run"]]).fails_with("produced no classes");
    user.write(MAIN, printing("Main", "missing"))
        .firepot(&[&["run"]])
        .fails_with("Main.java:[1,")
        .says("cannot find symbol");
    user.write(MAIN, printing("Main", "1"))
        .write("src/main/java/Other.java", printing("Other", "2"));
    user.firepot(&[&["run"]]).fails_with("one of:\n  Main\n  Other");
    user.firepot(&[&["init", "--main", "Other"]]).ok();
    assert_eq!(output(&user), "2");
    user.firepot(&[&["init"]]).fails_with("exists already");
}
