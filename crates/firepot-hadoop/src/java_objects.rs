//! Reads the strings and longs out of a Java serialization stream, as plain data.
//!
//! It knows objects, collections and enums, which is all that an IFile's index holds.

use std::collections::HashMap;
use std::io;
use std::rc::Rc;

use crate::binary::{invalid, read_array, read_bytes, read_java_string};

const HEADER: [u8; 4] = [0xac, 0xed, 0, 5];
const FIRST_HANDLE: u32 = 0x7e_0000;
const DEEPEST: usize = 64;
/// The class wrote more after its fields, as collections do with their members.
const WRITES_MORE: u8 = 1;

const NULL: u8 = 0x70;
const REFERENCE: u8 = 0x71;
const CLASS: u8 = 0x72;
const OBJECT: u8 = 0x73;
const STRING: u8 = 0x74;
const BLOCK: u8 = 0x77;
const END: u8 = 0x78;
const ENUM: u8 = 0x7e;

/// One object's, by name.
#[derive(Default)]
pub(crate) struct Fields(HashMap<Rc<str>, Value>);

impl Fields {
    pub fn text(&self, name: &str) -> Option<&str> {
        if let Value::Text(text) = self.0.get(name)? { Some(text) } else { None }
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        if let Value::Long(number) = self.0.get(name)? { Some(*number) } else { None }
    }
}

#[derive(Clone)]
enum Value {
    Text(Rc<str>),
    Long(u64),
    /// With its ancestors, the oldest first.
    Class(Rc<[Rc<Class>]>),
    Other,
}

struct Class {
    flags: u8,
    /// A type's letter, and a name.
    fields: Vec<(u8, Rc<str>)>,
}

/// Every object in the stream, each after those that it holds.
pub(crate) fn read(mut bytes: &[u8]) -> io::Result<Vec<Fields>> {
    if read_array(&mut bytes)? != HEADER {
        return Err(invalid("it holds no Java objects"));
    }
    let mut stream = Stream { bytes, handles: Vec::new(), objects: Vec::new() };
    stream.value(0)?;
    Ok(stream.objects)
}

struct Stream<'a> {
    bytes: &'a [u8],
    /// What a later reference may name, in the order of first appearance.
    handles: Vec<Value>,
    objects: Vec<Fields>,
}

impl Stream<'_> {
    fn byte(&mut self) -> io::Result<u8> {
        read_array(&mut self.bytes).map(|[byte]| byte)
    }

    fn skip(&mut self, count: u8) -> io::Result<Value> {
        read_bytes(&mut self.bytes, count.into()).map(|_| Value::Other)
    }

    fn value(&mut self, depth: usize) -> io::Result<Value> {
        if depth > DEEPEST {
            return Err(invalid("its objects nest too deeply"));
        }
        match self.byte()? {
            NULL => Ok(Value::Other),
            REFERENCE => {
                let handle = u32::from_be_bytes(read_array(&mut self.bytes)?);
                let earlier = self.handles.get(handle.wrapping_sub(FIRST_HANDLE) as usize);
                earlier.cloned().ok_or_else(|| invalid("it refers to no object"))
            }
            STRING => {
                let text = Value::Text(read_java_string(&mut self.bytes)?.into());
                self.handles.push(text.clone());
                Ok(text)
            }
            BLOCK => self.byte().and_then(|length| self.skip(length)),
            ENUM => {
                self.value(depth + 1)?;
                self.handles.push(Value::Other);
                self.value(depth + 1)
            }
            CLASS => self.class(depth + 1),
            OBJECT => self.object(depth + 1).map(|()| Value::Other),
            tag => Err(invalid(&format!("it holds an unknown kind of object, {tag:#x}"))),
        }
    }

    fn class(&mut self, depth: usize) -> io::Result<Value> {
        let (_name, _version) = (read_java_string(&mut self.bytes)?, self.skip(8)?);
        let handle = self.handles.len();
        self.handles.push(Value::Other);
        let mut class = Class { flags: self.byte()?, fields: Vec::new() };
        for _ in 0..u16::from_be_bytes(read_array(&mut self.bytes)?) {
            let kind = self.byte()?;
            class.fields.push((kind, read_java_string(&mut self.bytes)?.into()));
            if b"L[".contains(&kind) {
                self.value(depth)?;
            }
        }
        self.skip_to_end(depth)?;
        let mut line =
            if let Value::Class(line) = self.value(depth)? { line.to_vec() } else { Vec::new() };
        line.push(Rc::new(class));
        self.handles[handle] = Value::Class(line.into());
        Ok(self.handles[handle].clone())
    }

    fn object(&mut self, depth: usize) -> io::Result<()> {
        let Value::Class(line) = self.value(depth)? else {
            return Err(invalid("it holds an object of no class"));
        };
        self.handles.push(Value::Other);
        let mut fields = Fields::default();
        for class in line.iter() {
            for (kind, name) in &class.fields {
                let value = match kind {
                    b'J' => Value::Long(u64::from_be_bytes(read_array(&mut self.bytes)?)),
                    b'B' | b'Z' => self.skip(1)?,
                    b'C' | b'S' => self.skip(2)?,
                    b'I' | b'F' => self.skip(4)?,
                    b'D' => self.skip(8)?,
                    _ => self.value(depth)?,
                };
                fields.0.insert(name.clone(), value);
            }
            if class.flags & WRITES_MORE != 0 {
                self.skip_to_end(depth)?;
            }
        }
        self.objects.push(fields);
        Ok(())
    }

    fn skip_to_end(&mut self, depth: usize) -> io::Result<()> {
        while self.bytes.first() != Some(&END) {
            self.value(depth)?;
        }
        self.skip(1).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// An object of `class A { long n = 7; String s = "x"; }`.
    const SAMPLE: &[u8] = b"\xac\xed\0\x05sr\0\x01A12345678\x02\0\x02J\0\x01nL\0\x01st\0\x01Sxp\0\0\0\0\0\0\0\x07t\0\x01x";

    #[test]
    fn fields_are_found_by_name() {
        let objects = read(SAMPLE).unwrap();
        assert_eq!((objects[0].number("n"), objects[0].text("s")), (Some(7), Some("x")));
        assert!((0..SAMPLE.len()).all(|end| read(&SAMPLE[..end]).is_err()));
        assert!(read(&[&HEADER[..], &[OBJECT; 100_000]].concat()).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_damaged_stream_never_panics(at in 0..SAMPLE.len(), byte in prop_oneof![NULL..=ENUM, any::<u8>()]) {
            let mut bytes = SAMPLE.to_vec();
            bytes[at] = byte;
            assert!(read(&bytes).unwrap_or_default().len() <= 1);
        }
    }
}
