//! Decompresses LZO1X: instructions that each copy from earlier output, then up to three literals.

/// Appends to `out`, which may grow to `limit`. `None` if the input is damaged.
pub(crate) fn expand(input: &[u8], out: &mut Vec<u8>, limit: usize) -> Option<()> {
    let mut input = Input(input);
    // How many literals came last, which decides what the codes under 16 mean.
    let mut literals = 0;
    if *input.0.first()? > 17 {
        literals = input.byte()? - 17;
        out.extend(input.take(literals)?);
    }
    while out.len() <= limit {
        let code = input.byte()?;
        let (length, distance, next) = match (code, literals) {
            (..16, 0) => (0, 0, input.length(code, 15)? + 3),
            (..16, ..4) => (2, (input.byte()? << 2) + (code >> 2) + 1, code & 3),
            (..16, _) => (3, (input.byte()? << 2) + (code >> 2) + 2049, code & 3),
            (..32, _) => {
                let (length, word) = (input.length(code, 7)? + 2, input.word()?);
                match ((code & 8) << 11) + (word >> 2) {
                    0 => return Some(()),
                    far => (length, far + 16384, word & 3),
                }
            }
            (..64, _) => {
                let (length, word) = (input.length(code, 31)? + 2, input.word()?);
                (length, (word >> 2) + 1, word & 3)
            }
            _ => ((code >> 5) + 1, (input.byte()? << 3) + (code >> 2 & 7) + 1, code & 3),
        };
        let start = out.len().checked_sub(distance).filter(|_| length <= limit)?;
        // Byte by byte, since a copy may overlap itself.
        (start..start + length).for_each(|index| out.push(out[index]));
        out.extend(input.take(next)?);
        literals = next;
    }
    None
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn byte(&mut self) -> Option<usize> {
        Some(self.take(1)?[0].into())
    }

    fn word(&mut self) -> Option<usize> {
        Some(self.byte()? | self.byte()? << 8)
    }

    /// In the code's low bits; if they are zero, in a run of zeros and one more byte.
    fn length(&mut self, code: usize, mask: usize) -> Option<usize> {
        if code & mask != 0 {
            return Some(code & mask);
        }
        let zeros = self.0.iter().take_while(|byte| **byte == 0).count();
        self.take(zeros)?;
        Some(mask + zeros * 255 + self.byte()?)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn literals_and_overlapping_copies() {
        let mut out = Vec::new();
        let input = [19, b'a', b'b', 0x26, 0x05, 0, b'!', 0x04, 0, 0x11, 0, 0];
        assert_eq!(expand(&input, &mut out, 99), Some(()));
        assert_eq!(out, b"ababababab!b!");
        assert_eq!(expand(&input, &mut Vec::new(), 12), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn damaged_input_never_outgrows_its_limit(input in prop::collection::vec(any::<u8>(), 0..99)) {
            let mut out = vec![0; 50_000];
            assert!(expand(&input, &mut out, 50_200).is_none() || out.len() <= 50_200);
        }
    }
}
