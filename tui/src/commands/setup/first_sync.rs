//! Decides how far back setup reads, and runs that sync.

use std::time::Duration;

use clap::Args;
use proto::{
    Code, Result, Time,
    calls::{RunSync, SetupView, SyncSummary, Target},
};

use crate::{commands::sync, present, session::Session, term::prompt};

const DEFAULT_HISTORY: Duration = Duration::from_hours(90 * 24);
const LONGER_HISTORY: Duration = Duration::from_hours(2 * 365 * 24);
/// With fewer threads than this, few conventions have been asked for twice.
const ENOUGH_THREADS: usize = 300;

#[derive(Args)]
pub struct HistoryArgs {
    /// Read pull requests updated after this date or time [default: 90 days ago]
    #[arg(
        long,
        value_name = "TIME",
        value_parser = Time::parse_loosely,
        conflicts_with = "all_history"
    )]
    since: Option<Time>,
    /// Read every pull request
    #[arg(long)]
    all_history: bool,
}

impl HistoryArgs {
    /// Where the repository's history begins, or `None` for all of it. Without an option, an
    /// earlier run's choice stands.
    pub fn start(&self, view: &SetupView) -> Option<Time> {
        if self.is_given() {
            return self.since.clone();
        }
        match &view.earlier {
            Some(earlier) => earlier.initial_since.clone(),
            None => Some(Time::now().minus(DEFAULT_HISTORY)),
        }
    }

    /// The `since` for this run's sync. A repository that was synced before goes on from its
    /// checkpoint, unless the person now asks for a different start that lies before it.
    pub fn sync_start(&self, view: &SetupView, start: Option<&Time>) -> Option<Time> {
        let Some(checkpoint) = &view.synced_to else {
            return start.cloned();
        };
        let is_unchanged = view
            .earlier
            .as_ref()
            .is_some_and(|earlier| earlier.initial_since.as_ref() == start);
        if !self.is_given() || is_unchanged {
            return None;
        }
        let start = start.cloned().unwrap_or_else(|| Time::from_millis(0));
        if start.millis() >= checkpoint.millis() {
            return None;
        }
        Some(start)
    }

    /// Offers a longer history on a first run whose 90 days held few threads, and returns its start
    /// if the person wants it.
    pub fn offer_more(&self, view: &SetupView, threads: usize) -> Result<Option<Time>> {
        let is_first_run = view.earlier.is_none() && view.synced_to.is_none();
        if self.is_given() || !is_first_run || threads >= ENOUGH_THREADS {
            return Ok(None);
        }
        prompt::explain(&format!(
            "The last 90 days have only {}, and a convention shows when it is asked for more than once.",
            present::count(threads, "review thread"),
        ));
        let is_wanted = prompt::yes_or_no("Read the last two years?", true)?;
        Ok(is_wanted.then(|| Time::now().minus(LONGER_HISTORY)))
    }

    fn is_given(&self) -> bool {
        self.all_history || self.since.is_some()
    }
}

/// A person can go on when only some pull requests failed. A script is told of any failure.
pub fn read_reviews(
    session: &Session,
    target: &Target,
    since: Option<Time>,
) -> Result<SyncSummary> {
    eprintln!("\nReading reviews from GitHub…");
    let summary = if session.wants_json() {
        session.call(target, RunSync { since, wait: true })?
    } else {
        sync::sync_with_progress(session, target, since)?
    };
    if let Some(error) = summary.partial_failure()
        && (session.wants_json() || summary.failed == summary.discovered)
    {
        return Err(Code::SetupSyncFailed
            .because(error.message)
            .hint("Run setup again; it keeps what it has read."));
    }
    if summary.next_cursor.is_none() {
        eprintln!(
            "No pull request was updated in that time. \
             `repo-knowledge setup --all-history` looks further back."
        );
    } else {
        eprintln!("{}", sync::describe_sync(&summary).trim_end());
    }
    Ok(summary)
}
