//! Progress events, sent to whichever [`Reporter`] the program installed.

use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// What firepot is doing now.
    Step,
    /// A choice that firepot made for the user.
    Note,
    Warning,
    Error,
    /// The fix for the message before.
    Hint,
    /// Another program's words, such as a driver's log.
    Quote,
    /// An entry of spark-submit's own log, from its level on.
    Log,
}

pub trait Reporter: Send + Sync {
    fn message(&self, level: Level, text: &str);
    fn transfer(&self, label: &str, total_bytes: u64) -> Box<dyn Transfer>;
}

/// Bytes on their way. Dropping it ends the display.
pub trait Transfer: Send + Sync {
    fn advance(&self, bytes: u64);
}

impl Transfer for () {
    fn advance(&self, _: u64) {}
}

static REPORTER: OnceLock<Box<dyn Reporter>> = OnceLock::new();

/// The first reporter installed stays. Without one, events are dropped.
pub fn install(reporter: impl Reporter + 'static) {
    REPORTER.get_or_init(|| Box::new(reporter));
}

pub(crate) fn send(level: Level, text: &str) {
    if let Some(reporter) = REPORTER.get() {
        reporter.message(level, text);
    }
}

pub fn step(text: impl AsRef<str>) {
    send(Level::Step, text.as_ref());
}

pub fn note(text: impl AsRef<str>) {
    send(Level::Note, text.as_ref());
}

pub fn warn(text: impl AsRef<str>) {
    send(Level::Warning, text.as_ref());
}

/// What is or will be wrong with a job, and its fix.
pub fn finding(is_error: bool, text: &str, fix: &str) {
    send(if is_error { Level::Error } else { Level::Warning }, text);
    send(Level::Hint, fix);
}

pub fn quote(text: impl AsRef<str>) {
    send(Level::Quote, text.as_ref());
}

pub fn transfer(label: &str, total_bytes: u64) -> Box<dyn Transfer> {
    match REPORTER.get() {
        Some(reporter) => reporter.transfer(label, total_bytes),
        None => Box::new(()),
    }
}
