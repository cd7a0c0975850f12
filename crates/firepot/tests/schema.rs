//! The JSON schema of `firepot.toml`.

use std::process::Command;

use serde_json::Value;

const COMMITTED: &str = include_str!("../../../docs/firepot.schema.json");

#[test]
fn the_committed_schema_is_the_printed_one() {
    let scratch = tempfile::tempdir().unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_firepot"))
        .args(["init", "--print", "schema"])
        .env("FIREPOT_CACHE_DIR", scratch.path().join("cache"))
        .output()
        .unwrap();
    assert!(
        output.stdout == COMMITTED.as_bytes(),
        "run `cargo run -- init --print schema > docs/firepot.schema.json`"
    );
}

#[test]
fn every_key_is_described() {
    let schema: Value = serde_json::from_str(COMMITTED).unwrap();
    let tables = schema["definitions"].as_object().unwrap().values().chain([&schema]);
    let keys = Vec::from_iter(tables.filter_map(|table| table["properties"].as_object()).flatten());
    assert!(keys.iter().any(|(key, _)| *key == "hadoop-conf-dir"));
    for (key, about) in keys {
        assert!(about["description"].is_string(), "`{key}` needs a comment in config_file.rs");
    }
}
