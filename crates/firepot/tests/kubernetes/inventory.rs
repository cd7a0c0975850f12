//! `inspect`, `sbom` and `scan`, on projects and on images.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::common::user::{Ran, User, lab, repository};
use crate::team::{K8S, OS, SPARK_4, by_digest};

const LOG4J: &str = "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1";
const VALIDATE: &str = "import sys
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
sys.exit(JsonStrictValidator(SchemaVersion.V1_6).validate_str(open('../sbom.json').read()))";

/// A script with an old library among its jars, and a connector in its platform.
fn with_old_library() -> User {
    let user = User::of_team("4.1.4");
    user.write("job.py", "import pyspark, helper").write("helper.py", "A = 1");
    user.write("firepot.toml", "main = 'job.py'\nconf.'spark.jars' = '../log4j-core-2.14.1.jar'\nplatform.jars = ['../lake-1.0.jar']");
    for (group, artifact, version) in
        [("org.apache.logging.log4j", "log4j-core", "2.14.1"), ("com.example", "lake", "1.0")]
    {
        let pom = format!("groupId={group}\nartifactId={artifact}\nversion={version}\n");
        user.write(&format!("../{artifact}/META-INF/maven/{group}/{artifact}/pom.properties"), pom);
        user.shell(&format!(
            "cd ../{artifact}; /usr/bin/python3 -m zipfile -c ../{artifact}-{version}.jar META-INF"
        ))
        .ok();
    }
    user
}

fn push(user: &User) -> String {
    let image = ["image", "--base", SPARK_4, "--push", &user.repository("job")];
    user.firepot(&[&image]).ok().stdout.trim().to_owned()
}

fn all<'a>(list: &'a Value, key: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|item| &item[key]).collect()
}

#[test]
fn inspect_shows_an_images_tiers_and_the_file_behind_an_upload() {
    let user = with_old_library();
    let image = push(&user);
    let inspected = user.firepot(&[&["inspect", &image, "--json"]]).ok().json();
    assert_eq!(
        all(&inspected["tiers"], "tier"),
        ["runtime", "platform", "dependencies", "application"]
    );
    let manifest = user.manifest(&image);
    for key in ["digest", "size"] {
        assert_eq!(all(&inspected["pieces"], key), all(&manifest["layers"], key));
    }
    let text = user
        .firepot(&[&["inspect", &image]])
        .prints("#  runtime (")
        .prints("log4j-core-2.14.1.jar")
        .stdout;
    assert!(text.is_ascii() && !text.contains('\x1b'), "{text}");

    let against = ["inspect", "--base", SPARK_4, "--against", &image];
    user.firepot(&[&against]).prints("0 uploads");
    user.write("helper.py", "A = 2");
    let changed = user
        .firepot(&[&against])
        .prints("1 upload ")
        .prints("changed  opt/firepot/project/helper.py");
    assert!(!changed.stdout.contains("job.py"), "{}", changed.stdout);
    let tags = format!("skopeo list-tags --tls-verify=false docker://{}", user.repository("job"));
    assert_eq!(user.json_of(&tags)["Tags"].as_array().unwrap().len(), 1, "it pushed nothing");
    user.firepot(&[&["inspect", &user.repository("missing")]]).fails_with("cannot read the image");
}

#[test]
fn inspect_shows_a_stores_pieces_with_no_cluster_and_keeps_secrets() {
    let user = with_old_library();
    user.write("../pin.txt", "1234");
    let remote = ["--files", "../pin.txt,https://me:hunter2@localhost/b.txt?signature=hunter2"];
    let on_yarn = ["inspect", "--master", "yarn", "--deploy-mode", "cluster"];
    let saved = user.firepot(&[&on_yarn, &remote, &["--json"]]).prints("b.txt, which is not");
    let pin_digest = user.shell("sha256sum ../pin.txt").ok().stdout;
    assert!(!saved.stdout.contains("hunter2") && !saved.stdout.contains(&pin_digest[..64]));
    assert_eq!(all(&saved.json()["tiers"], "supply"), ["shipped"; 3]);
    user.write("../before.json", &saved.stdout).write("helper.py", "A = 2");
    user.firepot(&[&on_yarn, &remote, &["--against", "../before.json"]])
        .prints("2 uploads")
        .prints("changed  helper.py")
        .prints("sent with every run");
    user.firepot(&[&["inspect", "--master", "spark://localhost:7077"]])
        .prints("runtime, provided by the cluster");
    user.write("../other.json", "{}")
        .firepot(&[&["inspect", "--against", "../other.json"]])
        .fails_with("is not a saved inspection");
}

