//! Making an image's OS, Python and Java trust more certificate authorities, each given as DER.

use anyhow::{Context, Result};
use firepot_content::Member;

use crate::draft::{Draft, Files, text_file};
use crate::runtime_tier::java_home;
use crate::trust_store::{extend_java_store, new_java_store, parse_pem, write_pem};

const BUNDLES: [&str; 5] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/opt/python/ssl/cacert.pem",
    "/opt/java/ssl/cacert.pem",
    crate::environment_tier::CERTIFICATES,
];
/// Python's own default lies elsewhere in each build, and requests brings another.
pub(crate) const BUNDLE_VARIABLES: [&str; 2] = ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"];

pub(crate) fn trust(added: &[Vec<u8>], draft: &mut Draft, files: &mut Files) -> Result<()> {
    if added.is_empty() {
        return Ok(());
    }
    let trusted = [&already_trusted(draft), added].concat();
    let pem = text_file(write_pem(&trusted), 0o644);
    files.extend(bundles(draft).map(|path| (path, pem.clone())));
    BUNDLE_VARIABLES.iter().for_each(|name| draft.set(name, BUNDLES[0]));

    let place = java_store(draft)?;
    let extended = draft.facts.read(&place).and_then(|store| extend_java_store(&store, added));
    files.insert(place, text_file(extended.unwrap_or_else(|| new_java_store(&trusted)), 0o644));
    Ok(())
}

/// Undoes what [`trust`] did to `files` on that draft, and returns what it added.
pub(crate) fn take_authorities(draft: &Draft, files: &mut Files) -> Result<Vec<Vec<u8>>> {
    let (Some(Member::File(bundle, _)), Ok(store)) =
        (files.get(&draft.facts.resolve(BUNDLES[0])), java_store(draft))
    else {
        return Ok(Vec::new());
    };
    let mut pem = Vec::new();
    bundle.write_to(&mut pem)?;
    let trusted = parse_pem(&String::from_utf8_lossy(&pem));
    // Otherwise it is the user's own bundle, from [platform.files].
    let Some(added) =
        trusted.strip_prefix(&*already_trusted(draft)).filter(|_| files.contains_key(&store))
    else {
        return Ok(Vec::new());
    };
    bundles(draft).chain([store]).for_each(|path| drop(files.remove(&path)));
    Ok(added.to_vec())
}

fn already_trusted(draft: &Draft) -> Vec<Vec<u8>> {
    let bundle = BUNDLES.iter().find_map(|path| draft.facts.read(path)).unwrap_or_default();
    parse_pem(&String::from_utf8_lossy(&bundle))
}

fn bundles(draft: &Draft) -> impl Iterator<Item = String> {
    let present = BUNDLES.iter().filter(|path| draft.facts.has(path));
    present.chain([&BUNDLES[0]]).map(|path| draft.facts.resolve(path))
}

fn java_store(draft: &Draft) -> Result<String> {
    let home = java_home(draft)
        .context("cannot find the base image's Java, to make it trust the certificates")?;
    let places = ["lib", "jre/lib"]
        .map(|folder| draft.facts.resolve(&format!("{home}/{folder}/security/cacerts")));
    Ok(places.iter().find(|place| draft.facts.has(place)).unwrap_or(&places[0]).clone())
}
