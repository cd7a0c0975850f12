//! Cutting logs into incidents, and noting how far the application got.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::rc::Rc;

use firepot_spark::RunState;

use super::causes::{self, Cause};
use super::entry::{self, Level};
use super::incident::{Incident, Rank, Source};
use super::lines::for_each_line;
use super::{Origin, pattern};

const MOST_CONTAINERS: usize = 3;
/// YARN quotes this much of a dead container's stderr.
const QUOTED_BYTES: usize = 4096;

/// Reads any number of texts about one run.
#[derive(Default)]
pub struct Investigation {
    pub(super) incidents:
        BTreeMap<(Origin, Rank, &'static str), (Incident, Option<&'static Cause>)>,
    /// The result that a log reports, and for which attempt.
    pub(super) reported: Option<(u32, RunState)>,
    /// Whether Spark was stopped by the application itself, or by the process's exit.
    pub(super) is_stopped: bool,
    pub(super) is_exiting: bool,
    containers: Vec<String>,
    order: u64,
    open: Option<Incident>,
    log: Log,
}

/// What is known of the log being read.
#[derive(Default)]
struct Log {
    source: Rc<Source>,
    /// Whatever fails from here on fails because of the shutdown.
    is_shutting_down: bool,
    /// There spark-submit stops Spark after a failure too.
    is_on_kubernetes: bool,
    /// The last dead container that was named is the driver's.
    names_driver: bool,
    /// Bytes left of a dead container's stderr, which YARN has quoted into this log.
    quoted: usize,
}

impl Investigation {
    /// `name` labels the evidence. If it starts with a YARN container's id, that gives the attempt.
    pub fn read(&mut self, origin: Origin, name: &str, text: impl Read) -> io::Result<()> {
        self.begin(origin, name);
        for_each_line(text, |number, line| self.line(number, line))?;
        self.close();
        Ok(())
    }

    /// The last few executors' containers that YARN reported as failed.
    pub fn failed_containers(&self) -> &[String] {
        &self.containers
    }

    fn begin(&mut self, origin: Origin, name: &str) {
        self.close();
        let attempt = name.split('_').rev().nth(1).and_then(|digits| digits.parse().ok());
        let source = Source { origin, name: name.to_owned(), attempt: attempt.unwrap_or(1) };
        self.log = Log { source: Rc::new(source), ..Log::default() };
    }

    fn line(&mut self, number: u64, line: &[u8]) {
        if memchr::memchr(0x1b, line).is_some() {
            let plain = pattern!(r"\x1b(?:\[[\d;]*[A-Za-z])?").replace_all(line, b"");
            return self.line(number, &plain);
        }
        let line = entry::unwrap(line);
        let text = line.trim_ascii();
        let header = entry::header(text);
        self.log.quoted = self.log.quoted.saturating_sub(line.len());
        match header {
            // Nearly every line ends here.
            Some((Level::Info, message)) if !is_notable(message) => self.interrupt(),
            Some(_)
                if text[0] == b'{'
                    && let Some(plain) = entry::from_json(text) =>
            {
                for line in plain.lines() {
                    self.plain_line(number, line.as_bytes(), entry::header(line.as_bytes()));
                }
                self.log.quoted = 0;
            }
            _ => self.plain_line(number, line, header),
        }
    }

    fn interrupt(&mut self) {
        self.open.iter_mut().for_each(|open| open.is_interrupted = true);
    }

    fn plain_line(&mut self, number: u64, line: &[u8], header: Option<(Level, &[u8])>) {
        let text = line.trim_ascii();
        if let Some((level, message)) = header {
            self.entry(number, level, message);
        } else if text.starts_with(b"at ") {
            self.open.iter_mut().for_each(|open| _ = open.take(number, line));
        } else if !text.is_empty() && !self.heading(text) {
            self.prose(number, line, text);
        }
    }

    fn entry(&mut self, number: u64, level: Level, message: &[u8]) {
        self.note_containers(message);
        if self.log.quoted == 0 && is_notable(message) {
            self.note_progress(message);
        }
        let rank = match (rank_of(message), level) {
            (Some(rank), _) => rank,
            (None, Level::Error) => Rank::Printed,
            (None, Level::Warning) if !is_harmless(message) => Rank::Warning,
            _ => return self.interrupt(),
        };
        self.open(rank, number, message);
    }

