//! Whose tickets a Kerberos cache file holds.

use std::io::{self, Read};
use std::path::PathBuf;

use crate::binary::{read_array, read_bytes};

/// Where Java looks, given `KRB5CCNAME`.
pub(crate) fn path(named: Option<&str>) -> PathBuf {
    match named {
        Some(name) => name.strip_prefix("FILE:").unwrap_or(name).into(),
        None => format!("/tmp/krb5cc_{}", rustix::process::getuid().as_raw()).into(),
    }
}

/// A cache opens with its version, from version 4 on some tagged fields, and then the principal.
pub(crate) fn principal(mut file: impl Read) -> Option<String> {
    let fields = match read_array(&mut file).ok()? {
        [5, 3] => 0,
        [5, 4] => u16::from_be_bytes(read_array(&mut file).ok()?),
        _ => return None,
    };
    let name_type = 4;
    read_bytes(&mut file, u64::from(fields) + name_type).ok()?;
    let count = u32::from_be_bytes(read_array(&mut file).ok()?);
    let realm = read_text(&mut file).ok()?;
    let parts: Vec<String> =
        (0..count).map(|_| read_text(&mut file).ok()).collect::<Option<_>>()?;
    // An Active Directory login is one part, with an `@` inside it.
    Some(format!("{}@{realm}", parts.join("/").replace('@', "\\@")))
}

fn read_text(file: &mut impl Read) -> io::Result<String> {
    let length = u32::from_be_bytes(read_array(file)?);
    String::from_utf8(read_bytes(file, length.into())?).map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_whole_header_reads_back_and_a_cut_one_gives_nothing(
            parts in prop::collection::vec("[a-z.数]{1,9}", 1..3),
            fields in prop::collection::vec(any::<u8>(), 0..20),
        ) {
            let mut bytes = [&[5, 4, 0, fields.len() as u8], &fields[..], &[0, 0, 0, 1]].concat();
            bytes.extend((parts.len() as u32).to_be_bytes());
            for text in ["A.TEST"].into_iter().chain(parts.iter().map(String::as_str)) {
                bytes.extend((text.len() as u32).to_be_bytes().into_iter().chain(text.bytes()));
            }
            assert_eq!(principal(&bytes[..]), Some(format!("{}@A.TEST", parts.join("/"))));
            assert!((0..bytes.len()).all(|end| principal(&bytes[..end]).is_none()));
        }
    }
}
