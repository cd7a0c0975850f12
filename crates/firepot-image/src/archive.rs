//! An image as files: an OCI layout, an archive of one, or loaded into Docker or Podman.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use firepot_content::{Blob, Cache, Member, OutputFolder};
use firepot_report::{WithHint, refuse};
use serde_json::json;

use crate::oci::{self, Descriptor, document};
use crate::{Image, Reference};

impl Image {
    /// A path that ends in `.tar` gets an archive, which `docker load` also takes.
    pub fn write(&self, path: &Path, name: &Reference, cache: &Cache) -> Result<()> {
        if path.extension() != Some("tar".as_ref()) {
            return OutputFolder::write(path, &Vec::from_iter(self.layout(name, cache)?));
        }
        self.archive(name, cache)?.replace(path)
    }

    pub fn load(&self, name: &Reference, cache: &Cache) -> Result<()> {
        if self.variants.len() > 1 {
            refuse!("a daemon takes an image for one platform at a time"; "pass one --platform");
        }
        let program = which::which("docker")
            .or_else(|_| which::which("podman"))
            .context("there is no docker or podman on PATH");
        let program = program.with_hint("write an archive with --output FILE.tar")?;
        let archive = self.archive(name, cache)?;
        let mut child = Command::new(&program)
            .arg("load")
            .stdin(Stdio::piped())
            .stdout(std::io::stderr())
            .spawn()?;
        let written = archive.write_to(&mut child.stdin.take().context("it was piped")?);
        ensure!(child.wait()?.success(), "`{} load` failed", program.display());
        Ok(written?)
    }

    fn archive(&self, name: &Reference, cache: &Cache) -> Result<Blob> {
        Ok(Blob::tar_of(
            "image.tar",
            self.layout(name, cache)?
                .into_iter()
                .map(|(path, blob)| (path, Member::File(blob, 0o644)))
                .collect(),
        ))
    }

    fn layout(&self, name: &Reference, cache: &Cache) -> Result<BTreeMap<String, Blob>> {
        let place = |digest: &str| format!("blobs/sha256/{}", digest.trim_start_matches("sha256:"));
        let mut files = BTreeMap::new();
        let documents = self
            .variants
            .iter()
            .map(|variant| &variant.manifest)
            .chain([&self.top.0])
            .cloned()
            .map(Ok);
        for piece in self.parts.values().map(|part| part.piece(cache)).chain(documents) {
            let piece = piece?;
            files.insert(place(piece.digest.as_str()), piece.blob);
        }
        let annotations =
            json!({ oci::REFERENCE_NAME: name.tag, "io.containerd.image.name": name.to_string() });
        let index = json!({ "schemaVersion": 2, "manifests": [Descriptor { annotations, ..Descriptor::of(self.top.1, &self.top.0) }] });
        // Docker before version 25 reads only this, and only one platform.
        let first = &self.variants[0];
        let layers = Vec::from_iter(first.layers.iter().map(|layer| place(&layer.digest)));
        let for_docker = json!([{ "Config": place(first.config.as_str()), "RepoTags": [name.to_string()], "Layers": layers }]);
        for (path, value) in [
            ("oci-layout", json!({ "imageLayoutVersion": "1.0.0" })),
            ("index.json", index),
            ("manifest.json", for_docker),
        ] {
            files.insert(path.to_owned(), document(value).blob);
        }
        Ok(files)
    }
}
