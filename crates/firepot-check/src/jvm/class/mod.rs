//! A class file cut down to what linking needs. Names are hashes, so that thousands of classes
//! load from the cache in a few milliseconds; a finding reads its class again for the words.

mod flow;
mod parse;
mod words;

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasherDefault, Hasher};

use noak::AccessFlags;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub(super) use self::words::{Spelled, Words};

/// Packages that a JDK may have. Jars have some of them too.
const IN_A_JDK: [&str; 8] =
    ["java/", "javax/", "jdk/", "sun/", "com/sun/", "org/w3c/dom/", "org/xml/sax/", "org/ietf/"];

/// A class's name, with slashes. The lowest bit says whether a JDK may have the class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Name(#[serde(with = "postcard::fixint::le")] pub u64);

impl Name {
    pub fn of(name: impl AsRef<[u8]>) -> Self {
        Self(xxh3_64(name.as_ref()) & !1 | u64::from(may_be_in_jdk(name.as_ref())))
    }

    pub fn dotted(name: &str) -> Self {
        Self::of(name.replace('.', "/"))
    }

    pub fn may_be_in_jdk(self) -> bool {
        self.0 & 1 == 1
    }
}

fn may_be_in_jdk(name: &[u8]) -> bool {
    IN_A_JDK.iter().any(|package| name.starts_with(package.as_bytes()))
}

/// A member's name and descriptor. The two lowest bits answer its methods.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(super) struct Key(#[serde(with = "postcard::fixint::le")] u64);

impl Key {
    pub fn of(name: impl AsRef<[u8]>, descriptor: impl AsRef<[u8]>) -> Self {
        let (name, descriptor) = (name.as_ref(), descriptor.as_ref());
        let is_initializer = name.starts_with(b"<");
        let fits_jdk = !is_initializer && classes_in(descriptor).all(may_be_in_jdk);
        let hash = xxh3_64_with_seed(descriptor, xxh3_64(name));
        Self(hash & !3 | u64::from(is_initializer) << 1 | u64::from(fits_jdk))
    }

    /// Whether a JDK's class could declare it: its descriptor names no other class.
    pub fn may_be_in_jdk(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn is_initializer(self) -> bool {
        self.0 & 2 == 2
    }
}

pub(super) fn classes_in(descriptor: &[u8]) -> impl Iterator<Item = &[u8]> {
    let class = |part| <[u8]>::iter(part).position(|byte| *byte == b'L').map(|at| &part[at + 1..]);
    descriptor.split(|byte| *byte == b';').filter_map(class)
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Class {
    /// The oldest Java that can load it.
    pub java: u16,
    pub flags: Flags,
    pub package: Name,
    /// The first two parts of its package, which tell an application from its libraries.
    pub family: Name,
    /// The superclass first.
    pub supertypes: Vec<Name>,
    /// Fields and methods, sorted by key.
    pub members: Vec<Member>,
    pub references: Vec<Reference>,
    /// Each method's, in the order of its code.
    pub uses: Vec<Use>,
}

impl Class {
    pub fn find(&self, key: Key) -> Option<usize> {
        self.members.binary_search_by_key(&key, |member| member.key).ok()
    }

    pub fn uses_of(&self, member: usize) -> &[Use] {
        let Member { first_use, use_count, .. } = self.members[member];
        &self.uses[first_use as usize..][..use_count as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Flags(u16);

impl Flags {
    /// Any of them.
    pub fn has(self, flags: AccessFlags) -> bool {
        self.0 & flags.bits() != 0
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Member {
    pub key: Key,
    pub flags: Flags,
    pub is_method: bool,
    /// It may end the JVM with success, or wait for ever.
    pub may_stop: bool,
    first_use: u32,
    use_count: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Reference {
    pub kind: Kind,
    pub class: Name,
    pub member: Key,
    /// Its place in the constant pool.
    pub constant: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Kind {
    /// A cast, a class literal or an array.
    Type,
    New,
    Field,
    StaticField,
    /// `on_interface` is what the compiler took the class for.
    Call {
        how: Call,
        on_interface: bool,
    },
    /// A string that is passed as the master, and starts with `local`.
    LocalMaster,
    /// A string that is passed as a data source's name.
    Format,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Call {
    Static,
    /// A constructor, a private method or `super`.
    Exact,
    Virtual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Use {
    pub reference: u16,
    pub certainty: Certainty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Certainty {
    /// The method cannot return without it.
    Must,
    May,
    /// The code expects that it might not link.
    Guarded,
}

/// For keys that are hashes or small numbers, where the standard hasher takes most of the time.
#[derive(Default)]
pub(super) struct Quick(u64);

impl Hasher for Quick {
    fn finish(&self) -> u64 {
        self.0.rotate_left(26)
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|byte| self.write_u64(u64::from(*byte)));
    }

    fn write_u64(&mut self, number: u64) {
        self.0 = self.0.wrapping_add(number).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    fn write_usize(&mut self, number: usize) {
        self.write_u64(number as u64);
    }
}

pub(super) type QuickMap<K, V> = HashMap<K, V, BuildHasherDefault<Quick>>;
pub(super) type QuickSet<K> = HashSet<K, BuildHasherDefault<Quick>>;
