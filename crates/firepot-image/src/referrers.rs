//! Attaching a document to an image in a registry, as an OCI referrer.

use anyhow::{Context, Result, bail};
use firepot_content::{Cache, Digest, Piece};
use firepot_fetch::reqwest::Method;
use firepot_fetch::with_retries;
use firepot_report::refuse;
use serde_json::{Value, json};

use crate::oci::{self, Descriptor, document};
use crate::source::Source;
use crate::upload::Repository;
use crate::{Reference, Registries};

const EMPTY: &str = "application/vnd.oci.empty.v1+json";
const MOST_WRITES: usize = 4;

impl Registries {
    /// `subject` is a manifest in that repository. Returns the referrer's own reference, which is
    /// the same for the same content.
    pub fn attach(
        &self,
        (place, subject): (&Reference, &Digest),
        content: &Piece,
        media_type: &str,
        cache: &Cache,
    ) -> Result<Reference> {
        let pinned = |digest: &Digest| Reference {
            tag: None,
            digest: Some(digest.clone()),
            ..place.clone()
        };
        let registry = self.get(&place.registry)?;
        registry.need(&place.repository, "pull,push");
        let repository = Repository { registry: &registry, name: &place.repository };
        if repository.tagged(&subject.oci())?.is_none() {
            refuse!("there is no image {}", pinned(subject); "push it first, with `firepot image` and the same options");
        }
        let source = Source::Registry(registry.clone(), place.clone());
        let image = source.document("manifests", subject, cache)?;
        let kind = serde_json::from_str::<Value>(&image)?["mediaType"].take();
        let empty = document(json!({}));
        for piece in [&empty, content] {
            if !repository.has_blob(&piece.digest)? {
                repository.upload(piece)?;
            }
        }
        let named = json!({ "org.opencontainers.image.title": content.blob.name });
        let manifest = document(json!({
            "schemaVersion": 2,
            "mediaType": oci::MANIFEST,
            "artifactType": media_type,
            "config": Descriptor::of(EMPTY, &empty),
            "layers": [Descriptor { annotations: named, ..Descriptor::of(media_type, content) }],
            "subject": { "mediaType": kind.as_str().unwrap_or(oci::MANIFEST), "digest": subject.oci(), "size": image.len() },
        }));
        repository.put_manifest(&manifest.digest.oci(), &manifest, oci::MANIFEST)?;
        if !repository.lists_referrers(subject)? {
            let mut entry = serde_json::to_value(Descriptor::of(oci::MANIFEST, &manifest))?;
            entry["artifactType"] = media_type.into();
            repository.add_to_index(&format!("sha256-{subject}"), &entry, &source, cache)?;
        }
        Ok(pinned(&manifest.digest))
    }
}

impl Repository<'_> {
    /// A registry with the referrers API never answers 404 there.
    fn lists_referrers(&self, subject: &Digest) -> Result<bool> {
        let url = self.url(&format!("referrers/{}", subject.oci()));
        with_retries(|| Ok(self.registry.send(Method::GET, &url, Ok)?.status().is_success()))
    }

    /// Without that API, clients keep the list under a tag. Another may write it meanwhile, as
    /// when it signs the image, so it is read again after each write.
    fn add_to_index(&self, tag: &str, entry: &Value, source: &Source, cache: &Cache) -> Result<()> {
        for _ in 0..=MOST_WRITES {
            let mut index = match self.tagged(tag)? {
                Some(digest) => {
                    serde_json::from_str(&source.document("manifests", &digest, cache)?)?
                }
                None => json!({ "schemaVersion": 2, "mediaType": oci::INDEX, "manifests": [] }),
            };
            let listed = index.get_mut("manifests").and_then(Value::as_array_mut);
            let listed =
                listed.with_context(|| format!("the tag {tag} is not a list of referrers"))?;
            if listed.iter().any(|other| other["digest"] == entry["digest"]) {
                return Ok(());
            }
            listed.push(entry.clone());
            self.put_manifest(tag, &document(index), oci::INDEX)?;
        }
        bail!("another client keeps rewriting the tag {tag}")
    }
}
