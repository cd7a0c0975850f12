//! A registry that misbehaves gets a whole image, or a clear error and no tag.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::common::user::{User, lab};
use crate::team::{SPARK_4, by_digest};

struct Proxy(Child);

impl Drop for Proxy {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
fn faults_during_a_push_or_a_pull() {
    let user = User::of_team("4.1.4");
    user.write("../proxy.py", include_str!("../fixtures/faulty_registry.py"))
        .write("job.py", "import pyspark");
    user.shell("head -c 9000000 /dev/urandom >model.bin").ok();
    let mut proxy =
        Proxy(user.command("python3", &["../proxy.py"]).stdout(Stdio::piped()).spawn().unwrap());
    let host = format!(
        "127.0.0.1:{}",
        BufReader::new(proxy.0.stdout.take().unwrap()).lines().next().unwrap().unwrap()
    );
    let (base, repository) =
        (format!("{host}/spark:4.1.4"), |fault: &str| format!("{fault}-{}", user.name));
    let push = |fault: &str| {
        user.firepot(&[&[
            "image",
            "--base",
            &base,
            "--push",
            &format!("{host}/{}:1", repository(fault)),
        ]])
    };

    user.log_in(&host, "me:wrong");
    push("flaky").fails_with("the stored login for");
    user.write(
        "../bin/docker-credential-lab",
        "#!/bin/sh\ncat >/dev/null; echo '{\"Username\": \"me\", \"Secret\": \"right\"}'",
    );
    user.write(".docker/config.json", format!(r#"{{"credHelpers": {{"{host}": "lab"}}}}"#));
    let with_helper = format!(
        "chmod +x ../bin/*; PATH=$PWD/../bin:$PATH '{}' image --base {base} --push {host}/{}",
        env!("CARGO_BIN_EXE_firepot"),
        repository("calm")
    );
    user.shell(&with_helper).ok();

    user.log_in(&host, "me:right");
    for fault in ["flaky", "expiring", "chunked"] {
        let reference = by_digest(&push(fault).ok().stdout).replace(&host, "localhost:5000");
        let top = user.manifest(&reference)["layers"].as_array().unwrap().last().unwrap()["digest"]
            .clone();
        user.shell(&format!("curl -s localhost:5000/v2/{}/blobs/{top} | tar xzO opt/firepot/project/model.bin | cmp - model.bin", repository(fault))).ok();
    }
    // Its first download breaks off half way.
    user.firepot(&[&["inspect", &format!("{host}/{}:1", repository("flaky"))]]).prints("model.bin");
    // It answers for each layer once, and the second image has most of the first's.
    for edit in ["import pyspark # one", "import pyspark # two"] {
        let place = format!("{host}/{}", repository("terse"));
        user.write("job.py", edit).firepot(&[&["image", "--base", &base, "--push", &place]]).ok();
    }
    push("down").fails_with("503 Service Unavailable");
    user.shell(&format!("curl -s localhost:5000/v2/{}/manifests/1", repository("down")))
        .prints("UNKNOWN");
}

#[test]
fn a_layer_that_the_registry_lost_is_sent_again() {
    let user = User::of_team("4.1.4");
    let repository = user.repository("job");
    let push = |source: &str| {
        let image = ["image", "--base", SPARK_4, "--push", &repository];
        user.manifest(&by_digest(&user.write("job.py", source).firepot(&[&image]).ok().stdout))
    };
    let lost = push("import pyspark")["layers"][0]["digest"].as_str().unwrap().replace(':', "/");
    let repositories = lab().join("k8s/open-registry/docker/registry/v2/repositories");
    let link = repositories.join(repository.split_once('/').unwrap().1).join("_layers").join(lost);
    std::fs::remove_dir_all(&link).unwrap();
    push("import pyspark # edited");
    assert!(link.exists());
}
