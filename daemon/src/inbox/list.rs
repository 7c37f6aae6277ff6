//! What waits for a person, in the order in which it is worth deciding, and the list of all rules.

use std::{cmp::Reverse, sync::Arc, time::Duration};

use proto::{
    Result,
    calls::{
        AwaitChange, GetInbox, Inbox, Kind, ListKnowledge, ListedProposal, ListedRule, Listing,
        Row, Target, Version,
    },
};

use super::{Reviewer, Snapshot, doubts, item::Item, usage};
use crate::repos::{Repo, Repos};

const LONG_POLL: Duration = Duration::from_secs(20);

pub async fn inbox(reviewer: Arc<Reviewer>, target: Target, input: GetInbox) -> Result<Inbox> {
    let repo = reviewer.repos.find(target.clone()).await?;
    reviewer.follower.catch_up_soon(&repo).await;
    // The version comes first, so that the console hears of all that changes after this point.
    let version = version_of(&repo);
    let list = move |snapshot: &Snapshot| {
        let mut rows = Vec::new();
        for item in items(snapshot, input.with_rules)? {
            let mut row = snapshot.row(&item)?;
            if !input.with_rules {
                let requests = snapshot.requests(&item)?;
                row.evidence = requests.iter().map(|it| it.source.clone()).collect();
            }
            rows.push(row);
        }
        doubts::add(snapshot, &mut rows)?;
        rows.sort_by_cached_key(|row| (group(row.kind), Reverse(demand(row))));
        let (waiting, settled) = rows.into_iter().partition(|row| row.kind.is_waiting());
        Ok(Inbox {
            repo: snapshot.repo.name.clone(),
            version,
            waiting,
            settled,
        })
    };
    let inbox = reviewer.read(&target, list).await?;
    tokio::spawn(async move { usage::recount_unless_in_vain(&reviewer, &repo).await });
    Ok(inbox)
}

fn items(snapshot: &Snapshot, with_settled: bool) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for entry in snapshot.catalog.entries() {
        if with_settled || entry.file.status().awaits_review() {
            items.push(snapshot.rule(entry)?);
        }
        items.extend(snapshot.recheck(entry)?);
    }
    for proposal in snapshot.ledger.pending_proposals()? {
        items.extend(snapshot.revision(proposal));
    }
    items.extend(snapshot.clusters()?.iter().cloned().map(Item::Suggestion));
    Ok(items)
}

/// On four histories, the plain number of pull requests foretold later requests best, and the date
/// of the last one best decided a tie. Weights for age, for people and for general practice lost.
/// Suggestions come in their own order.
fn demand(row: &Row) -> Option<impl Ord + use<>> {
    let last_asked = row.asked.as_ref().map(|period| period.end().clone());
    let requests = row.pull_requests as usize + row.asked_again.len();
    let demand = (requests, last_asked, Reverse(row.current.severity));
    (row.kind != Kind::Suggestion).then_some(demand)
}

/// What is served and may be wrong comes first. Then comes what reviewers ask for, then what has
/// lost its evidence, and last the suggestions.
fn group(kind: Kind) -> u8 {
    match kind {
        Kind::Recheck => 0,
        Kind::Candidate | Kind::Revision => 1,
        Kind::Stale => 2,
        Kind::Suggestion | Kind::Active | Kind::Retired | Kind::Rejected => 3,
    }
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

pub(super) fn version_of(repo: &Repo) -> Version {
    Version {
        daemon: std::process::id(),
        changes: *repo.store.version().borrow(),
    }
}

/// Unlike the inbox, this needs neither git nor the threads.
pub fn list(repo: &Repo, input: ListKnowledge) -> Result<Listing> {
    repo.store.rescan_if_idle();
    let catalog = repo.store.catalog();
    let entries = catalog.entries().iter().filter(|entry| {
        input
            .status
            .is_none_or(|status| entry.file.status() == status)
    });
    let rules = entries.map(|entry| {
        let front = entry.file.front();
        ListedRule {
            id: front.id.clone(),
            rule: front.rule.to_string(),
            severity: front.severity,
            status: front.status,
            revision: front.revision.get(),
            counts: entry.counts,
        }
    });
    let proposals = repo
        .store
        .read(|ledger| ledger.pending_proposals())?
        .into_iter()
        .map(|proposal| ListedProposal {
            proposal_id: proposal.proposal_id,
            knowledge_id: proposal.knowledge_id,
            updated_at: proposal.updated_at,
        });

    Ok(Listing {
        repo: repo.name.clone(),
        knowledge: rules.collect(),
        revision_proposals: proposals.collect(),
        problems: [catalog.problems.clone(), catalog.flaws()].concat(),
    })
}
