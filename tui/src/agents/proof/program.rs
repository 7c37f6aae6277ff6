//! A program that is given lines and answers in lines, within a deadline.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, Write},
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;
const MAX_ERROR_BYTES: u64 = 300;

/// Dropping it ends the program and whatever that has started.
pub struct Program {
    child: Child,
    lines: Receiver<String>,
    errors: File,
    deadline: Instant,
}

impl Program {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let errors = tempfile::tempfile()?;
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(errors.try_clone()?)
            .process_group(0)
            .spawn()?;
        let (sender, lines) = mpsc::channel();
        if let Some(output) = child.stdout.take() {
            thread::spawn(move || {
                let output = BufReader::new(output.take(MAX_OUTPUT_BYTES));
                let mut lines = output.lines().map_while(Result::ok);
                lines.try_for_each(|line| sender.send(line))
            });
        }
        Ok(Self {
            child,
            lines,
            errors,
            deadline: Instant::now() + TIMEOUT,
        })
    }

    /// A program that has ended takes no input, and [`Self::next_line`] then says why it ended.
    pub fn send(&mut self, line: &str) {
        if let Some(input) = &mut self.child.stdin {
            let _ = writeln!(input, "{line}");
        }
    }

    pub fn close_input(&mut self) {
        self.child.stdin = None;
    }

    pub fn next_line(&mut self) -> io::Result<String> {
        let time_left = self.deadline.saturating_duration_since(Instant::now());
        let problem = match self.lines.recv_timeout(time_left) {
            Ok(line) => return Ok(line),
            Err(RecvTimeoutError::Timeout) => {
                format!("it gave no answer within {} seconds", TIMEOUT.as_secs())
            }
            Err(RecvTimeoutError::Disconnected) => match self.error_output()?.trim() {
                "" => "it ended without an answer".to_owned(),
                errors => errors.to_owned(),
            },
        };
        Err(io::Error::other(problem))
    }

    fn error_output(&mut self) -> io::Result<String> {
        let mut bytes = Vec::new();
        self.errors.rewind()?;
        (&self.errors)
            .take(MAX_ERROR_BYTES)
            .read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        if let Ok(id) = i32::try_from(self.child.id()) {
            let _ = killpg(Pid::from_raw(id), Signal::SIGKILL);
        }
        let _ = self.child.wait();
    }
}
