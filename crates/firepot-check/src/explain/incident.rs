//! One trace or complaint, gathered line by line, and its root.

use std::rc::Rc;

use super::causes::{self, Cause, Kind};
use super::{Origin, pattern};

const MOST_LINES: usize = 200;
const LONGEST_LINE: usize = 4 << 10;
/// After this many lines of prose, the rest is the application's output, not a message.
const LONGEST_MESSAGE: usize = 40;

/// How near an incident is to the run's end, nearest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// It ended the process's main program.
    Uncaught,
    /// Spark or the cluster gives it as the reason for the end.
    Reason,
    /// It ended a job, which the application may have caught.
    Abort,
    /// It ended a task or an executor, which Spark retries.
    Retried,
    /// Somebody printed it or logged it as an error.
    Printed,
    Warning,
}

/// A log, or one container's file within a dump.
#[derive(Clone, Debug, Default)]
pub struct Source {
    pub origin: Origin,
    pub name: String,
    pub attempt: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Text,
    /// Names a JVM exception that is deeper than those before it.
    Thrown,
    /// A Python exception.
    Raised,
    /// Python's words between an exception and one that followed from it.
    Aftermath,
    Frame,
    UserFrame,
    /// The source line under a Python frame.
    Code,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub number: u64,
    pub role: Role,
    pub text: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Place {
    /// In a message, after that many lines.
    Message(usize),
    /// In a JVM's frames, which may have shown the user's already.
    Frames { has_users: bool },
    /// In a suppressed exception of that indentation.
    Suppressed(usize),
    /// In Python's frames, which have that indentation.
    Traceback(usize),
}

#[derive(Clone, Debug)]
pub struct Incident {
    pub source: Rc<Source>,
    pub rank: Rank,
    /// Among all incidents.
    pub order: u64,
    /// The application went on afterwards.
    pub is_survived: bool,
    pub lines: Vec<Line>,
    /// Another thread has logged in between, so prose is no longer part of this.
    pub is_interrupted: bool,
    place: Place,
}

impl Incident {
    pub fn new(source: Rc<Source>, rank: Rank, order: u64, number: u64, text: &[u8]) -> Self {
        let mut incident = Self {
            source,
            rank,
            order,
            is_survived: false,
            lines: Vec::new(),
            is_interrupted: false,
            place: Place::Message(0),
        };
        incident.push_message(number, text);
        incident
    }

    /// Whether a `Traceback` line now would be part of this, not the start of another.
    pub fn awaits_traceback(&self) -> bool {
        let leads = |line: &Line| {
            line.role == Role::Aftermath
                || pattern!(r"Python worker|PythonException:$|^pyspark.*:$").is_match(&line.text)
        };
        self.lines.last().is_some_and(leads)
    }

    /// False if the line is no part of this incident.
    pub fn take(&mut self, number: u64, line: &[u8]) -> bool {
        let text = line.trim_ascii();
        let indent = line.len() - line.trim_ascii_start().len();
        match self.place {
            Place::Suppressed(depth) if indent >= depth => return true,
            Place::Traceback(depth) if !text.starts_with(b"File \"") => {
                // A pasted traceback may have lost its indentation.
                if indent < depth && pattern!(r"^[\w.<>]+(?::|$)").is_match(text)
                    || indent == depth && pattern!(r"^[\w.]*[A-Z]\w*(?::|$)").is_match(text)
                {
                    self.push(number, Role::Raised, text);
                    (self.place, self.is_interrupted) = (Place::Message(0), false);
                } else if self.lines.last().is_some_and(|last| last.role == Role::UserFrame) {
                    self.push(number, Role::Code, text);
                }
                return true;
            }
            _ => {}
        }
        if text.starts_with(b"at ") {
            self.take_frame(number, text);
        } else if text.starts_with(b"File \"") {
            // The last is where firepot's launcher wraps SparkContext.
            let library = pattern!(
                r#"[/\\](?:pyspark|py4j|\w+-packages|lib/python3[.\d]*)[/\\]|^File "<fr|in initialize_and_extend$"#
            );
            let role = if library.is_match(text) { Role::Frame } else { Role::UserFrame };
            self.push(number, role, text);
            self.place = Place::Traceback(indent);
        } else if text.starts_with(b"Suppressed: ") {
            self.place = Place::Suppressed(indent.max(1));
        } else if text.starts_with(b"Caused by: ") || text.starts_with(b": ") {
            self.push(number, Role::Thrown, text);
            (self.place, self.is_interrupted) = (Place::Message(0), false);
        } else if text.starts_with(b"During handling of") || text.starts_with(b"The above exc") {
            self.push(number, Role::Aftermath, text);
            (self.place, self.is_interrupted) = (Place::Message(0), false);
        } else if text.ends_with(b"stacktrace:") {
            self.place = Place::Message(0);
        } else if !text.starts_with(b"... ") {
            let Place::Message(count @ ..LONGEST_MESSAGE) = self.place else { return false };
            if self.is_interrupted {
                return false;
            }
            self.push_message(number, text);
            self.place = Place::Message(count + 1);
        }
        true
    }

