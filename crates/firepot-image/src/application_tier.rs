//! The dependency and application tiers.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use firepot_content::{Blob, Effort, Member};
use firepot_jvm::{Jar, jar_for_long_class_path};
use firepot_spark::{App, Language, Library, Location, Resource, safe_file_name};

use crate::draft::{Draft, Files, refuse_secret, users_file};

const APPLICATION: &str = "/opt/firepot/app";
const LIBRARIES: &str = "/opt/firepot/lib";
pub(crate) const APPLICATION_LAYER: &str = "application";
pub(crate) const PROJECT: &str = "/opt/firepot/project";
/// With the groups and the base, well under the 127 layers that an overlay file system takes.
const MOST_OWN_LAYERS: usize = 32;

/// Nothing lies in Spark's work folder, where the driver deletes a file before it copies it.
pub struct ApplicationTier {
    layers: Vec<(String, Effort, Files)>,
    class_path: Vec<String>,
    python_path: Vec<String>,
    variables: Vec<(String, String)>,
}

impl ApplicationTier {
    /// Takes the code out of `app`, leaving `local:` paths into the image. `project` has a Python
    /// project's files by relative path, and the variable that tells its launcher where they are.
    pub fn take_from(
        app: &mut App,
        project: Option<(Vec<(String, PathBuf)>, &str)>,
    ) -> Result<Self> {
        let mut libraries = std::mem::take(&mut app.libraries);
        for jar in std::mem::take(&mut app.jars) {
            match jar
                .blob()?
                .and_then(|blob| Some((safe_file_name(&blob.name), blob.path()?.to_owned())))
            {
                Some((name, path)) => libraries.push(Library {
                    identity: name.clone(),
                    volatile: name.contains("SNAPSHOT"),
                    name,
                    path,
                }),
                None => app.jars.push(jar),
            }
        }
        let mut tier = Self {
            layers: library_layers(&libraries)?,
            class_path: Vec::new(),
            python_path: Vec::new(),
            variables: Vec::new(),
        };
        let mut own = Files::new();
        let mut take = |resource: &mut Resource| {
            let Some(blob) = resource.blob()? else { return anyhow::Ok(None) };
            if let Some(jar) = blob.path().filter(|_| blob.name.ends_with(".jar"))
                && let Some(entry) = Jar::open(jar)?.find_credentials()
            {
                return refuse_secret(&format!("{entry} in {}", blob.name));
            }
            let path = format!("{APPLICATION}/{}", safe_file_name(&blob.name));
            own.insert(path.clone(), Member::File(blob, 0o644));
            resource.location = Location::Node(path.clone());
            Ok(Some(path))
        };
        // The application comes first and in the libraries' class loader, as in one fat jar.
        tier.class_path.extend(take(&mut app.primary)?.filter(|_| app.language == Language::Jvm));
        tier.class_path
            .extend(libraries.iter().map(|library| format!("{LIBRARIES}/{}", library.name)));
        for file in &mut app.py_files {
            // A package with Python code is among the libraries already.
            let path = file.blob()?.and_then(|blob| blob.path().map(PathBuf::from));
            let place = match libraries.iter().find(|library| Some(&library.path) == path.as_ref())
            {
                Some(library) => Some(format!("{LIBRARIES}/{}", library.name)),
                None => take(file)?,
            };
            if let Some(place) = place {
                let entry = if place.ends_with(".py") { APPLICATION } else { &place };
                tier.python_path.push(entry.to_owned());
                file.location = Location::Node(place);
            }
        }
        if let Some((files, variable)) = project {
            for (name, path) in files {
                own.insert(format!("{PROJECT}/{name}"), users_file(&path)?);
            }
            tier.variables.push((variable.to_owned(), PROJECT.to_owned()));
        }
        tier.layers.push((APPLICATION_LAYER.to_owned(), Effort::Compress, own));
        Ok(tier)
    }

    /// Takes the code off the image's class path, and returns the libraries as `local:` jars.
    pub fn leave_to_spark(&mut self) -> Vec<Resource> {
        let libraries = self.class_path.drain(..).filter(|path| path.starts_with(LIBRARIES));
        libraries.map(|path| Location::Node(path).into()).collect()
    }

    pub(crate) fn add_to(&self, draft: &mut Draft) -> Result<()> {
        let mut class_path = self.class_path.clone();
        if let Some(jar) = jar_for_long_class_path(&class_path)? {
            class_path = vec![format!("{LIBRARIES}/{}", jar.name)];
            let file = (class_path[0].clone(), Member::File(jar, 0o644));
            draft.add_layer("class path", Effort::Store, [file].into());
        }
        self.layers
            .iter()
            .for_each(|(name, effort, files)| draft.add_layer(name, *effort, files.clone()));
        self.variables.iter().for_each(|(name, value)| draft.set(name, value));
        // The one variable that puts jars after Spark's on both driver and executors.
        draft.prepend("SPARK_DIST_CLASSPATH", &class_path);
        // Spark 3 does not put `local:` py-files on its executors' path.
        draft.prepend("PYTHONPATH", &self.python_path);
        Ok(())
    }
}

/// Large releases alone, small ones in their groups, then each snapshot or sibling, as far as the
/// budget of layers goes.
fn library_layers(libraries: &[Library]) -> Result<Vec<(String, Effort, Files)>> {
    let mut sized = libraries
        .iter()
        .map(|library| Ok((library, Blob::from_file("", &library.path)?)))
        .collect::<Result<Vec<_>>>()?;
    sized.sort_by_key(|(_, blob)| Reverse(blob.size));
    let mut layers: BTreeMap<(bool, String), Files> = BTreeMap::new();
    let mut budget = 0..MOST_OWN_LAYERS;
    for (library, blob) in sized {
        let name = match library.group(blob.size) {
            Some(group) => format!("libraries {group}"),
            None if budget.next().is_some() => library.name.clone(),
            None if library.volatile => "other snapshots".to_owned(),
            None => format!("libraries {}", library.group(0).unwrap_or_default()),
        };
        layers
            .entry((library.volatile, name))
            .or_default()
            .insert(format!("{LIBRARIES}/{}", library.name), Member::File(blob, 0o644));
    }
    Ok(layers.into_iter().map(|((_, name), files)| (name, Effort::Store, files)).collect())
}
