//! One order of Spark's jars for every node, where a wildcard would follow each one's file system.

use std::collections::BTreeMap;
use std::io::Cursor;

use anyhow::Result;
use firepot_content::{Blob, Member, ZipBuilder};
use firepot_spark::{Runtime, Url};

/// Where a YARN container has Spark's jars, from its working folder.
pub(crate) const CONTAINER_JARS: &str = "__spark_libs__";
/// The one entry of a class path that brings them in that order. No wildcard takes it for a jar.
pub const CONTAINER_CLASS_PATH: &str = "__spark_libs__/in-order.zip";

/// As in Spark's launcher, SLF4J is ahead of the copies inside other jars.
pub fn jars_in_order(folder: &str, names: &[String]) -> Vec<String> {
    in_order(names).iter().map(|name| format!("{folder}/{name}")).collect()
}

fn in_order(names: &[String]) -> Vec<&String> {
    let mut names = Vec::from_iter(names);
    names.sort_by_key(|name| (!name.starts_with("slf4j-api-"), *name));
    names
}

/// What firepot's archive of Spark for YARN holds.
pub fn container_files(spark: &Runtime) -> Result<BTreeMap<String, Member>> {
    let urls = Vec::from_iter(in_order(&spark.jars).into_iter().map(|name| Url::encode(name)));
    let entry = format!("Class-Path: {}", urls.join(" "));
    // A manifest's lines hold 72 bytes, and go on after a blank.
    let lines = Vec::from_iter(entry.as_bytes().chunks(70)).join(&b"\r\n "[..]);
    let mut zip = ZipBuilder::new(Cursor::new(Vec::new()));
    zip.add_bytes(
        "META-INF/MANIFEST.MF",
        &[b"Manifest-Version: 1.0\r\n", &lines[..], b"\r\n"].concat(),
    )?;
    let order = Member::File(Blob::from_bytes("", zip.finish()?.into_inner()), 0o644);
    let order = (CONTAINER_CLASS_PATH[CONTAINER_JARS.len() + 1..].to_owned(), order);
    let jars =
        spark.jars.iter().map(|name| Ok((name.clone(), Member::file(spark.jar_path(name))?)));
    jars.chain([Ok(order)]).collect()
}
