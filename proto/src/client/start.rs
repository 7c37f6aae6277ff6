//! Starting a daemon and hearing how that went.

use std::{
    env,
    ffi::OsString,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{ChildStdout, Command, Stdio},
    thread,
};

use serde::{Deserialize, Serialize};

use crate::{Code, Error, Home, Result};

const PROGRAM: &str = "repo-knowledge";

/// The one line that a daemon started on demand prints before it detaches.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StartReport {
    Ready,
    /// Another daemon won the race, which serves the client just as well.
    AlreadyRunning,
    Failed(Error),
}

#[derive(Debug, Clone, Default)]
pub struct Launcher {
    pub program: Option<PathBuf>,
    pub search_path: Option<OsString>,
}

impl Launcher {
    pub fn start(&self, home: &Home) -> Result<()> {
        let mut line = String::new();
        if let Some(report) = self.spawn(home)? {
            // A read error leaves the line empty, which is reported below.
            let _ = BufReader::new(report).read_line(&mut line);
        }
        match serde_json::from_str(&line) {
            Ok(StartReport::Ready | StartReport::AlreadyRunning) => Ok(()),
            Ok(StartReport::Failed(error)) => Err(error),
            Err(_) => Err(Code::DaemonStartFailed
                .because("the daemon ended without saying why")
                .hint("Run `repo-knowledge daemon run` to watch it start.")),
        }
    }

    fn spawn(&self, home: &Home) -> Result<Option<ChildStdout>> {
        home.check_safe()?;
        let program = self.program.clone().unwrap_or_else(installed_program);
        let mut daemon = Command::new(&program)
            .args(["daemon", "run", "--launch", "on-demand"])
            .env(Home::VARIABLE, home.root())
            .envs(self.search_path.iter().map(|path| ("PATH", path)))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|error| {
                Code::DaemonStartFailed
                    .because(format!("cannot run {}: {error}", program.display()))
                    .hint("Install repo-knowledge beside repo-knowledge-shim, or on PATH.")
            })?;
        let report = daemon.stdout.take();
        // A shim outlives many daemons and must not collect zombies.
        thread::spawn(move || daemon.wait());
        Ok(report)
    }
}

fn installed_program() -> PathBuf {
    let beside = env::current_exe()
        .and_then(|own| own.canonicalize().or(Ok(own)))
        .map(|own| own.with_file_name(PROGRAM));
    beside
        .ok()
        .filter(|path| path.is_file())
        .unwrap_or_else(|| PROGRAM.into())
}
