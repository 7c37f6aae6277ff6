//! The items that wait for a person, in the order in which they are worth deciding.

use std::sync::Arc;

use proto::{
    Result, Time,
    calls::{Kind, Row, SuggestionEvidence},
    ids::KnowledgeId,
};
use rk_core::{
    inbox::demand::{Demand, Request},
    model::convention::GeneralPractice,
};

use super::item::{InboxSnapshot, Item};
use crate::store::{Ledger, evidence};

/// What is served and may be wrong comes first. Then comes what reviewers ask for most, then what
/// has lost its evidence, and last the suggestions, in their own order.
pub fn waiting(snapshot: &InboxSnapshot) -> Result<Vec<Row>> {
    let mut items = Vec::new();
    for entry in snapshot.catalog.entries() {
        if entry.file.status().awaits_review() {
            items.push(Item::Rule(Arc::clone(entry)));
        }
        items.extend(snapshot.recheck(entry)?);
    }
    for proposal in snapshot.ledger.pending_proposals()? {
        items.extend(snapshot.revision(proposal));
    }

    let now = Time::now();
    let mut scored = Vec::new();
    for item in items {
        let Some(entry) = item.entry() else { continue };
        let (demand, evidence) = demand_for(snapshot.ledger, entry.file.id(), &now)?;
        let row = snapshot.row(&item)?;
        scored.push((demand.score, Row { evidence, ..row }));
    }
    let group = |row: &Row| (row.kind != Kind::Recheck, row.kind == Kind::Stale);
    scored.sort_by(|(a_score, a), (b_score, b)| {
        let by_group = group(a).cmp(&group(b));
        by_group
            .then(b_score.total_cmp(a_score))
            .then(a.severity.cmp(&b.severity))
    });

    let mut waiting: Vec<_> = scored.into_iter().map(|(_, row)| row).collect();
    for cluster in snapshot
        .suggester
        .clusters(snapshot.repo, snapshot.ledger)?
        .iter()
    {
        waiting.push(snapshot.row(&Item::Suggestion(cluster.clone()))?);
    }
    Ok(waiting)
}

/// How strongly a rule is asked for, and by which threads, newest pull request first.
fn demand_for(
    ledger: Ledger,
    rule: &KnowledgeId,
    now: &Time,
) -> Result<(Demand, Vec<SuggestionEvidence>)> {
    let mut requests = Vec::new();
    let mut threads = Vec::new();
    for evidence in evidence::active_for(ledger, rule)? {
        let thread = ledger.thread(&evidence.thread_id)?;
        let first_comment = thread.and_then(|thread| thread.comments.into_iter().next());
        requests.push(Request {
            pr_number: evidence.pr_number,
            at: first_comment.map_or(evidence.observed_at, |comment| comment.created_at),
            login: evidence
                .actors
                .into_iter()
                .next()
                .and_then(|actor| actor.login),
        });
        threads.push(SuggestionEvidence {
            pr_number: evidence.pr_number,
            thread_id: evidence.thread_id,
            url: evidence.url.unwrap_or_default(),
        });
    }
    threads.sort_by_key(|thread| std::cmp::Reverse(thread.pr_number));
    let is_general = ledger.record::<GeneralPractice>(rule.as_str())?.is_some();
    Ok((Demand::of(&requests, is_general, now), threads))
}
