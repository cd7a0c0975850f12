//! Publishing to a team's shared store, and cutting an application into pieces that match it.

use anyhow::Result;
use firepot_content::{Blob, Chore, Cleaned, Piece, map_parallel};
use firepot_report::refuse;
use firepot_spark::{App, Library, Location, Resource, Shipment, Submission};
use firepot_store::{SHARED_STORE_KEY, SharedStore};

use crate::Yarn;
use crate::delivery::SparkFiles;
use crate::grouping::group_libraries;
use crate::protocol::ListRequest;
use crate::resource_manager::explain;
use crate::submit::with_plain_name;

impl Yarn<'_> {
    /// Offers everyone Spark and the dependencies, but never the application's own code.
    pub fn share(&self, submission: &Submission) -> Result<Shipment> {
        self.prepare_to_publish(submission)?;
        let (store, mut spark) = (self.named_shared_store()?, SparkFiles::of(submission)?);
        let mut apart = submission.app.clone();
        // Snapshots and sibling modules.
        apart.libraries.retain(|library| !library.volatile);
        let mut grouped = submission.app.clone();
        group_libraries(&mut grouped)?;
        // A name that had to be changed here need not be in another project.
        let plain = apart.libraries.iter().filter_map(|library| {
            Some(Library { name: library.path.file_name()?.to_str()?.into(), ..library.clone() })
        });
        apart.libraries.extend(Vec::from_iter(plain));
        apart.list_libraries()?;
        // The archives serve those with the same libraries, and the single jars everyone else.
        let resources = apart.jars.iter().chain(&grouped.library_archives);
        let resources = resources.chain(&apart.py_files).chain(&apart.environment_archive);
        let mut blobs = blobs_of(resources.chain(spark.all().map(|file| &*file)))?;
        // Only a native submission renames a file.
        blobs.extend(blobs.clone().into_iter().map(with_plain_name));
        store.publish(self.pieces_of(&blobs)?, submission.name())
    }

    pub fn clean_shared_store(&self, chore: &Chore) -> Result<Cleaned> {
        self.check_access()?;
        let store = self.named_shared_store()?;
        let request = ListRequest { kinds: vec!["SPARK".into()], ..ListRequest::default() };
        let runs = self.manager.list(&request).map_err(explain)?;
        let live = runs.iter().filter(|run| !run.run_state().has_ended());
        store.clean(chore, live.map(|run| run.started as u64 / 1000).min())
    }

    fn named_shared_store(&self) -> Result<SharedStore> {
        if self.shared_root.as_ref() == Some(&self.store_root) {
            refuse!("the shared store is also your own, {}", self.store_root; "name another folder in {SHARED_STORE_KEY}");
        }
        let Some(store) = self.shared_store()? else {
            refuse!("no shared store is named"; "pass --conf {SHARED_STORE_KEY}=hdfs:///FOLDER");
        };
        Ok(store)
    }

    /// A library that the shared store has must stay out of an archive that it has not.
    pub(crate) fn keep_shared_libraries_apart(&self, app: &mut App) -> Result<()> {
        if self.shared_root.is_none() {
            return Ok(());
        }
        let mut grouped = app.clone();
        group_libraries(&mut grouped)?;
        let archive_of = |jar: &Resource| {
            let Location::Node(path) = &jar.location else { return None };
            let mut archives = grouped.library_archives.iter();
            archives.position(|archive| path.contains(&archive.link_name()))
        };
        let places = app.libraries.iter_mut().zip(&grouped.jars);
        let members =
            Vec::from_iter(places.filter_map(|(library, jar)| Some((archive_of(jar)?, library))));
        let mut blobs = blobs_of(&grouped.library_archives)?;
        for (_, library) in &members {
            blobs.push(Blob::from_file(&library.name, &library.path)?);
        }
        let (store, pieces) = (self.store()?, self.pieces_of(&blobs)?);
        store.ask_shared(&pieces);
        let (archives, jars) = pieces.split_at(grouped.library_archives.len());
        for ((archive, library), jar) in members.into_iter().zip(jars) {
            // No archive takes a volatile library.
            library.volatile = store.shares(jar) && !store.shares(&archives[archive]);
        }
        Ok(())
    }

    fn pieces_of(&self, blobs: &[Blob]) -> Result<Vec<Piece>> {
        map_parallel(blobs, |blob| self.cache.piece(blob.clone()))
    }
}

/// Of those that are files on this machine.
fn blobs_of<'a>(resources: impl IntoIterator<Item = &'a Resource>) -> Result<Vec<Blob>> {
    let files = resources.into_iter().filter(|resource| !resource.is_folder_here());
    files.filter_map(|resource| resource.blob().transpose()).collect()
}
