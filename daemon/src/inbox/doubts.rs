//! Which candidates need a person's eye, and so are not approved on a page with others.

use std::{collections::HashSet, time::Duration};

use proto::{
    Result,
    calls::{Doubt, ItemKey, Kind, Row},
    ids::KnowledgeId,
    vocabulary::Severity,
};
use rk_core::model::kv::Contradiction;

use super::Snapshot;

/// Evidence is old if it ends this long before the newest request for anything.
const OLD: Duration = Duration::from_hours(18 * 30 * 24);

/// Adds the doubts that do not come from a candidate's own concerns.
pub fn add(snapshot: &Snapshot, rows: &mut [Row]) -> Result<()> {
    let contradicting = contradicting(snapshot)?;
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
            (Doubt::Contradiction, contradicting.contains(id)),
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

/// Both sides of each contradiction that rejecting or retiring has not settled.
fn contradicting(snapshot: &Snapshot) -> Result<HashSet<KnowledgeId>> {
    let is_open = |id: &_| {
        snapshot
            .catalog
            .get(id)
            .is_some_and(|it| it.file.status().is_open())
    };
    let mut rules = HashSet::new();
    for (later, Contradiction { rule: earlier }) in snapshot.ledger.records()? {
        if let Ok(later) = later.parse()
            && is_open(&later)
            && is_open(&earlier)
        {
            rules.extend([later, earlier]);
        }
    }
    Ok(rules)
}
