//! Choosing the root among a run's incidents, and putting it in words.

use std::cmp::Reverse;

use firepot_spark::RunState;

use super::causes::{CAUSES, Cause, Kind};
use super::incident::{Incident, Rank, Role};
use super::quote::{clean, excerpt};
use super::{Explanation, Investigation, Origin, pattern};

/// The codes that are not in the table of causes.
pub const NOTHING_FAILED: &str = "nothing-failed";
pub const NO_TRACE: &str = "no-trace";
pub const PYTHON_EXCEPTION: &str = "python-exception";
pub const UNKNOWN: &str = "unknown";

const SAME_ENDING: usize = 40;

type Suspect<'a> = &'a (Incident, Option<&'static Cause>);

impl Investigation {
    /// `state` is the cluster's word, which overrules the log's.
    pub fn conclude(&self, state: Option<RunState>) -> Explanation {
        let state = state.or_else(|| self.state_by_log());
        let Some((outer, root)) = self.trail().filter(|_| state != Some(RunState::Succeeded))
        else {
            return self.without_cause(state);
        };
        let mut explanation = describe(root, state);
        if outer.0.order != root.0.order {
            explanation.evidence.push(format!("and so {}", evidence(outer).swap_remove(0)));
        }
        // What did not end the run may only have happened to come before its end.
        let is_decisive = |suspect: Suspect| {
            suspect.0.rank <= Rank::Reason && suspect.0.source.origin != Origin::Executor
        };
        let is_sure = is_decisive(root) || is_decisive(outer) && is(root, Kind::Lethal);
        explanation.likely |= !is_sure;
        explanation.likely &= explanation.code != UNKNOWN;
        match state {
            None => explanation.evidence.push("the log does not show how the run ended".into()),
            Some(state) if !state.has_ended() => {
                explanation.evidence.push("the run has not ended".into())
            }
            Some(_) => {}
        }
        explanation
    }

    /// Whether all that is known so far is that an executor or its Python is gone.
    pub fn needs_executors(&self) -> bool {
        self.trail().is_some_and(|(outer, root)| {
            is(outer, Kind::Loss) && !is(root, Kind::Lethal) || is(root, Kind::Loss)
        })
    }

    fn state_by_log(&self) -> Option<RunState> {
        let has_died = self.suspects().iter().any(|(incident, _)| {
            incident.rank <= Rank::Reason && incident.source.origin != Origin::Executor
        });
        // Many applications never stop Spark, and some exit on an exception that they caught.
        let is_quiet_exit = self.is_exiting
            && self.suspects().iter().all(|(incident, _)| incident.rank == Rank::Warning);
        match self.reported {
            Some((_, state)) => Some(state),
            None if has_died => Some(RunState::Failed),
            None => (self.is_stopped || is_quiet_exit).then_some(RunState::Succeeded),
        }
    }

    /// What may have ended the run, likeliest first.
    fn suspects(&self) -> Vec<Suspect<'_>> {
        let mut suspects = Vec::from_iter(self.incidents.values().filter(|(incident, cause)| {
            !incident.is_survived && (incident.rank < Rank::Warning || cause.is_some())
        }));
        suspects.sort_by_key(|suspect @ (incident, cause)| {
            let origin = incident.source.origin;
            // A driver that is being killed throws whatever it likes.
            let is_kill = origin == Origin::Cluster && is(suspect, Kind::Lethal);
            let rank = match origin {
                Origin::Executor => incident.rank.max(Rank::Retried),
                _ => incident.rank,
            };
            let latest = if rank == Rank::Uncaught { incident.order } else { 0 };
            (
                (!is_kill, rank, incident.source.attempt, origin != Origin::Driver),
                (Reverse(latest), incident.rank, cause.is_none(), incident.order),
            )
        });
        suspects
    }

    /// What ended the run, and what lies behind that if it is only a symptom.
    fn trail(&self) -> Option<(Suspect<'_>, Suspect<'_>)> {
        let suspects = self.suspects();
        let outer = *suspects.first()?;
        let is_symptom = |(incident, cause): Suspect| match cause {
            Some(cause) => cause.is_symptom(),
            None => incident.lines[incident.root()].role == Role::Text,
        };
        if !is_symptom(outer) {
            return Some((outer, outer));
        }
        let first = |test: &dyn Fn(Suspect) -> bool| suspects.iter().copied().find(|one| test(one));
        let of_executor = |suspect: Suspect| suspect.0.source.origin == Origin::Executor;
        let stated =
            first(&|one| one.0.rank <= Rank::Reason && !of_executor(one) && !is_symptom(one));
        let is_loss = first(&|one| one.0.rank <= Rank::Abort && is(one, Kind::Loss)).is_some()
            || is(outer, Kind::Loss);
        let behind_loss = || {
            let deaths = suspects.iter().copied().filter(|one| is(one, Kind::Lethal));
            let last_words = |one: Suspect| {
                let is_known_error = one.0.rank == Rank::Printed && one.1.is_some();
                of_executor(one)
                    && !is_symptom(one)
                    && (one.0.rank <= Rank::Reason || is_known_error)
            };
            // The table lists symptoms from the most telling to the least.
            let place = |one: &Suspect| {
                CAUSES.iter().position(|cause| one.1.is_some_and(|own| std::ptr::eq(own, cause)))
            };
            let losses =
                suspects.iter().copied().filter(|one| is(one, Kind::Loss) && !of_executor(one));
            (deaths.max_by_key(|one| (Reverse(one.0.source.attempt), one.0.order)))
                .or_else(|| first(&last_words))
                .or_else(|| losses.min_by_key(place))
        };
        let before_exit = || {
            first(&|one| !of_executor(one) && (!is_symptom(one) || is(one, Kind::Loss)))
                .or_else(|| first(&|one| one.1.is_some_and(|cause| cause.likely)))
        };
        let root = match is_loss {
            true => stated.filter(|one| one.1.is_some()).or_else(behind_loss),
            false => stated.or_else(before_exit),
        };
        Some((outer, root.unwrap_or(outer)))
    }

    fn without_cause(&self, state: Option<RunState>) -> Explanation {
        let (code, message, fix) = match state {
            Some(RunState::Succeeded)
                if self.reported.is_none() && (self.is_stopped || self.is_exiting) =>
            {
                (NOTHING_FAILED, "nothing failed, by this log", None)
            }
            Some(RunState::Succeeded) => (NOTHING_FAILED, "nothing failed", None),
            Some(RunState::Accepted | RunState::Running) => {
                (NOTHING_FAILED, "nothing has failed so far", None)
            }
            Some(state) => (
                NO_TRACE,
                &*format!("the run ended as {state}, and neither its log nor the cluster says why"),
                Some(
                    "look for an exit in the application's code, and ask who else can end its runs",
                ),
            ),
            None => (
                NO_TRACE,
                "the log shows no failure, and no end of a Spark application",
                Some(
                    "give the driver's stdout and stderr together; a driver that is killed logs nothing, so give the run's id if it has one",
                ),
            ),
        };
        let passed = self.incidents.values().filter(|(incident, _)| incident.rank <= Rank::Retried);
        let passed = passed.min_by_key(|(incident, _)| (incident.rank, incident.order));
        Explanation {
            state,
            code,
            likely: false,
            message: message.to_owned(),
            evidence: Vec::from_iter(
                passed.map(|passed| format!("it got past {}", evidence(passed).swap_remove(0))),
            ),
            fix: fix.map(String::from),
        }
    }
}

