//! The JSON schema of `firepot.toml`, derived from the types that read it.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{Schema, SchemaGenerator, json_schema};

use crate::config_file::ConfigFile;

/// In draft 7, which editors' TOML plugins read.
pub fn config_schema() -> serde_json::Value {
    // A field's default is null or empty, which says nothing of what firepot then does.
    let without_defaults = RecursiveTransform(|schema: &mut Schema| drop(schema.remove("default")));
    let settings = SchemaSettings::draft07().with_transform(without_defaults);
    settings.into_generator().into_root_schema_for::<ConfigFile>().to_value()
}

/// An unquoted `spark.a.b` is a table called `spark`.
pub(crate) fn conf_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "object",
        "propertyNames": { "pattern": r"^spark(\.|$)" },
        "additionalProperties": { "type": ["string", "number", "boolean", "object"] },
    })
}
