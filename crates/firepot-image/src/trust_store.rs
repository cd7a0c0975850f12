//! Certificate authorities as PEM, and in Java's JKS format, which every JVM reads as `cacerts`.

use base64::prelude::{BASE64_STANDARD, Engine};
use firepot_content::{Digest, FIXED_TIME};
use sha1::{Digest as _, Sha1};

const JKS_HEADER: [u8; 8] = [0xfe, 0xed, 0xfe, 0xed, 0, 0, 0, 2];
const CHECKSUM_BYTES: usize = 20;
const TRUSTED_CERTIFICATE: u32 = 2;

/// Each certificate's DER.
pub(crate) fn parse_pem(text: &str) -> Vec<Vec<u8>> {
    let bodies = text
        .split("-----BEGIN CERTIFICATE-----")
        .skip(1)
        .filter_map(|rest| rest.split("-----").next());
    bodies
        .filter_map(|body| BASE64_STANDARD.decode(body.split_whitespace().collect::<String>()).ok())
        .collect()
}

pub(crate) fn write_pem(certificates: &[Vec<u8>]) -> String {
    let write = |der: &Vec<u8>| {
        let lines: String =
            der.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
        format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
    };
    certificates.iter().map(write).collect()
}

pub(crate) fn new_java_store(certificates: &[Vec<u8>]) -> Vec<u8> {
    java_store(0, &[], certificates)
}

/// `None` if the store is not JKS; newer JVMs ship PKCS #12.
pub(crate) fn extend_java_store(store: &[u8], certificates: &[Vec<u8>]) -> Option<Vec<u8>> {
    let (count, rest) = store.strip_prefix(&JKS_HEADER)?.split_first_chunk()?;
    Some(java_store(
        u32::from_be_bytes(*count),
        &rest[..rest.len().checked_sub(CHECKSUM_BYTES)?],
        certificates,
    ))
}

fn java_store(count: u32, entries: &[u8], certificates: &[Vec<u8>]) -> Vec<u8> {
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let mut store =
        [&JKS_HEADER[..], &(count + certificates.len() as u32).to_be_bytes(), entries].concat();
    for der in certificates {
        store.extend(TRUSTED_CERTIFICATE.to_be_bytes());
        store.extend(text(&format!("firepot-{}", Digest::of(der).short())));
        store.extend((FIXED_TIME * 1000).to_be_bytes());
        store.extend([&text("X.509")[..], &(der.len() as u32).to_be_bytes(), der].concat());
    }
    // The format's checksum: the usual password, a fixed phrase, then the content.
    let password: Vec<u8> = "changeit".encode_utf16().flat_map(u16::to_be_bytes).collect();
    let checksum = Sha1::digest([&password[..], b"Mighty Aphrodite", &store].concat());
    [&store[..], &checksum].concat()
}
