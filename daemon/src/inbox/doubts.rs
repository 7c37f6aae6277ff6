//! Which candidates need a person's eye, and so are not approved on a page with others.

use std::time::Duration;

use proto::{
    Result,
    calls::{Doubt, ItemKey, Kind, Row},
    ids::KnowledgeId,
    vocabulary::Severity,
};
use rk_core::model::kv::Contradiction;

use super::Snapshot;
use crate::store::Ledger;

/// Evidence is old if it ends this long before the newest request for anything.
const OLD: Duration = Duration::from_hours(18 * 30 * 24);

/// Adds the doubts that do not come from a candidate's own concerns.
pub fn add(snapshot: &Snapshot, rows: &mut [Row]) -> Result<()> {
    let mut contradictions = contradictions(snapshot.ledger)?;
    // Rejecting or retiring the other rule settles a contradiction.
    contradictions.retain(|(_, other)| {
        snapshot
            .catalog
            .get(other)
            .is_some_and(|it| it.file.status().is_open())
    });
    let mut newest = None;
    for entry in snapshot.catalog.entries() {
        let requests = entry.requests(snapshot.ledger)?;
        newest = newest.max(requests.iter().map(|it| &it.at).max().cloned());
    }
    for row in rows.iter_mut().filter(|row| row.kind == Kind::Candidate) {
        let ItemKey::Rule(id) = &row.key else {
            continue;
        };
        let tree = snapshot.checkout.tree.as_ref();
        let has_no_files = tree.is_some_and(|tree| !tree.has_files_in(&row.current.scope));
        // What the team has written down itself needs no reviewer to ask for it.
        let is_learned = row.imported_from.is_none();
        let dates = newest.as_ref().zip(row.asked.as_ref());
        let is_old = dates.is_some_and(|(newest, asked)| newest.since(asked.end()) > OLD);
        for (doubt, applies) in [
            (
                Doubt::Contradiction,
                contradictions.iter().any(|(it, _)| it == id),
            ),
            (Doubt::NoFiles, has_no_files),
            (Doubt::Must, row.current.severity == Severity::Must),
            (
                Doubt::ThinEvidence,
                is_learned && row.pull_requests as usize + row.asked_again.len() < 2,
            ),
            (Doubt::OldEvidence, is_learned && is_old),
        ] {
            row.doubts.extend(applies.then_some(doubt));
        }
    }
    Ok(())
}

/// Each rule with one that it contradicts or that contradicts it.
pub fn contradictions(ledger: Ledger) -> Result<Vec<(KnowledgeId, KnowledgeId)>> {
    let mut pairs = Vec::new();
    for (later, Contradiction { rule: earlier }) in ledger.records()? {
        if let Ok(later) = later.parse::<KnowledgeId>() {
            pairs.extend([(later.clone(), earlier.clone()), (earlier, later)]);
        }
    }
    Ok(pairs)
}
