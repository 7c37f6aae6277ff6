//! `check` names the added lines of a change that reviewers would probably ask to change.

use std::process::ExitCode;

use clap::Args;
use proto::{
    Code, Result,
    calls::{ChangeToCheck, CheckChange},
};

use super::args::{RepoOptions, chosen_change, local_change, revision};
use crate::{present, session::Session, term};

/// A script can tell this from 1, which is for findings.
const NOT_CHECKED: u8 = 2;

#[derive(Args)]
pub struct CheckArgs {
    /// Check the staged change [default: all that is uncommitted, with new files]
    #[arg(long, conflicts_with = "diff")]
    staged: bool,
    /// Check all that has changed since REV, or a range such as main...HEAD
    #[arg(long, value_name = "REV", value_parser = revision)]
    diff: Option<String>,
    /// Exit with 1 if a line is named, and with 2 if something could not be checked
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

pub fn run(session: Result<Session>, args: CheckArgs) -> Result<ExitCode> {
    match session.and_then(|session| check(&session, args)) {
        Err(error) if error.code != Code::CliInterrupted => {
            term::print_error(&error);
            Ok(ExitCode::from(NOT_CHECKED))
        }
        outcome => outcome,
    }
}

fn check(session: &Session, args: CheckArgs) -> Result<ExitCode> {
    let which = chosen_change(args.staged, args.diff).unwrap_or(ChangeToCheck::Uncommitted);
    let request = CheckChange {
        change: local_change(which),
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

    let is_complete = checked.is_complete();
    // The triggers' findings have been printed, but the check that was asked for was not made.
    if let Some(error) = checked.model.and_then(|judgement| judgement.error) {
        return Err(error);
    }
    if args.strict && !checked.findings.is_empty() {
        return Ok(ExitCode::FAILURE);
    }
    if args.strict && !is_complete {
        return Ok(ExitCode::from(NOT_CHECKED));
    }
    Ok(ExitCode::SUCCESS)
}
