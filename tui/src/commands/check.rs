//! `check` tries the triggers on a change, has the provider review it, or prints the text for a review.

use std::{io::Read, process::ExitCode};

use clap::Args;
use proto::{
    Code, Error, RepoName, Result,
    calls::{BriefChange, Briefing, ChangeToCheck, CheckChange},
};

use super::args::{RepoOptions, chosen_change, local_change, revision};
use crate::{present, session::Session, term};

/// A script can tell this from 1, which is for findings.
const NOT_CHECKED: u8 = 2;
const MAX_DIFF_BYTES: u64 = 16 << 20;

#[derive(Args)]
pub struct CheckArgs {
    /// Check the staged change [default: all that is uncommitted, with new files]
    #[arg(long, conflicts_with = "diff")]
    staged: bool,
    /// Check all since your branch left REV, a range such as main...HEAD, or with - a diff from stdin
    #[arg(long, value_name = "REV", allow_hyphen_values = true, value_parser = revision_or_stdin)]
    diff: Option<String>,
    /// Check a pull request, given by its number or URL
    #[arg(long, value_name = "PR", conflicts_with_all = ["staged", "diff"], value_parser = pull_request)]
    pr: Option<(Option<RepoName>, u32)>,
    /// Exit with 1 if a line is named, and with 2 if something could not be checked
    #[arg(long)]
    strict: bool,
    /// Print for people even without a terminal, as in a git hook that an editor runs
    #[arg(long, conflicts_with = "json")]
    text: bool,
    /// Also have the configured model review the change; this sends the diff, and needs its own consent
    #[arg(long)]
    model: bool,
    /// Print the text from which any model can review the change, for a pipe
    #[arg(long, conflicts_with_all = ["model", "json"])]
    brief: bool,
    /// Dismiss the findings at this place, for as long as its line stays the same
    #[arg(long, value_name = "PATH:LINE", conflicts_with = "brief", value_parser = place)]
    dismiss: Vec<(String, u32)>,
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
    let mut target = args.repo.target();
    let which = match (args.pr, args.diff) {
        (Some((repo, number)), _) => {
            target.repo = repo.or(target.repo);
            ChangeToCheck::PullRequest(number)
        }
        (None, Some(diff)) if diff == "-" => ChangeToCheck::Text(stdin()?),
        (None, diff) => chosen_change(args.staged, diff).unwrap_or(ChangeToCheck::Uncommitted),
    };
    let change = local_change(which);
    if args.brief {
        return print_brief(&session.call(&target, BriefChange(change))?, args.strict);
    }
    let request = CheckChange {
        change,
        asks_model: args.model,
        dismiss: args.dismiss,
    };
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
        let width = term::text_width();
        let text =
            present::check::report(&checked, width) + &present::check::notes(&checked, width);
        term::print_line(text.trim_end())?;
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

/// Only the text goes to stdout, and nothing does if there is nothing to review.
fn print_brief(briefing: &Briefing, is_strict: bool) -> Result<ExitCode> {
    if briefing.parts == 0 {
        eprintln!("{}", briefing.instructions);
    } else {
        term::print_line(&format!("{}\n{}", briefing.instructions, briefing.data))?;
    }
    eprint!("{}", present::check::problems(&briefing.not_reviewed));
    if is_strict && !briefing.not_reviewed.is_empty() {
        return Ok(ExitCode::from(NOT_CHECKED));
    }
    Ok(ExitCode::SUCCESS)
}

fn stdin() -> Result<String> {
    let mut bytes = Vec::new();
    let mut limited = std::io::stdin().take(MAX_DIFF_BYTES + 1);
    limited.read_to_end(&mut bytes).map_err(Error::internal)?;
    if limited.limit() == 0 {
        return Err(Code::RequestInvalid
            .because("the diff is larger than 16 MiB")
            .hint("Check it in its checkout, with `--diff REV`."));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn revision_or_stdin(text: &str) -> Result<String, &'static str> {
    if text == "-" {
        Ok(text.to_owned())
    } else {
        revision(text)
    }
}

fn pull_request(text: &str) -> Result<(Option<RepoName>, u32), &'static str> {
    if let Some((repo, number)) = RepoName::with_pull_request(text) {
        return Ok((Some(repo), number));
    }
    let number = text
        .trim_start_matches('#')
        .parse()
        .ok()
        .filter(|number| *number > 0);
    Ok((
        None,
        number.ok_or("expected a pull request's number or URL")?,
    ))
}

fn place(text: &str) -> Result<(String, u32), &'static str> {
    let place = text
        .trim_start_matches("./")
        .trim_end_matches(':')
        .rsplit_once(':');
    let place = place.and_then(|(path, line)| Some((path.to_owned(), line.parse().ok()?)));
    place.ok_or("expected a place such as src/load.rs:42")
}
