//! Making reproducible jars of a build's output, in the cache.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use firepot_content::{Blob, Cache, SourceFile, ZipBuilder};
use walkdir::WalkDir;

use crate::{Jar, manifest};

type Writer = ZipBuilder<BufWriter<File>>;

/// A jar of a folder of classes. It has entries for folders, which class path scanners need.
pub(crate) fn pack_folder(
    folder: &Path,
    attributes: &BTreeMap<String, String>,
    name: &str,
    cache: &Cache,
) -> Result<PathBuf> {
    write_jar(name, cache, |jar| {
        jar.add_bytes(manifest::PATH, manifest::write(attributes).as_bytes())?;
        let entries = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name();
        for entry in entries.into_iter().take_while(|_| folder.is_dir()) {
            let entry = entry?;
            let relative = entry.path().strip_prefix(folder)?;
            let name = relative
                .to_str()
                .with_context(|| format!("{} is not UTF-8", relative.display()))?;
            if entry.file_type().is_dir() {
                jar.add_folder(name)?;
            } else if name != manifest::PATH {
                jar.add_file(name, &SourceFile::at(entry.path())?)?;
            }
        }
        Ok(())
    })
}

/// The same entries without their times, so that a rebuild with no change has the same digest.
pub(crate) fn repack(source: &Path, name: &str, cache: &Cache) -> Result<PathBuf> {
    let (path, mut source) = (source, Jar::open(source)?);
    if source.names().any(|entry| entry.starts_with("META-INF/") && entry.ends_with(".SF")) {
        // A signature covers every entry.
        return cache.keep(Blob::from_file(name, path)?);
    }
    write_jar(name, cache, |jar| {
        for index in 0..source.archive.len() {
            let entry_name =
                String::from_utf8_lossy(source.archive.by_index_raw(index)?.name_raw())
                    .into_owned();
            if entry_name.starts_with("META-INF/maven/") && entry_name.ends_with("/pom.properties")
            {
                // Maven writes the time of the build into a comment here.
                let text = source.read_text(&entry_name)?.unwrap_or_default();
                let lines = text.split_inclusive('\n').filter(|line| !line.starts_with('#'));
                jar.add_bytes(&entry_name, lines.collect::<String>().as_bytes())?;
            } else {
                jar.copy(source.archive.by_index_raw(index)?)?;
            }
        }
        Ok(())
    })
}

fn write_jar(
    name: &str,
    cache: &Cache,
    fill: impl FnOnce(&mut Writer) -> Result<()>,
) -> Result<PathBuf> {
    let scratch = cache.scratch()?;
    let draft = scratch.path().join("draft.jar");
    let mut jar = ZipBuilder::new(BufWriter::new(File::create(&draft)?));
    fill(&mut jar).and_then(|()| jar.finish()).with_context(|| format!("cannot pack {name}"))?;
    cache.keep(Blob::from_file(name, draft)?)
}
