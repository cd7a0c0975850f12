//! `firepot rebase`. The oracle is a build on the new base.

use serde_json::{Value, json};

use crate::common::user::{Ran, User, lab};
use crate::team::{K8S, OS, QUICK_JVMS, SPARK_4, by_digest};

const SPARK_TAG: &str = "spark-4.1.4";
const PLATFORM: &str = "[platform]\ncertificates = ['ca.pem']\nenv = { TEAM = 'data' }\n";
/// Another user, and an authority that the old base did not have.
const PATCH: &str =
    "mkdir -p etc/ssl/certs; printf 'root:x:0:0::/:/bin/sh\nnew:x:9:9::/:/bin/sh\n' >etc/passwd
    cp $(dirname $LAB_CA)/server.crt etc/ssl/certs/ca-certificates.crt";
const JOB: &str = "import os, pyspark
with pyspark.SparkContext() as spark:
    seen = spark.parallelize([1], 1).map(lambda _: os.environ['RELEASE']).first()
    print('RESULT', seen, os.environ['TEAM'], flush=True)";

fn with_job() -> User {
    let user = User::of_team("4.1.4");
    user.write("job.py", JOB).write("firepot.toml", PLATFORM).shell("cp $LAB_CA ca.pem").ok();
    user
}

impl User {
    /// One of the lab's images with a layer of what `script` makes, and with more variables.
    fn patched(&self, tag: &str, name: &str, script: &str, variables: &[&str]) -> String {
        let variables: String =
            variables.iter().map(|pair| format!(" --config.env {pair}")).collect();
        let script = format!(
            "cd ..; [ -d bases ] || {{ mkdir bases; cp {0}/{{oci-layout,index.json}} bases; cp -rs {0}/blobs bases; }}
            mkdir {name}; (cd {name}; {script}); tar -C {name} -cf {name}.tar --mtime=@0 $(ls -A {name})
            umoci raw add-layer --image bases:{tag} --tag {name} {name}.tar; umoci config --image bases:{name}{variables}",
            lab().join("k8s/images").display()
        );
        self.shell(&script).ok();
        format!("oci:../bases:{name}")
    }

    fn build_on(&self, base: &str, repository: &str, more: &[&str]) -> String {
        let image = ["image", "--base", base, "--push", &self.repository(repository)];
        self.firepot(&[&image, more]).ok().stdout.trim().to_owned()
    }

    fn rebase(&self, image: &str, base: &str, more: &[&str]) -> Ran {
        self.firepot(&[&["rebase", image, "--base", base], more])
    }

    fn config_of(&self, image: &str) -> Value {
        let image = by_digest(image);
        self.json_of(&format!("skopeo inspect --raw --config --tls-verify=false docker://{image}"))
    }

    /// Stores a manifest or an index in the repository `job`, and returns its descriptor.
    fn put_manifest(&self, manifest: &Value) -> Value {
        let kind = manifest["mediaType"].as_str().unwrap();
        self.send("manifests/$digest", kind, manifest)
    }

    fn send(&self, path: &str, kind: &str, document: &Value) -> Value {
        let script = format!(
            "digest=sha256:$(sha256sum ../document | cut -c1-64); job=localhost:5000/v2/{}/job
            upload=$(curl -fsi -X POST $job/blobs/uploads/ | grep -io 'uploads/[^[:space:]]*')
            curl -fs -X PUT -H content-type:{kind} --data-binary @../document \"$job/{path}\"; printf $digest",
            self.name
        );
        let digest = self.write("../document", document.to_string()).shell(&script).ok().stdout;
        json!({ "mediaType": kind, "digest": digest, "size": document.to_string().len() })
    }

    /// A copy of an image in the repository `job`, with its configuration changed.
    fn edited(&self, image: &str, edit: impl FnOnce(&mut Value)) -> (String, Value) {
        let (mut manifest, mut config) = (self.manifest(image), self.config_of(image));
        edit(&mut config);
        let kind = manifest["config"]["mediaType"].as_str().unwrap();
        manifest["config"] = self.send("blobs/$upload&digest=$digest", kind, &config);
        let mut descriptor = self.put_manifest(&manifest);
        descriptor["platform"] = json!({ "os": "linux", "architecture": config["architecture"] });
        (self.named(&descriptor), descriptor)
    }

    fn named(&self, descriptor: &Value) -> String {
        format!("{}@{}", self.repository("job"), descriptor["digest"].as_str().unwrap())
    }

    /// As firepot built it before it recorded its base, whose digest is now `base`.
    fn without_record(&self, image: &str, base: Option<&str>) -> String {
        let edit = |config: &mut Value| {
            let labels = config["config"]["Labels"].as_object_mut().unwrap();
            labels.remove("dev.firepot.base").unwrap();
            base.iter()
                .for_each(|base| labels["org.opencontainers.image.base.digest"] = json!(base));
        };
        self.edited(image, edit).0
    }
}

