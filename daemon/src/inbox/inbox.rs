//! The inbox: what waits for a person, for the console and for `ctl inbox`.

use std::{cmp::Reverse, sync::Arc, time::Duration};

use proto::{
    Result,
    calls::{AwaitChange, GetInbox, Inbox, Kind, Row, Target, Version},
};

use super::{
    Reviewer, approval,
    item::{InboxSnapshot, Item},
    order, stated,
};
use crate::repos::{Repo, Repos};

const LONG_POLL: Duration = Duration::from_secs(20);

pub async fn inbox(reviewer: Arc<Reviewer>, target: Target, input: GetInbox) -> Result<Inbox> {
    let repo = reviewer.repos.find(target).await?;
    // The version comes first, so that the console hears of all that changes after this point.
    let version = version_of(&repo);
    let statements = reviewer.written.statements(&repo).await?;
    reviewer
        .read(repo, move |snapshot| {
            let mut waiting = order::waiting(snapshot)?;
            for row in &mut waiting {
                let threads: Vec<_> = row.evidence.iter().map(|it| it.thread_id.clone()).collect();
                stated::mark(row, threads.iter(), &statements, snapshot.ledger)?;
            }
            Ok(Inbox {
                repo: snapshot.repo.name.clone(),
                version,
                waiting,
                rules: if input.with_rules {
                    rules(snapshot)?
                } else {
                    Vec::new()
                },
            })
        })
        .await
}

/// The active rules come first, and of those the ones that reviewers still ask for.
fn rules(snapshot: &InboxSnapshot) -> Result<Vec<Row>> {
    let mut rules = Vec::new();
    for entry in snapshot.catalog.entries() {
        rules.push(Row {
            repeats: approval::repeats(snapshot.ledger, entry)?,
            ..snapshot.row(&Item::Rule(Arc::clone(entry)))?
        });
    }
    rules.sort_by_key(|row| {
        let is_inactive = row.kind != Kind::Active;
        (is_inactive, row.kind, Reverse(row.repeats), row.severity)
    });
    Ok(rules)
}

pub async fn await_change(
    repos: Arc<Repos>,
    target: Target,
    AwaitChange(seen): AwaitChange,
) -> Result<Version> {
    let repo = repos.find(target).await?;
    let mut changes = repo.store.version();
    if version_of(&repo) == seen {
        let _ = tokio::time::timeout(LONG_POLL, changes.changed()).await;
    }
    Ok(version_of(&repo))
}

fn version_of(repo: &Repo) -> Version {
    Version {
        daemon: std::process::id(),
        changes: *repo.store.version().borrow(),
    }
}
