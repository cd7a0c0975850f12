//! Python environments in images.

use crate::common::user::User;
use crate::team::{K8S, SPARK_4, by_digest};

const IN_IMAGE: &str = "/?opt/firepot/env";

fn teammate() -> User {
    User::of_team("4.1.4").with_mirror()
}

impl User {
    fn push_image(&self, base: &str, more: &[&str]) -> serde_json::Value {
        self.firepot(&[
            &["image", "--json", "--base", base, "--push", &self.repository("job")],
            more,
        ])
        .ok()
        .json()
    }

    /// Runs a program on the image's `$PYSPARK_PYTHON`, in its unpacked files.
    fn in_image(&self, image: &serde_json::Value, program: &str) -> String {
        let script = format!(
            r#"cd ..; rm -rf bundle; skopeo copy -q --src-tls-verify=false docker://{} oci:copy:x; umoci unpack --image copy:x bundle
            mapfile -t variables < <(python3 -c 'import json; print(*json.load(open("bundle/config.json"))["process"]["env"], sep="\n")')
            cp program.py bundle/rootfs; chroot=$(which chroot)
            unshare --mount sh -c 'mkdir -p bundle/rootfs/proc; mount --rbind /proc bundle/rootfs/proc; "$@"' sh \
              env -i "${{variables[@]}}" $chroot bundle/rootfs sh -c '$PYSPARK_PYTHON /program.py'"#,
            by_digest(image["reference"].as_str().unwrap())
        );
        self.write("../program.py", program).shell(&script).ok().stdout
    }
}

fn forecast(uses_conda: bool) -> User {
    let user = teammate();
    user.copy_forecast(uses_conda);
    let image = ["--base", SPARK_4, "--push", &user.repository("job")];
    user.firepot(&[&["run"], &K8S, &image]).forecasts(IN_IMAGE, IN_IMAGE);
    user
}

#[test]
fn pandas_udfs_run_in_pods_and_a_new_package_sends_one_small_layer() {
    let user = forecast(false);
    user.edit("requirements.txt", "requests", "iniconfig\nrequests");
    let shipment = &user.push_image(SPARK_4, &[])["shipment"];
    assert_eq!(
        shipment["files_sent"], 4,
        "that layer, the project's, the configuration and the manifest"
    );
    assert!(shipment["bytes_sent"].as_u64().unwrap() < 8 << 20, "{shipment}");
}

#[test]
#[ignore = "slow"]
fn pandas_udfs_run_in_pods_from_a_conda_file() {
    forecast(true);
}

#[test]
fn jobs_add_to_the_platforms_packages_and_may_replace_one() {
    let (team, user) = (teammate(), teammate());
    team.write(
        "firepot.toml",
        "runtime.python = '3.10'\nplatform.requirements = ['six==1.16.0', 'team.txt']",
    );
    let platform = team.write("team.txt", "idna==3.7").push_image(SPARK_4, &["--tier", "platform"]);
    let platform = platform["reference"].as_str().unwrap();
    user.write("job.py", "import pyspark").write("requirements.txt", "six>=1.17\nidna\niniconfig");
    let image = user.push_image(platform, &[]);
    assert_eq!(
        image["app"]["environment"]["packages"].to_string(),
        r#"["iniconfig 2.0.0","six 1.17.0"]"#
    );
    let program = "import idna, iniconfig, importlib.metadata as m\nprint(idna.__version__, [d.version for d in m.distributions(name='six')])";
    assert_eq!(user.in_image(&image, program), "3.7 ['1.17.0']\n");
}

#[test]
fn packages_go_on_the_bases_own_python_when_asked() {
    let user = teammate();
    user.write("job.py", "import pyspark")
        .write("requirements.txt", "six")
        .write("firepot.toml", "python.interpreter = 'base'");
    let image = user.push_image(SPARK_4, &[]);
    assert_eq!(
        user.in_image(&image, "import six, sys\nprint(six.__version__, sys.prefix)"),
        "1.17.0 /usr\n"
    );
}
