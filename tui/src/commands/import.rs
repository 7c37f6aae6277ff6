//! `import` proposes the instructions that the team has already written for its agents.

use std::path::{self, PathBuf};

use clap::Args;
use proto::{Code, Error, Result, calls::Import};

use super::args::RepoOptions;
use crate::{present, session::Session};

#[derive(Args)]
pub struct ImportArgs {
    /// Markdown files, or folders to search [default: this checkout]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also propose each sentence of prose and each table row, not only list items
    #[arg(long)]
    all: bool,
    /// Only show what would be proposed
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    repo: RepoOptions,
}

/// Prints the summary, and then fails if any file could not be read.
pub fn run(session: &Session, args: ImportArgs) -> Result<()> {
    let input = Import {
        paths: args
            .paths
            .into_iter()
            .map(existing)
            .collect::<Result<_>>()?,
        all: args.all,
        dry_run: args.dry_run,
    };
    let summary = session.call(&args.repo.target(), input)?;
    session.print(&summary, present::import::summary)?;
    match summary.problems.first() {
        Some(problem) => Err(Code::CliOperationFailed
            .because(problem.to_string())
            .hint("Correct it and import again; the other files were read.")),
        None => Ok(()),
    }
}

/// Makes the path absolute, because the daemon has another working directory.
fn existing(path: PathBuf) -> Result<PathBuf> {
    if !path.exists() {
        return Err(Code::CliArgumentInvalid
            .because(format!("there is no file or folder {}", path.display()))
            .hint("Without a path, import finds the checkout's instruction files by itself."));
    }
    path::absolute(&path).map_err(Error::io("find", &path))
}
