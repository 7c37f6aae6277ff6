//! `ctl` has the commands for scripts. Each prints exactly one JSON document, also when it fails.

use clap::Subcommand;
use proto::{
    Result, Time,
    bounded::Count,
    calls::{GetInbox, Inbox, ListSuggestions, ListTransmissions, RunSync, SetPaused, Target},
};
use serde::Serialize;
use serde_json::{Value, json};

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
            print_outcome(inbox.map(|inbox| inbox_json(inbox, limit)))?;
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

/// Each item has the text and the scope that approving it would give.
fn inbox_json(inbox: Inbox, limit: Option<Count>) -> Value {
    let limit = limit.map_or(usize::MAX, |limit| limit.as_usize());
    let mut items = Vec::new();
    for row in inbox.waiting.into_iter().take(limit) {
        let rule = row.approved();
        let mut item = json!({
            "id": row.key.to_string(),
            "kind": row.kind,
            "text": rule.rule,
            "scope": rule.scope,
            "pull_requests": row.pull_requests,
            "evidence": row.evidence,
        });
        if !row.asked_again.is_empty() {
            item["asked_again"] = json!(row.asked_again);
        }
        if let Some(stated) = row.stated_in {
            item["stated_in"] = json!(stated);
        }
        if let Some(source) = row.imported_from {
            item["imported_from"] = json!(source);
        }
        items.push(item);
    }
    json!({"repo": inbox.repo, "items": items})
}

/// Prints the answer or the error as JSON, and passes it on.
fn print_outcome<T: Serialize>(outcome: Result<T>) -> Result<T> {
    match &outcome {
        Ok(answer) => term::print_json(answer)?,
        Err(error) => term::print_json(&json!({"error": error}))?,
    }
    outcome
}
