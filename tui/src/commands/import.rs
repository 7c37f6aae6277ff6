//! `import` proposes the instructions that the team has already written for its agents.

use std::path::{self, PathBuf};

use clap::Args;
use proto::{Code, Error, Result, calls::Import};

use super::args::RepoOptions;
use crate::{present, session::Session, term};

#[derive(Args)]
pub struct ImportArgs {
    /// Markdown files, or folders to search [default: this checkout]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Go by the files' structure, even if a model may read them
    #[arg(long)]
    no_model: bool,
    /// As --no-model, and also propose each sentence of prose and each table row
    #[arg(long)]
    all: bool,
    /// Only show what the files' structure would give, and send nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    repo: RepoOptions,
}

/// Prints the summary, and then fails if any file was not read.
pub fn run(session: &Session, args: ImportArgs) -> Result<()> {
    let input = Import {
        paths: args
            .paths
            .into_iter()
            .map(existing)
            .collect::<Result<_>>()?,
        all: args.all,
        no_model: args.no_model,
        only_committed: false,
        dry_run: args.dry_run,
    };
    let summary = session.call_with_progress(&args.repo.target(), input, async |_, progress| {
        progress.set_message("Reading the instruction files");
    })?;
    session.print(&summary, present::import::summary)?;
    if term::is_interactive() && !session.wants_json() {
        super::committed::offer(session, &args.repo.target(), &summary)?;
    }
    if let Some(error) = summary.error {
        let remedy = error.hint.clone().unwrap_or_default();
        let hint = format!("{remedy} Import again to go on, or add --no-model.");
        return Err(error.hint(hint.trim_start()));
    }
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