    /// A line that starts no entry: part of a trace, or somebody's output.
    fn prose(&mut self, number: u64, line: &[u8], text: &[u8]) {
        if self.log.quoted > 0 && (text == b"." || text == b"Driver stacktrace:") {
            self.log.quoted = 0;
            self.close();
        }
        self.note_containers(text);
        let starts = pattern!(
            r#"^(?:Traceback \(most recent|Exception in thread |Exception ignored |Error: |Error occurred during init|diagnostics: [^N])"#
        );
        let starts = starts.is_match(text)
            && !self.open.as_ref().is_some_and(|open| text[0] == b'T' && continues(open));
        if !starts && self.open.as_mut().is_some_and(|open| open.take(number, line)) {
            return;
        }
        let thrown = pattern!(r"^(?:Caused by: |: )?[\w$.]*[A-Z][\w$]*(?:Exception|Error)(?::|$)");
        if let Some(state) = reported_state(text) {
            self.report(state);
        } else if self.log.source.origin == Origin::Cluster {
            self.open(Rank::Reason, number, text);
        } else if text.starts_with(b"File \"") {
            // Python reports a syntax error in the script with no `Traceback` line.
            self.open(Rank::Printed, number, b"");
            self.open.iter_mut().for_each(|open| _ = open.take(number, line));
        } else if starts || thrown.is_match(text) || causes::find(text).is_some() {
            self.open(rank_of(text).unwrap_or(Rank::Printed), number, text);
        }
    }

    /// Follows the headings that `yarn logs` writes.
    fn heading(&mut self, text: &[u8]) -> bool {
        let name = if let Some(rest) = text.strip_prefix(b"Container: container_") {
            let id = rest.split(|byte| *byte == b' ').next().unwrap_or_default();
            format!("container_{}", id[..id.len().min(64)].escape_ascii())
        } else if text.starts_with(b"LogType:") || text.starts_with(b"End of LogType:") {
            self.log.source.name.clone()
        } else {
            return false;
        };
        let origin = match name == self.log.source.name {
            true => self.log.source.origin,
            false if name.ends_with("_000001") => Origin::Driver,
            false => Origin::Executor,
        };
        self.begin(origin, &name);
        true
    }

    fn note_containers(&mut self, text: &[u8]) {
        let named = pattern!(
            r"AM Container|^Last 4096 bytes of|(?:bad node|marked as failed): (container_\w{1,64})"
        );
        let Some(found) = named.captures(text) else { return };
        match (found.get(1), found[0][0]) {
            (Some(id), _) => {
                let id = id.as_bytes().escape_ascii().to_string();
                self.containers.retain(|other| *other != id);
                self.containers.insert(0, id);
                self.containers.truncate(MOST_CONTAINERS);
                (self.log.names_driver, self.log.quoted) = (false, 0);
            }
            (None, b'A') => self.log.names_driver = true,
            (None, _) => self.log.quoted = QUOTED_BYTES,
        }
    }

    fn note_progress(&mut self, message: &[u8]) {
        let says = |words: &str| memchr::memmem::find(message, words.as_bytes()).is_some();
        if let Some(state) = reported_state(message) {
            self.report(state);
        } else if says("Got job ") {
            self.survive(|incident| incident.rank != Rank::Retried);
        } else if says(" finished: ") {
            self.survive(|incident| incident.rank > Rank::Reason);
        } else if says("Started daemon with process name") || says("ApplicationAttemptId: ") {
            let origin = if says("daemon") { Origin::Executor } else { Origin::Driver };
            self.log.source = Rc::new(Source { origin, ..Source::clone(&self.log.source) });
        } else if says("SparkKubernetesClientFactory") || says("KubernetesClusterScheduler") {
            self.log.is_on_kubernetes = true;
        } else if says("from shutdown hook") || says("Shutdown hook called") {
            self.close();
            self.log.is_shutting_down = true;
            self.is_exiting |= self.log.source.origin == Origin::Driver;
        } else if says("Driver commanded a shutdown") {
            self.close();
            self.log.is_shutting_down = true;
        } else if says("Successfully stopped SparkContext") && !self.log.is_shutting_down {
            self.is_stopped = true;
            if !self.log.is_on_kubernetes {
                // A script that prints a traceback and then stops Spark has caught it.
                self.survive(|incident| incident.lines[0].text.starts_with(b"Traceback"));
            }
        }
    }

    fn report(&mut self, state: RunState) {
        let attempt = self.log.source.attempt;
        if self.reported.is_none_or(|(latest, _)| attempt >= latest) {
            self.reported = Some((attempt, state));
        }
    }

    fn survive(&mut self, which: impl Fn(&Incident) -> bool) {
        self.close();
        for (incident, _) in self.incidents.values_mut() {
            incident.is_survived |= incident.source.name == self.log.source.name && which(incident);
        }
    }

