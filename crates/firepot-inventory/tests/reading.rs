//! Layers and jars made here, and what is found in them.

use std::io::Cursor;

use firepot_content::{Blob, Cache, Digest, Effort, Member, ZipBuilder, gzip};
use firepot_inventory::{Change, Inventory, Layer, Parcel, Supply};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

type Files<'a> = &'a [(&'a str, &'a [u8])];

fn zip(files: Files) -> Vec<u8> {
    let mut zip = ZipBuilder::new(Cursor::new(Vec::new()));
    files.iter().for_each(|(name, bytes)| zip.add_bytes(name, bytes).unwrap());
    zip.finish().unwrap().into_inner()
}

fn pom(group: &str, artifact: &str, version: &str) -> Vec<u8> {
    format!("#Generated\ngroupId={group}\nartifactId={artifact}\nversion={version}\n").into()
}

fn layer(files: Files) -> Vec<u8> {
    let member = |(name, bytes): &(&str, &[u8])| {
        (name.to_string(), Member::File(Blob::from_bytes("", bytes), 0o644))
    };
    let (tar, mut packed) = (Blob::tar_of("", files.iter().map(member).collect()), Vec::new());
    gzip(Effort::Store, &mut packed, |out| tar.write_to(out)).unwrap();
    packed
}

fn read(layers: &[(Option<&str>, Vec<u8>)], cache: &Cache) -> anyhow::Result<Inventory> {
    let layers = layers.iter().map(|(name, bytes)| Layer {
        name: *name,
        digest: Digest::of(bytes),
        size: bytes.len() as u64,
        unpack: Box::new(move |read| read(&mut flate2::read::GzDecoder::new(&bytes[..]))),
    });
    let pieces = Parcel::of_layers(&Vec::from_iter(layers), Supply::Shipped, cache)?;
    Ok(Inventory { pieces, image: Some(Digest::of("").oci()), ..Inventory::default() })
}

fn with_cache<T>(work: impl FnOnce(&Cache) -> T) -> T {
    work(&Cache::at(tempfile::tempdir().unwrap().path()).unwrap())
}

fn image(layers: &[(Option<&str>, Files)]) -> Inventory {
    let layers = Vec::from_iter(layers.iter().map(|(name, files)| (*name, layer(files))));
    with_cache(|cache| read(&layers, cache)).unwrap()
}

fn urls(inventory: &Inventory) -> Vec<String> {
    let packages = inventory.files().flat_map(|(_, file)| &file.packages);
    packages.filter_map(|package| package.url()).collect()
}

#[test]
fn layers_fall_into_tiers_and_hide_what_is_below() {
    let inventory = image(&[
        (
            None,
            &[
                ("a/old", b"1"),
                ("b/gone/x", b"1"),
                ("b/gone2", b"1"),
                ("c", b"1"),
                ("opt/firepot/lib/x", b""),
            ],
        ),
        (Some("class cache"), &[("a/.wh..wh..opq", b""), ("a/new", b"1"), ("b/.wh.gone", b"")]),
        (Some("platform files"), &[("c", b"2"), ("opt/firepot/env/ssl/cacert.pem", b"")]),
        (Some("numpy"), &[("opt/firepot/env/lib/python3.11/site-packages/numpy/a.so", b"123")]),
        (Some("application"), &[("opt/firepot/app/job.py", b"")]),
    ]);
    let tiers = Vec::from_iter(inventory.pieces.iter().map(|piece| piece.tier.to_string()));
    assert_eq!(tiers, ["runtime", "runtime", "platform", "dependencies", "application"]);
    let hidden = inventory.pieces.iter().flat_map(|piece| &piece.files).filter(|file| file.hidden);
    assert_eq!(Vec::from_iter(hidden.map(|file| &file.path)), ["a/old", "b/gone/x", "c"]);
    assert!(inventory.tiers()[2].largest[0].path.ends_with("/site-packages/numpy/"));
}

#[test]
fn a_layer_is_fetched_once_and_a_damaged_one_is_an_error() {
    with_cache(|cache| {
        let bytes = layer(&[("a", b"some text")]);
        read(&[(None, bytes.clone())], cache).unwrap();
        let again = Layer {
            name: None,
            digest: Digest::of(&bytes),
            size: 0,
            unpack: Box::new(|_| panic!("fetched again")),
        };
        assert_eq!(
            Parcel::of_layers(&[again], Supply::Shipped, cache).unwrap()[0].files[0].size,
            9
        );
        let mut flipped = bytes.clone();
        flipped[530] ^= 1;
        for damaged in [bytes[..bytes.len() - 4].to_vec(), bytes[..600].to_vec(), flipped] {
            assert!(read(&[(None, damaged)], cache).is_err());
        }
    })
}

