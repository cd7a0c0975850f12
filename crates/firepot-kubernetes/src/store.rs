//! Telling the store which runs have ended, and cleaning it on demand.

use anyhow::Result;
use firepot_content::{Chore, Cleaned, Task};
use firepot_hadoop::{HadoopConf, open_file_system};
use firepot_store::{Fate, Holder, Store, Witness};

use crate::Kubernetes;
use crate::names::is_name;
use crate::pod_status::status;
use crate::upload::RunFolder;

const HOLDER_KIND: &str = "kubernetes-pod";

impl Kubernetes<'_> {
    /// The pod that will carry `tag`.
    pub(crate) fn holder(&self, tag: &str) -> Holder {
        Holder {
            kind: HOLDER_KIND.to_owned(),
            cluster: self.api.cluster.clone(),
            id: format!("{}:{tag}", self.namespace),
        }
    }

    pub(crate) fn clean_store_and_uploads(&self, chore: &Chore) -> Result<Option<Cleaned>> {
        let conf = HadoopConf::for_spark(&self.settings, &self.environment)?;
        let clean = |root| {
            // Without the cluster's answers, everything would be kept and nothing said.
            self.drivers_tagged(&self.namespace, "none")?;
            Store::new(open_file_system(&root, &conf)?, root).clean(chore, self)
        };
        let mut cleaned = Store::named(&self.settings, &conf)?.map(clean).transpose()?;
        if let (Task::Sweep(_), Some(path)) = (&chore.task, RunFolder::upload_path(&self.settings)?)
        {
            let swept = self.sweep_uploads(&self.run_folder(&path, "", &conf)?, chore.dry_run)?;
            let alone = Cleaned { place: path.to_string(), items: Vec::new(), bytes_kept: Some(0) };
            cleaned.get_or_insert(alone).items.extend(swept);
        }
        Ok(cleaned)
    }
}

impl Witness for Kubernetes<'_> {
    fn fate(&self, holder: &Holder) -> Fate {
        let is_ours = holder.kind == HOLDER_KIND && holder.cluster == self.api.cluster;
        let names = holder.id.split_once(':');
        let names = names.filter(|(namespace, tag)| is_ours && is_name(namespace) && is_name(tag));
        let Some(Ok(pods)) = names.map(|(namespace, tag)| self.drivers_tagged(namespace, tag))
        else {
            return Fate::Unknown;
        };
        let ends = pods.iter().map(status).map(|run| {
            run.state.has_ended().then_some(run.ended_at.unwrap_or_default() as u64 / 1000)
        });
        match ends.collect::<Option<Vec<u64>>>() {
            Some(ends) => ends.into_iter().max().map_or(Fate::Unheard, Fate::Ended),
            None => Fate::Live,
        }
    }
}
