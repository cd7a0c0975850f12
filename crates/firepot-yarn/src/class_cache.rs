//! Which class cache a job's containers get: the one that the store pins, else this machine's.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use firepot_content::{Cache, Digest, Piece};
use firepot_runtime::own_java;
use firepot_spark::{Location, Submission, Warming, Warmth};
use firepot_store::{Holder, Pin, Store};
use firepot_warm::{FILE_NAME, Jvm, RECIPE, Site, Slot};

use crate::Yarn;
use crate::delivery::SparkFiles;
use crate::warm_start::{ARCHIVE_NAME, archive, check_precedence, use_class_cache};

const JAVA_KEYS: [&str; 2] = ["spark.yarn.appMasterEnv.JAVA_HOME", "spark.executorEnv.JAVA_HOME"];

/// Stands for firepot's archive of this Spark. Only there are the jars' times known.
fn spark_key(submission: &Submission, cache: &Cache) -> Result<Digest> {
    match SparkFiles::of(submission)?.archive.map(|archive| archive.location) {
        Some(Location::Made(tar)) => Ok(Digest::of_key(&(RECIPE, cache.piece(tar)?.digest))),
        _ => bail!(
            "spark.yarn.archive or spark.yarn.jars is set, and firepot has no cache for those jars"
        ),
    }
}

/// The JVM on this machine that the nodes are taken to have too.
fn likely_jvm(Submission { settings, environment, runtime, .. }: &Submission) -> Result<Jvm> {
    let named = JAVA_KEYS.iter().find_map(|key| settings.get(key)).map(PathBuf::from);
    let home = named.or_else(|| own_java(environment)).filter(|home| home.is_dir());
    let jvm = Jvm::at(&home.context("this machine does not have the nodes' Java")?)?;
    ensure!(
        runtime.java_versions().contains(&jvm.version),
        "this machine's Java cannot run this Spark"
    );
    Ok(jvm)
}

/// The slot of the cache that this machine trains for YARN's containers, and its JVM.
pub fn container_slot<'a>(submission: &Submission, cache: &'a Cache) -> Result<(Slot<'a>, Jvm)> {
    let (key, jvm) = (spark_key(submission, cache)?, likely_jvm(submission)?);
    Ok((slot_for(&key, &jvm, cache), jvm))
}

fn slot_for<'a>(key: &Digest, jvm: &Jvm, cache: &'a Cache) -> Slot<'a> {
    Slot::new(Digest::of_key(&(key, &jvm.build)), cache)
}

impl Yarn<'_> {
    pub(crate) fn add_class_cache(
        &self,
        submission: &mut Submission,
        warming: Warming,
    ) -> Result<Warmth> {
        let (key, store) = (spark_key(submission, self.cache)?, self.own_store(submission)?);
        check_precedence(submission, &key, self.cache)?;
        let pins = store.pins(&key)?;
        let on_nodes = self.nodes_jvm(submission);
        for pin in pins.iter().rev().filter(|pin| pin.jvm == on_nodes) {
            if let Some(path) = self.fetch(pin, None, store)? {
                use_class_cache(submission, &path)?;
                return Ok(Warmth::InUse("the nodes' own Java".to_owned()));
            }
        }
        let jvm = likely_jvm(submission)?;
        let slot = slot_for(&key, &jvm, self.cache);
        let (own, mut pinned) = (slot.find()?, None);
        for pin in pins.iter().filter(|pin| pin.jvm == jvm.build.short()) {
            if pinned.is_none() {
                pinned = self.fetch(pin, own.as_deref(), store)?;
            }
        }
        let lay_out = |folder: &Path| Site::as_a_container(&jvm, &submission.runtime, folder);
        let path = match pinned {
            Some(path) => path,
            None => {
                let Some(path) = slot.obtain(warming, lay_out)? else {
                    return Ok(Warmth::Untrained);
                };
                if warming >= Warming::Use {
                    store.pin(&key, jvm.build.short(), &self.piece_of(&path)?.digest)?;
                }
                path
            }
        };
        use_class_cache(submission, &path)?;
        Ok(Warmth::InUse(format!("nodes with this machine's {}", jvm.name)))
    }

    /// Stores a cache that a container trained, in place of every earlier one for these nodes.
    pub fn pin_for_nodes(&self, submission: &Submission, trained: &Path) -> Result<()> {
        let (piece, store) = (self.piece_of(trained)?, self.own_store(submission)?);
        store.provide(&store.survey(vec![piece.clone()])??, &Holder::this_process())?;
        store.pin(
            &spark_key(submission, self.cache)?,
            &self.nodes_jvm(submission),
            &piece.digest,
        )?;
        Slot::new(piece.digest, self.cache).fill(|_| Ok(trained.to_owned())).map(drop)
    }

    /// Fails, with the reason, if the job could use no class cache.
    pub fn store_for_class_cache(&self, submission: &Submission) -> Result<&Store> {
        spark_key(submission, self.cache).and_then(|_| self.own_store(submission))
    }

    fn own_store(&self, submission: &Submission) -> Result<&Store> {
        match self.act_for(submission)? {
            Some(reason) => bail!("there is no store, since {reason}"),
            None => self.store(),
        }
    }

    /// A store may serve several clusters, and a job may choose among a node's JVMs.
    fn nodes_jvm(&self, submission: &Submission) -> String {
        let homes = JAVA_KEYS.map(|key| submission.settings.get(key));
        format!("nodes{}", Digest::of_key(&(&self.manager.address, homes)).short())
    }

    fn piece_of(&self, class_cache: &Path) -> Result<Piece> {
        self.cache.piece(archive(class_cache)?)
    }

    /// The pinned cache as a file here, so that it can be sent again if a sweep takes it.
    fn fetch(&self, pin: &Pin, own: Option<&Path>, store: &Store) -> Result<Option<PathBuf>> {
        if let Some(own) = own
            && self.piece_of(own)?.digest == pin.piece
        {
            return Ok(Some(own.to_owned()));
        }
        let slot = Slot::new(pin.piece.clone(), self.cache);
        if let Some(path) = slot.find()? {
            return Ok(Some(path));
        }
        let Some(stored) = store.open_piece(&pin.piece, ARCHIVE_NAME)? else { return Ok(None) };
        let unpack = |scratch: &Path| {
            let (path, mut tar) = (
                scratch.join(FILE_NAME),
                tar::Archive::new(io::BufReader::with_capacity(1 << 20, stored)),
            );
            io::copy(
                &mut tar.entries()?.next().context("it is empty")??,
                &mut File::create(&path)?,
            )?;
            ensure!(self.piece_of(&path)?.digest == pin.piece, "it is damaged");
            Ok(path)
        };
        slot.fill(unpack).map(Some).context("cannot read the store's class cache")
    }
}
