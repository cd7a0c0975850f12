//! Fetching Spark from a mirror that misbehaves. Real distributions are fetched by `lab/prepare`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use firepot_content::{Cache, list_folder};
use firepot_report::causes;
use firepot_runtime::find_spark;
use firepot_spark::{Environment, Wanted};
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256, Sha512};

/// Answers each request with the next reply, and returns its own address.
fn serve(replies: Vec<Vec<u8>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for (reply, stream) in replies.into_iter().zip(listener.incoming()) {
            let mut stream = stream.unwrap();
            BufReader::new(&stream).lines().map(Result::unwrap).find(String::is_empty);
            stream.write_all(&reply).unwrap();
        }
    });
    address
}

fn ok(body: impl AsRef<[u8]>) -> Vec<u8> {
    let head = format!(
        "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
        body.as_ref().len()
    );
    [head.as_bytes(), body.as_ref()].concat()
}

fn tarball(path: &str) -> Vec<u8> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    let mut header = tar::Header::new_gnu();
    header.set_size(4);
    header.set_mode(0o644);
    tar.append_data(&mut header, path, &b"code"[..]).unwrap();
    tar.into_inner().unwrap().finish().unwrap()
}

fn index(checksum: &str) -> Vec<u8> {
    ok(format!(
        r#"<a href="../../pyspark-3.5.1.tar.gz#sha256={checksum}">x</a><a data-yanked href="pyspark-3.5.2.tar.gz">"#
    ))
}

/// The error, and the files that the cache holds under `jars`. No stand-in passes for a Spark, so
/// even a whole download ends in an error.
fn fetch(scala: &str, replies: Vec<Vec<u8>>) -> (String, usize) {
    let (folder, address) = (tempfile::tempdir().unwrap(), serve(replies));
    let mut environment = Environment::default();
    environment.set("PIP_INDEX_URL", format!("{address}/simple"));
    environment.set("FIREPOT_APACHE_MIRROR", address);
    let wanted = Wanted { scala: Some(scala.into()), ..Wanted::default() };
    let error = find_spark(
        &wanted,
        Some("3.5"),
        folder.path(),
        &environment,
        &Cache::at(folder.path()).unwrap(),
    )
    .unwrap_err();
    let jars =
        list_folder(&folder.path().join(format!("v1/entries/spark-3.5.1-scala{scala}/jars")));
    (causes(&error).join(": "), jars.len())
}

#[test]
fn a_busy_server_and_a_broken_transfer_are_retried() {
    let package = tarball("pyspark-3.5.1/deps/jars/a.jar");
    let busy = b"HTTP/1.1 503 Busy\r\nconnection: close\r\n\r\n".to_vec();
    let broken = ok(&package).split_last().unwrap().1.to_vec();
    let (error, jars) = fetch(
        "2.12",
        vec![index(&hex::encode(Sha256::digest(&package))), busy, broken, ok(&package)],
    );
    assert!(error.ends_with("is not a Spark distribution"), "{error}");
    assert_eq!(jars, 1);
}

#[test]
fn a_wrong_checksum_leaves_nothing() {
    let (error, jars) =
        fetch("2.12", vec![index("00"), ok(tarball("pyspark-3.5.1/deps/jars/a.jar"))]);
    assert!(error.contains("its checksum is"), "{error}");
    assert_eq!(jars, 0);
}

#[test]
fn spark_3_for_scala_2_13_comes_from_apache() {
    let package = tarball("spark-3.5.1-bin/jars/a.jar");
    let listing = format!("{}  spark.tgz\n", hex::encode(Sha512::digest(&package)));
    assert_eq!(fetch("2.13", vec![index("00"), ok(listing), ok(package)]).1, 1);
}
