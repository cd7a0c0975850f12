//! Pushing an image: what is missing first, the manifests next, and the tag last of all.

use anyhow::{Context, Result};
use firepot_content::{Cache, Digest, Piece, map_parallel};
use firepot_fetch::reqwest::Method;
use firepot_fetch::with_retries;
use firepot_report::{refuse, transfer};
use firepot_spark::{Placement, Shipment, Upload};

use crate::image::{Part, Variant};
use crate::last_push::LastPush;
use crate::source::Source;
use crate::upload::{Repository, body_of};
use crate::{Image, Reference, Registries, oci};

impl Image {
    /// Returns the reference with its tag and digest. Unless forced, no existing tag is moved.
    pub fn push(
        &self,
        target: &Reference,
        force: bool,
        registries: &Registries,
        cache: &Cache,
    ) -> Result<(Reference, Shipment)> {
        let tag = target.tag.clone().unwrap_or_else(|| self.default_tag());
        if tag == "latest" && !force {
            refuse!("nodes that have pulled `latest` once go on running that image"; "leave the tag out, or pass --force");
        }
        let registry = registries.get(&target.registry)?;
        registry.need(&target.repository, "pull,push");
        let repository = Repository { registry: &registry, name: &target.repository };
        let push = || {
            let current = repository.tagged(&tag)?;
            if let Some(other) =
                current.as_ref().filter(|digest| *digest != self.digest() && !force)
            {
                refuse!("the tag `{tag}` already names another image, {}", other.oci(); "use a new tag or none, or pass --force to move it");
            }
            if current.as_ref() == Some(self.digest()) {
                return self.send_parts(&repository, &|_| true, cache);
            }
            let earlier = LastPush::to(&repository, cache);
            let vouched = earlier.parts_still_there(current.as_ref());
            let send = |is_known: &(dyn Fn(&Digest) -> bool + Sync)| {
                let shipment = self.send_parts(&repository, is_known, cache)?;
                anyhow::Ok((shipment, self.put_manifests(&repository, &tag)))
            };
            let (mut shipment, mut outcome) = send(&|digest| vouched.contains(digest))?;
            // A registry may lose a layer, and keep a manifest that names it.
            if outcome.is_err() && !vouched.is_empty() {
                (shipment, outcome) = send(&|_| false)?;
            }
            outcome?;
            earlier.replace_by(self);
            shipment.count_sent(self.top.0.blob.size);
            anyhow::Ok(shipment)
        };
        let shipment = push()
            .with_context(|| format!("cannot push to {}/{}", target.registry, target.repository))?;
        Ok((
            Reference { tag: Some(tag), digest: Some(self.digest().clone()), ..target.clone() },
            shipment,
        ))
    }

    /// What a push would send, without writing anything.
    pub fn preview(&self, target: &Reference, registries: &Registries) -> Result<Vec<Upload>> {
        let registry = registries.get(&target.registry)?;
        registry.need(&target.repository, "pull");
        let repository = Repository { registry: &registry, name: &target.repository };
        map_parallel(&Vec::from_iter(&self.parts), |(digest, part)| {
            let placement = if repository.has_blob(digest)? {
                Placement::AlreadyInRegistry
            } else {
                Placement::ToRegistry
            };
            let name = if let Part::Made(piece) = part {
                piece.blob.name.clone()
            } else {
                format!("base layer {}", digest.short())
            };
            Ok(Upload { name, size: part.size(), placement })
        })
    }

    fn put_manifests(&self, repository: &Repository, tag: &str) -> Result<()> {
        for Variant { manifest, .. } in self.variants.iter().filter(|_| self.variants.len() > 1) {
            repository.put_manifest(&manifest.digest.oci(), manifest, oci::MANIFEST)?;
        }
        repository.put_manifest(tag, &self.top.0, self.top.1)
    }

    /// The registry is not asked about a part that `is_known` to be there.
    fn send_parts(
        &self,
        repository: &Repository,
        is_known: &(dyn Fn(&Digest) -> bool + Sync),
        cache: &Cache,
    ) -> Result<Shipment> {
        let mut parts = Vec::from_iter(&self.parts);
        parts.sort_by_key(|(_, part)| std::cmp::Reverse(part.size()));
        let progress = transfer("pushing", parts.iter().map(|(_, part)| part.size()).sum());
        let is_there = |digest: &Digest, part: &Part| {
            let mounts = |reference: &Reference| {
                reference.registry == repository.registry.host
                    && repository.mount(digest, &reference.repository)
            };
            anyhow::Ok(
                is_known(digest)
                    || repository.has_blob(digest)?
                    || matches!(part, Part::OfBase(Source::Registry(_, from), _) if mounts(from)),
            )
        };
        let were_there = map_parallel(&parts, |(digest, part)| {
            let was_there = is_there(digest, part)?;
            if !was_there {
                repository.upload(&part.piece(cache)?)?;
            }
            progress.advance(part.size());
            anyhow::Ok(was_there)
        })?;
        let mut shipment = Shipment::default();
        for ((_, part), was_there) in parts.iter().zip(were_there) {
            if was_there {
                shipment.count_reused(part.size())
            } else {
                shipment.count_sent(part.size())
            }
        }
        Ok(shipment)
    }
}

impl Part {
    fn size(&self) -> u64 {
        match self {
            Self::Made(piece) => piece.blob.size,
            Self::OfBase(_, layer) => layer.size,
        }
    }
}

impl Repository<'_> {
    pub fn tagged(&self, tag: &str) -> Result<Option<Digest>> {
        with_retries(|| {
            let url = self.url(&format!("manifests/{tag}"));
            match self
                .registry
                .send(Method::GET, &url, |request| Ok(request.header("accept", oci::ACCEPTED)))?
            {
                response if response.status() == 404 => Ok(None),
                response => Ok(Some(Digest::of(
                    self.registry
                        .accepted(response)?
                        .bytes()
                        .map_err(firepot_fetch::HttpError::from)?,
                ))),
            }
        })
    }

    pub fn put_manifest(&self, name: &str, manifest: &Piece, media_type: &str) -> Result<()> {
        let url = self.url(&format!("manifests/{name}"));
        with_retries(|| {
            let response = self.registry.send(Method::PUT, &url, |request| {
                Ok(request.header("content-type", media_type).body(body_of(&manifest.blob)?))
            })?;
            self.registry.accepted(response).map(drop)
        })
    }
}
