//! Which of a method's instructions must run before it can return.
//!
//! One must if no earlier one jumps past it, returns or loops, and no handler can carry on after
//! an exception from before it. A path that throws is no way round, since it fails the job too.

use super::Certainty;

/// An instruction that matters to control flow, after its offset.
#[derive(Clone, Copy)]
pub(super) enum Turn {
    Jump(u32),
    /// A return, a successful exit, or a wait that may never end.
    Leave,
    /// A throw, or an exit with a failing status.
    Fail,
}

pub(super) struct Handler {
    pub start: u32,
    pub end: u32,
    pub offset: u32,
    /// It catches a failure to link by name, not as any `Throwable`.
    pub expects_link_error: bool,
}

pub(super) struct Flow {
    /// Half-open ranges of offsets, sorted and apart.
    avoidable: Vec<(u32, u32)>,
    guarded: Vec<(u32, u32)>,
}

impl Flow {
    /// `turns` are in order of offset.
    pub fn new(turns: &[(u32, Turn)], handlers: &[Handler]) -> Self {
        let skipped = turns.iter().filter_map(|&(at, turn)| match turn {
            Turn::Jump(target) if target > at => Some((at + 1, target)),
            Turn::Jump(_) | Turn::Leave => Some((at + 1, u32::MAX)),
            Turn::Fail => None,
        });
        let recovering = || handlers.iter().filter(|handler| !rethrows(turns, handler.offset));
        // Where such a handler goes on is not worked out.
        let caught = recovering().map(|handler| (handler.start, u32::MAX));
        let guards = handlers.iter().filter(|handler| handler.expects_link_error);
        Self {
            avoidable: merged(skipped.chain(caught).collect()),
            guarded: merged(guards.map(|handler| (handler.start, handler.end)).collect()),
        }
    }

    pub fn at(&self, offset: u32) -> Certainty {
        let covers = |ranges: &[(u32, u32)]| {
            let after = ranges.partition_point(|(start, _)| *start <= offset);
            after > 0 && offset < ranges[after - 1].1
        };
        match (covers(&self.guarded), covers(&self.avoidable)) {
            (true, _) => Certainty::Guarded,
            (_, true) => Certainty::May,
            _ => Certainty::Must,
        }
    }
}

/// Whether every path from `offset` fails, as in `finally` and try-with-resources.
fn rethrows(turns: &[(u32, Turn)], offset: u32) -> bool {
    const LONGEST_HANDLER: usize = 64;
    let mut furthest = 0;
    let first = turns.partition_point(|(at, _)| *at < offset);
    for &(at, turn) in turns[first..].iter().take(LONGEST_HANDLER) {
        match turn {
            Turn::Jump(target) if target > at => furthest = furthest.max(target),
            Turn::Fail if furthest <= at => return true,
            Turn::Fail => {}
            Turn::Jump(_) | Turn::Leave => return false,
        }
    }
    false
}

fn merged(mut ranges: Vec<(u32, u32)>) -> Vec<(u32, u32)> {
    ranges.sort_unstable();
    ranges.dedup_by(|next, kept| {
        let overlaps = next.0 <= kept.1;
        kept.1 = if overlaps { kept.1.max(next.1) } else { kept.1 };
        overlaps
    });
    ranges
}

#[cfg(test)]
mod tests {
    use super::Certainty::*;
    use super::Turn::*;
    use super::*;

    #[test]
    fn only_what_no_path_avoids_must_run() {
        // if (..) throw; 20; if (..) { 35 }; 45; if (..) return; 65
        let turns = [(5, Jump(15)), (10, Fail), (30, Jump(40)), (50, Jump(60)), (55, Leave)];
        let flow = Flow::new(&turns, &[]);
        assert_eq!([7, 20, 35, 45, 65].map(|at| flow.at(at)), [May, Must, May, Must, May]);
    }

    #[test]
    fn a_handler_counts_unless_it_throws_again() {
        let within_try = |handler_ends, expects_link_error| {
            let turns = [(20, Jump(50)), (30, handler_ends), (60, Leave)];
            Flow::new(&turns, &[Handler { start: 5, end: 20, offset: 25, expects_link_error }])
                .at(10)
        };
        assert_eq!(within_try(Fail, false), Must);
        assert_eq!(within_try(Jump(50), false), May);
        assert_eq!(within_try(Jump(50), true), Guarded);
    }
}