fn is(suspect: Suspect, kind: Kind) -> bool {
    suspect.1.is_some_and(|cause| cause.kind == kind)
}

fn describe(suspect @ (incident, cause): Suspect, state: Option<RunState>) -> Explanation {
    let text = incident.text();
    let names_executor = pattern!(
        r"Lost task|Lost executor|ExecutorLost|executor with id|remove executor|bad node|marked as failed|killed by YARN"
    );
    let is_executor = incident.source.origin == Origin::Executor
        || names_executor.is_match(&text) && !pattern!("executor driver").is_match(&text);
    let (role, who) =
        if is_executor { ("executor", "an executor") } else { ("driver", "the driver") };
    let root = &incident.lines[incident.root()];
    let (code, message, fix) = match cause {
        Some(cause) => {
            let it = cause.sign(&text).and_then(|sign| Some(clean(sign.get(1)?.as_bytes())));
            let fill = |words: &str| {
                let words = words.replace("{who}", who).replace("{role}", role);
                words.replace("{it}", &excerpt(it.as_deref().unwrap_or_default().as_bytes(), 0))
            };
            (&*cause.code, fill(&cause.means), fill(&cause.fix))
        }
        None if root.role == Role::Raised && !root.text.starts_with(b"py4j") => {
            let name = root.text.split(|byte| *byte == b':').next().unwrap_or_default();
            let fix = "correct the code at that frame, or the data that it met";
            (
                PYTHON_EXCEPTION,
                format!("Python code on {who} raised {}", excerpt(name, 0)),
                fix.into(),
            )
        }
        None => (
            UNKNOWN,
            format!("firepot does not know this failure; this is its root, on {who}"),
            "start from that exception; what wraps it or follows it in the log is its effect"
                .into(),
        ),
    };
    let likely = cause.is_some_and(|cause| cause.likely);
    Explanation { state, code, likely, message, evidence: evidence(suspect), fix: Some(fix) }
}