#[test]
fn jars_are_named_by_what_they_say_and_no_group_is_guessed() {
    let log4j = zip(&[(
        "META-INF/maven/a/b/pom.properties",
        &pom("org.apache.logging.log4j", "log4j-core", "2.14.1"),
    )]);
    let fat = zip(&[
        ("BOOT-INF/lib/log4j-core-2.14.1.jar", &log4j),
        ("META-INF/maven/c/d/pom.properties", &pom("com.google.guava", "guava", "14.0")),
        ("META-INF/maven/e/f/pom.properties", &pom("com.example", "etl", "1+a b")),
        ("data/damaged.jar", b"not a zip"),
    ]);
    let manifest = |title: &str| {
        let text = format!(
            "Implementation-Vendor-Id: org.typelevel\nImplementation-Title: {title}\nImplementation-Version: 2.8.0\n"
        );
        zip(&[("META-INF/MANIFEST.MF", text.as_bytes())])
    };
    let bare = zip(&[("A.class", b"")]);
    let inventory = image(&[(
        None,
        &[
            ("1/etl.jar", &fat),
            ("2/algebra_2.13-2.8.0.jar", &manifest("algebra")),
            ("3/other-2.8.0.jar", &manifest("Another Thing")),
            ("4/io.delta_delta-spark_2.13-4.0.0.jar", &bare),
            ("5/token-provider-kafka-0-10_2.13-4.1.4.jar", &bare),
            ("6/arpack_combined_all-0.1.jar", &bare),
            ("7/broken.jar", b"<html>"),
        ],
    )]);
    assert_eq!(
        urls(&inventory),
        [
            "pkg:maven/com.example/etl@1%2Ba%20b",
            "pkg:maven/com.google.guava/guava@14.0",
            "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1",
            "pkg:maven/org.typelevel/algebra_2.13@2.8.0",
            "pkg:generic/other@2.8.0",
            "pkg:maven/io.delta/delta-spark_2.13@4.0.0",
            "pkg:generic/token-provider-kafka-0-10_2.13@4.1.4",
            "pkg:generic/arpack_combined_all@0.1",
        ]
    );
    assert!(inventory.pieces[0].files[6].fault.as_ref().unwrap().contains("not a zip"));
}

#[test]
fn package_managers_records_are_read() {
    let dpkg = b"Package: libc6\nStatus: install ok installed\nArchitecture: amd64\nSource: glibc (2.36-9)\nVersion: 1:2.36-9+b1\n\
        Description: x\n Version: 0\n\nPackage: purged\nStatus: deinstall ok config-files\nVersion: 1\n";
    let conda = br#"{"name": "zlib", "version": "1.3", "build": "h0_1", "subdir": "linux-64", "channel": "https://me:x@host/t/y"}"#;
    let inventory = image(&[(
        None,
        &[
            ("a/conda-meta/zlib.json", conda),
            (
                "b/Typing_Extensions-4.0.dist-info/METADATA",
                b"Metadata-Version: 2.1\r\nName: Typing_Extensions\r\nVersion: 4.0\r\n",
            ),
            (
                "c/include/python3.11/patchlevel.h",
                b"#define PY_VERSION_HEX 1\n#define PY_VERSION      \"3.11.9\"\n",
            ),
            ("d/release", b"JAVA_VERSION_DATE=\"2024\"\nJAVA_VERSION=\"17.0.9\"\n"),
            (
                "e/libs.zip",
                &zip(&[("six-1.16.0.dist-info/METADATA", b"Name: six\nVersion: 1.16.0\n")]),
            ),
            ("lib/apk/db/installed", b"P:libssl3\nV:3.1.4-r5\nA:x86_64\no:openssl\n\n"),
            ("var/lib/dpkg/status", dpkg),
        ],
    )]);
    assert_eq!(
        urls(&inventory),
        [
            "pkg:conda/zlib@1.3?build=h0_1&subdir=linux-64",
            "pkg:pypi/typing-extensions@4.0",
            "pkg:generic/python@3.11.9",
            "pkg:generic/openjdk@17.0.9",
            "pkg:pypi/six@1.16.0",
            "pkg:apk/libssl3@3.1.4-r5?arch=x86_64&upstream=openssl",
            "pkg:deb/libc6@1:2.36-9%2Bb1?arch=amd64&upstream=glibc%402.36-9",
        ]
    );
}

