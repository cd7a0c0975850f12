//! Seeded bad luck: random numbers, bytes that do not compress, and a kill at a random moment.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

/// Marsaglia's xorshift, from its seed.
pub struct Chance(pub u64);

impl Chance {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 16) as usize % bound
    }

    pub fn bytes(&mut self, count: usize) -> Vec<u8> {
        // Longer than gzip's window.
        let block = Vec::from_iter((0..count.min(40_000)).map(|_| self.below(256) as u8));
        let mut bytes = block.repeat(count.div_ceil(block.len()));
        bytes.truncate(count);
        bytes
    }

    /// Sends SIGKILL to firepot alone, some time within `span`. Returns whether it was still at work.
    pub fn kill(&mut self, mut command: Command, span: Duration) -> bool {
        command.stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        let mut child = command.spawn().unwrap();
        thread::sleep(span.mul_f64(self.below(1000) as f64 / 1000.0));
        child.kill().unwrap();
        let code = child.wait().unwrap().code();
        assert!(matches!(code, None | Some(0)), "it failed by itself after an earlier kill");
        code.is_none()
    }
}
