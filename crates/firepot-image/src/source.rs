//! Where a base image is read from: a registry, or an OCI layout on this machine.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use firepot_content::{Blob, Cache, Digest, Piece};
use firepot_fetch::reqwest::Method;
use firepot_fetch::{HttpError, with_retries};
use firepot_report::{refuse, transfer};

use crate::oci::{self, Descriptor, Manifest};
use crate::registry::Registry;
use crate::{Reference, Registries};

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
        let mut bytes = Vec::new();
        with_retries(|| {
            bytes.clear();
            self.copy(kind, digest, 4 << 20, &mut bytes)
        })?;
        let text = String::from_utf8(bytes)?;
        cache.remember(&key, &text);
        Ok(text)
    }

    /// A layer as a file on this machine.
    pub fn layer(&self, layer: &Descriptor, cache: &Cache) -> Result<Piece> {
        let digest = layer.digest()?;
        let path = match self {
            Self::Layout(folder, _) => in_layout(folder, &digest),
            Self::Registry(..) => cache
                .entry(&format!("blob-{digest}"), |folder| {
                    self.download(layer, &folder.join("blob"))
                })?
                .join("blob"),
        };
        Ok(Piece { digest, blob: Blob::from_file("layer", path)? })
    }

    /// A layer's tar.
    pub fn open_layer(&self, layer: &Descriptor, cache: &Cache) -> Result<Box<dyn io::Read>> {
        let piece = self.layer(layer, cache)?;
        let file = io::BufReader::new(File::open(piece.blob.path().context("a layer is a file")?)?);
        let tar: Box<dyn io::Read> = match &layer.media_type {
            kind if kind.ends_with("gzip") => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
            kind if kind.ends_with("zstd") => Box::new(zstd::Decoder::with_buffer(file)?),
            _ => Box::new(file),
        };
        // umoci ends a layer with neither the last file's padding nor an end mark.
        Ok(Box::new(io::Read::chain(tar, &[0; 1024][..])))
    }

    fn download(&self, layer: &Descriptor, path: &Path) -> Result<()> {
        with_retries(|| self.copy("blobs", &layer.digest()?, layer.size, &mut File::create(path)?))
    }

    /// Fails unless what was copied has that digest.
    fn copy(&self, kind: &str, digest: &Digest, most: u64, out: &mut dyn Write) -> Result<()> {
        let mut body: Box<dyn io::Read> = match self {
            Self::Layout(folder, _) => Box::new(File::open(in_layout(folder, digest))?),
            Self::Registry(registry, reference) => {
                let url =
                    registry.url(&format!("{}/{kind}/{}", reference.repository, digest.oci()));
                Box::new(registry.accepted(registry.send(Method::GET, &url, |request| {
                    Ok(request.header("accept", oci::ACCEPTED))
                })?)?)
            }
        };
        let (progress, mut buffer, mut left) =
            (transfer("pulling", most), vec![0; 256 << 10], most);
        let mut broke_off = None;
        let actual = Digest::of_stream(|hash| {
            while left > 0 {
                let count = body.read(&mut buffer).unwrap_or_else(|error| {
                    broke_off = Some(HttpError::BrokenOff(error.kind().to_string()));
                    0
                });
                left = if count == 0 { 0 } else { left.saturating_sub(count as u64) };
                progress.advance(count as u64);
                hash.write_all(&buffer[..count]).and_then(|()| out.write_all(&buffer[..count]))?;
            }
            Ok(())
        })?;
        broke_off.map_or(Ok(()), Err)?;
        ensure!(actual == *digest, "{} arrived damaged", digest.oci());
        Ok(())
    }
}

fn in_layout(folder: &Path, digest: &Digest) -> PathBuf {
    folder.join("blobs/sha256").join(digest.as_str())
}
