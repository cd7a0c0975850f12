//! `inspect`, `sbom` and `scan`, on projects and on images.

use serde_json::Value;

use crate::common::user::User;
use crate::team::SPARK_4;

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
