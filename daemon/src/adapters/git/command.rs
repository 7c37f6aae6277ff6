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

/// How git reports a folder that macOS protects.
const NOT_PERMITTED: &str = "Operation not permitted";
const TRUST_COMMAND: &str = "git config --global --add safe.directory ";

/// Why git has no answer about a checkout.
#[derive(Debug, Clone, PartialEq, Eq, strum::Display)]
pub enum Unreadable {
    /// It is another version control system's, whose folder is `marker`.
    #[strum(to_string = "it has {marker} and no .git")]
    NotGit { marker: &'static str },
    #[strum(to_string = "git was not found")]
    GitMissing,
    #[strum(to_string = "git took too long")]
    GitTimedOut,
    /// It is another user's. `remedy` is the command that git suggests, which only the user may
    /// run.
    #[strum(to_string = "git refuses it for its dubious ownership")]
    DubiousOwnership { remedy: String },
    /// It is a partial clone, and lacks the content of a file.
    #[strum(to_string = "this partial clone lacks the content of a changed file")]
    NotFetched,
    #[strum(to_string = "it has too many files to list")]
    TooMuchOutput,
    /// Holds the first line of git's complaint.
    #[strum(to_string = "{0}")]
    GitFailed(String),
}

impl Unreadable {
    /// What to do about it, where that does not depend on what was to be read.
    pub fn remedy(&self) -> Option<String> {
        Some(match self {
            Self::GitMissing => {
                "Install git, and run `repo-knowledge setup`, which records where it is.".to_owned()
            }
            Self::DubiousOwnership { remedy } => format!("If you trust its owner, run `{remedy}`."),
            Self::NotFetched => {
                "Run `git diff` on the same change once, which fetches it.".to_owned()
            }
            Self::TooMuchOutput => "Have git ignore those that are generated.".to_owned(),
            Self::GitFailed(complaint) if complaint.contains(NOT_PERMITTED) => {
                "On a Mac, a service may not read Documents, Desktop or Downloads, although your \
                 terminal may. Allow repo-knowledge under Privacy & Security > Files & Folders in \
                 System Settings, or move the checkout."
                    .to_owned()
            }
            Self::NotGit { .. } | Self::GitTimedOut | Self::GitFailed(_) => return None,
        })
    }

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
    let bytes = bytes(command, input, limits).await?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// For output that need not be text.
pub async fn bytes(command: Command, input: &str, limits: Limits) -> Result<Vec<u8>, Unreadable> {
    let output = run(command, input, limits).await?;
    if !output.succeeded() {
        return Err(Unreadable::from_stderr(&output.stderr));
    }
    Ok(output.stdout)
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