#[track_caller]
fn assert_is(rebased: Ran, built: &str) {
    assert_eq!(rebased.ok().stdout.trim(), built);
}

#[test]
#[ignore = "slow"]
fn a_rebased_image_runs_and_none_of_its_code_is_uploaded() {
    let user = with_job();
    user.shell("jar cf ../library.jar job.py").ok();
    let image = user.build_on(OS, "job", &["--jars", "../library.jar"]);
    let base = user.patched("os", "new", PATCH, &["RELEASE=2"]);
    user.shell("rm job.py firepot.toml ../library.jar").ok();
    let rebased =
        user.rebase(&image, &base, &["--json", "--push", &user.repository("moved")]).ok().json();
    let sent = &rebased["shipment"]["files_sent"];
    assert_eq!(sent, 6, "the base's two, users, authorities, the configuration and the manifest");
    let reference = by_digest(rebased["reference"].as_str().unwrap());
    let image = format!("spark.kubernetes.container.image={reference}");
    let settings = [&image, QUICK_JVMS[0], QUICK_JVMS[1]].map(|pair| ["--conf", pair]);
    let job = ["local:///opt/firepot/project/job.py"];
    let pod = user.firepot(&[&["submit"], &K8S, settings.as_flattened(), &job]).ok().pod();
    user.shell(&format!("kubectl logs {pod}")).prints("RESULT 2 data");
}

#[test]
fn on_an_os_base_it_equals_a_build_and_so_does_an_image_with_no_record() {
    let user = with_job();
    let old = user.patched("os", "old", "touch a", &["RELEASE=1", "GONE=1", "PATH=/old:/usr/bin"]);
    let new = user.patched("os", "new", PATCH, &["RELEASE=2", "TEAM=none", "PATH=/new:/usr/bin"]);
    let (image, built) = (user.build_on(&old, "job", &[]), user.build_on(&new, "job", &[]));
    assert_is(user.rebase(&image, &new, &[]), &built);
    assert_is(user.rebase(&built, &old, &[]), &image);
    assert_is(user.rebase(&user.without_record(&image, None), &new, &[]), &built);

    let lost = user.without_record(&image, Some(&format!("sha256:{}", "0".repeat(64))));
    assert_is(user.rebase(&lost, &new, &["--old-base", &old]), &built);
    user.rebase(&lost, &new, &["--old-base", &new]).fails_with("was not built on the image");
    let guessed = user.rebase(&lost, &new, &[]).ok().says("--old-base avoids that").stdout;
    let [guessed, built] = [&guessed, &built].map(|image| user.config_of(image));
    assert_eq!(guessed["rootfs"], built["rootfs"]);
    let variables = guessed["config"]["Env"].as_array().unwrap();
    for pair in ["RELEASE=2", "PATH=/opt/python/bin:/opt/java/bin:/new:/usr/bin"] {
        assert!(variables.contains(&json!(pair)), "{variables:?}");
    }
}

#[test]
fn an_application_follows_its_rebased_platform() {
    let (team, user) = (with_job(), with_job());
    let platform = team.build_on(OS, "platform", &["--tier", "platform"]);
    let patched = team.rebase(&platform, &team.patched("os", "new", PATCH, &["RELEASE=2"]), &[]);
    let patched = patched.ok().stdout.trim().to_owned();
    let image = user.build_on(&platform, "job", &[]);
    let built = user.build_on(&patched, "job", &[]);
    assert_is(user.rebase(&image, &patched, &[]), &built);
    assert_is(user.rebase(&user.without_record(&image, None), &patched, &[]), &built);
    let lost = user.without_record(&image, Some(&format!("sha256:{}", "0".repeat(64))));
    user.rebase(&lost, &patched, &[]).fails_with("pass --old-base");
}

#[test]
fn each_platform_of_an_index_moves() {
    let user = with_job();
    let both = |image: &str| {
        let for_arm = |config: &mut Value| config["architecture"] = json!("arm64");
        let manifests = [user.edited(image, |_| {}).1, user.edited(image, for_arm).1];
        let kind = "application/vnd.oci.image.index.v1+json";
        user.named(&user.put_manifest(
            &json!({ "schemaVersion": 2, "mediaType": kind, "manifests": manifests }),
        ))
    };
    let image = both(&user.build_on(SPARK_4, "job", &[]));
    user.rebase(&image, SPARK_4, &[]).fails_with("has no image for linux/arm64");
    user.write("firepot.toml", "platform.env = { RELEASE = '2' }");
    let base = both(&user.build_on(SPARK_4, "job", &["--tier", "platform"]));
    let rebased = user.manifest(&user.rebase(&image, &base, &[]).ok().stdout);
    for (index, architecture) in ["amd64", "arm64"].into_iter().enumerate() {
        let config = user.config_of(&user.named(&rebased["manifests"][index]));
        assert_eq!(config["architecture"], architecture);
        assert!(config["config"]["Env"].as_array().unwrap().contains(&json!("RELEASE=2")));
    }
}

