//! What images hold, and that other tools accept them.

use serde_json::Value;

use crate::common::user::{Ran, User, lab};
use crate::team::{OS, SPARK_4, by_digest};

const PLATFORM: &str = "[platform]
jars = ['lib/*.jar']
hadoop-conf = 'hadoop'
certificates = ['ca.pem']
timezone = 'Asia/Tokyo'
env = { TEAM = 'a $b' }
files = { '/lib/team/数据.txt' = 'note.txt' }
";

fn layers(user: &User, reference: &str) -> Vec<Value> {
    user.manifest(reference)["layers"].as_array().unwrap().clone()
}

fn with_platform() -> User {
    let user = User::of_team("4.1.4");
    user.write("firepot.toml", PLATFORM)
        .write("note.txt", "shared")
        .write("hadoop/core-site.xml", "<configuration/>");
    user.shell("mkdir lib; jar cf lib/connector.jar note.txt; cp $LAB_CA ca.pem").ok();
    user
}

#[test]
fn two_applications_share_every_platform_layer_and_other_tools_accept_them() {
    let team = with_platform();
    let platform = team
        .firepot(&[&[
            "image",
            "--tier",
            "platform",
            "--base",
            OS,
            "--push",
            &team.repository("platform"),
        ]])
        .ok()
        .stdout;
    let shared = layers(&team, &platform);
    for example in ["maven-orders", "python-weather"] {
        let user = User::of_team("4.1.4");
        user.copy_example(example);
        let built = user
            .firepot(&[&[
                "image",
                "--json",
                "--base",
                platform.trim(),
                "--push",
                &user.repository("job"),
            ]])
            .ok()
            .json();
        assert!(layers(&user, built["reference"].as_str().unwrap()).starts_with(&shared));
        assert_eq!(built["shipment"]["pieces_reused"], shared.len(), "they are mounted");
    }
    let unpack = format!(
        "skopeo copy -q --src-tls-verify=false docker://{} oci:copy:x; umoci unpack --image copy:x bundle; cd bundle
        grep -q TZ=Asia/Tokyo config.json; test -L rootfs/lib; cat rootfs/usr/lib/team/数据.txt
        grep -c BEGIN rootfs/etc/ssl/certs/ca-certificates.crt >count; test $(cat count) -gt 50
        grep -qF $(sed -n 2p ../ca.pem) rootfs/etc/ssl/certs/ca-certificates.crt
        keytool -list -v -storepass changeit -keystore rootfs/opt/java/lib/jvm/lib/security/cacerts | grep -q CN=lab-ca",
        by_digest(&platform)
    );
    team.shell(&unpack).prints("shared");
}

#[test]
fn the_digest_depends_on_neither_folder_nor_cache_and_no_change_pushes_nothing() {
    let (first, second) = (User::of_team("4.1.4"), User::of_team("4.1.4").with_plain_folder());
    [&first, &second].iter().for_each(|user| user.copy_example("maven-orders"));
    let image = ["image", "--json", "--base", SPARK_4, "--push", &first.repository("job")];
    let pushed = first.firepot(&[&image]).ok().json();
    let again = Ran::of(
        second
            .firepot_command(&[&image])
            .env("FIREPOT_CACHE_DIR", second.cache())
            .env("TZ", "Asia/Tokyo"),
    )
    .ok()
    .json();
    assert_eq!(
        (&again["reference"], &again["shipment"]["bytes_sent"]),
        (&pushed["reference"], &0.into())
    );

    first.edit("src/main/java/com/example/OrderTotals.java", " orders, ", " sales, ");
    let edited = first.firepot(&[&image]).ok().json();
    assert!(edited["shipment"]["bytes_sent"].as_u64().unwrap() < 20_000);
    first.shell("git init -q; git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a").ok();
    let reference =
        first.firepot(&[&image]).ok().json()["reference"].as_str().map(by_digest).unwrap();
    let labelled =
        first.json_of(&format!("skopeo inspect --tls-verify=false docker://{reference}"));
    assert_eq!(
        labelled["Labels"]["org.opencontainers.image.revision"],
        first.shell("git rev-parse HEAD").stdout.trim()
    );
}

