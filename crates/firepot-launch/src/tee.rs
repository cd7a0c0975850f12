//! Passing a child's output on as it comes, and keeping its end.

use std::io::{self, PipeReader, Read, Write};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use firepot_spark::Record;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::ioctl_fionread;

const PATIENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

pub(crate) struct Tee {
    stderr: PipeReader,
    stdout: Option<PipeReader>,
}

impl Tee {
    /// Stdout is left alone where it can be, so that the child still sees a terminal.
    pub fn attach(command: &mut Command, keeps_stdout: bool, is_joined: bool) -> io::Result<Self> {
        let (stderr, writer) = io::pipe()?;
        let mut stdout = None;
        if is_joined {
            command.stdout(writer.try_clone()?);
        } else if keeps_stdout {
            let (reader, writer) = io::pipe()?;
            command.stdout(writer);
            stdout = Some(reader);
        }
        command.stderr(writer);
        Ok(Self { stderr, stdout })
    }

    /// `wait` returns when the child has ended.
    pub fn during<T>(self, wait: impl FnOnce() -> T) -> (T, Vec<Record>) {
        let has_ended = &AtomicBool::new(false);
        thread::scope(|scope| {
            let stderr = scope
                .spawn(|| tee(self.stderr, &mut io::stderr(), Record::new("stderr"), has_ended));
            let stdout = self.stdout.map(|pipe| {
                scope.spawn(|| tee(pipe, &mut io::stdout(), Record::new("stdout"), has_ended))
            });
            let result = wait();
            has_ended.store(true, Ordering::Release);
            let threads = [stderr].into_iter().chain(stdout);
            (result, threads.filter_map(|thread| thread.join().ok()).collect())
        })
    }
}

/// Returns once the pipe is closed, or holds nothing more from before `has_ended`: a process that
/// the child left behind may keep it open for good.
fn tee(
    mut pipe: PipeReader,
    out: &mut dyn Write,
    mut record: Record,
    has_ended: &AtomicBool,
) -> Record {
    let mut buffer = vec![0; 64 << 10];
    let mut left = u64::MAX;
    while left > 0 {
        if left == u64::MAX && has_ended.load(Ordering::Acquire) {
            left = ioctl_fionread(&pipe).unwrap_or(0);
        } else if poll(&mut [PollFd::new(&pipe, PollFlags::IN)], Some(&PATIENCE)) == Ok(1) {
            let Ok(count @ 1..) = pipe.read(&mut buffer) else { break };
            // A closed pipe, as after `| head`, must not stall the child.
            let _ = out.write_all(&buffer[..count]).and_then(|()| out.flush());
            let _ = record.write_all(&buffer[..count]);
            left = if left == u64::MAX { left } else { left.saturating_sub(count as u64) };
        }
    }
    record
}

#[test]
fn a_pipe_that_stays_open_is_drained_and_left() {
    let (pipe, mut orphan) = std::io::pipe().unwrap();
    orphan.write_all(b"no newline \xff").unwrap();
    let mut out = Vec::new();
    let record = tee(pipe, &mut out, Record::new(""), &AtomicBool::new(true));
    assert_eq!(out, b"no newline \xff");
    assert_eq!(record.text, out);
}
