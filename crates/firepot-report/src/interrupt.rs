//! Ctrl-C and SIGTERM as a request that long loops poll, so that they can clean up.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::{fs, io};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

/// The shell's convention for a program ended by Ctrl-C.
pub const EXIT_CODE: u8 = 130;

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on the first signal only sets [`requested`]; the second ends the process.
pub fn catch() -> io::Result<()> {
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, EXIT_CODE.into(), REQUESTED.clone())?;
        flag::register(signal, REQUESTED.clone())?;
    }
    Ok(())
}

/// From now on a signal ends the process as it ends a JVM: at once, with the exit code 128 plus
/// its number, and not at all if it was ignored from the start, as under `nohup`.
pub fn exit_as_a_jvm() -> io::Result<()> {
    // Where this cannot be known, the system's own handling is the nearest.
    let Some(ignored) = ignored_signals() else { return Ok(()) };
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        if ignored & (1 << (signal - 1)) == 0 {
            flag::register_conditional_shutdown(signal, 128 + signal, Arc::new(true.into()))?;
        }
    }
    Ok(())
}

fn ignored_signals() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    u64::from_str_radix(mask.trim(), 16).ok()
}

pub fn requested() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}

pub fn check() -> io::Result<()> {
    // Not `ErrorKind::Interrupted`, which `io::copy` would retry for ever.
    if requested() { Err(io::Error::other("interrupted")) } else { Ok(()) }
}
