//! Gathering the known conventions from the rules and from the ledger.

use proto::{Result, ids::KnowledgeId};
use rk_core::{
    learning::{excerpt, known::Known},
    model::convention::Convention,
};

use super::Planner;

/// Every rule and every convention, whatever its status. A rejected rule must be known too, or it
/// would be proposed again.
pub fn all(planner: &Planner) -> Result<Vec<Known>> {
    let mut known = Vec::new();
    let mut add = |id: &KnowledgeId, text: &str, asked: usize| {
        if let Some(text) = excerpt::of_text(text) {
            known.push(Known::new(id.clone(), &text, asked));
        }
    };
    for entry in planner.catalog.entries() {
        add(
            entry.file.id(),
            &entry.file.front().rule,
            entry.counts.evidence_count as usize,
        );
    }
    for convention in planner.ledger.records::<Convention>()?.values() {
        if planner.catalog.get(&convention.id).is_none() && !convention.threads.is_empty() {
            add(
                &convention.id,
                &convention.summary,
                convention.pull_requests(),
            );
        }
    }
    Ok(known)
}
