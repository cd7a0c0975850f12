//! Reading binary formats whose lengths may be damaged.

use std::io::{self, ErrorKind, Read};

pub(crate) fn read_array<const N: usize>(source: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    source.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// Takes only as much memory as the source has bytes.
pub(crate) fn read_bytes(source: &mut impl Read, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match source.take(length).read_to_end(&mut bytes)? as u64 == length {
        true => Ok(bytes),
        false => Err(ErrorKind::UnexpectedEof.into()),
    }
}

/// What Java's `DataOutput.writeUTF` wrote.
pub fn read_java_string(source: &mut impl Read) -> io::Result<String> {
    let length = u16::from_be_bytes(read_array(source)?);
    Ok(String::from_utf8_lossy(&read_bytes(source, length.into())?).into_owned())
}

pub(crate) fn invalid(reason: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, reason)
}
