//! What a command did, for its closing line and for `--json`.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use firepot_check::explain::Explanation;
use firepot_environment::PythonEnvironment;
use firepot_python::PythonProject;
use firepot_report::{bytes, count, duration};
use firepot_spark::{RunState, Shipment, Submission};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Build,
    /// Finding or fetching Spark, Java and Python.
    Runtime,
    Check,
    Ship,
    Submit,
    Run,
}

#[derive(Clone, Debug, Serialize)]
pub struct AppSummary {
    pub main: String,
    pub spark: String,
    pub spark_home: String,
    /// The jars that ship beside the application's own.
    pub libraries: Vec<String>,
    /// A Python project's files.
    pub files: Vec<String>,
    pub environment: Option<EnvironmentSummary>,
}

#[derive(Clone, Debug, Serialize)]
pub struct EnvironmentSummary {
    pub python: String,
    pub system: String,
    /// Each with its version.
    pub packages: Vec<String>,
}

impl From<&PythonEnvironment> for EnvironmentSummary {
    fn from(environment: &PythonEnvironment) -> Self {
        Self {
            python: format!("3.{}", environment.python),
            system: environment.system.to_string(),
            packages: environment.listing(),
        }
    }
}

impl AppSummary {
    pub(crate) fn of(
        main: String,
        submission: &Submission,
        python: Option<&PythonProject>,
    ) -> Self {
        Self {
            main,
            spark: submission.runtime.version.clone(),
            spark_home: submission.runtime.home.display().to_string(),
            libraries: submission
                .app
                .libraries
                .iter()
                .map(|library| library.name.clone())
                .collect(),
            files: python.iter().flat_map(|project| project.files.iter().cloned()).collect(),
            environment: None,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    /// `None` if the command runs nothing.
    pub state: Option<RunState>,
    pub exit_code: u8,
    /// The cluster's id for the run.
    pub id: Option<String>,
    pub diagnostics: Option<String>,
    pub hint: Option<String>,
    /// Why a `run` failed.
    pub explanation: Option<Explanation>,
    pub app: Option<AppSummary>,
    /// Whether the build tool was skipped; `None` if there is none.
    pub build_reused: Option<bool>,
    pub shipment: Shipment,
    pub seconds: BTreeMap<Phase, f64>,
    #[serde(skip)]
    phase_began: Instant,
}

impl Outcome {
    pub(crate) fn begin() -> Self {
        Self {
            state: None,
            exit_code: 0,
            id: None,
            diagnostics: None,
            hint: None,
            explanation: None,
            app: None,
            build_reused: None,
            shipment: Shipment::default(),
            seconds: BTreeMap::new(),
            phase_began: Instant::now(),
        }
    }

    /// Counts the time since the last phase ended towards `phase`.
    pub(crate) fn end_phase(&mut self, phase: Phase) {
        self.count_time(phase, self.phase_began.elapsed());
    }

    pub(crate) fn count_time(&mut self, phase: Phase, time: Duration) {
        *self.seconds.entry(phase).or_default() += time.as_secs_f64();
        self.phase_began += time;
    }
}

/// What was reused, what was sent, and the time per phase.
impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Shipment { pieces_reused, bytes_reused, bytes_sent, .. } = self.shipment;
        let build = (self.build_reused == Some(true)).then(|| "the build".to_owned());
        let pieces = (pieces_reused > 0)
            .then(|| format!("{} ({})", count(pieces_reused, "piece"), bytes(bytes_reused)));
        let reused = Vec::from_iter(build.into_iter().chain(pieces)).join(" and ");
        let time = |(phase, seconds): (&Phase, &f64)| {
            format!(
                "{} {}",
                format!("{phase:?}").to_lowercase(),
                duration(Duration::from_secs_f64(*seconds))
            )
        };
        let times = self.seconds.iter().map(time).collect::<Vec<_>>().join(", ");
        write!(
            formatter,
            "reused {}; sent {}; {times}",
            if reused.is_empty() { "nothing" } else { &reused },
            bytes(bytes_sent)
        )
    }
}
