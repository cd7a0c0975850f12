//! How often to ask a cluster about a run.

use std::thread;
use std::time::{Duration, Instant};

use crate::interrupt;

const SHORTEST: Duration = Duration::from_millis(100);
const LOOK_FOR_INTERRUPT: Duration = Duration::from_millis(250);

/// Pauses of a hundredth of the time so far: a short job's end is noticed at once, and a long one
/// costs next to nothing.
pub struct Pace {
    began: Instant,
    longest: Duration,
}

impl Pace {
    /// Someone who reads the driver's output expects it sooner than a scheduler does the result.
    pub fn new(relays_output: bool) -> Self {
        let longest = Duration::from_secs(if relays_output { 1 } else { 5 });
        Self { began: Instant::now(), longest }
    }

    pub fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn pause(&self) -> Duration {
        (self.elapsed() / 100).clamp(SHORTEST, self.longest)
    }

    /// For one pause, or until an interrupt.
    pub fn sleep(&self) {
        let mut left = self.pause();
        while !left.is_zero() && !interrupt::requested() {
            thread::sleep(left.min(LOOK_FOR_INTERRUPT));
            left = left.saturating_sub(LOOK_FOR_INTERRUPT);
        }
    }
}
