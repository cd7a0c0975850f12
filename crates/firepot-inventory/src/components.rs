//! Each package of a build once, with its tier and its places, and what could not be identified.

use std::collections::BTreeMap;

use firepot_report::count;

use crate::{File, Inventory, Kind, Package, Supply, Tier};

const RPM_DATABASES: [&str; 2] = ["var/lib/rpm/", "usr/lib/sysimage/rpm/"];

pub(crate) struct Component<'a> {
    pub tier: Tier,
    pub supply: Supply,
    pub package: Package,
    /// Those that are or hold it.
    pub files: Vec<&'a File>,
}

impl Inventory {
    fn os(&self) -> Option<&Package> {
        let mut files = Vec::from_iter(
            self.files().map(|(_, file)| file).filter(|file| file.name() == "os-release"),
        );
        // The one in /etc counts, if it is not just a link to the other.
        files.sort_by_key(|file| &file.path);
        files.into_iter().find_map(|file| file.packages.first())
    }

    /// In an order that depends on nothing but the packages.
    pub(crate) fn components<'a>(&'a self) -> Vec<Component<'a>> {
        let (os, mut found) = (self.os(), BTreeMap::<_, Vec<&File>>::new());
        for (piece, file) in self.files() {
            for package in &file.packages {
                // The cure for what is shaded into the application is a newer dependency.
                let is_shaded_in = package.bundled && piece.tier == Tier::Application;
                let tier = if is_shaded_in { Tier::Dependencies } else { piece.tier };
                let package = match (package.kind, os) {
                    (Kind::Os, _) if Some(package) != os => continue,
                    (Kind::Deb | Kind::Apk, Some(os)) => {
                        Package { group: os.name.clone(), ..package.clone() }
                            .with("distro", &format!("{}-{}", os.name, os.version))
                    }
                    _ => Package { bundled: false, ..package.clone() },
                };
                found.entry((tier, piece.supply, package)).or_default().push(file);
            }
        }
        let component = |((tier, supply, package), mut files): (_, Vec<&'a File>)| {
            files.dedup_by(|left, right| std::ptr::eq(*left, *right));
            Component { tier, supply, package, files }
        };
        found.into_iter().map(component).collect()
    }

    /// What an SBOM lacks, and so what no scan of it can vouch for.
    pub fn sbom_gaps(&self) -> Vec<String> {
        let files = || self.files().map(|(_, file)| file);
        let packages = || files().flat_map(|file| &file.packages);
        let mut gaps = self.gaps.clone();
        gaps.extend(
            files()
                .filter_map(|file| Some(format!("{}, since {}", file.path, file.fault.as_ref()?))),
        );
        if files().any(|file| RPM_DATABASES.iter().any(|folder| file.path.starts_with(folder))) {
            gaps.push(
                "the OS packages in the rpm database, which firepot does not read".to_owned(),
            );
        }
        if self.os().is_none()
            && packages().any(|package| matches!(package.kind, Kind::Deb | Kind::Apk))
        {
            gaps.push("the OS's name, without which its packages match no advisory".to_owned());
        }
        let libraries = self.files().filter(|(piece, _)| piece.tier != Tier::Application);
        let is_ungrouped =
            |file: &File| file.packages.first().is_some_and(|own| own.kind == Kind::Jar);
        match libraries.filter(|(_, file)| is_ungrouped(file)).count() {
            0 => {}
            jars => gaps.push(format!(
                "the Maven group of {}, which a scanner may therefore miss",
                count(jars, "jar")
            )),
        }
        gaps
    }
}
