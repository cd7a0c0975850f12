//! Moving an image onto another base. The result is what a build on that base would have made of
//! the same JVM, Python, Spark and code.

mod derived;
mod fit;
mod footing;
mod variables;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use firepot_content::{Cache, Digest};
use firepot_report::note;
use serde_json::{Value, json};

pub(crate) use self::footing::{FOOTING_LABEL, Footing};
use self::footing::{Packages, packages_in};
use crate::application_tier::{APPLICATION_LAYER, PROJECT};
use crate::assemble::{AddedLayer, STANDARD_LABELS, assemble, layer_names};
use crate::base::{ENVIRONMENT_LABEL, variable_in};
use crate::class_cache::{CACHE_LAYER, SCRIPTS_LAYER};
use crate::described::Described;
use crate::draft::{Draft, variables_in};
use crate::image::{Part, Variant};
use crate::oci::Descriptor;
use crate::runtime_tier::{CONTRACT_LAYER, CONTRACT_SETTINGS};
use crate::source::Source;
use crate::{Base, Image, Registries};

/// How its name starts.
const JVM_LAYER: &str = "openjdk ";

/// One platform's image between its two bases.
struct Move<'a> {
    source: &'a Source,
    config: &'a Value,
    /// As far as the image still shows it.
    old: Base,
    /// The old base's.
    packages: Packages,
    own: Vec<OwnLayer<'a>>,
    new: &'a Base,
}

struct OwnLayer<'a> {
    name: &'a str,
    descriptor: &'a Descriptor,
    diff_id: Digest,
}

impl Image {
    /// Every platform of the image `name`, on `base`. `old_base` is for an image that does not
    /// record where its base ends.
    pub fn rebase(
        name: &str,
        base: &str,
        old_base: Option<&str>,
        registries: &Registries,
        cache: &Cache,
    ) -> Result<Self> {
        let rebase = || {
            let source = Source::open(name, registries)?;
            let old_base = old_base.map(|name| Source::open(name, registries)).transpose()?;
            let (mut parts, mut variants) = (BTreeMap::new(), Vec::new());
            for image in Described::every_platform(&source, cache)? {
                let new = Base::open(base, &image.platform(), registries, cache)?;
                let footing = Footing::find((&image, &source), &new, old_base.as_ref(), cache)?;
                let planned = Move::plan(&image, &source, footing, &new, cache)?;
                planned.check(cache)?;
                variants.push(planned.carry_out(cache, &mut parts)?);
            }
            anyhow::Ok(Self::of(variants, parts))
        };
        rebase().with_context(|| format!("cannot rebase {name}"))
    }
}

impl<'a> Move<'a> {
    fn plan(
        image: &'a Described,
        source: &'a Source,
        Footing { layers, variables, packages }: Footing,
        new: &'a Base,
        cache: &Cache,
    ) -> Result<Self> {
        let variables = variables.iter().map(|(name, value)| format!("{name}={value}"));
        let old = Described {
            digest: Digest::of_key(&image.diff_ids()[..layers].to_vec()),
            layers: image.layers[..layers].to_vec(),
            config: json!({ "config": { "Env": Vec::from_iter(variables) } }),
        };
        let old = Base::of("the old base", &new.platform, source.clone(), old, cache)?;
        let named = layer_names(&image.config).into_iter().zip(&image.layers).zip(image.diff_ids());
        let own = named.skip(layers).map(|((name, descriptor), diff_id)| {
            Some(OwnLayer {
                name: name?,
                descriptor,
                diff_id: Digest::parse_oci(diff_id.as_str()?)?,
            })
        });
        let own = own.collect::<Option<_>>().context("its configuration is damaged")?;
        Ok(Self { source, config: &image.config, old, packages, own, new })
    }

    fn carry_out(&self, cache: &Cache, parts: &mut BTreeMap<Digest, Part>) -> Result<Variant> {
        let mut draft = Draft::on(self.new);
        let has_own_spark = self.has_layer(CONTRACT_LAYER);
        for key in CONTRACT_SETTINGS.into_iter().filter(|_| has_own_spark) {
            draft.settings[key] = self.config["config"][key].clone();
        }
        variables::carry_over(self.config, &self.old, &mut draft);
        let mut added = Vec::new();
        for layer in &self.own {
            if layer.name == SCRIPTS_LAYER && !has_own_spark {
                // The entrypoint is the new base's, which may have scripts for a cache of its own.
                continue;
            } else if layer.name == CACHE_LAYER && !(has_own_spark && self.has_layer(JVM_LAYER)) {
                note(
                    "dropping the class cache, which was made for the old base; `firepot image` makes a new one",
                );
                continue;
            }
            self.remake(layer, &mut draft, cache)?;
            added.push(match draft.layers.pop() {
                Some(remade) => AddedLayer::make(&remade, cache)?,
                None => AddedLayer {
                    name: layer.name.to_owned(),
                    diff_id: layer.diff_id.clone(),
                    descriptor: layer.descriptor.clone(),
                    part: Part::OfBase(self.source.clone(), layer.descriptor.clone()),
                },
            });
        }
        let is_own = |name: &str| match name {
            ENVIRONMENT_LABEL => self.has_own_packages(),
            _ => {
                name.starts_with(STANDARD_LABELS)
                    || has_own_spark && name.starts_with("dev.firepot.")
            }
        };
        let labels = self.config["config"]["Labels"].as_object().into_iter().flatten();
        let labels = labels
            .filter(|(name, _)| is_own(name))
            .filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())));
        let created = self.config["created"].as_str().context("its configuration has no date")?;
        assemble(draft, added, created, labels.collect(), parts)
    }

    /// By the start of its name.
    fn has_layer(&self, start: &str) -> bool {
        // A library's layer has its jar's name, which could be anything.
        self.own.iter().any(|layer| layer.name.starts_with(start) && !layer.name.ends_with(".jar"))
    }

    fn image_variable(&self, name: &str) -> Option<&str> {
        variable_in(self.config, name)
    }

    fn has_own_packages(&self) -> bool {
        packages_in(self.config) != self.packages
    }

    /// An image with no application may be there for Python jobs.
    fn needs_python(&self) -> bool {
        !self.has_layer(APPLICATION_LAYER)
            || variables_in(&self.config["config"]).values().any(|value| value == PROJECT)
    }
}
