//! The known conventions, gathered from the rules and from the ledger.

use std::collections::BTreeMap;

use proto::ids::KnowledgeId;
use rk_core::{
    learning::{excerpt, known::Known},
    model::convention::Convention,
};

use crate::store::Catalog;

pub struct KnownList {
    /// Each id at its number. Ids that are made later sort later, so numbers stay.
    pub numbered: Vec<KnowledgeId>,
    /// Those that a prompt may show.
    pub listed: Vec<Known>,
}

impl KnownList {
    /// Every rule and every convention, whatever its status. A rejected rule must be known too, or
    /// it would be proposed again.
    pub fn of(catalog: &Catalog, conventions: &[Convention]) -> Self {
        let mut all = BTreeMap::new();
        for convention in conventions {
            let text = (!convention.threads.is_empty()).then_some(convention.summary.as_str());
            all.insert(&convention.id, (text, convention.pull_requests()));
        }
        for entry in catalog.entries() {
            let asked = entry.counts.evidence_count as usize;
            let front = entry.file.front();
            let text = (!front.is_personal()).then_some(&*front.rule);
            all.insert(entry.file.id(), (text, asked));
        }
        let mut listed = Vec::new();
        for (number, (id, (text, asked))) in (1..).zip(&all) {
            if let Some(text) = text.and_then(excerpt::of_text) {
                listed.push(Known::new(number, (*id).clone(), &text, *asked));
            }
        }
        Self {
            numbered: all.into_keys().cloned().collect(),
            listed,
        }
    }

    pub fn bytes(&self) -> usize {
        self.listed.iter().map(Known::bytes).sum()
    }
}
