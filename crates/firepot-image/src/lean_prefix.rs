//! A JVM or a Python from conda-forge as a layer, less what no job can need.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use firepot_content::{Blob, Cache, Digest, FIXED_TIME, Member, list_folder};
use firepot_environment::CondaRecord;
use regex::Regex;

use crate::draft::{Files, Layer};
use crate::elf;
use crate::packing::pack;

/// What only builds, documents, tests or records the installation, or needs a display. The JVM's own
/// class cache for heaps of 32 GB saves such a job a fifth of a second.
static UNUSED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) \.[ao]$ | ^CACHEDIR\.TAG$ | -conda-linux-gnu(/|-ld$) | ^lib/terminfo$
        | ^(conda-meta|etc/conda|include|man|sbin)/
        | ^share/(aclocal|cups|doc|examples|gettext|gir-1\.0|icu|info|locale|man|terminfo)/
        | ^lib/(cmake|girepository-1\.0|icu|pkgconfig)/
        | ^lib/((i?tcl|tk|tdbc|thread[0-9]|sqlite3\.)|lib(tcl|tk)[0-9]) | ^bin/(tclsh|wish|sqlite3_analyzer)
        | ^(lib/jvm/)?(jmods/|man/|(lib/)?src\.zip$|lib/ct\.sym$)
        | /lib(awt_xawt|jawt|splashscreen)\.so$ | /classes_nocoops[_a-z]*\.jsa$
        | ^bin/idle | ^lib/python3\.[0-9]+/(idlelib/|test/|turtledemo/|lib-dynload/(_tkinter|_test|_ctypes_test))";
    Regex::new(pattern).expect("valid")
});
const LICENCES: [&str; 4] = ["LICENSE", "LICENCE", "COPYING", "NOTICE"];
/// Beside the JDK's own programs, which are links.
const PROGRAMS: [&str; 4] = ["bin/kinit", "bin/klist", "bin/kdestroy", "bin/openssl"];
/// What the JVM opens by name, and what jobs' own native libraries find through it.
const OPENED_BY_NAME: [&str; 9] = [
    "libfontconfig.so.1",
    "libgssapi_krb5.so.2",
    "libssl.so.3",
    "libstdc++.so.6",
    "libgomp.so.1",
    "libatomic.so.1",
    "libbz2.so.1.0",
    "liblzma.so.5",
    "libzstd.so.1",
];

pub(crate) fn pack_prefix(name: &str, prefix: &Path, place: &str, cache: &Cache) -> Result<Layer> {
    // Each package's record is named for its version and build.
    let packages = list_folder(&prefix.join("conda-meta"));
    let packages = Vec::from_iter(packages.iter().filter_map(|path| path.file_name()?.to_str()));
    let key = Digest::of_key(&("lean prefix 3", prefix, packages, place));
    pack(name, &key, cache, |_| {
        let mut files = Member::tree(prefix, is_wanted)?;
        if prefix.join("lib/jvm").is_dir() {
            drop_what_the_jvm_never_loads(prefix, &mut files)?;
        }
        add_records(prefix, &mut files)?;
        let placed = files.into_iter().map(|(path, member)| {
            let member = rewritten(&prefix.join(&path), member)?;
            Ok((format!("{}/{path}", &place[1..]), member))
        });
        placed.collect()
    })
}

fn is_wanted(path: &str) -> bool {
    !UNUSED.is_match(path) || is_licence(path)
}

fn is_licence(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    LICENCES.iter().any(|start| name.starts_with(start))
}

/// A package of which only the licence is left gets none, or a scan would blame the image for it.
fn add_records(prefix: &Path, files: &mut Files) -> Result<()> {
    for record in CondaRecord::all_in(prefix)? {
        if record.files.iter().any(|path| files.contains_key(path) && !is_licence(path)) {
            files
                .insert(record.path(), Member::File(Blob::from_bytes("", record.to_json()), 0o644));
        }
    }
    Ok(())
}

