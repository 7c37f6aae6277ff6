//! Finding the existing rules that a new one may be the same as.

use proto::{calls::PossibleMatch, ids::KnowledgeId};
use rk_core::{learning::excerpt, ranking::Query, text::terms::TermCounts};

use crate::store::{Catalog, Entry};

const MAX_OFFERS: usize = 8;
/// This is low, because a missed duplicate costs a person's time and a needless match only a
/// model's.
const MIN_SIMILARITY: f32 = 0.1;

/// The rules that resemble `text`, each with its similarity, best first. Their category, scope and
/// status do not matter.
pub fn rules<'a>(catalog: &'a Catalog, text: &TermCounts) -> Vec<(&'a Entry, f32)> {
    let similarities = catalog.all_texts().similarities(&Query::from(text));
    let entries = catalog.entries().iter().map(AsRef::as_ref);
    let mut similar: Vec<_> = entries.zip(similarities).collect();
    similar.retain(|(_, similarity)| *similarity >= MIN_SIMILARITY);
    similar.sort_by(|a, b| b.1.total_cmp(&a.1));
    similar
}

/// The rules that a model is asked to compare a new one with: the most similar, and then `also`.
/// Rejected and retired rules are among them, so that they are not proposed again.
pub fn offers(
    catalog: &Catalog,
    rule: &str,
    detail: &str,
    also: &[KnowledgeId],
) -> Vec<PossibleMatch> {
    let similar = rules(catalog, &TermCounts::of_rule(rule, detail));
    let mut entries: Vec<&Entry> = similar
        .into_iter()
        .map(|(entry, _)| entry)
        .take(MAX_OFFERS)
        .collect();
    for entry in also.iter().filter_map(|id| catalog.get(id)) {
        if entries
            .iter()
            .all(|other| other.file.id() != entry.file.id())
        {
            entries.push(entry);
        }
    }
    entries
        .iter()
        .filter_map(|entry| excerpt::of_rule(&entry.file))
        .collect()
}
