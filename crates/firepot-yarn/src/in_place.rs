//! Files that already lie on the cluster's file system, and are used where they are.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use firepot_hadoop::{FileSystem, HadoopConf, Stat, explain_failure};
use firepot_report::{refuse, warn};
use firepot_spark::{Location, Url};

use crate::links::{Link, Placed};

/// The files that a glob matches, in order of path.
pub(crate) fn matches(url: &Url, files: &dyn FileSystem) -> Result<Vec<Location>> {
    let mut found = files.glob(&url.path).map_err(|error| explain_failure(error, "list", url))?;
    found.retain(|found| !found.is_folder);
    found.sort_by(|left, right| left.path.cmp(&right.path));
    if found.is_empty() {
        warn(format!("{url} matches no file"));
    }
    Ok(found.into_iter().map(|found| Location::Remote(url.with_path(found.path))).collect())
}

/// One answer per link; `None` for those that are on this machine.
pub(crate) fn look_up(
    links: &[Link],
    files: &dyn FileSystem,
    conf: &HadoopConf,
) -> Result<Vec<Option<Placed>>> {
    let urls = links.iter().map(|link| match &link.source {
        Location::Remote(url) => conf.qualify(url).map(Some),
        _ => Ok(None),
    });
    let urls = urls.collect::<Result<Vec<Option<Url>>>>()?;
    let paths: BTreeSet<&str> =
        urls.iter().flatten().flat_map(|url| url.ancestors().chain([&*url.path])).collect();
    let paths: Vec<String> = paths.into_iter().map(String::from).collect();
    let mut stats: HashMap<&str, Stat> = HashMap::new();
    for (path, stat) in paths.iter().zip(files.stat_all(&paths)) {
        let url = || conf.default_file_system().map(|root| root.with_path(path));
        match stat {
            Ok(stat) => stats.extend(stat.map(|stat| (path.as_str(), stat))),
            Err(error) => return Err(explain_failure(error, "read", &url()?)),
        }
    }
    let place = |(link, url): (&Link, Option<Url>)| {
        let Some(url) = url else { return Ok(None) };
        let Some(stat) = stats.get(&*url.path) else {
            refuse!("{url} does not exist"; "check the path, or pass a file on this machine");
        };
        // A node shares a public file among users, and checks this claim when it fetches one.
        let others_may =
            |path: &str, bit: u32| stats.get(path).is_some_and(|stat| stat.mode & bit != 0);
        let is_public =
            others_may(&url.path, 0o4) && url.ancestors().all(|folder| others_may(folder, 0o1));
        Ok(Some(Placed {
            link: link.clone(),
            size: stat.size,
            modified: stat.modified,
            is_public,
            url,
        }))
    };
    links.iter().zip(urls).map(place).collect()
}
