//! One order of Spark's jars for every node, where a wildcard would follow each one's file system.

use std::collections::BTreeMap;

use anyhow::Result;
use firepot_content::Member;
use firepot_jvm::class_path_jar;
use firepot_spark::Runtime;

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
    let order = Member::File(class_path_jar("", &in_order(&spark.jars))?, 0o644);
    let order = (CONTAINER_CLASS_PATH[CONTAINER_JARS.len() + 1..].to_owned(), order);
    let jars =
        spark.jars.iter().map(|name| Ok((name.clone(), Member::file(spark.jar_path(name))?)));
    jars.chain([Ok(order)]).collect()
}