#[test]
fn layouts_archives_and_an_index_of_two_platforms() {
    let user = User::of_team("4.1.4");
    user.write("job.py", "import pyspark");
    // The same layers under a second architecture stand in for an arm64 base.
    let base = format!(
        "mkdir base; cp -r {0}/{{oci-layout,index.json}} base; cp -rs {0}/blobs base
        umoci config --image base:spark-4.1.4 --tag arm --architecture arm64
        skopeo copy -q --dest-tls-verify=false oci:base:arm docker://{1}:arm64; skopeo copy -q --dest-tls-verify=false oci:base:spark-4.1.4 docker://{1}:amd64
        for cpu in amd64 arm64; do
          skopeo inspect --raw --tls-verify=false docker://{1}:$cpu >$cpu.json
          printf '{{\"mediaType\":\"application/vnd.oci.image.manifest.v1+json\",\"digest\":\"sha256:%s\",\"size\":%s,\"platform\":{{\"os\":\"linux\",\"architecture\":\"%s\"}}}}\\n' \
            $(sha256sum $cpu.json | cut -c1-64) $(wc -c <$cpu.json) $cpu
        done | paste -sd, | sed 's/.*/{{\"schemaVersion\":2,\"manifests\":[&]}}/' |
          curl -fs -X PUT -H content-type:application/vnd.oci.image.index.v1+json --data-binary @- localhost:5000/v2/{2}/base/manifests/both
        rm -r base *.json",
        lab().join("k8s/images").display(), user.repository("base"), user.name
    );
    user.shell(&base).ok();
    let both = [
        "image",
        "--base",
        &format!("{}:both", user.repository("base")),
        "--platform",
        "linux/amd64,linux/arm64",
    ];
    let reference =
        by_digest(&user.firepot(&[&both, &["--push", &user.repository("job")]]).ok().stdout);
    for cpu in ["amd64", "arm64"] {
        assert_eq!(
            user.json_of(&format!(
                "skopeo --override-arch {cpu} inspect --tls-verify=false docker://{reference}"
            ))["Architecture"],
            cpu
        );
    }
    user.firepot(&[&["image", "--base", SPARK_4, "--platform", "linux/arm64", "--load"]])
        .fails_with("has no image for linux/arm64");

    let to = |place: &[&str]| user.firepot(&[&["image", "--base", SPARK_4], place]).ok().stdout;
    assert_eq!(to(&["--output", "../layout"]), to(&["--output", "../image.tar"]));
    user.shell("umoci stat --image ../layout:$(umoci list --layout ../layout); skopeo inspect docker-archive:../image.tar").prints("firepot: application");
    user.write("../bin/docker", "#!/bin/sh\ntest $1 = load && cmp - ../image.tar");
    user.shell(&format!(
        "chmod +x ../bin/docker; PATH=$PWD/../bin:$PATH '{}' image --base {SPARK_4} --load",
        env!("CARGO_BIN_EXE_firepot")
    ))
    .ok();
}

#[test]
fn tags_stay_and_secrets_stay_out() {
    let user = with_platform().with_probe();
    let push = |tag: &str, more: &[&str]| {
        user.firepot(&[
            &[
                "image",
                "probe.jar",
                "--base",
                SPARK_4,
                "--push",
                &user.repository(&format!("job:{tag}")),
            ],
            more,
        ])
    };
    push("latest", &[]).fails_with("pass --force");
    let first = push("1.0", &[]).ok().stdout;
    assert_eq!(push("1.0", &[]).ok().stdout, first);
    user.write("note.txt", "changed");
    push("1.0", &[]).fails_with("the tag `1.0` already names another image");
    assert_ne!(push("1.0", &["--force"]).ok().stdout, first);

    user.write("hadoop/core-site.xml", "<configuration><property><name>fs.s3a.secret.key</name><value>x</value></property></configuration>");
    push("2.0", &[]).fails_with("fs.s3a.secret.key in");
    user.write("hadoop/core-site.xml", "<configuration/>").write("hadoop/me.keytab", "");
    push("2.0", &[]).fails_with("me.keytab holds a key");
    user.shell("mv hadoop/me.keytab .; jar uf probe.jar me.keytab").ok();
    push("2.0", &[]).fails_with("me.keytab in probe.jar holds a key");
}
