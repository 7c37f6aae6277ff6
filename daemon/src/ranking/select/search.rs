//! Searching: any word of the query finds a rule, as a substring or by its stem.

use proto::vocabulary::Category;

use crate::{
    ranking::{Query, RuleDoc, RuleIndex},
    text::terms::{self, Script},
};

/// repo-knowledge-mcp finds these Japanese words for the English ones, and its users rely on that.
const SYNONYMS: [(&str, &str); 2] = [("logging", "構造化ログ"), ("validation", "妥当性")];

pub struct SearchHit<'a> {
    pub doc: &'a RuleDoc,
    pub score: f64,
}

struct Candidate<'a> {
    doc: &'a RuleDoc,
    similarity: f32,
    substrings_found: usize,
}

/// Returns the rules that `query` finds, best first. The query must already be normalised.
pub fn for_search<'a>(
    index: &'a RuleIndex,
    query: &str,
    category: Option<Category>,
) -> Vec<SearchHit<'a>> {
    let folded = query.to_lowercase();
    let substrings = substrings(&folded);
    let stems = stems(query);

    let mut candidates = Vec::new();
    for (doc, similarity) in index.text_similarities(&Query::of(query)) {
        if category.is_some_and(|category| category != doc.category) {
            continue;
        }
        let substrings_found = substrings
            .iter()
            .filter(|substring| doc.folded_text.contains(*substring))
            .count();
        if substrings_found > 0 || stems.shared_with(&doc.terms.text) > 0 {
            candidates.push(Candidate {
                doc,
                similarity,
                substrings_found,
            });
        }
    }
    candidates.sort_by(|a, b| {
        let by_similarity = b.similarity.total_cmp(&a.similarity);
        by_similarity.then(b.substrings_found.cmp(&a.substrings_found))
    });

    let mut hits = Vec::new();
    for (place, Candidate { doc, .. }) in (1..).zip(candidates) {
        let score = score(doc, place);
        hits.push(SearchHit { doc, score });
    }
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    hits
}

/// Japanese is left to the substrings, because one shared pair of characters is not a word.
fn stems(query: &str) -> Query {
    let mut stems = Query::default();
    for (script, run) in terms::runs(query) {
        if script == Script::Spaced {
            stems.add(run, 1.0);
        }
    }
    stems
}

/// The words to look for as they are, or the whole query if none of its words is long enough.
fn substrings(folded: &str) -> Vec<&str> {
    let mut substrings = Vec::new();
    for (script, run) in terms::runs(folded) {
        let is_word = match script {
            Script::Spaced => run.chars().count() >= 3 && !terms::is_stop_word(run),
            Script::Ideographic | Script::Katakana => run.chars().count() >= 2,
            Script::Hiragana | Script::Separator => false,
        };
        if is_word {
            substrings.push(run);
        }
    }
    for (word, synonym) in SYNONYMS {
        if substrings.contains(&word) {
            substrings.push(synonym);
        }
    }
    if substrings.is_empty() {
        substrings.push(folded);
    }
    substrings
}

/// `place` counts from 1, in the order of how well the words match.
fn score(doc: &RuleDoc, place: u32) -> f64 {
    let by_evidence = (0.15 * f64::from(doc.evidence_count).ln_1p()).min(0.3);
    1.0 / f64::from(place) + doc.prior + by_evidence
}
