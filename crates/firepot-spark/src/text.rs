//! The text of a settings file, whatever editor saved it.

use encoding_rs::{Encoding, UTF_8};

/// By its byte-order mark, else as the `declared` encoding, else as UTF-8. As in Java, what does
/// not fit becomes U+FFFD, which in a comment does no harm.
pub fn decode_text(bytes: &[u8], declared: Option<&str>) -> String {
    let declared = declared.and_then(|label| Encoding::for_label(label.as_bytes()));
    declared
        .filter(|encoding| encoding.is_ascii_compatible())
        .unwrap_or(UTF_8)
        .decode(bytes)
        .0
        .into_owned()
}
