//! What a command does about a class cache, and what came of it.

/// How far a command goes to have one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Warming {
    /// Takes one that exists, and writes nothing.
    #[default]
    Look,
    /// Also pins one that only this machine has.
    Use,
    /// Also waits for training, unless that has failed before.
    Train,
    /// Trains even then.
    Insist,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Warmth {
    /// With the JVM that it was trained for.
    InUse(String),
    /// This machine can train one.
    Untrained,
    /// With the reason.
    Cold(String),
}
