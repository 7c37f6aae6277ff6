//! Running git in a checkout, and the ways in which a checkout cannot be read.

use std::{path::Path, time::Duration};

use tokio::process::Command;

use crate::adapters::os::process::{self, Failure, Limits, Output};

pub const LIMITS: Limits = Limits {
    deadline: Duration::from_secs(5),
    output_bytes: 64 << 20,
};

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
    /// It is a partial clone, and lacks the content of a file.
    NotFetched,
    TooMuchOutput,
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
            None if stderr.contains("promisor remote") => Self::NotFetched,
            None => Self::GitFailed(lines.next().unwrap_or("no reason given").to_owned()),
        }
    }
}

/// The output of a git command that only reads.
pub async fn git(root: &Path, arguments: &[&str]) -> Result<String, Unreadable> {
    let mut command = in_checkout(root);
    command.args(arguments);
    output(command, "", LIMITS).await
}

/// Git for the checkout at `root` and no other, yet without its arguments.
pub fn in_checkout(root: &Path) -> Command {
    let mut command = process::tool("git");
    command.arg("-C").arg(root);
    for variable in INHERITED_VARIABLES {
        command.env_remove(variable);
    }
    // A partial clone would otherwise fetch the files that it lacks. A git that is too old for the
    // first variable is left without a protocol by the second.
    command.env("GIT_NO_LAZY_FETCH", "1");
    command.env("GIT_ALLOW_PROTOCOL", "none");
    // Its complaints are told apart by their English words.
    command.env("LANGUAGE", "en");
    // Git passes over a damaged `.git` folder, and would answer for a checkout further up.
    if let Some(parent) = root.parent() {
        command.env("GIT_CEILING_DIRECTORIES", parent);
    }
    command
}

pub async fn output(command: Command, input: &str, limits: Limits) -> Result<String, Unreadable> {
    text_of(run(command, input, limits).await?)
}

/// The output of a search, which says that nothing matches by failing without a complaint.
pub async fn matches(command: Command) -> Result<String, Unreadable> {
    let output = run(command, "", LIMITS).await?;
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

async fn run(command: Command, input: &str, limits: Limits) -> Result<Output, Unreadable> {
    match process::run(command, input.as_bytes(), limits).await {
        Ok(output) => Ok(output),
        Err(Failure::NotInstalled) => Err(Unreadable::GitMissing),
        Err(Failure::TimedOut) => Err(Unreadable::GitTimedOut),
        Err(Failure::TooMuchOutput) => Err(Unreadable::TooMuchOutput),
        Err(Failure::Io(error)) => Err(Unreadable::GitFailed(error.to_string())),
    }
}
