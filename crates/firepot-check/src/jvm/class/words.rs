//! The names in a class file, for messages.

use std::fmt;

use anyhow::{Result, bail};
use noak::reader::Class;
use noak::reader::cpool::{self, ConstantPool, Index, Item};

use super::{Key, Name};

pub(super) fn text_at<'a>(pool: &ConstantPool<'a>, at: u16) -> Result<&'a [u8]> {
    Ok(pool.get::<cpool::Utf8>(Index::new(at)?)?.content.as_bytes())
}

pub(super) fn class_name<'a>(pool: &ConstantPool<'a>, at: u16) -> Result<&'a [u8]> {
    text_at(pool, pool.get::<cpool::Class>(Index::new(at)?)?.name.as_u16())
}

pub(super) fn string_at<'a>(pool: &ConstantPool<'a>, at: u16) -> Result<&'a [u8]> {
    text_at(pool, pool.get::<cpool::String>(Index::new(at)?)?.string.as_u16())
}

/// Its class, name and descriptor.
pub(super) fn member_at<'a>(
    pool: &ConstantPool<'a>,
    at: u16,
) -> Result<(&'a [u8], &'a [u8], &'a [u8])> {
    let (class, member) = match pool.get(Index::new(at)?)? {
        Item::FieldRef(field) => (field.class, field.name_and_type),
        Item::MethodRef(method) => (method.class, method.name_and_type),
        Item::InterfaceMethodRef(method) => (method.class, method.name_and_type),
        _ => bail!("a constant is not a member"),
    };
    let member = pool.get(member)?;
    let [name, descriptor] = [member.name, member.descriptor].map(|at| text_at(pool, at.as_u16()));
    Ok((class_name(pool, class.as_u16())?, name?, descriptor?))
}

/// A class with dots, and perhaps one of its members; or just a string, in `class`.
#[derive(Clone, Debug, Default)]
pub(in crate::jvm) struct Spelled {
    pub class: String,
    pub member: String,
    pub descriptor: String,
}

impl Spelled {
    fn new(class: &[u8], member: &[u8], descriptor: &[u8]) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            class: text(class).replace('/', "."),
            member: text(member),
            descriptor: text(descriptor),
        }
    }

    /// With the types of its parameters, since an overload may be all that is missing.
    pub fn with_parameters(&self) -> String {
        let Some((mut rest, _)) =
            self.descriptor.strip_prefix('(').and_then(|rest| rest.split_once(')'))
        else {
            return self.to_string();
        };
        let mut parameters = Vec::new();
        while !rest.is_empty() {
            let element = rest.trim_start_matches('[');
            let brackets = "[]".repeat(rest.len() - element.len());
            let primitives = ["byte", "char", "double", "float", "int", "long", "short", "boolean"];
            let primitive = element.chars().next().and_then(|code| "BCDFIJSZ".find(code));
            let (name, after) = match primitive {
                Some(at) => (primitives[at], &element[1..]),
                None => {
                    let (class, after) = element.split_once(';').unwrap_or((element, ""));
                    (class.strip_prefix('L').unwrap_or(class), after)
                }
            };
            parameters.push(format!("{}{brackets}", name.rsplit('/').next().unwrap_or(name)));
            rest = after;
        }
        match parameters.len() {
            ..5 => format!("{self}({})", parameters.join(", ")),
            count => format!("{self} with {count} parameters"),
        }
    }
}

impl fmt::Display for Spelled {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.member {
            "" | "<clinit>" => write!(formatter, "{}", self.class),
            "<init>" => write!(formatter, "new {}", self.class),
            member => write!(formatter, "{}.{member}", self.class),
        }
    }
}

/// A class file that parsed before, so an answer is empty only if its jar has changed since.
pub(in crate::jvm) struct Words(pub Vec<u8>);

impl Words {
    fn read(&self, spell: impl FnOnce(&Class) -> Result<Spelled>) -> Spelled {
        Class::new(&self.0).ok().and_then(|class| spell(&class).ok()).unwrap_or_default()
    }

    pub fn constants(&self, places: &[u16]) -> Vec<Spelled> {
        let Ok(class) = Class::new(&self.0) else { return Vec::new() };
        let pool = class.pool();
        let spell = |&at: &u16| {
            anyhow::Ok(match pool.get(Index::new(at)?)? {
                Item::Class(_) => Spelled::new(class_name(pool, at)?, b"", b""),
                Item::String(_) => Spelled::new(string_at(pool, at)?, b"", b""),
                _ => member_at(pool, at)
                    .map(|(class, name, kind)| Spelled::new(class, name, kind))?,
            })
        };
        places.iter().flat_map(spell).collect()
    }

    /// Only the class, if it has no such method.
    pub fn method(&self, key: Key) -> Spelled {
        self.read(|class| {
            let (pool, own) =
                (class.pool(), class_name(class.pool(), class.this_class().as_u16())?);
            for method in class.methods().into_iter().flatten() {
                let name = text_at(pool, method.name().as_u16())?;
                let descriptor = text_at(pool, method.descriptor().as_u16())?;
                if Key::of(name, descriptor) == key {
                    return Ok(Spelled::new(own, name, descriptor));
                }
            }
            Ok(Spelled::new(own, b"", b""))
        })
    }

    pub fn supertype(&self, name: Name) -> Spelled {
        self.read(|class| {
            let all =
                class.super_class().into_iter().chain(class.interfaces().into_iter().flatten());
            let mut names = all.filter_map(|at| class_name(class.pool(), at.as_u16()).ok());
            Ok(Spelled::new(
                names.find(|found| Name::of(found) == name).unwrap_or_default(),
                b"",
                b"",
            ))
        })
    }
}
