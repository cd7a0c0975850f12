//! A broken link is an error only where the JVM really must take it.

use super::{JAVAC, LOCAL, user_on};
use crate::common::rules::Job;
use crate::common::user::Ran;

const COMPILED_AGAINST: &str = "package lib; public class Lib {
  public static void gone() {} public static void hidden() {} public static void moved() {}
  public static int field; public static class Base {} public interface Face { static void go() {} }
  public interface Hook {} public static void call(Hook hook) {} }";
const SHIPPED: &str = "package lib; public class Lib {
  static void hidden() {} public void moved() {}
  public interface Base {} public static class Face { public static void go() {} }
  public interface Hook { void added(); } public static void call(Hook hook) { hook.added(); } }";

/// The body of `main`, what else its class has, the finding, and whether the JVM fails with no
/// arguments.
const CASES: [(&str, &str, &str, bool); 19] = [
    ("Lib.gone();", "", "error", true),
    ("Lib.hidden();", "", "error", true),
    ("Lib.moved();", "", "error", true),
    ("Lib.field++;", "", "error", true),
    ("Lib.Face.go();", "", "error", true),
    ("new Heir();", "static class Heir extends Lib.Base {}", "error", true),
    ("", "static { Lib.gone(); }", "error", true),
    ("new Work().go();", "static class Work { void go() { Lib.gone(); } }", "error", true),
    ("if (args.length > 1) System.exit(1); Lib.gone();", "", "error", true),
    ("try (var in = System.in) { Lib.gone(); } finally { System.gc(); }", "", "error", true),
    ("Lib.call(new Lib.Hook() {});", "", "warning", true),
    ("if (args.length > 0) Lib.gone();", "", "warning", false),
    ("if (args.length == 0) return; Lib.gone();", "", "warning", false),
    ("help(); Lib.gone();", "static void help() { System.exit(0); }", "warning", false),
    ("try { Integer.parseInt(\"\"); Lib.gone(); } catch (Exception e) {}", "", "warning", false),
    ("Runnable later = () -> Lib.gone();", "", "warning", false),
    (
        "((Work) new Work() { void go() {} }).go(); new Work();",
        "static class Work { void go() { Lib.gone(); } }",
        "warning",
        false,
    ),
    ("try { Lib.gone(); } catch (NoSuchMethodError old) {}", "", "", false),
    ("new Work();", "static class Work { void unused() { Lib.gone(); } }", "", false),
];

#[test]
fn errors_are_what_the_jvm_cannot_avoid() {
    let user = user_on("4.1.4").with_jar("Lib", "", COMPILED_AGAINST);
    for (number, (body, rest, ..)) in CASES.iter().enumerate() {
        let main = format!("public static void main(String[] args) throws Exception {{ {body} }}");
        user.write(
            &format!("Job{number}.java"),
            format!("import lib.Lib; public class Job{number} {{ {main} {rest} }}"),
        );
    }
    user.shell(&format!("{JAVAC} -cp Lib.jar -d jobs Job*.java; rm -r Lib; cd jobs; python3 -m zipfile -c ../jobs.jar *")).ok();
    let mut job = Job::new(user.with_jar("Lib", "", SHIPPED), &[]);
    for (number, (body, rest, severity, fails)) in CASES.into_iter().enumerate() {
        let class = format!("Job{number}");
        let ran = Ran::of(&mut job.user.command("java", &["-cp", "jobs.jar:Lib.jar", &class]));
        assert_eq!(ran.code != Some(0), fails, "{body} {rest}: {}", ran.stderr);
        job = Job::new(job.user, &[&LOCAL, &["--jars", "Lib.jar", "--class", &class, "jobs.jar"]]);
        let expected =
            Vec::from_iter((!severity.is_empty()).then(|| format!("{severity} library-conflict")));
        assert_eq!(job.findings(), expected, "{body} {rest}");
    }
}

#[test]
fn a_jar_that_cannot_be_seen_proves_nothing() {
    let user = user_on("4.1.4").with_jar("Lib", "", COMPILED_AGAINST).with_job(
        "Lib.jar",
        "lib.Lib.gone();",
        "",
    );
    let job =
        Job::new(user, &[&LOCAL, &["--jars", "hdfs:///lib.jar", "--class", "Job", "Job.jar"]]);
    assert_eq!(job.findings(), [""; 0]);
}
