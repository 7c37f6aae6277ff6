//! `sync` and `ingest` read reviews from GitHub.

use clap::Args;
use proto::{
    Code, Error, RepoName, Result, Time,
    bounded::Count,
    calls::{GetSyncProgress, IngestPr, Ingested, RunIngest, RunSync, SyncSummary, Target},
};

use super::{args::RepoArgs, status};
use crate::{present::count, sanitize::one_line, session::Session, term};

#[derive(Args)]
pub struct SyncArgs {
    #[command(flatten)]
    pub repo: RepoArgs,
    /// Read all pull requests updated after this date or time
    #[arg(long, value_name = "TIME", value_parser = Time::parse_loosely)]
    pub since: Option<Time>,
}

/// Prints the summary, and then fails if any pull request did.
pub fn sync(session: &Session, args: SyncArgs) -> Result<()> {
    let target = args.repo.target();
    let summary = sync_with_progress(session, &target, args.since)?;
    session.print(&summary, describe_sync)?;
    if !session.wants_json() {
        // The sync is done, so the advice must not change its outcome.
        let _ = status::print_advice(session, Some(&target));
    }
    match summary.partial_failure() {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

/// Syncs to the end, with a progress bar on a terminal.
pub fn sync_with_progress(
    session: &Session,
    target: &Target,
    since: Option<Time>,
) -> Result<SyncSummary> {
    let input = RunSync { since, wait: true };
    session.call_with_progress(target, input, async |client, progress| {
        let answer = client.call_if_running(target, GetSyncProgress {}).await;
        let Some(running) = answer.unwrap_or_default().flatten() else {
            return;
        };
        match running.to_read {
            Some(total) => term::show_position(progress, running.read, total, "pull requests"),
            None => progress.set_message(format!("Listing pull requests: {}", running.listed)),
        }
    })
}

#[derive(Args)]
#[command(allow_missing_positional = true)]
pub struct IngestArgs {
    #[command(flatten)]
    repo: RepoArgs,
    /// Its number or URL
    pr: String,
}

pub fn ingest(session: &Session, args: IngestArgs) -> Result<()> {
    let pr = args.pr;
    let mut target = args.repo.target();
    let pr_number = if let Some((repo, number)) = RepoName::with_pull_request(&pr) {
        if target.repo.as_ref().is_some_and(|named| *named != repo) {
            return Err(invalid(format!(
                "{pr} is not in the repository that was named"
            )));
        }
        target.repo = Some(repo);
        Count::clamped(number)
    } else {
        pr.trim_start_matches('#')
            .parse()
            .map_err(|_| invalid(format!("`{pr}` is no pull request")))?
    };
    let ingested = session.call(&target, RunIngest(IngestPr { pr_number }))?;
    session.print(&ingested, describe_ingested)
}

fn invalid(message: String) -> Error {
    Code::CliArgumentInvalid
        .because(message)
        .hint("Give the pull request's number or URL.")
}

pub fn describe_sync(summary: &SyncSummary) -> String {
    if summary.discovered == 0 {
        return "Up to date.".to_owned();
    }
    let mut text = format!(
        "Read {}: {} new or changed, {} unchanged, {} failed. {} queued for distillation.\n",
        count(summary.discovered, "pull request"),
        summary.ingested,
        summary.unchanged,
        summary.failed,
        count(summary.jobs_created, "thread"),
    );
    for failure in &summary.failures {
        text += &format!("  #{}: {}\n", failure.pr_number, one_line(&failure.message));
    }
    text
}

/// What reading one pull request changed.
fn describe_ingested(ingested: &Ingested) -> String {
    let mut text = format!(
        "Threads: {} new, {} changed, {} removed, {} unchanged; {} queued for distillation.\n",
        ingested.new_threads,
        ingested.changed_threads,
        ingested.removed_threads,
        ingested.unchanged,
        ingested.jobs_created,
    );
    for warning in &ingested.warnings {
        if let Some(login) = &warning.login {
            text += &format!(
                "The bot {} is not learnt from; add it to trust.aiReviewers to change that.\n",
                one_line(login)
            );
        }
    }
    text
}
