//! A library's signature in a merged jar, whose manifest is no longer the one that was signed.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use firepot_jvm::manifest_attribute;
use sha2::{Digest, Sha256, Sha384, Sha512};

use super::Scene;
use super::class::Name;
use super::class_path::{Entry, Part};
use super::index::SIGNATURE;
use crate::{Finding, zip};

pub(super) fn findings(scene: &Scene) -> Vec<Finding> {
    let path = scene.path;
    let main =
        scene.subject.submission.app.main_class.as_deref().and_then(|class| path.find(class));
    let mut jars: Vec<_> = path
        .copies(Name::of(SIGNATURE), true)
        .filter(|entry| !entry.jar.part.is_the_targets())
        .filter(|entry| is_broken(scene, *entry))
        .map(|entry| entry.jar)
        .collect();
    jars.dedup();
    let finding = |jar| {
        let message = format!(
            "{} holds a signature that does not fit it, so the JVM will load none of its classes",
            path.jar(jar).name
        );
        let holds_main = main.is_some_and(|main| main.jar == jar && jar.part == Part::Application);
        Finding::new("broken-signature", message, scene.fixes.drop_signatures())
            .because("a file META-INF/*.SF was made for another manifest")
            .proven(holds_main && scene.proves())
    };
    jars.into_iter().map(finding).collect()
}

fn is_broken(scene: &Scene, signature: Entry) -> bool {
    let path = scene.path;
    let mut manifests = path.copies_in(signature.jar.part, Name::of("META-INF/MANIFEST.MF"));
    let Some(Ok(manifest)) =
        manifests.find(|entry| entry.jar == signature.jar).map(|entry| path.read(entry))
    else {
        return false;
    };
    let text = path.text(signature);
    // A JVM takes a jar that is signed with SHA-1 for unsigned.
    let differs = |attribute: &str, bytes: &[u8]| {
        let digests = [
            ("256", Sha256::digest(bytes).to_vec()),
            ("384", Sha384::digest(bytes).to_vec()),
            ("512", Sha512::digest(bytes).to_vec()),
        ];
        digests.iter().any(|(bits, digest)| {
            manifest_attribute(&text, &format!("SHA-{bits}-{attribute}"))
                .is_some_and(|stated| stated != STANDARD.encode(digest))
        })
    };
    let ends = [&b"\r\n\r\n"[..], b"\n\n"].map(|blank| {
        manifest.windows(blank.len()).position(|bytes| bytes == blank).map(|at| at + blank.len())
    });
    let main_section = &manifest[..ends.into_iter().flatten().min().unwrap_or(manifest.len())];
    differs("Digest-Manifest", &manifest)
        && differs("Digest-Manifest-Main-Attributes", main_section)
        && has_certificate(scene, signature)
}

/// Without one, the JVM ignores the signature file.
fn has_certificate(scene: &Scene, signature: Entry) -> bool {
    let mut found = false;
    let listed = zip::list(&scene.path.jar(signature.jar).path, |name, _, _| {
        found |= name.starts_with(b"META-INF/")
            && [&b".RSA"[..], b".DSA", b".EC"].iter().any(|suffix| name.ends_with(suffix));
    });
    listed.is_ok() && found
}
