use super::edit_loop::{self, CSV_CLASS, has};
use super::{Developer, edit_keeping_mtime, is_reused, libraries, output};
use crate::common::user::{Ran, eventually};
use crate::maven_project::{CSV, READ, printing};

const MAIN: &str = "src/main/java/Main.java";
const JAVA: &str = "apply plugin: 'java'\nrepositories { mavenCentral() }\n";

#[test]
fn a_running_gradle_is_never_stale() {
    let user = Developer::new();
    let settings = "pluginManagement { repositories { mavenCentral() } }\r\n\
        include 'core', 'job', 'broken'\r\nproject(':core').projectDir = file('the core')\r\n";
    user.write("settings.gradle", settings)
        .write("build.gradle", format!("subprojects {{ {JAVA} }}"));
    user.write("gradle.properties", "org.gradle.caching=true\norg.gradle.configuration-cache=true");
    let job = format!(
        "plugins {{ id 'com.gradleup.shadow' version '9.3.1' }}\n\
        dependencies {{\nimplementation project(':core')\n//implementation '{CSV}'\n}}\n"
    );
    user.write("job/build.gradle", job);
    let daemons = edit_loop::every_change_takes_effect(&user, ["job/build.gradle", "//", "  "]);
    edit_loop::the_module_is_chosen_by_name_folder_or_main(&user);
    edit_loop::the_fat_jar_ships_only_when_needed(&user, || {
        let relocation = "shadowJar { relocate 'org.apache.commons.csv', 'moved' }\ndependencies";
        user.edit("job/build.gradle", "dependencies", relocation);
    });
    user.write("build.gradle", "nonsense()");
    user.firepot(&[&["run"]])
        .fails_with("Could not find method nonsense()")
        .says("this was Gradle 9.3.1");
    assert_eq!(user.daemons(), daemons);
}

#[test]
#[ignore = "slow"]
fn what_a_build_reads_from_outside_takes_effect() {
    let user = Developer::new();
    let filling = "processResources { expand(edition: System.getenv('EDITION') ?: '0') }\n\
        dependencies { implementation fileTree('libs') }\n";
    user.write("build.gradle", format!("{JAVA}{filling}"))
        .write("src/main/resources/a.txt", "$edition");
    user.write(
        MAIN,
        printing("Main", &format!("{} + {}", READ.replace("NAME", "a.txt"), has("b.txt"))),
    );
    let run =
        |edition: &str| Ran::of(user.firepot_command(&[&["run"]]).env("EDITION", edition)).ok();
    assert_eq!(run("1").stdout, "1false\n");
    assert_eq!(run("2").stdout, "2false\n");
    user.write("b.txt", "").shell("mkdir libs; jar cf libs/loose.jar b.txt").ok();
    assert_eq!((output(&user), libraries(&user)), ("0true".into(), r#"["loose.jar"]"#.into()));

    user.write("build.gradle", format!("{JAVA}jar {{ from 'conf' }}")).write("conf/c.txt", "one");
    user.write(MAIN, printing("Main", &READ.replace("NAME", "c.txt")));
    assert_eq!(output(&user), "one");
    edit_keeping_mtime(&user, "conf/c.txt", "one", "two");
    user.firepot(&[&["run"]]).prints("two").says("Gradle runs every time, since a task reads");
}

#[test]
#[ignore = "slow"]
fn an_included_build_a_range_and_a_hand_made_fat_jar() {
    let user = Developer::new();
    let build = format!("{JAVA}dependencies {{ implementation 'x:core:1', '{CSV}' }}\n");
    user.write("settings.gradle", "includeBuild 'core'").write("build.gradle", &build);
    user.write("core/settings.gradle", "").write("core/build.gradle", format!("{JAVA}group = 'x'"));
    let core = "core/src/main/java/Core.java";
    user.write(core, "public class Core { public static int get() { return 1; } }");
    user.write(MAIN, printing("Main", &format!("Core.get() + {CSV_CLASS}")));
    assert_eq!(output(&user), "1org.apache.commons.csv.CSVFormat");
    assert_eq!(libraries(&user), r#"["core.jar","commons-csv-1.10.0.jar"]"#);
    assert!(is_reused(&user));
    edit_keeping_mtime(&user, core, "1", "2");
    assert_eq!(output(&user), "2org.apache.commons.csv.CSVFormat");

    let unpacking = "jar { duplicatesStrategy = 'exclude'; dependsOn configurations.runtimeClasspath\n\
        from { configurations.runtimeClasspath.collect { zipTree(it) } } }";
    user.write("build.gradle", format!("{build}{unpacking}"));
    assert_eq!(
        (output(&user), libraries(&user)),
        ("2org.apache.commons.csv.CSVFormat".into(), "[]".into())
    );

    let publish = |version: &str| {
        user.write("version.txt", version);
        user.shell(&format!("mkdir -p repo/x/ranged/{version}; jar cf repo/x/ranged/{version}/ranged-{version}.jar version.txt")).ok();
    };
    let ranged = "apply plugin: 'java'\nrepositories { maven { url = 'repo'; metadataSources { artifact() } } }\n\
        dependencies { implementation 'x:ranged:1.+' }";
    user.write("build.gradle", ranged)
        .write(MAIN, printing("Main", &READ.replace("NAME", "version.txt")));
    publish("1.1");
    assert_eq!(output(&user), "1.1");
    publish("1.2");
    user.firepot(&[&["run"]]).prints("1.2").says("ranged has a version range");
}

#[test]
#[ignore = "slow"]
fn the_wrapper_runs_and_no_daemon_stays_if_none_is_wanted() {
    let user = Developer::new();
    user.write("build.gradle", JAVA).write(MAIN, printing("Main", "1"));
    user.write(
        "gradlew",
        "#!/bin/sh\r\ntouch \"$(dirname \"$0\")/wrapped\"\r\nexec gradle \"$@\"\r\n",
    );
    user.write("gradle/wrapper/gradle-wrapper.jar", "").write("firepot.toml", "daemon = false");
    assert_eq!(output(&user), "1");
    assert!(user.folder.join("wrapped").exists());
    eventually("Gradle has ended", || user.daemons().is_empty());
}

#[test]
fn a_missing_gradle_is_named() {
    let user = Developer::new();
    user.write("build.gradle.kts", "").write("gradlew", "");
    let without_tools = Ran::of(user.firepot_command(&[&["build"]]).env("PATH", ""));
    without_tools
        .fails_with("`gradle` is not on PATH")
        .says("hint: install Gradle, or add its wrapper");
}
