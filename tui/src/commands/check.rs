//! `check` tries the triggers on a change, has the provider review it, or prints the text for a review.

use std::{
    env,
    io::{IsTerminal, Read, stdout},
    path::{self, PathBuf},
    process::ExitCode,
};

use clap::{Args, ValueEnum};
use proto::{
    Code, Error, RepoName, Result,
    calls::{BriefChange, Briefing, ChangeToCheck, CheckChange, LocalChange},
    vocabulary::Severity,
};

use super::args::{RepoOptions, chosen_change, local_change, revision};
use crate::{EntryPoints, present, session::Session, term};

/// A script can tell this from 1, which is for findings.
const NOT_CHECKED: u8 = 2;
const MAX_DIFF_BYTES: u64 = 16 << 20;

#[derive(Args)]
pub struct CheckArgs {
    /// Check only the change to these files or folders
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Use the committed rules in this folder, with no home and no daemon
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["repo", "pr", "model", "dismiss"])]
    rules: Option<PathBuf>,
    /// Check the staged change [default: all that is uncommitted, with new files]
    #[arg(long, conflicts_with = "diff")]
    staged: bool,
    /// Check all since your branch left REV, a range such as main...HEAD, or with - a diff from stdin
    #[arg(long, value_name = "REV", allow_hyphen_values = true, value_parser = revision_or_stdin)]
    diff: Option<String>,
    /// Check a pull request, given by its number or URL
    #[arg(long, value_name = "PR", conflicts_with_all = ["staged", "diff"], value_parser = pull_request)]
    pr: Option<(Option<RepoName>, u32)>,
    /// Exit with 1 if a line is named, or one of at least this severity (must, should), and with 2 if something could not be checked
    #[arg(long, value_name = "SEVERITY", num_args = 0..=1, default_missing_value = "consider")]
    strict: Option<String>,
    /// Print SARIF 2.1.0, or annotations for GitHub Actions
    #[arg(long, conflicts_with_all = ["text", "json", "brief"])]
    format: Option<Output>,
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

// The variants have no doc comments, because clap would add them to the help.
#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Sarif,
    Github,
}

/// `open_session` is not called with `--rules`, which needs no home.
pub fn run(
    open_session: impl FnOnce() -> Result<Session>,
    args: CheckArgs,
    forces_json: bool,
    entry_points: &EntryPoints,
) -> Result<ExitCode> {
    match check(open_session, args, forces_json, entry_points) {
        Err(error) if error.code != Code::CliInterrupted => {
            term::print_error(&error);
            Ok(ExitCode::from(NOT_CHECKED))
        }
        outcome => outcome,
    }
}

impl CheckArgs {
    /// A hook runner appends file names, so the word after `--strict` may be the first of those.
    fn take_lowest_severity(&mut self) -> Option<Severity> {
        let word = self.strict.take()?;
        let severity = word.parse().ok();
        if severity.is_none() {
            self.files.push(word.into());
        }
        severity.or(Some(Severity::Consider))
    }

    fn change(&self) -> Result<LocalChange> {
        let which = match (&self.pr, self.diff.clone()) {
            (Some((_, number)), _) => ChangeToCheck::PullRequest(*number),
            (None, Some(diff)) if diff == "-" => ChangeToCheck::Text(stdin()?),
            (None, diff) => chosen_change(self.staged, diff)
                .or_else(range_from_pre_commit)
                .unwrap_or(ChangeToCheck::Uncommitted),
        };
        let absolute = |file: &PathBuf| path::absolute(file).map_err(Error::io("find", file));
        Ok(LocalChange {
            files: self.files.iter().map(absolute).collect::<Result<_>>()?,
            ..local_change(which)
        })
    }
}

/// What pre-commit checks before a push, or with `--from-ref` and `--to-ref`.
fn range_from_pre_commit() -> Option<ChangeToCheck> {
    let [from, to] = ["PRE_COMMIT_FROM_REF", "PRE_COMMIT_TO_REF"].map(env::var);
    Some(ChangeToCheck::Since(format!(
        "{}...{}",
        from.ok()?,
        to.ok()?
    )))
}

fn check(
    open_session: impl FnOnce() -> Result<Session>,
    mut args: CheckArgs,
    forces_json: bool,
    entry_points: &EntryPoints,
) -> Result<ExitCode> {
    let lowest = args.take_lowest_severity();
    let change = args.change()?;
    let mut target = args.repo.target();
    target.repo = args.pr.and_then(|(repo, _)| repo).or(target.repo);
    if args.brief {
        let briefing = match &args.rules {
            Some(rules) => (entry_points.brief_alone)(rules, &target, &change)?,
            None => open_session()?.call(&target, BriefChange(change))?,
        };
        return print_brief(&briefing, lowest.is_some());
    }
    let request = CheckChange {
        change,
        asks_model: args.model,
        dismiss: args.dismiss.clone(),
    };
    let checked = match &args.rules {
        Some(rules) => (entry_points.check_alone)(rules, &target, &request.change)?,
        None if args.model => {
            open_session()?.call_with_progress(&target, request, async |_, progress| {
                progress.set_message("The model is reading the change");
            })?
        }
        None => open_session()?.call(&target, request)?,
    };
    match args.format {
        Some(Output::Sarif) => term::print_json(&present::ci::sarif(&checked))?,
        Some(Output::Github) => term::print_line(&present::ci::annotations(&checked))?,
        None if args.text || (stdout().is_terminal() && !forces_json) => {
            let width = term::text_width();
            let text = present::check::dismissed(&args.dismiss)
                + &present::check::report(&checked, width)
                + &present::check::notes(&checked, width);
            term::print_line(text.trim_end())?;
        }
        None => term::print_json(&checked)?,
    }

    let is_complete = checked.is_complete();
    // The triggers' findings have been printed, but the check that was asked for was not made.
    if let Some(error) = checked.model.and_then(|judgement| judgement.error) {
        return Err(error);
    }
    let Some(lowest) = lowest else {
        return Ok(ExitCode::SUCCESS);
    };
    if checked.findings.iter().any(|it| it.severity() <= lowest) {
        return Ok(ExitCode::FAILURE);
    }
    if !is_complete {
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