#[test]
fn an_upload_is_traced_to_its_files_and_to_the_classes_of_the_applications_jar() {
    let build = |library: &str, class: &[u8]| {
        let jar = zip(&[("A.class", class), ("B.class", b"same")]);
        image(&[
            (None, &[("os", b"same")]),
            (Some("libraries 1"), &[(library, b"x"), ("opt/firepot/lib/kept", b"y")]),
            (Some("application"), &[("opt/firepot/app/a.jar", &jar)]),
        ])
    };
    let (before, after) = (build("opt/firepot/lib/v1", b"1"), build("opt/firepot/lib/v2", b"2"));
    let changes = after.changes_since(&before);
    let mut causes = Vec::from_iter(changes.uploads.iter().flat_map(|upload| {
        upload.causes.iter().map(|cause| (&*upload.name, cause.change, &*cause.path))
    }));
    causes.sort_by_key(|(_, _, path)| *path);
    assert_eq!(
        causes,
        [
            ("application", Change::Changed, "opt/firepot/app/a.jar!/A.class"),
            ("libraries 1", Change::Removed, "opt/firepot/lib/v1"),
            ("libraries 1", Change::Added, "opt/firepot/lib/v2"),
        ]
    );
    assert_eq!((changes.bytes_reused, changes.dropped.len()), (before.pieces[0].size, 0));
}

#[test]
fn an_sbom_puts_what_is_shaded_in_among_the_dependencies_and_says_what_it_lacks() {
    let jar = zip(&[
        ("META-INF/maven/a/b/pom.properties", &pom("com.example", "etl", "1")),
        ("META-INF/maven/c/d/pom.properties", &pom("org.old", "lib", "2")),
    ]);
    let inventory = image(&[
        (None, &[("removed.jar", &jar), ("var/lib/rpm/rpmdb.sqlite", b"")]),
        (Some("application"), &[(".wh.removed.jar", b""), ("opt/firepot/app/etl.jar", &jar)]),
    ]);
    let sbom: serde_json::Value = serde_json::from_str(&inventory.sbom()).unwrap();
    let ids = sbom["components"].as_array().unwrap().iter().map(|component| &component["bom-ref"]);
    assert_eq!(
        Vec::from_iter(ids),
        [
            "dependencies:shipped:pkg:maven/org.old/lib@2",
            "application:shipped:pkg:maven/com.example/etl@1"
        ]
    );
    let [rpm] = &inventory.sbom_gaps()[..] else { panic!("one gap") };
    assert!(rpm.contains("rpm database"));
    assert_eq!(sbom["compositions"][0]["aggregate"], "incomplete");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_name_survives_its_package_url(name in "[a-z][a-z/@?#&%=+ \t\u{1b}é数]{0,12}x", version in "[0-9][0-9/@?#%+!~]{0,8}") {
        let record = format!("Name: {name}\nVersion: {version}\n");
        let [url] = &urls(&image(&[(None, &[("a.dist-info/METADATA", record.as_bytes())])]))[..] else { panic!("one package") };
        prop_assert!(url.chars().all(|found| found.is_ascii_graphic() && !"?#".contains(found)));
        let decode = |part| percent_encoding::percent_decode_str(part).decode_utf8_lossy();
        prop_assert_eq!(Vec::from_iter(url.split(['/', '@']).skip(1).map(decode)), [name, version]);
    }

    #[test]
    fn a_damaged_jar_or_record_spoils_only_itself(
        damage in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..6),
        name in "[a数_.0-9-]{0,12}",
        record in "((Package|Version|Source|P|V|o):[ (数a)]{0,4}\n{1,2}){0,8}",
    ) {
        let mut jar = zip(&[("META-INF/maven/a/b/pom.properties", &pom("a", "b", "1")), ("c.jar", &zip(&[]))]);
        damage.iter().for_each(|(at, byte)| *at.get_mut(&mut jar) = *byte);
        let inventory = image(&[(None, &[
            (&format!("a/{name}x.jar"), &jar),
            ("lib/apk/db/installed", record.as_bytes()),
            ("var/lib/dpkg/status", record.as_bytes()),
            ("z/release", b"JAVA_VERSION=21"),
        ])]);
        let file = &inventory.pieces[0].files[0];
        prop_assert!(file.fault.is_some() == file.packages.is_empty());
        prop_assert_eq!(urls(&inventory).pop().unwrap(), "pkg:generic/openjdk@21");
    }
}
