//! An image's class cache: its layer, and the scripts through which Spark's JVMs get it.

use std::path::Path;

use anyhow::{Context, Result};
use firepot_content::{Blob, Cache, Digest, Effort, Member, map_parallel};
use firepot_spark::Runtime;
use firepot_warm::{
    FILE_NAME, Jvm, OWN_COMPILER, OWN_LOGGING, OWN_SHARING, RECIPE, SparkNames, Tuning,
    jars_in_order,
};
use serde_json::{Value, json};

use crate::Base;
use crate::assemble::{AddedLayer, layer_names};
use crate::draft::{Draft, Layer, text_file};
use crate::packing::pack;
use crate::runtime_tier::java_home;

pub const CACHE_LAYER: &str = "class cache";
pub(crate) const SCRIPTS_LAYER: &str = "warm start";
const FOLDER: &str = "/opt/firepot/warm";

/// Finds, trains or does without the class cache of each platform's image.
pub type ClassCaches<'a> = &'a dyn Fn(&ImageJvm) -> Result<Option<ClassCacheLayer>>;

/// The JVM and Spark's jars of an image that is being built.
pub struct ImageJvm<'a> {
    /// Stands for the layers that hold them.
    pub key: Digest,
    pub(crate) draft: &'a Draft<'a>,
    pub(crate) spark: &'a Runtime,
    pub(crate) cache: &'a Cache,
}

pub struct ClassCacheLayer(pub(crate) Layer);

impl Base {
    pub fn has_class_cache(&self) -> bool {
        layer_names(&self.config).contains(&Some(CACHE_LAYER))
    }
}

impl ImageJvm<'_> {
    pub fn platform(&self) -> &str {
        &self.draft.base.platform
    }

    /// Whether the base has a class cache already.
    pub fn inherits(&self) -> bool {
        self.draft.base.has_class_cache()
    }

    /// Fails, with the reason, if it can have no class cache.
    pub fn name(&self) -> Result<String> {
        anyhow::ensure!(self.draft.facts.has("/bin/bash"), "the image has no bash");
        let release = self.draft.facts.read(&format!("{}/release", self.java_home()?));
        Ok(Jvm::described_in(&String::from_utf8_lossy(&release.unwrap_or_default()))?.1)
    }

    pub(crate) fn java_home(&self) -> Result<String> {
        java_home(self.draft).context("the image has no Java that firepot can find")
    }
}

impl ClassCacheLayer {
    pub fn of(class_cache: &Path, cache: &Cache) -> Result<Self> {
        let piece = cache.piece(Blob::from_file("", class_cache)?)?;
        let file = (format!("{}/{FILE_NAME}", &FOLDER[1..]), Member::File(piece.blob, 0o644));
        pack(CACHE_LAYER, &piece.digest, cache, |_| Ok([file].into())).map(Self)
    }

    pub fn digest(&self, cache: &Cache) -> Result<Digest> {
        AddedLayer::make(&self.0, cache)?.descriptor.digest()
    }
}

/// Goes right above the runtime tier.
pub(crate) fn add(
    class_caches: ClassCaches,
    draft: &mut Draft,
    spark: &Runtime,
    cache: &Cache,
) -> Result<()> {
    let own = map_parallel(&draft.layers[..draft.jvm_layers], |layer| {
        AddedLayer::make(layer, cache).map(|built| built.diff_id)
    })?;
    // A patched OS leaves the cache as it is.
    let has_java =
        java_home(draft).is_some_and(|home| draft.base.facts.has(&format!("{home}/release")));
    let base = Some(&draft.base.digest).filter(|_| has_java || draft.base.has_spark());
    let key = Digest::of_key(&(RECIPE, base, own));
    let found = class_caches(&ImageJvm { key: key.clone(), draft, spark, cache })?;
    let Some(ClassCacheLayer(layer)) = found else { return Ok(()) };
    draft.layers.push(layer);

    let names = SparkNames::remembered_in(&key, cache, || {
        let folder = draft.base.spark_jars(cache)?.unwrap_or_else(|| spark.home.join("jars"));
        Ok(spark.jars.iter().map(|name| folder.join(name)).collect())
    })?;
    let tuning = Tuning::beside("", |_| None, spark);
    let definitions = format!(
        "own_sharing='{OWN_SHARING}'\nown_compiler='{OWN_COMPILER}'\nown_logging='{OWN_LOGGING}'\n\
         cache_options=({})\ncompiler_options=({})",
        tuning.for_cache(&format!("{FOLDER}/{FILE_NAME}")).join(" "),
        tuning.for_compiler().join(" "),
    );
    let files = [
        ("start", text_file(include_str!("warm_entry.sh"), 0o755)),
        (
            "bin/java",
            text_file(include_str!("warm_java.sh").replace("# DEFINITIONS", &definitions), 0o755),
        ),
        ("jars", text_file(jars_in_order(&jar_folder(draft)?, &spark.jars).join("\n"), 0o644)),
        ("names", text_file(Vec::from_iter(names.0).join("\n"), 0o644)),
    ];
    let main_class = text_file(include_bytes!("PromptSparkSubmit.class"), 0o644);
    let main_class =
        (spark.line >= (4, 0)).then_some(("classes/PromptSparkSubmit.class", main_class));
    let files =
        files.into_iter().chain(main_class).map(|(name, file)| (format!("{FOLDER}/{name}"), file));
    draft.add_layer(SCRIPTS_LAYER, Effort::Compress, files.collect());
    wrap_entrypoint(&mut draft.settings);
    Ok(())
}

pub(crate) fn jar_folder(draft: &Draft) -> Result<String> {
    Ok(format!("{}/jars", draft.variable("SPARK_HOME").context("the image has no Spark")?))
}

fn wrap_entrypoint(settings: &mut Value) {
    let start = json!(format!("{FOLDER}/start"));
    let own =
        settings["Entrypoint"].as_array().into_iter().flatten().filter(|word| **word != start);
    settings["Entrypoint"] = [&start].into_iter().chain(own).cloned().collect();
}
