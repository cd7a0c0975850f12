//! Lending the terminal to a shell.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

/// Dropping it puts the terminal's modes back, which a line editor that is killed does not.
pub(crate) struct Terminal {
    modes: Option<Termios>,
    interrupted: Arc<AtomicBool>,
    asked_to_stop: Arc<AtomicBool>,
}

impl Terminal {
    /// From now on Ctrl-C is the shell's, however often it is pressed.
    pub fn lend() -> io::Result<Self> {
        let (interrupted, asked_to_stop) = (Arc::default(), Arc::default());
        for (signal, raised) in
            [(SIGINT, &interrupted), (SIGTERM, &asked_to_stop), (SIGHUP, &asked_to_stop)]
        {
            flag::register(signal, Arc::clone(raised))?;
        }
        Ok(Self { modes: tcgetattr(io::stdin()).ok(), interrupted, asked_to_stop })
    }

    pub fn was_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    pub fn is_asked_to_stop(&self) -> bool {
        self.asked_to_stop.load(Ordering::Relaxed)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Some(modes) = &self.modes {
            let _ = tcsetattr(io::stdin(), OptionalActions::Now, modes);
        }
    }
}
