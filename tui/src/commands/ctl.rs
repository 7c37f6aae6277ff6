//! `ctl` has the commands for scripts. Each prints exactly one JSON document, also when it fails.

use clap::Subcommand;
use proto::{
    RepoName, Result, Time,
    bounded::{Count, Text},
    calls::{
        GetInbox, ImportSource, Inbox, Kind, ListSuggestions, ListTransmissions, RunSync,
        SetPaused, StatedIn, SuggestionEvidence, Target,
    },
    ids::Glob,
};
use serde::Serialize;
use serde_json::json;

use super::{args::RepoArgs, sync::SyncArgs};
use crate::{session::Session, term};

#[derive(Subcommand)]
pub enum CtlCommand {
    /// Sync, or join the sync that is running
    Sync {
        #[command(flatten)]
        sync: SyncArgs,
        /// Answer at once and let it run
        #[arg(long)]
        no_wait: bool,
    },
    /// The daemon's state; starts no daemon
    Status,
    /// What waits for a decision: rechecks, then the most requested
    Inbox {
        #[command(flatten)]
        repo: RepoArgs,
        /// At most this many
        #[arg(long, value_name = "N")]
        limit: Option<Count>,
    },
    /// Reviewers' sentences that sound like conventions, best first
    Suggestions {
        #[command(flatten)]
        repo: RepoArgs,
        /// At most this many [default: 20]
        #[arg(long, value_name = "N")]
        limit: Option<Count>,
    },
    /// What was sent to models: when, where to, which threads, how many bytes
    Transmissions {
        #[command(flatten)]
        repo: RepoArgs,
        /// From this date or time on
        #[arg(long, value_name = "TIME", value_parser = Time::parse_loosely)]
        since: Option<Time>,
    },
    /// Stop the daemon and wait for its exit
    Stop,
    /// Stop background work, but not reads
    Pause,
    /// Take background work up again
    Resume,
}

pub fn run(session: &Session, command: CtlCommand) -> Result<()> {
    match command {
        CtlCommand::Sync { sync, no_wait } => {
            let input = RunSync {
                since: sync.since,
                wait: !no_wait,
            };
            let summary = print_outcome(session.call(&sync.repo.target(), input))?;
            // The summary is the one document, even if some pull requests failed.
            if let Some(error) = summary.partial_failure() {
                return Err(error);
            }
        }
        CtlCommand::Status => {
            print_outcome(session.daemon_status())?;
        }
        CtlCommand::Inbox { repo, limit } => {
            let inbox = session.call(&repo.target(), GetInbox { with_rules: false });
            print_outcome(inbox.map(|inbox| waiting(inbox, limit)))?;
        }
        CtlCommand::Suggestions { repo, limit } => {
            let limit = limit.map_or(20, Count::as_usize);
            print_outcome(session.call(&repo.target(), ListSuggestions { limit }))?;
        }
        CtlCommand::Transmissions { repo, since } => {
            print_outcome(session.call(&repo.target(), ListTransmissions { since }))?;
        }
        CtlCommand::Stop => {
            let stopped = session.stop_daemon();
            print_outcome(stopped.map(|stopped| json!({"running": false, "stopped": stopped})))?;
        }
        CtlCommand::Pause => {
            print_outcome(session.call(&Target::default(), SetPaused { paused: true }))?;
        }
        CtlCommand::Resume => {
            print_outcome(session.call(&Target::default(), SetPaused { paused: false }))?;
        }
    }
    Ok(())
}

#[derive(Serialize)]
struct Waiting {
    items: Vec<Item>,
    repo: RepoName,
}

/// It has the text and the scope that approving it would give.
#[derive(Serialize)]
struct Item {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    asked_again: Vec<String>,
    evidence: Vec<SuggestionEvidence>,
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    imported_from: Option<ImportSource>,
    kind: Kind,
    pull_requests: u32,
    scope: Vec<Glob>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stated_in: Option<StatedIn>,
    text: Text,
}

fn waiting(inbox: Inbox, limit: Option<Count>) -> Waiting {
    let limit = limit.map_or(usize::MAX, |limit| limit.as_usize());
    let items = inbox.waiting.into_iter().take(limit).map(|row| {
        let rule = row.approved();
        Item {
            asked_again: row.asked_again,
            evidence: row.evidence,
            id: row.key.to_string(),
            imported_from: row.imported_from,
            kind: row.kind,
            pull_requests: row.pull_requests,
            scope: rule.scope,
            stated_in: row.stated_in,
            text: rule.rule,
        }
    });
    Waiting {
        items: items.collect(),
        repo: inbox.repo,
    }
}

/// Prints the answer or the error as JSON, and passes it on.
fn print_outcome<T: Serialize>(outcome: Result<T>) -> Result<T> {
    match &outcome {
        Ok(answer) => term::print_json(answer)?,
        Err(error) => term::print_json(&json!({"error": error}))?,
    }
    outcome
}
