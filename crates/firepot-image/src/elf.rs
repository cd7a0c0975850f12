//! What trimming needs of Linux programs and libraries. Images are all 64-bit and little-endian.

use std::ops::Range;

const MAGIC: &[u8] = b"\x7fELF\x02\x01";
const PROGRAM_HEADER: usize = 56;
const SECTION_HEADER: usize = 64;
const DYNAMIC_SECTION: usize = 6;
const EMPTY_SECTION: usize = 8;
const NEEDED_LIBRARY: usize = 1;
/// What [`architecture`] needs of a file.
pub(crate) const HEAD: usize = 20;

/// As OCI names it; `None` for any other file or processor.
pub(crate) fn architecture(head: &[u8]) -> Option<&'static str> {
    match number(head, 18, 2).filter(|_| head.starts_with(MAGIC))? {
        62 => Some("amd64"),
        183 => Some("arm64"),
        _ => None,
    }
}

struct Section {
    /// Where its header is.
    header: usize,
    name: usize,
    kind: usize,
    content: Range<usize>,
    link: usize,
}

/// The names of the libraries that it is linked against.
pub(crate) fn needed_libraries(file: &[u8]) -> Option<Vec<String>> {
    let sections = sections(file)?;
    let dynamic = sections.iter().find(|section| section.kind == DYNAMIC_SECTION)?;
    let names = file.get(sections.get(dynamic.link)?.content.clone())?;
    let entries = file.get(dynamic.content.clone())?.chunks(16);
    let needed = entries.filter(|entry| number(entry, 0, 8) == Some(NEEDED_LIBRARY));
    needed.map(|entry| text(names, number(entry, 8, 8)?).map(String::from)).collect()
}

/// With its DWARF sections emptied; symbols stay, for crash reports and profilers. Nothing that is
/// loaded moves, and no section changes its number. `None` if there is nothing to gain.
pub(crate) fn without_debug_information(file: &[u8]) -> Option<Vec<u8>> {
    let sections = sections(file)?;
    let names = file.get(sections.get(number(file, 62, 2)?)?.content.clone())?;
    let (programs, count) = (number(file, 32, 8)?, number(file, 56, 2).filter(|count| *count > 0)?);
    let mut loaded = programs.checked_add(count * PROGRAM_HEADER)?;
    for header in file.get(programs..loaded)?.chunks(PROGRAM_HEADER) {
        loaded = loaded.max(number(header, 8, 8)?.checked_add(number(header, 32, 8)?)?);
    }
    let (mut out, mut table, mut has_gained) = (file.get(..loaded)?.to_vec(), Vec::new(), false);
    for section in &sections {
        let mut header = file[section.header..][..SECTION_HEADER].to_vec();
        if section.kind != EMPTY_SECTION && section.content.end > loaded {
            let is_debug = text(names, section.name)?.starts_with(".debug_");
            let content = if is_debug { &[] } else { file.get(section.content.clone())? };
            has_gained |= content.len() < section.content.len();
            out.resize(out.len().next_multiple_of(8), 0);
            header[24..32].copy_from_slice(&out.len().to_le_bytes());
            header[32..40].copy_from_slice(&content.len().to_le_bytes());
            out.extend(content);
        }
        table.extend(header);
    }
    let place = out.len().next_multiple_of(8);
    out.resize(place, 0);
    out.get_mut(40..48)?.copy_from_slice(&place.to_le_bytes());
    out.extend(table);
    has_gained.then_some(out)
}

fn sections(file: &[u8]) -> Option<Vec<Section>> {
    architecture(file)?;
    let table = number(file, 40, 8)?;
    let section = |index: usize| {
        let header = table.checked_add(index * SECTION_HEADER)?;
        let fields = file.get(header..)?.get(..SECTION_HEADER)?;
        let start = number(fields, 24, 8)?;
        Some(Section {
            header,
            name: number(fields, 0, 4)?,
            kind: number(fields, 4, 4)?,
            content: start..start.checked_add(number(fields, 32, 8)?)?,
            link: number(fields, 40, 4)?,
        })
    };
    (0..number(file, 60, 2)?).map(section).collect()
}

fn number(bytes: &[u8], at: usize, width: usize) -> Option<usize> {
    let digits = bytes.get(at..)?.get(..width)?.iter().rev();
    Some(digits.fold(0, |value, byte| value << 8 | usize::from(*byte)))
}

fn text(table: &[u8], at: usize) -> Option<&str> {
    std::ffi::CStr::from_bytes_until_nul(table.get(at..)?).ok()?.to_str().ok()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;
    use std::process::Command;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Rust links with `cc`, so it is there.
    static PROGRAM: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(|| {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a.c"), "int main(void) { return 42; }").unwrap();
        let compiled = Command::new("cc").args(["-g", "a.c"]).current_dir(&folder).status();
        assert!(compiled.unwrap().success());
        fs::read(folder.path().join("a.out")).unwrap()
    });

    #[test]
    fn a_program_runs_without_its_debug_information() {
        let lean = without_debug_information(&PROGRAM).unwrap();
        assert!(lean.len() < PROGRAM.len() && without_debug_information(&lean).is_none());
        assert_eq!(needed_libraries(&lean).unwrap(), ["libc.so.6"]);
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("lean"), lean).unwrap();
        // A copy, since a file that another thread's child holds open for writing cannot be run.
        let script = "install lean copy; nm copy | grep -q ' main$' && ./copy";
        let ran = Command::new("sh").args(["-c", script]).current_dir(&folder).status();
        assert_eq!(ran.unwrap().code(), Some(42));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 256, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn damage_to_the_section_table_never_moves_what_is_loaded(back in 1..2300usize, byte: u8) {
            let mut file = PROGRAM.clone();
            file[PROGRAM.len() - back] = byte;
            needed_libraries(&file);
            if let Some(lean) = without_debug_information(&file) {
                prop_assert_eq!(&lean[48..4096], &file[48..4096]);
            }
        }
    }
}