/// The line with the cause's sign, then the root exception and the user's frame.
fn evidence((incident, cause): Suspect) -> Vec<String> {
    let (text, lines) = (incident.text(), &incident.lines);
    let sign = cause.and_then(|cause| Some(cause.sign(&text)?.get(0)?.start())).map(|start| {
        let before = text[..start].rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        (memchr::memchr_iter(b'\n', &text[..start]).count(), before.len())
    });
    let root = incident.root();
    let is_exception = |index: &usize| matches!(lines[*index].role, Role::Thrown | Role::Raised);
    let mut shown = Vec::from_iter(sign);
    if sign.is_none() || is_exception(&root) {
        let thrown = pattern!(r"(?:[a-z]\w*\.)+[A-Z][\w$]*(?:Exception|Error)\b");
        let innermost = thrown.find_iter(&lines[root].text).last();
        shown.push((root, innermost.map_or(0, |found| found.start())));
        // Some messages start on the next line.
        let next = lines.get(root + 1).filter(|next| next.role == Role::Text && sign.is_none());
        shown.extend(next.map(|_| (root + 1, 0)));
    }
    if let Some(frame) = incident.user_frame() {
        // A container's folder can be longer than a whole quotation.
        shown.push((frame, memchr::memrchr(b'/', &lines[frame].text).unwrap_or(0)));
        shown.extend(
            lines.get(frame + 1).filter(|next| next.role == Role::Code).map(|_| (frame + 1, 0)),
        );
    }
    if lines.iter().any(|line| line.role == Role::Aftermath) {
        shown
            .extend(lines.iter().rposition(|line| line.role == Role::Raised).map(|last| (last, 0)));
    }
    let mut quotes: Vec<(&[u8], String)> = Vec::new();
    for (line, point) in shown.into_iter().map(|(index, point)| (&lines[index], point)) {
        // Wrappers repeat the message of what they wrap.
        let ending = &line.text[line.text.len().saturating_sub(SAME_ENDING)..];
        if !quotes.iter().any(|(quoted, _)| quoted.ends_with(ending)) {
            let place = match (incident.source.origin, &*incident.source.name) {
                (Origin::Cluster, name) => name.to_owned(),
                (_, "") => format!("line {}", line.number),
                (_, name) => format!("{name}, line {}", line.number),
            };
            quotes.push((&line.text, format!("{place}: {}", excerpt(&line.text, point))));
        }
    }
    quotes.into_iter().map(|(_, quote)| quote).collect()
}
