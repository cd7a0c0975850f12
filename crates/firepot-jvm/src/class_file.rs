//! The few facts that firepot reads from a class file.

use anyhow::Result;
use noak::AccessFlags;
use noak::reader::Class;
use noak::reader::cpool::Item;

pub struct ClassFile<'a>(Class<'a>);

impl<'a> ClassFile<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        Ok(Self(Class::new(bytes)?))
    }

    /// With dots, as `--class` takes it.
    pub fn name(&self) -> Result<String> {
        let class = self.0.pool().retrieve(self.0.this_class())?;
        Ok(class.name.display().to_string().replace('/', "."))
    }

    /// The oldest Java that can load it.
    pub fn java_version(&self) -> u32 {
        u32::from(self.0.version().major).saturating_sub(44)
    }

    pub fn has_main(&self) -> Result<bool> {
        for method in self.0.methods() {
            let method = method?;
            if method.access_flags().contains(AccessFlags::PUBLIC | AccessFlags::STATIC)
                && self.0.pool().retrieve(method.name())? == "main"
                && self.0.pool().retrieve(method.descriptor())? == "([Ljava/lang/String;)V"
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Every name, descriptor and string in the constant pool, in the pool's order.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.pool().iter().filter_map(|item| match item {
            Item::Utf8(text) => text.content.to_str(),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// `public class a.B` for Java 17, with a `main` that has the given flags.
    fn class(main_flags: u8) -> Vec<u8> {
        let mut bytes = vec![0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, 61, 0, 5, 7, 0, 2];
        for text in ["a/B", "main", "([Ljava/lang/String;)V"] {
            bytes.extend([1, 0, text.len() as u8].iter().chain(text.as_bytes()));
        }
        bytes.extend([0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0, main_flags, 0, 3, 0, 4, 0, 0, 0, 0]);
        bytes
    }

    #[test]
    fn only_a_public_static_main_counts() {
        let bytes = class(9);
        let parsed = ClassFile::parse(&bytes).unwrap();
        assert_eq!((parsed.name().unwrap().as_str(), parsed.java_version()), ("a.B", 17));
        assert!(parsed.has_main().unwrap());
        assert!(!ClassFile::parse(&class(1)).unwrap().has_main().unwrap());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn damage_never_panics(place in 0..70usize, byte in any::<u8>(), length in 40..80usize) {
            let mut bytes = class(9);
            bytes[place] = byte;
            bytes.truncate(length);
            if let Ok(parsed) = ClassFile::parse(&bytes) {
                let _ = (parsed.name(), parsed.has_main(), parsed.texts().count());
            }
        }
    }
}
