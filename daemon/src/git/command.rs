//! Running git in a checkout, and the ways in which a checkout cannot be read.

use std::{path::Path, time::Duration};

use tokio::process::Command;

use crate::os::process::{self, Failure, Limits, Output};

const DEADLINE: Duration = Duration::from_secs(5);
const MAX_OUTPUT_BYTES: u64 = 64 << 20;

/// A daemon that was started from a git hook has inherited that hook's repository in these.
const INHERITED_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
];

const TRUST_COMMAND: &str = "git config --global --add safe.directory ";

/// Why git has no answer about a checkout.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unreadable {
    /// It is another version control system's, whose folder is `marker`.
    NotGit {
        marker: &'static str,
    },
    GitMissing,
    GitTimedOut,
    /// It is another user's. `remedy` is the command that git suggests, which only the user may
    /// run.
    DubiousOwnership {
        remedy: String,
    },
    /// Holds the first line of git's complaint.
    GitFailed(String),
}

impl Unreadable {
    fn from_stderr(stderr: &str) -> Self {
        let mut lines = stderr.lines().map(str::trim);
        match lines.clone().find(|line| line.starts_with(TRUST_COMMAND)) {
            Some(remedy) => Self::DubiousOwnership {
                remedy: remedy.to_owned(),
            },
            None => Self::GitFailed(lines.next().unwrap_or("no reason given").to_owned()),
        }
    }
}

/// The output of a git command that only reads.
pub async fn git(root: &Path, arguments: &[&str]) -> Result<String, Unreadable> {
    let mut command = in_checkout(root);
    command.args(arguments);
    output(command, DEADLINE).await
}

/// Git for the checkout at `root` and no other, yet without its arguments.
pub fn in_checkout(root: &Path) -> Command {
    let mut command = process::tool("git");
    command.arg("-C").arg(root);
    for variable in INHERITED_VARIABLES {
        command.env_remove(variable);
    }
    // Git passes over a damaged `.git` folder, and would answer for a checkout further up.
    if let Some(parent) = root.parent() {
        command.env("GIT_CEILING_DIRECTORIES", parent);
    }
    command
}

pub async fn output(command: Command, deadline: Duration) -> Result<String, Unreadable> {
    text_of(run(command, deadline).await?)
}

/// The output of a search, which says that nothing matches by failing without a complaint.
pub async fn matches(command: Command) -> Result<String, Unreadable> {
    let output = run(command, DEADLINE).await?;
    if output.exit_code == Some(1) && output.stderr.is_empty() {
        return Ok(String::new());
    }
    text_of(output)
}

fn text_of(output: Output) -> Result<String, Unreadable> {
    if !output.succeeded() {
        return Err(Unreadable::from_stderr(&output.stderr));
    }
    Ok(output.text())
}

async fn run(command: Command, deadline: Duration) -> Result<Output, Unreadable> {
    let limits = Limits {
        deadline,
        output_bytes: MAX_OUTPUT_BYTES,
    };
    match process::run(command, b"", limits).await {
        Ok(output) => Ok(output),
        Err(Failure::NotInstalled) => Err(Unreadable::GitMissing),
        Err(Failure::TimedOut) => Err(Unreadable::GitTimedOut),
        Err(Failure::TooMuchOutput) => Err(Unreadable::GitFailed("too much output".to_owned())),
        Err(Failure::Io(error)) => Err(Unreadable::GitFailed(error.to_string())),
    }
}
