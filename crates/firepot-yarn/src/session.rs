//! One user's access to a cluster: its ResourceManager, their staging folder and their store.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use firepot_hadoop::{FileSystem, HadoopConf, open_file_system};
use firepot_report::{refuse, warn};
use firepot_spark::{Environment, Settings, Url};
use firepot_store::{SHARED_STORE_KEY, SharedStore, Store};

use crate::hand_over::is_same_file_system;
use crate::resource_manager::ResourceManager;

/// A file in a staging folder that was asked to outlive its run.
pub(crate) const PRESERVED_MARK: &str = "preserved";

pub struct Session {
    pub(crate) conf: HadoopConf,
    pub(crate) manager: ResourceManager,
    pub(crate) user: String,
    /// The user's folder, which holds `.sparkStaging` and the default store.
    pub(crate) home: Url,
    pub(crate) store_root: Url,
    pub(crate) shared_root: Option<Url>,
    pub(crate) keeps_staging: bool,
    files: OnceLock<Arc<dyn FileSystem>>,
    pub(crate) store: OnceLock<Store>,
}

impl Session {
    pub(crate) fn new(settings: &Settings, environment: &Environment) -> Result<Self> {
        let folders = environment.hadoop_conf_folders();
        if !folders.iter().any(|folder| folder.is_dir()) {
            let problem =
                folders.first().map_or("HADOOP_CONF_DIR is not set".to_owned(), |folder| {
                    format!("{} is not a folder", folder.display())
                });
            refuse!("cannot find the YARN cluster: {problem}"; "set HADOOP_CONF_DIR to the folder with its core-site.xml and yarn-site.xml");
        }
        let mut conf = HadoopConf::for_spark(settings, environment)?;
        conf.replication = settings.number("spark.yarn.submit.file.replication")?;
        let user = conf.user()?;
        let home = match settings.get("spark.yarn.stagingDir") {
            Some(folder) => conf.resolve(folder)?.join(&user),
            None => conf.home_folder()?,
        };
        Ok(Self {
            manager: ResourceManager::new(&conf)?,
            store_root: Store::named(settings, &conf)?.unwrap_or_else(|| home.join(".firepot")),
            shared_root: shared_root(settings, &conf)?,
            keeps_staging: settings.boolean("spark.yarn.preserve.staging.files")? == Some(true),
            files: OnceLock::new(),
            store: OnceLock::new(),
            conf,
            user,
            home,
        })
    }

    pub(crate) fn staging_files(&self) -> Result<&dyn FileSystem> {
        Ok(self.shared_files()?.as_ref())
    }

    fn shared_files(&self) -> Result<&Arc<dyn FileSystem>> {
        match self.files.get() {
            Some(files) => Ok(files),
            None => open_file_system(&self.home, &self.conf)
                .map(|files| self.files.get_or_init(|| files)),
        }
    }

    pub(crate) fn files_at(&self, url: &Url) -> Result<Arc<dyn FileSystem>> {
        if is_same_file_system(url, &self.home) {
            self.shared_files().cloned()
        } else {
            open_file_system(url, &self.conf)
        }
    }

    pub(crate) fn store(&self) -> Result<&Store> {
        if let Some(store) = self.store.get() {
            return Ok(store);
        }
        let store = Store::new(self.files_at(&self.store_root)?, self.store_root.clone());
        let store = self.shared_store()?.into_iter().fold(store, Store::borrowing_from);
        Ok(self.store.get_or_init(|| store))
    }

    pub(crate) fn shared_store(&self) -> Result<Option<SharedStore>> {
        let open = |root: &Url| Ok(SharedStore::new(self.files_at(root)?, root.clone()));
        self.shared_root.as_ref().map(open).transpose()
    }

    pub(crate) fn staging_folder(&self, id: &str) -> Url {
        self.home.join(".sparkStaging").join(id)
    }

    pub(crate) fn delete_staging(&self, id: &str) {
        let folder = self.staging_folder(id);
        if !self.keeps_staging
            && let Err(error) =
                self.staging_files().and_then(|files| Ok(files.delete(&folder.path)?))
        {
            warn(format!("cannot delete {folder}: {error}"));
        }
    }
}

/// Behind any mount, since nodes look at the modes of the real folders above it.
fn shared_root(settings: &Settings, conf: &HadoopConf) -> Result<Option<Url>> {
    let Some(text) = settings.get(SHARED_STORE_KEY).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    let root = conf.behind_mounts(&Store::locate(text, conf)?);
    let Some(root) = root.filter(|root| matches!(&*root.scheme, "hdfs" | "file")) else {
        refuse!("{SHARED_STORE_KEY} names a place whose owner firepot cannot check"; "use a folder on HDFS");
    };
    Ok(Some(root.with_path(root.path.trim_end_matches('/'))))
}
