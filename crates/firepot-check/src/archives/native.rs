//! Native code that the executors' machines cannot load.

use serde::{Deserialize, Serialize};

use super::binary::{Architecture, Platform, needed_glibc};
use super::{Member, Survey};
use crate::Finding;

const MOST_BINARIES: usize = 2000;
const INTERPRETER: &str = "the interpreter";
/// No Linux that Spark 3.3 runs on has an older one.
const OLDEST_GLIBC: u64 = 17;
/// Their builds are ELF files too, but say nothing of a Linux with glibc.
const OTHER_SYSTEMS: [&str; 6] = ["musl", "android", "bsd", "sunos", "solaris", "sysroot"];
/// How the words start that tell one build of a library from another.
const BUILD_WORDS: [&str; 14] = [
    "linux",
    "osx",
    "mac",
    "darwin",
    "win",
    "universal",
    "x86",
    "x64",
    "amd64",
    "aarch",
    "arm",
    "ppc",
    "s390",
    "riscv",
];

/// A Linux machine.
pub struct Machine<'a> {
    /// As a message names it.
    pub name: String,
    pub architecture: Option<Architecture>,
    /// Its minor version, which is asked for only if some binary might need a newer one.
    pub glibc: Box<dyn Fn() -> Option<u64> + 'a>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Binary {
    /// The same for its builds for every platform.
    library: String,
    platform: Platform,
    glibc: u64,
    path: String,
    pub is_python: bool,
}

/// For each library and platform, the file that needs the newest glibc. Only the user's own zips
/// are verified, since inflating every library would take seconds.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Binaries<const IS_OWN: bool> {
    pub found: Vec<Binary>,
}

impl<const IS_OWN: bool> Survey for Binaries<IS_OWN> {
    const NAME: &str = if IS_OWN { "own zip 1" } else { "library 1" };
    const VERIFIES_UP_TO: u64 = if IS_OWN { 4 << 20 } else { 0 };

    fn take(&mut self, member: &mut Member) {
        if member.name.ends_with(".class") || self.found.len() >= MOST_BINARIES {
            return;
        }
        let path = member.path();
        let python = python_library(path, member.file_name());
        let Some(library) = python.map(String::from).or_else(|| library(member.file_name())) else {
            return;
        };
        let is_elsewhere = OTHER_SYSTEMS.iter().any(|name| path.to_lowercase().contains(name));
        let Some(platform) = Platform::of(member).filter(|_| !is_elsewhere) else { return };
        let glibc = match platform {
            Platform::Linux(Architecture::Amd64 | Architecture::Arm64) => needed_glibc(member),
            _ => 0,
        };
        let new =
            Binary { library, platform, glibc, path: path.into(), is_python: python.is_some() };
        let is_same = |old: &&mut Binary| old.library == new.library && old.platform == platform;
        match self.found.iter_mut().find(is_same) {
            Some(old) if old.glibc < glibc => *old = new,
            Some(_) => {}
            None => self.found.push(new),
        }
    }
}

/// The package of an extension module.
fn python_library<'a>(path: &'a str, name: &str) -> Option<&'a str> {
    let is_versioned = |rest: &str| rest.chars().all(|next| next.is_ascii_digit() || next == '.');
    if name.strip_prefix("python").is_some_and(is_versioned) || name == "python.exe" {
        return Some(INTERPRETER);
    }
    let is_tagged = name.contains(".cpython-") || name.contains(".abi3.");
    let is_extension = name.ends_with(".pyd") || name.ends_with(".so") && is_tagged;
    path.split_once("site-packages/").filter(|_| is_extension)?.1.split(['/', '.']).next()
}

/// `librocksdbjni-linux64.so` and `rocksdbjni-win64.dll` are both `rocksdbjni`.
fn library(file_name: &str) -> Option<String> {
    let (stem, suffix) =
        file_name.split_once(".so.").map(|(stem, _)| (stem, "so")).or(file_name.rsplit_once('.'))?;
    // Netty does without its native code wherever that does not load.
    if !["so", "dylib", "jnilib", "dll"].contains(&suffix) || stem.contains("netty") {
        return None;
    }
    let stem = stem.to_lowercase();
    let mut words = stem.trim_start_matches("lib").split(['-', '_', '.']);
    let is_of_build = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_digit())
            || BUILD_WORDS.iter().any(|start| word.starts_with(start))
    };
    Some(words.next().into_iter().chain(words.take_while(|word| !is_of_build(word))).collect())
}