    fn open(&mut self, rank: Rank, number: u64, text: &[u8]) {
        self.close();
        let mut source = self.log.source.clone();
        if self.log.quoted > 0 && !self.log.names_driver {
            source = Rc::new(Source { origin: Origin::Executor, ..Source::clone(&source) });
        }
        self.order += 1;
        self.open = Some(Incident::new(source, rank, self.order, number, text));
    }

    fn close(&mut self) {
        let Some(mut new) = self.open.take() else { return };
        let says = |pattern: &regex::bytes::Regex, index: usize| {
            new.lines.get(index).is_some_and(|line| pattern.is_match(&line.text))
        };
        if says(pattern!(r"^(?:Syntax|Indentation|Tab)Error"), new.root())
            && says(pattern!("^$"), 0)
        {
            new.rank = Rank::Uncaught;
        } else if says(pattern!(r#"pyspark/(?:daemon|worker)\.py""#), 1) {
            // In local mode, Python's workers share the driver's stderr.
            new.rank = new.rank.max(Rank::Retried);
        }
        if self.log.is_shutting_down && new.rank > Rank::Reason {
            return;
        }
        let cause = new.cause();
        let key = (new.source.origin, new.rank, cause.map_or("", |cause| &*cause.means));
        // A later attempt often fails on what the first left behind. Within one, the first trouble
        // sets off the rest, but only the last exception can have been uncaught.
        let replaces = |(old, _): &(Incident, _)| match new.source.attempt == old.source.attempt {
            // An executor's own log says more than YARN's quotation from it.
            true if new.source.origin == Origin::Executor && old.source.name != new.source.name => {
                true
            }
            true => old.is_survived || new.rank == Rank::Uncaught,
            false => new.source.attempt < old.source.attempt,
        };
        if self.incidents.get(&key).is_none_or(replaces) {
            self.incidents.insert(key, (new, cause));
        }
    }
}

/// Whether a `Traceback` line belongs to the incident before it.
fn continues(open: &Incident) -> bool {
    let is_aside =
        pattern!(r"^Exception (?:in thread [^\x22]|ignored)").is_match(&open.lines[0].text);
    open.awaits_traceback() || is_aside && open.lines.len() == 1
}

/// Whether an INFO entry says anything that is wanted.
fn is_notable(message: &[u8]) -> bool {
    pattern!(
        r"Got job |Job \d+ finished: |Final app status|hutdown hook|stopped SparkContext|commanded a shutdown|with process name|ApplicationAttemptId: |SparkKubernetesClientFactory|KubernetesClusterScheduler|due to Job aborted|AM Container|marked as failed"
    )
    .is_match(message)
}

fn is_harmless(message: &[u8]) -> bool {
    pattern!(r"native-hadoop|Neither spark.yarn.jars|TaskKilled|client has been closed|krb5\.conf")
        .is_match(message)
}

fn reported_state(text: &[u8]) -> Option<RunState> {
    let said =
        pattern!(r"(?:Final app status|^final status|^phase): ((?i)succeeded|failed|killed)");
    Some(match said.captures(text)?[1][0].to_ascii_uppercase() {
        b'S' => RunState::Succeeded,
        b'F' => RunState::Failed,
        _ => RunState::Killed,
    })
}

/// The rank that an incident has by its first line.
fn rank_of(text: &[u8]) -> Option<Rank> {
    let ranks = [
        (
            Rank::Uncaught,
            pattern!(
                r#"^Traceback \(|^Exception in thread "main"|(?:^|Master: |- )User class threw exception"#
            ),
        ),
        (
            Rank::Reason,
            pattern!(
                r"^Error: (?:Failed to load|Could not find or load|A JNI|LinkageError|Missing app|No main|Cannot load main|Unrecognized)|^Error occurred during init|^diagnostics: .*(?:failed|exception|xit|kill)|Final app status: (?:FAILED|KILLED)|User class threw exception|Error initializing SparkContext|SparkUncaughtExceptionHandler|stopping SparkContext|ApplicationMaster: Uncaught exception|Application diagnostics message|application has exited unexpectedly|self-exiting"
            ),
        ),
        (Rank::Abort, pattern!("Job aborted")),
        (
            Rank::Retried,
            pattern!(
                r"Lost task|Exception in task|Lost executor|to remove executor|bad node|marked as failed|killed by YARN"
            ),
        ),
    ];
    ranks.iter().find(|(_, sign)| sign.is_match(text)).map(|(rank, _)| *rank)
}