#[test]
fn a_layout_is_read_unless_a_layer_has_another_digest() {
    let user = User::new();
    let layout = format!("oci:{}:pause", lab().join("k8s/images").display());
    user.shell(&format!(
        "skopeo copy -q --dest-compress-format zstd '{layout}' oci:../good:v1; cp -r ../good ../bad"
    ))
    .ok();
    user.shell("cd ../bad/blobs/sha256; echo >>$(ls -S | head -1)").ok();
    user.firepot(&[&["inspect", "../bad"]]).fails_with("has another digest");
    user.firepot(&[&["inspect", "oci:../good:v1"]]).prints("bin/sleep");
    user.firepot(&[&["inspect", "../good", "--platform", "linux/arm64"]])
        .fails_with("no image for linux/arm64");
    user.firepot(&[&["sbom", "../good", "--attach"]]).fails_with("only to an image in a registry");
}

fn component<'a>(sbom: &'a Value, start: &str) -> &'a Value {
    let mut components = sbom["components"].as_array().unwrap().iter();
    let found =
        components.find(|found| found["purl"].as_str().is_some_and(|url| url.starts_with(start)));
    found.unwrap_or_else(|| panic!("no {start} in {:?}", all(&sbom["components"], "purl")))
}

/// The tier and the supply of the first package whose URL starts so.
fn place<'a>(sbom: &'a Value, start: &str) -> Vec<&'a Value> {
    all(&component(sbom, start)["properties"], "value")
}