/// The JDK's package depends on others for one library each, and they bring all their programs and
/// libraries, such as 40 MB of ICU.
fn drop_what_the_jvm_never_loads(prefix: &Path, files: &mut Files) -> Result<()> {
    files.retain(|path, member| match member {
        _ if !path.starts_with("bin/") || PROGRAMS.contains(&&**path) => true,
        Member::Link(target) => target.contains("/jvm/"),
        _ => false,
    });
    let is_library = |path: &str| {
        path.strip_prefix("lib/").is_some_and(|name| !name.contains('/') && name.contains(".so"))
    };
    let may_link = |path: &&String| path.contains("bin/") || path.ends_with(".so");
    let roots = files.keys().filter(may_link).filter(|path| !is_library(path)).cloned();
    let mut pending = Vec::from_iter(roots.chain(OPENED_BY_NAME.map(|name| format!("lib/{name}"))));
    let mut loaded = BTreeSet::new();
    while let Some(path) = pending.pop() {
        if let Ok(file) = prefix.join(&path).canonicalize()
            && file.is_file()
            && loaded.insert(file.clone())
        {
            let needed = elf::needed_libraries(&fs::read(file)?).unwrap_or_default();
            pending.extend(needed.iter().map(|name| format!("lib/{name}")));
        }
    }
    files.retain(|path, _| {
        !is_library(path)
            || prefix.join(path).canonicalize().is_ok_and(|file| loaded.contains(&file))
    });
    Ok(())
}

fn rewritten(path: &Path, member: Member) -> Result<Member> {
    let Member::File(_, mode) = member else { return Ok(member) };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let bytes = if name.ends_with(".pyc") {
        redated(fs::read(path)?)
    } else if name.contains(".so") || mode == 0o755 {
        elf::without_debug_information(&fs::read(path)?)
    } else {
        None
    };
    Ok(bytes.map_or(member, |bytes| Member::File(Blob::from_bytes("", bytes), mode)))
}

/// Python ignores byte code that does not bear its source's date, which in a layer is fixed.
fn redated(mut code: Vec<u8>) -> Option<Vec<u8>> {
    let (flags, date) = code.get_mut(4..12)?.split_at_mut(4);
    date.copy_from_slice(&(FIXED_TIME as u32).to_le_bytes());
    // Otherwise those bytes held a hash of the source.
    (flags == [0; 4]).then_some(code)
}

#[test]
fn only_packages_with_files_left_keep_a_record() {
    let prefix = tempfile::tempdir().unwrap();
    let write = |path: &str, text: &str| {
        let path = prefix.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    write("conda-meta/history", "# cmd: install");
    for (name, installed) in [
        ("zlib", ["lib/libz.so.1", "include/zlib.h"]),
        ("tk", ["lib/libtk8.6.so", "lib/tk8.6/LICENSE"]),
    ] {
        installed.iter().for_each(|path| write(path, ""));
        let record = serde_json::json!({
            "name": name, "version": "1", "build": "h0", "subdir": "linux-64", "files": installed,
            "url": "https://me:secret@example.com/a.conda", "extracted_package_dir": "/home/me",
        });
        write(&format!("conda-meta/{name}-1-h0.json"), &record.to_string());
    }
    let mut files = Member::tree(prefix.path(), is_wanted).unwrap();
    add_records(prefix.path(), &mut files).unwrap();
    files.retain(|path, _| path.starts_with("conda-meta/"));
    assert_eq!(Vec::from_iter(files.keys()), ["conda-meta/zlib-1-h0.json"]);
    let Some((_, Member::File(record, _))) = files.pop_first() else { panic!("not a file") };
    let mut bytes = Vec::new();
    record.write_to(&mut bytes).unwrap();
    assert_eq!(bytes, br#"{"name":"zlib","version":"1","build":"h0","subdir":"linux-64"}"#);
}