/// A jar or an archive.
pub(crate) struct Holder {
    name: String,
    binaries: Vec<Binary>,
    /// Whether its builds for macOS or Windows were likely meant to be loaded, as against the
    /// helpers for those systems that many libraries carry.
    is_for_one_platform: bool,
    starts_driver: bool,
}

impl Holder {
    pub fn own(name: String, binaries: Vec<Binary>, starts_driver: bool) -> Self {
        Self { name, binaries, is_for_one_platform: true, starts_driver }
    }

    pub fn library(name: String, binaries: Vec<Binary>) -> Self {
        let is_for_one_platform =
            ["-osx", "-mac", "-darwin", "-win"].iter().any(|word| name.contains(word));
        Self { name, binaries, is_for_one_platform, starts_driver: false }
    }
}

pub(crate) fn check(holders: &[Holder], machine: &Machine) -> Vec<Finding> {
    let fits = |binary: &Binary| match binary.platform {
        Platform::Linux(built) => machine.architecture.is_none_or(|needed| built == needed),
        Platform::Mac | Platform::Windows => false,
    };
    // A library's builds may be spread over jars, one for each platform.
    let fitting =
        Vec::from_iter(holders.iter().flat_map(|held| &held.binaries).filter(|it| fits(it)));
    let least_glibc = |binary: &Binary| {
        let builds = fitting.iter().filter(|other| other.library == binary.library);
        builds.map(|build| build.glibc).min()
    };
    let is_demanding = fitting.iter().any(|binary| binary.glibc > OLDEST_GLIBC);
    let glibc = is_demanding.then(&machine.glibc).flatten();
    let judge = |holder: &Holder| {
        let is_all_foreign = holder.is_for_one_platform
            && holder.binaries.iter().all(|binary| least_glibc(binary).is_none());
        let misfits = holder.binaries.iter().filter(|binary| {
            let matters = binary.is_python || matches!(binary.platform, Platform::Linux(_));
            least_glibc(binary).is_none() && (matters || is_all_foreign)
        });
        let mut misfits = Vec::from_iter(misfits);
        misfits.sort_by_key(|binary| binary.library != INTERPRETER);
        if !misfits.is_empty() {
            return Some(for_another_platform(holder, &misfits, machine));
        }
        let needs = holder.binaries.iter().filter(|it| fits(it) && least_glibc(it) > glibc);
        Some(for_newer_glibc(holder, needs.max_by_key(|binary| binary.glibc)?, machine, glibc?))
    };
    holders.iter().filter_map(judge).collect()
}

fn for_another_platform(holder: &Holder, misfits: &[&Binary], machine: &Machine) -> Finding {
    let needed = machine.architecture.map(|known| Platform::Linux(known).to_string());
    let (platform, first) = (needed.as_deref().unwrap_or("Linux"), misfits[0]);
    let fix = if first.is_python {
        let platform = needed.as_deref().unwrap_or("linux/amd64");
        format!("build the environment with `firepot env --platform {platform}`")
    } else {
        format!("ship its build for {platform}, which Maven artifacts often name by a classifier")
    };
    let message = format!(
        "{} has no build of {} for {}, which is {platform}",
        holder.name, first.library, machine.name
    );
    let finding = Finding::new("native-code-platform", message, fix)
        .proven(holder.starts_driver && first.library == INTERPRETER);
    let lines = misfits.iter().take(3).map(|it| format!("{} is for {}", it.path, it.platform));
    lines.fold(finding, Finding::because)
}

fn for_newer_glibc(holder: &Holder, binary: &Binary, machine: &Machine, glibc: u64) -> Finding {
    let fix = if binary.is_python {
        format!("build the environment with `firepot env --glibc 2.{glibc}`")
    } else {
        "use a version that was built on an older system, or run on a newer one".to_owned()
    };
    let (name, needed, target) = (&holder.name, binary.glibc, &machine.name);
    let message = format!("{name} needs glibc 2.{needed}, but {target} has 2.{glibc}");
    Finding::new("native-code-glibc", message, fix)
        .because(format!("{} uses symbols of GLIBC_2.{needed}", binary.path))
}
