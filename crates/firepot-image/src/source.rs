//! Where a base image is read from: a registry, or an OCI layout on this machine.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use firepot_content::{Blob, Cache, Digest, Piece};
use firepot_fetch::reqwest::Method;
use firepot_fetch::with_retries;
use firepot_report::{refuse, transfer};

use crate::arrival::{BUFFER, read_arriving, tar_in};
use crate::oci::{self, Descriptor, Manifest};
use crate::registry::Registry;
use crate::{Reference, Registries};

const BLOB: &str = "blob";

#[derive(Clone)]
pub(crate) enum Source {
    Registry(Arc<Registry>, Reference),
    /// With the tag.
    Layout(PathBuf, Option<String>),
}

impl Source {
    /// A reference, or `oci:FOLDER[:TAG]`.
    pub fn open(name: &str, registries: &Registries) -> Result<Self> {
        if let Some(rest) = name.strip_prefix("oci:") {
            let (folder, tag) = rest
                .rsplit_once(':')
                .map_or((rest, None), |(folder, tag)| (folder, Some(tag.to_owned())));
            return Ok(Self::Layout(folder.into(), tag));
        }
        let reference: Reference = name.parse()?;
        let registry = registries.get(&reference.registry)?;
        registry.need(&reference.repository, "pull");
        Ok(Self::Registry(registry, reference))
    }

    /// The manifest or index that the name means now. A tag is asked for every time, as it moves.
    pub fn top(&self, cache: &Cache) -> Result<String> {
        match self {
            Self::Registry(_, Reference { digest: Some(digest), .. }) => {
                self.document("manifests", digest, cache)
            }
            Self::Registry(registry, reference) => {
                let url = registry.url(&format!(
                    "{}/manifests/{}",
                    reference.repository,
                    reference.tag.as_deref().unwrap_or("latest")
                ));
                let ask = |method: Method| {
                    with_retries(|| {
                        registry.accepted(registry.send(method.clone(), &url, |request| {
                            Ok(request.header("accept", oci::ACCEPTED))
                        })?)
                    })
                };
                // Docker Hub counts a GET against the pull limit, but not a HEAD.
                let head = ask(Method::HEAD)?;
                match head
                    .headers()
                    .get("docker-content-digest")
                    .and_then(|digest| Digest::parse_oci(digest.to_str().ok()?))
                {
                    Some(digest) => self.document("manifests", &digest, cache),
                    None => Ok(ask(Method::GET)?.text()?),
                }
            }
            Self::Layout(folder, tag) => {
                let index = fs::read(folder.join("index.json"))
                    .with_context(|| format!("{} is not an OCI layout", folder.display()))?;
                let mut images = serde_json::from_slice::<Manifest>(&index)?.manifests;
                images.retain(|image| {
                    tag.as_ref().is_none_or(|tag| image.annotations[oci::REFERENCE_NAME] == **tag)
                });
                match &images[..] {
                    [image] => self.document("manifests", &image.digest()?, cache),
                    _ => {
                        refuse!("{} has {} such images", folder.display(), images.len(); "name one, as in oci:FOLDER:TAG")
                    }
                }
            }
        }
    }

    /// A manifest or a configuration, remembered by digest.
    pub fn document(&self, kind: &str, digest: &Digest, cache: &Cache) -> Result<String> {
        let key = Digest::of_key(&("image document", digest));
        if let Some(text) = cache.recall(&key) {
            return Ok(text);
        }
        let text = self.read(kind, digest, 4 << 20, |bytes| Ok(io::read_to_string(bytes)?))?;
        cache.remember(&key, &text);
        Ok(text)
    }

    /// A layer as a file on this machine.
    pub fn layer(&self, layer: &Descriptor, cache: &Cache) -> Result<Piece> {
        let digest = layer.digest()?;
        let download = |folder: &Path| {
            self.read("blobs", &digest, layer.size, |bytes| {
                let mut file =
                    io::BufWriter::with_capacity(BUFFER, File::create(folder.join(BLOB))?);
                Ok(io::copy(bytes, &mut file).and_then(|_| file.flush())?)
            })
        };
        let path = match self {
            Self::Layout(folder, _) => in_layout(folder, &digest),
            Self::Registry(..) => cache.entry(&entry_name(&digest), download)?.join(BLOB),
        };
        Ok(Piece { digest, blob: Blob::from_file("layer", path)? })
    }

    /// A layer's tar.
    pub fn open_layer(&self, layer: &Descriptor, cache: &Cache) -> Result<Box<dyn Read>> {
        let piece = self.layer(layer, cache)?;
        let file = File::open(piece.blob.path().context("a layer is a file")?)?;
        Ok(tar_in(&layer.media_type, BufReader::with_capacity(BUFFER, file))?)
    }

    /// As [`Self::open_layer`], but it adds nothing to the cache. `read` starts anew if a download
    /// breaks off.
    pub fn stream_layer(
        &self,
        layer: &Descriptor,
        cache: &Cache,
        read: &mut dyn FnMut(&mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        let digest = layer.digest()?;
        if matches!(self, Self::Registry(..)) && cache.find_entry(&entry_name(&digest))?.is_some() {
            return read(&mut self.open_layer(layer, cache)?);
        }
        self.read("blobs", &digest, layer.size, |bytes| {
            read(&mut tar_in(&layer.media_type, bytes)?)
        })
    }

    /// Fails unless the bytes have that digest, however few of them `read` takes.
    fn read<T>(
        &self,
        kind: &str,
        digest: &Digest,
        most: u64,
        mut read: impl FnMut(&mut dyn BufRead) -> Result<T>,
    ) -> Result<T> {
        with_retries(|| {
            // One more byte tells a blob from a longer one.
            let body = self.open_blob(kind, digest)?.take(most.saturating_add(1));
            let (actual, outcome) = read_arriving(body, &*transfer("pulling", most), &mut read)?;
            match self {
                _ if actual == *digest => outcome,
                Self::Registry(..) => bail!("{} arrived damaged", digest.oci()),
                Self::Layout(folder, _) => {
                    refuse!("{} has another digest", in_layout(folder, digest).display(); "write that layout again")
                }
            }
        })
    }

    fn open_blob(&self, kind: &str, digest: &Digest) -> Result<Box<dyn Read>> {
        Ok(match self {
            Self::Layout(folder, _) => Box::new(File::open(in_layout(folder, digest))?),
            Self::Registry(registry, reference) => {
                let url =
                    registry.url(&format!("{}/{kind}/{}", reference.repository, digest.oci()));
                Box::new(registry.accepted(registry.send(Method::GET, &url, |request| {
                    Ok(request.header("accept", oci::ACCEPTED))
                })?)?)
            }
        })
    }
}

fn entry_name(digest: &Digest) -> String {
    format!("blob-{digest}")
}

fn in_layout(folder: &Path, digest: &Digest) -> PathBuf {
    folder.join("blobs/sha256").join(digest.as_str())
}
