//! `sync` reads new and changed reviews from GitHub.

use clap::Args;
use proto::{
    Result, Time,
    calls::{GetSyncProgress, RunSync, SyncSummary, Target},
};

use super::{args::RepoArgs, next};
use crate::{present, session::Session};

#[derive(Args)]
pub struct SyncArgs {
    #[command(flatten)]
    pub repo: RepoArgs,
    /// Read all pull requests updated after this date or time
    #[arg(long, value_name = "TIME", value_parser = Time::parse_loosely)]
    pub since: Option<Time>,
}

/// Prints the summary, and then fails if any pull request did.
pub fn run(session: &Session, args: SyncArgs) -> Result<()> {
    let target = args.repo.target();
    let summary = with_progress(session, &target, args.since)?;
    session.print(&summary, present::sync::summary)?;
    if !session.wants_json() {
        // The sync is done, so the advice must not change its outcome.
        let _ = next::print_for_one(session, &target);
    }
    match summary.partial_failure() {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

/// Syncs to the end, with a progress bar on a terminal.
pub fn with_progress(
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
            Some(total) => progress.set_position(running.read, total, "pull requests"),
            None => progress.set_message(format!("Listing pull requests: {}", running.listed)),
        }
    })
}
