//! Spark's jars as layers: several of a like size, which a node downloads side by side, and each
//! large component apart, so that images with and without it share the rest.

use std::collections::BTreeMap;

use anyhow::Result;
use firepot_content::{Blob, Cache, Digest, Member};
use firepot_report::note;
use firepot_spark::Runtime;

use crate::components::{Component, Selection, WITHOUT_LABEL};
use crate::draft::{Draft, Files, Layer};
use crate::lean_jar::{self, Natives};
use crate::packing::{Recipe, pack};

/// How each such layer's name starts.
pub(crate) const JARS_LAYER: &str = "Spark's jars";
/// Of jars as Spark ships them.
const LAYER_SIZE: u64 = 64 << 20;
const OWN_LAYER_FROM: u64 = 8 << 20;

/// By name.
type Jars = BTreeMap<String, Blob>;

pub(crate) fn recipes<'a>(
    spark: &Runtime,
    without: &[&'static Component],
    folder: &str,
    draft: &mut Draft<'a>,
) -> Result<Vec<Recipe<'a>>> {
    let (selection, mut gone) = (Selection::new(&spark.jars, without), Vec::new());
    for component in without {
        match component.main_jar(&spark.jars).map(|jar| selection.borrower(jar)) {
            Some(Some(kept)) => {
                note(format!("{} stays in the image, since {} needs it", component.name, kept.name))
            }
            Some(None) => gone.push(component.name),
            None => {}
        }
    }
    if !gone.is_empty() {
        draft.settings["Labels"][WITHOUT_LABEL] = gone.join(",").into();
    }
    let kept = spark.jars.iter().filter(|jar| selection.drops(jar).is_none());
    let (folder, natives) = (draft.facts.resolve(folder), Natives::of(draft.base));
    let recipe = |(name, jars): (String, Jars)| -> Recipe {
        let folder = folder.clone();
        Box::new(move |cache| pack_jars(&name, &jars, &folder, natives, cache))
    };
    Ok(group(spark, kept)?.into_iter().map(recipe).collect())
}

/// About how much smaller the image gets for each component, if all of them go.
pub fn savings(
    spark: &Runtime,
    without: &[&'static Component],
    base: &crate::Base,
) -> Result<BTreeMap<&'static str, u64>> {
    let (selection, mut saved) = (Selection::new(&spark.jars, without), BTreeMap::new());
    for jar in &spark.jars {
        if let Some(component) = selection.drops(jar) {
            *saved.entry(component.name).or_default() +=
                lean_jar::packed_size(&spark.jar_path(jar), Natives::of(base))?;
        }
    }
    Ok(saved)
}

fn group<'a>(
    spark: &Runtime,
    names: impl Iterator<Item = &'a String>,
) -> Result<Vec<(String, Jars)>> {
    let mut by_component: BTreeMap<Option<&str>, Jars> = BTreeMap::new();
    for name in names {
        let jars = by_component.entry(Component::of_jar(name).map(|own| own.name)).or_default();
        jars.insert(name.clone(), Blob::from_file("", spark.jar_path(name))?);
    }
    let size = |jars: &Jars| jars.values().map(|jar| jar.size).sum::<u64>();
    let core = by_component.remove(&None).unwrap_or_default();
    let (total, mut before) = (size(&core).max(1), 0);
    let mut layers: BTreeMap<String, Jars> = BTreeMap::new();
    for (name, jar) in core {
        let number = 1 + (before + jar.size / 2) * total.div_ceil(LAYER_SIZE) / total;
        before += jar.size;
        layers.entry(format!("{JARS_LAYER} {number}")).or_default().insert(name, jar);
    }
    for (component, jars) in by_component {
        let name =
            component.filter(|_| size(&jars) >= OWN_LAYER_FROM).unwrap_or("small components");
        layers.entry(format!("{JARS_LAYER}: {name}")).or_default().extend(jars);
    }
    Ok(layers.into_iter().collect())
}

fn pack_jars(
    name: &str,
    jars: &Jars,
    folder: &str,
    natives: Natives,
    cache: &Cache,
) -> Result<Layer> {
    let place = |jar: &str| format!("{}/{jar}", &folder[1..]);
    let shipped = jars.iter().map(|(jar, blob)| (place(jar), Member::File(blob.clone(), 0o644)));
    let shipped = cache.piece(Blob::tar_of(name, shipped.collect()))?;
    pack(name, &Digest::of_key(&("lean jars 1", shipped.digest, natives)), cache, |scratch| {
        let mut files = Files::new();
        for (jar, path) in jars.iter().filter_map(|(jar, blob)| Some((jar, blob.path()?))) {
            lean_jar::write(path, &scratch.join(jar), natives)?;
            files.insert(place(jar), Member::cached(scratch.join(jar))?);
        }
        Ok(files)
    })
}
