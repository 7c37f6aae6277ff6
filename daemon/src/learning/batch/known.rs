//! The known conventions, gathered from the rules and from the ledger.

use std::{collections::BTreeMap, sync::LazyLock};

use proto::ids::KnowledgeId;
use rk_core::learning::{excerpt, known::Known};

use super::{REMEMBERED, conventions::Conventions};
use crate::{adapters::os::memo::Memo, store::Catalog};

/// Each line with the text that it was screened from. A text with a credential has none.
static LINES: LazyLock<Memo<KnowledgeId, String, Option<Known>, REMEMBERED>> =
    LazyLock::new(Memo::default);

pub struct KnownList {
    /// Each id at its number. Ids that are made later sort later, so numbers stay.
    pub numbered: Vec<KnowledgeId>,
    /// Those that a prompt may show.
    pub listed: Vec<Known>,
}

impl KnownList {
    /// Every rule and every convention, whatever its status. A rejected rule must be known too, or
    /// it would be proposed again.
    pub fn of(catalog: &Catalog, conventions: &Conventions) -> Self {
        let mut all = BTreeMap::new();
        for convention in conventions.iter() {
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
        for (number, (id, &(text, pull_requests))) in (1..).zip(&all) {
            if let Some(line) = text.and_then(|text| line_of(id, text)) {
                listed.push(Known {
                    number,
                    pull_requests,
                    ..line
                });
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

fn line_of(id: &KnowledgeId, text: &str) -> Option<Known> {
    LINES.get(id, |kept| kept == text).unwrap_or_else(|| {
        let line = excerpt::of_text(text).map(|text| Known::new(0, id.clone(), &text, 0));
        LINES.keep(id, text.to_owned(), line)
    })
}
