//! Findings under `run` and `submit`, and in a build tool's terms.

use super::{LOCAL, user_on};
use crate::common::user::User;

#[test]
fn run_stops_for_an_error_and_submit_only_warns() {
    let user = user_on("4.1.4").with_jar("Lib", "", "package lib; public class Lib {}");
    let user = user.with_job("Lib.jar", "System.out.println(\"started\"); new lib.Lib();", "");
    let job = |command, options: &[&str]| {
        let ran = user.firepot(&[&[command], &LOCAL, options, &["--class", "Job", "Job.jar"]]);
        (ran.stdout.contains("started"), ran.stderr.contains("[missing-class]"))
    };
    assert_eq!(job("run", &[]), (false, true));
    assert!(job("run", &["--conf", "spark.firepot.check.ignore=missing-class"]).0);
    assert_eq!(job("submit", &[]), (true, true));
    assert_eq!(job("submit", &["--conf", "spark.firepot.check=error"]), (false, true));
    assert_eq!(job("submit", &["--conf", "spark.firepot.check=off"]), (true, false));
}

#[test]
fn a_provided_library_that_spark_lacks_is_named_in_mavens_terms() {
    let user = User::new();
    user.copy_example("maven-orders");
    user.firepot(&[&["check"]]).ok().says("0 errors and 0 warnings");
    user.edit(
        "pom.xml",
        "</version>\n    </dependency>\n  </dependencies>",
        "</version><scope>provided</scope></dependency></dependencies>",
    );
    let checked = user.firepot(&[&["check"]]).says("[provided-missing]");
    checked.says("remove <scope>provided</scope>");
    let unchecked = ["run", "--conf", "spark.firepot.check=off"];
    user.firepot(&[&unchecked]).fails_with("NoClassDefFoundError");
}
