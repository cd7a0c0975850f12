//! `firepot shell`: pyspark or spark-shell with the project's code and dependencies.

use anyhow::Result;
use firepot_launch::run_shell;
use firepot_report::refuse;
use firepot_spark::{ClusterManager, FLAGS, Master, Settings, Start, Warming};

use crate::prepare::Purpose;
use crate::run::start;
use crate::{Firepot, Request};

impl Firepot {
    /// Returns the shell's exit code.
    pub fn shell(&self, request: &Request) -> Result<u8> {
        let mut prepared = self.prepare(&in_client_mode(request)?, Purpose::Shell)?;
        let submission = &prepared.submission;
        let manager = self.manager(&submission.settings, &submission.environment)?;
        prepared.warm.warming = Warming::Use;
        if submission.master != Master::Local {
            self.pack_for_cluster(&mut prepared)?;
        }
        self.warm_cluster(manager.as_ref(), &mut prepared.submission, &mut prepared.warm);
        let start = start(manager.as_ref(), &mut prepared.submission, &mut prepared.outcome)?;
        if prepared.submission.master == Master::Kubernetes {
            self.equip_client(&mut prepared)?;
        }
        let java = self.choose_java(&mut prepared)?;
        let mut write_log = None;
        if let Some(project) = &prepared.python {
            write_log =
                Some(project.run_in_place(&mut prepared.submission.environment, &self.cache)?);
            self.choose_python(&mut prepared)?;
            self.warm_python(&mut prepared.submission, &prepared.warm);
            prepared.use_own_front_end();
        }
        let exit_code = run_shell(&java, &mut prepared.submission, &self.cache)?;
        if let Some((project, log)) = prepared.python.as_ref().zip(write_log) {
            project.record_writes(&log, &self.cache);
        }
        if let (Start::OnClient { tag: Some(tag) }, 1..) = (start, exit_code) {
            kill_abandoned(manager.as_ref(), &tag)?;
        }
        self.tidy(manager.as_ref());
        self.train_later(&prepared.warm);
        Ok(exit_code)
    }
}

/// A shell's driver is here, even where the target's jobs run in cluster mode.
fn in_client_mode(request: &Request) -> Result<Request> {
    let given = Settings::given(&Settings::default(), &request.options);
    if given.get("spark.submit.deployMode").is_some_and(|mode| mode != "client") {
        refuse!("a shell's driver runs on this machine"; "leave out --deploy-mode");
    }
    let mut request = request.clone();
    FLAGS
        .iter()
        .filter(|flag| flag.name == "deploy-mode")
        .for_each(|flag| request.options.set_flag(flag, "client"));
    Ok(request)
}

/// A driver that died before it was connected leaves its application waiting for it.
fn kill_abandoned(manager: &dyn ClusterManager, tag: &str) -> Result<()> {
    let Some(runs) = manager.runs() else { return Ok(()) };
    let mut live = runs.list(Some(tag))?.into_iter().filter(|run| !run.state.has_ended());
    live.try_for_each(|run| runs.kill(&run.id).map(drop))
}
