//! Trying out a program that an agent would run, within a deadline.

use std::{
    io::{self, Read, Seek},
    process::Stdio,
    time::Duration,
};

use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use tokio::{
    io::{AsyncReadExt, Take},
    process::{ChildStdin, ChildStdout, Command},
    time::timeout,
};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;
const MAX_ERROR_BYTES: u64 = 300;

/// Starts `command`, has `talk` speak with it, and ends it and whatever it has started. If that
/// fails, the program's own complaint says why, if it made one.
pub fn converse<T>(
    command: &mut Command,
    talk: impl AsyncFnOnce(Take<ChildStdout>, ChildStdin) -> io::Result<T>,
) -> io::Result<T> {
    let mut errors = tempfile::tempfile()?;
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(errors.try_clone()?)
        .process_group(0);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(async {
        let mut child = command.spawn()?;
        let pipes = child.stdout.take().zip(child.stdin.take());
        let (output, input) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let answer = timeout(TIMEOUT, talk(output.take(MAX_OUTPUT_BYTES), input)).await;
        if let Some(id) = child.id().and_then(|id| i32::try_from(id).ok()) {
            let _ = killpg(Pid::from_raw(id), Signal::SIGKILL);
        }
        child.wait().await?;
        let late = format!("it gave no answer within {} seconds", TIMEOUT.as_secs());
        answer.map_err(|_| io::Error::other(late))
    })?;
    outcome.or_else(|error| {
        let mut complaint = Vec::new();
        errors.rewind()?;
        errors.take(MAX_ERROR_BYTES).read_to_end(&mut complaint)?;
        match String::from_utf8_lossy(&complaint).trim() {
            "" => Err(error),
            complaint => Err(io::Error::other(complaint.to_owned())),
        }
    })
}
