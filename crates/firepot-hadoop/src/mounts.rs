//! `viewfs:`, a table of folders that each lie on another file system.

use firepot_spark::Url;

use crate::HadoopConf;

/// Any other file system is a table of one.
pub(crate) struct MountTable {
    /// Folders without a closing slash, the deepest first.
    mounts: Vec<(String, Url)>,
}

/// Where a path of the table really is.
pub(crate) struct Route<'a> {
    pub target: Url,
    mount: &'a (String, Url),
}

impl MountTable {
    pub fn key(url: &Url, conf: &HadoopConf, ending: &str) -> String {
        let name = match url.authority.split(':').next() {
            None | Some("") => conf.get_or("fs.viewfs.mounttable.default.name.key", "default"),
            Some(name) => name.to_owned(),
        };
        format!("fs.viewfs.mounttable.{name}.{ending}")
    }

    pub fn of(url: &Url, conf: &HadoopConf) -> Self {
        if url.scheme != "viewfs" {
            return Self { mounts: vec![(String::new(), url.with_path(""))] };
        }
        let (prefix, mut mounts) = (Self::key(url, conf, "link"), Vec::new());
        for (key, value) in conf.resolved(&[]) {
            let folder = match key.strip_prefix(&prefix) {
                Some("Fallback" | "MergeSlash") => "",
                Some(rest) if rest.starts_with("./") => rest[1..].trim_end_matches('/'),
                // Patterns and mirrored links could lead anywhere, so no path has a sure route.
                Some(_) => return Self { mounts: Vec::new() },
                None => continue,
            };
            let target =
                Url::parse(&value).map(|url| url.with_path(url.path.trim_end_matches('/')));
            mounts.extend(target.map(|target| (folder.to_owned(), target)));
        }
        mounts.sort_by_key(|(folder, _)| std::cmp::Reverse(folder.len()));
        Self { mounts }
    }

    pub fn targets(&self) -> impl Iterator<Item = &Url> {
        self.mounts.iter().map(|(_, target)| target)
    }

    pub fn route(&self, path: &str) -> Option<Route<'_>> {
        self.mounts.iter().find_map(|mount| {
            let whole = format!("{}{}", mount.1.path, below(path, &mount.0)?);
            let target = mount.1.with_path(if whole.is_empty() { "/" } else { &whole });
            Some(Route { target, mount })
        })
    }

    /// Whether the folder exists only in the table, on the way to a mount.
    pub fn is_above_a_mount(&self, path: &str) -> bool {
        let path = path.trim_end_matches('/');
        self.mounts
            .iter()
            .any(|(folder, _)| below(folder, path).is_some_and(|rest| !rest.is_empty()))
    }
}

impl Route<'_> {
    /// A path on the target, as the table spells it.
    pub fn back(&self, path: &str) -> String {
        let (folder, target) = self.mount;
        format!("{folder}{}", below(path, &target.path).unwrap_or(path))
    }
}

fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    path.strip_prefix(folder).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl HadoopConf {
    /// The URL itself, unless it is a `viewfs:` one. `None` if firepot knows no mount for it.
    pub fn behind_mounts(&self, url: &Url) -> Option<Url> {
        MountTable::of(url, self).route(&url.path).map(|route| route.target)
    }

    /// The roots of all that the URL's file system is made of. Empty if firepot cannot tell.
    pub fn mounted_file_systems(&self, url: &Url) -> Vec<Url> {
        MountTable::of(url, self).targets().map(|target| target.with_path("/")).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deepest_mount_wins_and_paths_map_back() {
        let mut conf = HadoopConf::default();
        conf.set("fs.viewfs.mounttable.default.link./data/", "hdfs://one/d/");
        conf.set("fs.viewfs.mounttable.default.link./data/a/hot", "hdfs://two");
        conf.set("fs.viewfs.mounttable.other.linkFallback", "hdfs://three/rest");
        let behind = |conf: &HadoopConf, text| {
            conf.behind_mounts(&Url::parse(text).unwrap()).map(|url| url.to_string())
        };
        for (url, target) in [
            ("viewfs:///data/x", Some("hdfs://one/d/x")),
            ("viewfs:///data/a/hot", Some("hdfs://two/")),
            ("viewfs:///database", None),
            ("viewfs://other/data/x", Some("hdfs://three/rest/data/x")),
            ("hdfs://one/data", Some("hdfs://one/data")),
        ] {
            assert_eq!(behind(&conf, url).as_deref(), target, "{url}");
        }
        let table = MountTable::of(&Url::parse("viewfs:///").unwrap(), &conf);
        assert_eq!(table.route("/data/*").unwrap().back("/d/x"), "/data/x");
        assert!(table.is_above_a_mount("/") && !table.is_above_a_mount("/data/a/hot"));
        conf.set("fs.viewfs.mounttable.other.linkRegex.^/(?<name>.*)", "hdfs://four/$name");
        assert_eq!(behind(&conf, "viewfs://other/data/x"), None);
    }
}