    /// Keeps each exception's first frame, and the first that is the user's.
    fn take_frame(&mut self, number: u64, text: &[u8]) {
        let is_first = match self.place {
            Place::Frames { has_users: true } => return,
            place => !matches!(place, Place::Frames { .. }),
        };
        let library = pattern!(
            r"^at (?:javax?|jdk|sun|scala|py4j|io|okhttp3|software|net\.razorvine|com\.(?:sun|google|fasterxml|amazonaws|microsoft|mysql|databricks|esotericsoftware|typesafe)|org\.(?:apache|sparkproject|codehaus|postgresql|json4s|xerial))\."
        );
        let has_users = !library.is_match(text);
        if is_first || has_users {
            self.push(number, if has_users { Role::UserFrame } else { Role::Frame }, text);
        }
        self.place = Place::Frames { has_users };
    }

    /// Only the first exception that prose names is deeper; the rest repeat or quote it.
    fn push_message(&mut self, number: u64, text: &[u8]) {
        let is_deeper = pattern!(r"[a-z]\.[A-Z][\w$]*(?:Exception|Error|Throwable)\b")
            .is_match(text)
            && self.lines.iter().all(|line| !matches!(line.role, Role::Thrown | Role::Raised));
        self.push(number, if is_deeper { Role::Thrown } else { Role::Text }, text);
    }

    fn push(&mut self, number: u64, role: Role, text: &[u8]) {
        if self.lines.len() == MOST_LINES {
            // The root is at the end.
            self.lines.drain(MOST_LINES / 4..MOST_LINES / 2);
        }
        self.lines.push(Line { number, role, text: text[..text.len().min(LONGEST_LINE)].into() });
    }

    /// The lines up to where Python reports what a handler raised in turn.
    fn first_failure(&self) -> &[Line] {
        let end = self.lines.iter().position(|line| line.role == Role::Aftermath);
        &self.lines[..end.filter(|end| *end > 0).unwrap_or(self.lines.len())]
    }

    /// The index of the innermost exception, else of the first line.
    pub fn root(&self) -> usize {
        let is_exception = |line: &Line| matches!(line.role, Role::Thrown | Role::Raised);
        self.first_failure().iter().rposition(is_exception).unwrap_or(0)
    }

    /// The index of the user's frame that is nearest to the root. Python lists frames before the
    /// exception, and a JVM after it.
    pub fn user_frame(&self) -> Option<usize> {
        let (lines, root) = (self.first_failure(), self.root());
        let is_users = |line: &Line| line.role == Role::UserFrame;
        let after = lines[root..].iter().position(is_users).map(|index| root + index);
        after
            .filter(|_| lines[root].role != Role::Raised)
            .or(lines[..root].iter().rposition(is_users))
            .or(self.lines.iter().rposition(is_users))
    }

    /// What causes are matched against, a line for each. Source code may name any error.
    pub fn text(&self) -> Vec<u8> {
        join(&self.lines)
    }

    pub fn cause(&self) -> Option<&'static Cause> {
        let first = self.first_failure();
        // A library may turn a bare exception into one that says more.
        let from_handler = || {
            causes::find(&join(&self.lines[first.len()..])).filter(|cause| cause.kind == Kind::Root)
        };
        causes::find(&join(first)).or_else(from_handler)
    }
}

fn join(lines: &[Line]) -> Vec<u8> {
    let texts = lines.iter().map(|line| if line.role == Role::Code { &[][..] } else { &line.text });
    texts.collect::<Vec<_>>().join(&b'\n')
}