#[test]
fn a_class_cache_stays_only_with_the_jvm_and_spark_that_it_is_for() {
    let user = with_job();
    for (base, tag, stays) in [(OS, "os", true), (SPARK_4, SPARK_TAG, false)] {
        let name = json!("firepot: class cache");
        let rename = |config: &mut Value| {
            config["history"].as_array_mut().unwrap().last_mut().unwrap()["created_by"] =
                name.clone()
        };
        let (image, _) = user.edited(&user.build_on(base, "job", &[]), rename);
        let ran = user
            .rebase(&image, &user.patched(tag, &format!("new-{tag}"), "touch a", &[]), &[])
            .ok();
        let history = user.config_of(&ran.stdout)["history"].take();
        assert_eq!(
            history.as_array().unwrap().iter().any(|step| step["created_by"] == name),
            stays
        );
        assert_eq!(ran.stderr.contains("dropping the class cache"), !stays);
    }
}

#[test]
fn a_base_that_no_longer_fits_is_refused() {
    let user = with_job();
    let [own_spark, bases_spark] = [OS, SPARK_4].map(|base| user.build_on(base, "job", &[]));
    user.rebase(&own_spark, SPARK_4, &[]).fails_with("has a Spark, and the image has its own");
    user.rebase(&bases_spark, OS, &[]).fails_with("has no Spark");
    user.rebase(SPARK_4, SPARK_4, &[]).fails_with("firepot did not build it");
    user.rebase("oci:layout", OS, &[]).fails_with("pass --push, --output or --load");
    let foreign = |config: &mut Value| {
        config["history"].as_array_mut().unwrap().last_mut().unwrap()["created_by"] = json!("RUN a")
    };
    user.rebase(&user.edited(&own_spark, foreign).0, OS, &[]).fails_with("another tool has added");

    let launcher = |name: &str| {
        format!(
            "mkdir -p opt/spark/jars; cd opt/spark/jars; touch .wh.spark-launcher_2.13-4.1.4.jar
            cp $SPARK_HOME/jars/spark-launcher_* spark-launcher_{name}.jar"
        )
    };
    let java = |version: &str| {
        let home = "usr/lib/jvm/java-17-openjdk-amd64";
        format!("mkdir -p {home}; echo 'JAVA_VERSION=\"{version}\"' >{home}/release")
    };
    let python = "mkdir -p usr/bin; cd usr/bin; touch python3.13; ln -s python3.13 python3";
    let glibc = "mkdir -p usr/lib/x86_64-linux-gnu; cd $_; ln -s libc-2.31.so libc.so.6";
    let cases = [
        (launcher("2.13-4.0.1"), "has Spark 4.0.1, but the image was built for Spark 4.1.4"),
        (launcher("2.12-4.1.4"), "has Scala 2.12, but the image was built for Scala 2.13"),
        (java("11.0.2"), "has Java 11, but the image was built for Java 17"),
        (java("25"), "has Java 25"),
        (python.to_owned(), "has Python 3.13, but the image was built for Python 3.11"),
        (glibc.to_owned(), "has glibc 2.31"),
    ];
    for (number, (script, message)) in cases.iter().enumerate() {
        let base = user.patched(SPARK_TAG, &format!("unfit-{number}"), script, &[]);
        user.rebase(&bases_spark, &base, &[]).fails_with(message);
    }
    let script = format!(
        "{}; ({}); touch opt/spark/jars/.wh.xz-1.10.jar",
        java("21"),
        launcher("2.13-4.1.5")
    );
    let newer = user.patched(SPARK_TAG, "newer", &script, &[]);
    let warning = "lacks jars that the job may take from its base: xz\n";
    assert_is(
        user.rebase(&bases_spark, &newer, &[]).says(warning),
        &user.build_on(&newer, "job", &[]),
    );
    let no_bash = user.patched("os", "no-bash", "mkdir -p usr/bin; touch usr/bin/.wh.bash", &[]);
    user.rebase(&own_spark, &no_bash, &[]).fails_with("has no bash");
}

#[test]
fn the_packages_of_a_bases_environment_must_stay() {
    let user = User::of_team("4.1.4").with_environment_job();
    let platform = |requirement: &str| {
        let toml = format!("runtime.python = '3.10'\nplatform.requirements = ['{requirement}']");
        user.write("firepot.toml", toml).build_on(SPARK_4, "platform", &["--tier", "platform"])
    };
    let (other, base) = (platform("six==1.17.0"), platform("iniconfig"));
    let image = user.build_on(&base, "job", &[]);
    assert_is(user.rebase(&image, &base, &[]), &image);
    user.rebase(&image, &other, &[]).fails_with("has no iniconfig");
}