/// grype is on PATH, has no database yet, and never looks for one.
fn with_grype(mut user: User) -> User {
    let programs = lab().join("scan/grype/bin");
    assert!(programs.exists(), "run lab/prepare-scan");
    user.variables.extend([
        ("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap())),
        ("GRYPE_DB_AUTO_UPDATE", "false".to_owned()),
        ("GRYPE_CHECK_FOR_APP_UPDATE", "false".to_owned()),
        ("GRYPE_DB_CACHE_DIR", user.scratch.path().join("grype").display().to_string()),
    ]);
    user
}

fn import_advisories(user: &User) {
    let script = repository().join("crates/firepot/tests/fixtures/grype_database.py");
    Ran::of(
        &mut user.command("/usr/bin/python3", &[script.to_str().unwrap(), "../vulnerability.db"]),
    )
    .ok();
    Ran::of(&mut user.command("grype", &["db", "import", "../vulnerability.db"])).ok();
}

/// Each as `tier id`.
fn findings(scan: &Value) -> BTreeSet<String> {
    let of_tier = |tier: &Value| {
        let ids = all(&tier["findings"], "id").into_iter();
        Vec::from_iter(ids.map(|id| format!("{} {id}", tier["tier"]).replace('"', "")))
    };
    scan["tiers"].as_array().unwrap().iter().flat_map(of_tier).collect()
}

#[test]
fn an_sbom_is_reproducible_and_is_attached_once_beside_other_referrers() {
    let user = with_old_library();
    let image = push(&user);
    let printed = user.firepot(&[&["sbom", &image]]).ok().says("the SBOM lacks the Maven group");
    let sbom = printed.json();
    assert_eq!(place(&sbom, LOG4J), ["dependencies", "shipped"]);
    assert_eq!(place(&sbom, "pkg:maven/com.example/lake@1.0"), ["platform", "shipped"]);
    for runtime in
        ["pkg:deb/debian/libc6@", "pkg:generic/openjdk@17", "pkg:generic/scala-library@2.13"]
    {
        assert_eq!(place(&sbom, runtime), ["runtime", "shipped"]);
    }
    let jar_digest = user.shell("sha256sum ../log4j-core-2.14.1.jar").ok().stdout;
    assert_eq!(component(&sbom, LOG4J)["hashes"][0]["content"], jar_digest[..64]);

    let attach = |subject: &str| user.firepot(&[&["sbom", subject, "--attach"]]).ok().stdout;
    let referrer = attach(&image);
    assert_eq!(attach(&by_digest(&image)), referrer);
    let (name, digest) = (user.repository("job"), image.split_once('@').unwrap().1);
    assert_eq!(user.manifest(&referrer)["subject"]["digest"], digest);
    let layer = user.manifest(&referrer)["layers"][0]["digest"].take();
    let blob =
        format!("curl -sf {}/blobs/{}", name.replacen('/', "/v2/", 1), layer.as_str().unwrap());
    assert_eq!(user.shell(&blob).ok().stdout, printed.stdout);

    let of_project = ["sbom", "--attach", "--base", SPARK_4, "--push", &name];
    let second = user.firepot(&[&of_project]).ok().stdout;
    let index = user.manifest(&format!("{name}:{}", digest.replace(':', "-")));
    let digests = [&referrer, &second].map(|reference| reference.trim().split_once('@').unwrap().1);
    assert_eq!(all(&index["manifests"], "digest"), digests);
    assert_eq!(all(&index["manifests"], "artifactType"), ["application/vnd.cyclonedx+json"; 2]);
    user.write("helper.py", "A = 2").firepot(&[&of_project]).fails_with("push it first");
    user.firepot(&[&["sbom", referrer.trim()]]).fails_with("it is an artifact");
    Ran::of(user.firepot_command(&[&["scan", &image]]).env("PATH", "/nowhere"))
        .fails_with("no grype on PATH");
}

#[test]
#[ignore = "slow"]
fn a_real_scanner_reports_each_planted_package_in_its_tier() {
    let user = with_grype(with_old_library());
    let image = push(&user);
    let failed = user.firepot(&[&["scan", &image]]).fails_with("grype db update");
    assert_eq!(failed.stdout, "");
    import_advisories(&user);
    let expected = [
        "dependencies TEST-LOG4J",
        "platform TEST-LAKE",
        "runtime TEST-GLIBC",
        "runtime TEST-JVM",
        "runtime TEST-SPARK",
    ];
    assert_eq!(
        Vec::from_iter(findings(&user.firepot(&[&["scan", &image, "--json"]]).ok().json())),
        expected
    );
    let failed = user
        .firepot(&[&["scan", &image, "--fail-on", "critical"]])
        .fails_with("1 finding rated critical");
    assert!(failed.stdout.contains("bump the dependency and rebuild\n  critical  TEST-LOG4J  log4j-core 2.14.1  fixed in 2.15.0"));

    user.write("firepot.toml", "main = 'job.py'");
    user.firepot(&[&["scan", "--master", "spark://localhost:7077", "--fail-on", "medium"]])
        .prints("runtime, provided by the cluster")
        .prints("TEST-SPARK")
        .says("the scan lacks the OS, JVM and Python");
}

#[test]
#[ignore = "slow"]
fn sboms_of_jvm_and_python_builds_are_valid_cyclonedx() {
    let valid = |user: &User, options: &[&str]| {
        let sbom = user.firepot(&[&["sbom"], options]).ok();
        user.write("../sbom.json", &sbom.stdout);
        let validate = || {
            Ran::of(&mut user.command(lab().join("scan/cyclonedx/bin/python"), &["-c", VALIDATE]))
        };
        validate().ok();
        user.edit("../sbom.json", "\"library\"", "\"shelf\"");
        validate().fails_with("shelf");
        sbom.json()
    };
    let on_yarn = ["--master", "yarn", "--deploy-mode", "cluster"];
    let user = User::of_team("4.1.4");
    user.copy_example("maven-orders");
    let sbom = valid(&user, &on_yarn);
    assert_eq!(
        place(&sbom, "pkg:maven/org.apache.commons/commons-csv@1.10.0"),
        ["dependencies", "shipped"]
    );
    // Only Maven knows this one's group.
    assert_eq!(place(&sbom, "pkg:maven/org.scala-lang/scala-library@"), ["runtime", "shipped"]);
    let fixed = format!(
        "delivery = 'store'\nconf.'spark.firepot.store' = 'hdfs://localhost/store'\nimage.base = '{SPARK_4}'"
    );
    let sbom = valid(user.write("firepot.toml", fixed), &K8S);
    assert_eq!(place(&sbom, "pkg:deb/debian/libc6@"), ["runtime", "provided"]);

    let user = with_grype(User::of_team("4.1.4").with_environment_job());
    for options in [&on_yarn[..], &["--base", SPARK_4]] {
        let sbom = valid(&user, options);
        for package in ["pkg:pypi/six@1.17.0", "pkg:conda/openssl@", "pkg:generic/python@3.10."] {
            assert_eq!(place(&sbom, package), ["dependencies", "shipped"]);
        }
    }
    import_advisories(&user);
    assert!(
        findings(&user.firepot(&[&["scan", "--json"], &on_yarn]).ok().json())
            .contains("dependencies TEST-SIX")
    );
}

#[test]
#[ignore = "slow"]
fn an_images_sbom_has_the_conda_packages_of_its_jvm_and_python() {
    let user = User::of_team("4.1.4");
    user.write("job.py", "import pyspark");
    let image = user.firepot(&[&["image", "--base", OS, "--push", &user.repository("job")]]).ok();
    let sbom = user.firepot(&[&["sbom", image.stdout.trim()]]).ok();
    for name in ["openjdk", "fontconfig", "python", "libsqlite"] {
        assert_eq!(place(&sbom.json(), &format!("pkg:conda/{name}@")), ["runtime", "shipped"]);
    }
    // A lean image has no file of it.
    assert!(!sbom.stdout.contains("pkg:conda/tk@"));
}
