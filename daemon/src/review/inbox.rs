//! The inbox: what waits for a person, for the console and for `ctl inbox`.

use std::{cmp::Reverse, sync::Arc, time::Duration};

use proto::{
    Result,
    calls::{
        AwaitChange, GetInbox, Inbox, InboxItem, InboxItems, ItemKey, Kind, ListInbox, Row, Target,
        Version,
    },
};

use super::{
    Reviewer, approval,
    item::{InboxSnapshot, Item},
    order::{self, Waiting},
    stated,
};
use crate::{
    extract::instructions::stated::Statements,
    repos::{Repo, Repos},
};

const LONG_POLL: Duration = Duration::from_secs(20);

pub async fn inbox(reviewer: Arc<Reviewer>, target: Target, _: GetInbox) -> Result<Inbox> {
    let repo = reviewer.repos.find(target.clone()).await?;
    // The version comes first, so that the console hears of all that changes after this point.
    let version = version_of(&repo);
    let statements = reviewer.statements(&repo, &target).await?;
    reviewer
        .read(repo, move |snapshot| {
            let mut rules = Vec::new();
            for entry in snapshot.catalog.entries() {
                rules.push(Row {
                    repeats: approval::repeats(snapshot.ledger, entry)?,
                    ..snapshot.row(&Item::Rule(Arc::clone(entry)))?
                });
            }
            rules.sort_by_key(|row| {
                (
                    row.kind != Kind::Active,
                    row.kind,
                    Reverse(row.repeats),
                    row.severity,
                )
            });
            let waiting = marked(snapshot, &statements)?;
            Ok(Inbox {
                repo: snapshot.repo.name.clone(),
                version,
                waiting: waiting.into_iter().map(|waiting| waiting.row).collect(),
                rules,
            })
        })
        .await
}

pub async fn list(reviewer: Arc<Reviewer>, target: Target, input: ListInbox) -> Result<InboxItems> {
    let repo = reviewer.repos.find(target.clone()).await?;
    let statements = reviewer.statements(&repo, &target).await?;
    let limit = input.limit.map_or(usize::MAX, |limit| limit.as_usize());
    reviewer
        .read(repo, move |snapshot| {
            let waiting = marked(snapshot, &statements)?.into_iter().take(limit);
            Ok(InboxItems {
                repo: snapshot.repo.name.clone(),
                items: waiting.map(listed).collect::<Result<_>>()?,
            })
        })
        .await
}

/// What waits, with a mark on each candidate that the instruction files state already.
fn marked(snapshot: &InboxSnapshot, statements: &Statements) -> Result<Vec<Waiting>> {
    let mut waiting = order::waiting(snapshot)?;
    for Waiting { row, evidence, .. } in &mut waiting {
        let threads = evidence.iter().map(|evidence| &evidence.thread_id);
        stated::mark(row, threads, statements, snapshot.ledger)?;
    }
    Ok(waiting)
}

/// The item with the text and the scope that approving it would give.
fn listed(
    Waiting {
        item,
        row,
        evidence,
    }: Waiting,
) -> Result<InboxItem> {
    let draft = item.draft()?;
    let change = item.change().unwrap_or_default();
    Ok(InboxItem {
        id: match row.key {
            ItemKey::Rule(id) | ItemKey::Recheck(id) => id.to_string(),
            ItemKey::Revision(id) => id.to_string(),
            ItemKey::Suggestion(id) => id,
        },
        kind: row.kind,
        text: change.rule.unwrap_or(draft.rule).to_string(),
        scope: change.scope.unwrap_or(draft.scope),
        pull_requests: row.pull_requests,
        evidence,
        stated_in: row.stated_in,
        imported_from: row.imported_from,
    })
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
