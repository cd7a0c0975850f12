//! Packing many small libraries into a few archives.
//!
//! A node pays for each resource on first use and a little on every start. But an archive is sent
//! whole when one member changes, so members must stay in theirs from one build to the next.

use std::collections::BTreeMap;

use anyhow::Result;
use firepot_content::Blob;
use firepot_spark::{App, Library, Location, Resource};

/// Up to this many libraries are not worth an archive.
const FEW: usize = 8;

/// Moves the libraries to the head of `jars`, in their order, as paths into the archives.
pub fn group_libraries(app: &mut App) -> Result<()> {
    let libraries = app.libraries.clone();
    app.list_libraries()?;
    let mut groups: BTreeMap<usize, Vec<(usize, &Library)>> = BTreeMap::new();
    for (index, library) in libraries.iter().enumerate().filter(|_| libraries.len() > FEW) {
        if let Some(group) = app.jars[index].blob()?.and_then(|blob| library.group(blob.size)) {
            groups.entry(group).or_default().push((index, library));
        }
    }
    for (number, members) in groups {
        let link = format!("__firepot_libraries_{number}__");
        let files = members.iter().map(|(_, library)| (library.name.clone(), library.path.clone()));
        let archive = Blob::tar(format!("libraries-{number}.tar"), files)?;
        for (index, library) in members {
            // Spark fills in variables in `local:` paths, on each container.
            app.jars[index] = Location::Node(format!("/$PWD/{link}/{}", library.name)).into();
        }
        app.library_archives
            .push(Resource { location: Location::Made(archive), alias: Some(link) });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use firepot_spark::Language;

    use super::*;

    fn grouped(folder: &std::path::Path, count: usize) -> App {
        let mut app = App::new(Language::Jvm, Location::Node("/app.jar".into()).into());
        for number in 0..count {
            let name = format!("lib{number}.jar");
            std::fs::write(folder.join(&name), &name).unwrap();
            app.libraries.push(Library {
                identity: format!("x:{number}"),
                path: folder.join(&name),
                name,
                volatile: number == 1,
            });
        }
        group_libraries(&mut app).unwrap();
        app
    }

    #[test]
    fn order_is_kept_and_a_new_library_changes_one_archive() {
        let folder = tempfile::tempdir().unwrap();
        let (before, after) = (grouped(folder.path(), 40), grouped(folder.path(), 41));
        assert!(
            after
                .jars
                .iter()
                .enumerate()
                .all(|(number, jar)| jar.file_name() == format!("lib{number}.jar"))
        );
        assert!(matches!(after.jars[1].location, Location::Made(_)), "a snapshot stays apart");
        let sizes = |app: &App| {
            app.library_archives
                .iter()
                .map(|archive| archive.blob().unwrap().unwrap().size)
                .collect::<Vec<_>>()
        };
        assert_eq!(
            sizes(&before).iter().zip(sizes(&after)).filter(|(old, new)| *old != new).count(),
            1
        );
        assert!(grouped(folder.path(), FEW).library_archives.is_empty());
    }
}
