use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use super::edit_loop::{self, MAIN, has};
use super::{Developer, edit_keeping_mtime, is_reused, libraries, output};
use crate::common::user::{Ran, eventually};
use crate::maven_project::printing;

const VERSION: &str = r#"Main.class.getPackage().getImplementationVersion()"#;

fn developer(build: &str) -> Developer {
    let user = Developer::new();
    user.write("project/build.properties", "sbt.version=1.12.6\r\n");
    user.write(
        "build.sbt",
        format!("ThisBuild / scalaVersion := \"2.13.18\"\n{build}\n").replace('\n', "\r\n"),
    );
    user
}

#[test]
fn a_running_sbt_is_never_stale() {
    let user = developer(
        r#"lazy val core = project.in(file("the core"))
        lazy val job = project.dependsOn(core)
        lazy val broken = project.settings(libraryDependencies += "no" % "such" % "1")"#,
    );
    user.write("project/plugins.sbt", r#"addSbtPlugin("com.eed3si9n" % "sbt-assembly" % "2.3.1")"#);
    user.write(
        "job/build.sbt",
        r#"//libraryDependencies += "org.apache.commons" % "commons-csv" % "1.10.0""#,
    );
    let daemons = edit_loop::every_change_takes_effect(&user, ["job/build.sbt", "//", "  "]);
    edit_loop::the_module_is_chosen_by_name_folder_or_main(&user);

    user.write("job/more.sbt", "nonsense")
        .firepot(&[&["run"]])
        .fails_with("not found: value nonsense");
    fs::remove_file(user.folder.join("job/more.sbt")).unwrap();
    edit_loop::the_fat_jar_ships_only_when_needed(&user, || {
        let rule = r#"ShadeRule.rename("org.apache.commons.csv.**" -> "moved.@1").inAll"#;
        user.write("job/more.sbt", format!("assembly / assemblyShadeRules := Seq({rule})"));
    });
    assert_eq!(user.daemons(), daemons);
    let home = fs::read_dir(user.cache().join("v1/scratch")).unwrap().next().unwrap().unwrap();
    assert_eq!(home.metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
#[ignore = "slow"]
fn what_a_build_reads_from_outside_takes_effect() {
    let user = developer(r#"version := sys.env("EDITION")"#);
    let source = "src/main/scala/Main.scala";
    let version = VERSION.replace("Main.class", "getClass");
    user.write(
        source,
        format!(r#"package a; object Main extends App {{ println("one" + {version}) }}"#),
    );
    let run =
        |edition: &str| Ran::of(user.firepot_command(&[&["run"]]).env("EDITION", edition)).ok();
    assert_eq!(run("1").stdout, "one1\n");
    edit_keeping_mtime(&user, source, "one", "two");
    assert_eq!(run("1").stdout, "two1\n");
    assert_eq!(run("2").stdout, "two2\n");

    user.write("VERSION", "3").edit(
        "build.sbt",
        r#"sys.env("EDITION")"#,
        r#"IO.read(file("VERSION"))"#,
    );
    assert_eq!(output(&user), "two3");
    edit_keeping_mtime(&user, "VERSION", "3", "4");
    user.firepot(&[&["run"]])
        .prints("two4")
        .says("sbt runs every time, since build.sbt uses `IO.read`");
    assert_eq!(user.daemons().len(), 1);
}

#[test]
#[ignore = "slow"]
fn sbt_leaves_room_for_the_users_own_and_recovers_from_an_interrupted_build() {
    let slow = r#"Compile / resourceGenerators += Def.task {
        if (file("hang").delete()) Thread.sleep(600000)
        Seq.empty[File]
      }.taskValue"#;
    let user = developer(slow);
    user.write(MAIN.trim_start_matches("job/"), printing("Main", &has("a.txt")));
    user.write("sbt", "#!/bin/sh\r\ntouch wrapped\r\nexec sbt \"$@\"\r\n");
    assert_eq!(output(&user), "false");
    assert!(user.folder.join("wrapped").exists());
    Ran::of(&mut user.command("sbt", &["-batch", "name"])).ok();
    let sockets = user.shell("ss --all --processes --unix --tcp --udp state listening").ok().stdout;
    let owner = format!("pid={},", user.daemons()[0]);
    for socket in sockets.lines().filter(|line| line.contains(&owner)) {
        assert!(socket.contains(user.cache().to_str().unwrap()), "{socket} is not private");
    }

    user.write("a.txt", "").shell("mkdir lib; jar cf lib/loose.jar a.txt").ok();
    assert_eq!((output(&user), libraries(&user)), ("true".into(), r#"["loose.jar"]"#.into()));
    user.write("hang", "");
    let mut interrupted =
        user.firepot_command(&[&["build"]]).stderr(Stdio::null()).spawn().unwrap();
    eventually("sbt hangs", || !user.folder.join("hang").exists());
    interrupted.kill().and_then(|()| interrupted.wait()).unwrap();
    user.write("firepot.toml", "daemon = false");
    assert!(!is_reused(&user));
    assert_eq!(user.daemons(), [0; 0]);
}

#[test]
fn a_missing_or_unfit_sbt_is_named() {
    let user = developer("");
    let without_tools = Ran::of(user.firepot_command(&[&["build"]]).env("PATH", ""));
    without_tools.fails_with("`sbt` is not on PATH").says("hint: install sbt");
    user.edit("project/build.properties", "1.12.6", "0.13.18");
    user.firepot(&[&["build"]]).fails_with("this build is for sbt 0.13.18");
}
