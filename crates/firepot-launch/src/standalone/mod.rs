//! Cluster mode on a standalone master: over REST where that is on, else by Spark's own client.

mod clean_up;
mod client;
mod delivery;
mod log;
mod masters;
mod monitor;
mod request;
mod rest;
mod runs;
mod staging;

use std::cell::{Cell, OnceCell};
use std::time::Instant;

use anyhow::Result;
use firepot_content::{Cache, Chore, Cleaned};
use firepot_report::{interrupt, note, refuse};
use firepot_spark::{
    ClusterManager, Environment, Language, Preview, Runs, Runtime, Settings, Shipment, Start,
    Started, Submission,
};
use firepot_store::STORE_KEY;

use self::client::SparkClient;
use self::masters::{Masters, REST_KEY};
use self::request::{create_request, needs_jvm};
use self::rest::{NoAnswer, Reply, Rest};
use crate::named_store::NamedStore;

const WAIT_KEY: &str = "spark.standalone.submit.waitAppCompletion";
const JAVA_OPTIONS_KEY: &str = "spark.driver.extraJavaOptions";

pub struct Standalone<'a> {
    masters: Masters,
    settings: Settings,
    environment: Environment,
    cache: &'a Cache,
    is_drop_in: bool,
    rest: OnceCell<Rest>,
    store: OnceCell<NamedStore>,
    /// The answer to a submission over REST.
    created: OnceCell<Reply>,
    /// The client that a submission was handed to, and its Spark.
    client: Cell<Option<SparkClient>>,
    runtime: OnceCell<Runtime>,
}

impl<'a> Standalone<'a> {
    /// The setting that makes spark-submit wait for the driver's end.
    pub const WAIT_KEY: &'static str = WAIT_KEY;

    pub fn new(settings: &Settings, environment: &Environment, cache: &'a Cache) -> Result<Self> {
        Ok(Self {
            masters: Masters::of(settings)?,
            settings: settings.clone(),
            environment: environment.clone(),
            cache,
            is_drop_in: false,
            rest: OnceCell::new(),
            store: OnceCell::new(),
            created: OnceCell::new(),
            client: Cell::new(None),
            runtime: OnceCell::new(),
        })
    }

    /// For `submit`: adds nothing to the job, goes on without a store, and leaves the starting of
    /// Spark's client to the caller.
    pub fn drop_in(self, is_drop_in: bool) -> Self {
        Self { is_drop_in, ..self }
    }

    fn rest(&self) -> Result<&Rest> {
        match self.rest.get() {
            Some(rest) => Ok(rest),
            None => {
                Rest::new(self.masters.for_questions()).map(|rest| self.rest.get_or_init(|| rest))
            }
        }
    }

    /// The active master, if the URL names its REST port.
    ///
    /// A port that is only configured will not do: spark-submit would use its RPC then, which
    /// gives the driver other environment variables.
    fn rest_for_submitting(&self) -> Result<Option<Rest>> {
        if !self.masters.names_rest {
            return Ok(None);
        }
        let rest = Rest::new(self.masters.named.clone())?;
        match rest.find_active() {
            Ok(()) => Ok(Some(rest)),
            Err(NoAnswer::NoServer(_)) => Ok(None),
            Err(error) => Err(error.explain()),
        }
    }

    /// Spark's RPC client gives up if any master is down, so it hears only of the others.
    fn skip_dead_masters(&self, settings: &mut Settings) -> Result<()> {
        let listening = self.masters.listening()?;
        if listening.len() < self.masters.named.len() {
            settings.derive("spark.master", format!("spark://{}", listening.join(",")));
            // The driver must know them all, to survive the next failover.
            prepend_java_options(settings, &format!("-Dspark.master={}", self.masters.url));
        }
        Ok(())
    }

    fn submit(&self, rest: &Rest, submission: &mut Submission, began: Instant) -> Result<Started> {
        let delivered = self.deliver(submission, true)?;
        let (shipment, shipping_time) = (delivered.shipment, began.elapsed());
        let create = || {
            interrupt::check()?;
            rest.create(&create_request(submission)?)
        };
        let reply = create().inspect_err(|_| self.withdraw(&delivered))?;
        let id = self.created.get_or_init(|| reply).submission_id.clone();
        self.hold_for_driver(&id, submission, delivered);
        Ok(Started { start: Start::Accepted(id), shipment, shipping_time })
    }

    fn hand_over(&self, submission: &mut Submission, began: Instant) -> Result<Started> {
        let shipment = self.deliver(submission, false)?.shipment;
        let shipping_time = began.elapsed();
        if self.is_drop_in {
            return Ok(Started { start: Start::OnClient { tag: None }, shipment, shipping_time });
        }
        interrupt::check()?;
        self.runtime.get_or_init(|| submission.runtime.clone());
        let (client, id) = SparkClient::submit(submission.clone(), self.cache)?;
        self.client.set(Some(client));
        Ok(Started { start: Start::Accepted(id), shipment, shipping_time })
    }
}

fn prepend_java_options(settings: &mut Settings, options: &str) {
    let all = format!("{options} {}", settings.get(JAVA_OPTIONS_KEY).unwrap_or_default());
    settings.derive(JAVA_OPTIONS_KEY, all.trim());
}

fn check_language(submission: &Submission) -> Result<()> {
    if submission.app.language != Language::Jvm {
        refuse!("a standalone master runs only JVM applications in cluster mode"; "use --deploy-mode client");
    }
    Ok(())
}

impl ClusterManager for Standalone<'_> {
    fn preview(&self, submission: &Submission) -> Result<Preview> {
        check_language(submission)?;
        self.preview_delivery(submission.app.clone())
    }

    fn publish(&self, submission: &mut Submission) -> Result<Shipment> {
        check_language(submission)?;
        self.store()?.publish(submission, self.cache)
    }

    fn start(&self, submission: &mut Submission) -> Result<Started> {
        check_language(submission)?;
        let (began, rest) = (Instant::now(), self.rest_for_submitting()?);
        let Submission { settings, runtime, .. } = submission;
        if !self.is_drop_in && (runtime.line < (4, 0) || rest.is_none()) {
            // A driver on Java 17 needs them, and only Spark 4's REST server adds them.
            prepend_java_options(settings, &runtime.module_options.join(" "));
        }
        let reason = match (&rest, needs_jvm(submission)?) {
            (Some(rest), None) => return self.submit(rest, submission, began),
            (Some(_), Some(reason)) => reason,
            (None, _) => {
                self.skip_dead_masters(&mut submission.settings)?;
                match self.masters.names_rest {
                    true => "--master names no REST port".to_owned(),
                    false => format!("{REST_KEY} is not true"),
                }
            }
        };
        if self.masters.names_rest {
            submission.settings.derive(REST_KEY, rest.is_some().to_string());
        }
        note(format!("handing over to Spark's own client, since {reason}"));
        self.hand_over(submission, began)
    }

    fn runs(&self) -> Option<&dyn Runs> {
        Some(self)
    }

    fn tidy(&self) {
        let Some(named) = self.store.get() else { return };
        named.store.tidy(self);
        if self.masters.suggest_rest() {
            self.clear_staging();
        }
    }

    fn clean(&self, chore: &Chore) -> Result<Option<Cleaned>> {
        self.settings.get(STORE_KEY).map(|_| self.clean_store(chore)).transpose()
    }
}
