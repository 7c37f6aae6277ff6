//! `check` names the added lines of a change that reviewers would probably ask to change.

use std::{env, path, process::ExitCode};

use clap::Args;
use proto::{
    Result,
    calls::{ChangeToCheck, CheckChange},
};

use super::args::{RepoOptions, revision};
use crate::{present, session::Session, term};

#[derive(Args)]
pub struct CheckArgs {
    /// Check the staged change [default: all that is uncommitted, with new files]
    #[arg(long, conflicts_with = "diff")]
    staged: bool,
    /// Check all that has changed since REV, or a range such as main...HEAD
    #[arg(long, value_name = "REV", value_parser = revision)]
    diff: Option<String>,
    /// Exit with 1 if a line is named
    #[arg(long)]
    strict: bool,
    /// Print for people even without a terminal, as in a git hook that an editor runs
    #[arg(long, conflicts_with = "json")]
    text: bool,
    /// Also have the configured model judge the change; this sends the diff, and needs its own consent
    #[arg(long)]
    model: bool,
    #[command(flatten)]
    repo: RepoOptions,
}

pub fn run(session: &Session, args: CheckArgs) -> Result<ExitCode> {
    let change = match args.diff {
        Some(revision) => ChangeToCheck::Since(revision),
        None if args.staged => ChangeToCheck::Staged,
        None => ChangeToCheck::Uncommitted,
    };
    // The index of the checkout that runs a git hook says nothing about another checkout.
    let index_file = env::var_os("GIT_INDEX_FILE").filter(|_| args.repo.workspace.is_none());
    let request = CheckChange {
        change,
        index_file: index_file.and_then(|file| path::absolute(file).ok()),
        asks_model: args.model,
    };
    let target = args.repo.target();
    let checked = if args.model {
        session.call_with_progress(&target, request, async |_, progress| {
            progress.set_message("The model is reading the change");
        })?
    } else {
        session.call(&target, request)?
    };
    if session.wants_json() && !args.text {
        term::print_json(&checked)?;
    } else {
        term::print_line(present::check::report(&checked, term::text_width()).trim_end())?;
    }

    // The triggers' findings have been printed, but the check that was asked for was not made.
    if let Some(error) = checked.model.and_then(|judgement| judgement.error) {
        return Err(error);
    }
    if args.strict && !checked.findings.is_empty() {
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}
