//! `search_knowledge`: any word of the query finds a rule, as a substring or by its stem.

use proto::{
    Code, Result,
    bounded::Count,
    calls::{SearchKnowledge, SearchMode, SearchResult, SearchResults},
};

use super::DEFAULT_LIMIT;
use crate::{
    ranking::{Query, rank},
    repos::Repo,
    store::Entry,
    text::terms::{self, Script},
};

const MAX_QUERY_CHARACTERS: usize = 512;
const SYNONYMS: [(&str, &str); 2] = [("logging", "構造化ログ"), ("validation", "妥当性")];

pub fn search(repo: &Repo, input: SearchKnowledge) -> Result<SearchResults> {
    let query = terms::normalized(&input.query).trim().to_owned();
    if !query.chars().any(char::is_alphanumeric) || query.chars().count() > MAX_QUERY_CHARACTERS {
        let message = format!(
            "a query needs a letter or digit, and at most {MAX_QUERY_CHARACTERS} characters"
        );
        return Err(Code::SearchQueryInvalid
            .because(message)
            .hint("Search for a few words."));
    }
    let folded = query.to_lowercase();
    let needles = needles(&folded);
    // Japanese is found by the needles: one shared pair of characters is not a word.
    let spaced = terms::runs(&query)
        .filter(|(script, _)| *script == Script::Spaced)
        .map(|(_, run)| run);
    let stems = Query::of(&spaced.collect::<Vec<_>>().join(" "));

    let catalog = repo.store.catalog();
    let similarities = catalog.shelf().text().similarities(&Query::of(&query));
    let mut hits = Vec::new();
    for (entry, similarity) in catalog.active().iter().zip(similarities) {
        let rule = &entry.file.rule;
        if input
            .category
            .is_some_and(|category| category != rule.front.category)
        {
            continue;
        }
        let text = terms::normalized(&format!("{}\n{}", rule.front.rule, rule.body)).to_lowercase();
        let found = needles
            .iter()
            .filter(|needle| text.contains(*needle))
            .count();
        if found > 0 || stems.shared_with(&entry.terms.text) > 0 {
            hits.push((entry, similarity, found));
        }
    }
    hits.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.2.cmp(&a.2)));
    let mut results: Vec<_> = hits
        .iter()
        .zip(0..)
        .map(|((entry, ..), position)| (entry, score(entry, position)))
        .collect();
    results.sort_by(|a, b| b.1.total_cmp(&a.1));
    results.truncate(input.limit.map_or(DEFAULT_LIMIT, Count::as_usize));

    let has_long_word = folded
        .split(|c: char| !c.is_alphanumeric())
        .any(|word| word.chars().count() >= 3);
    Ok(SearchResults {
        repo: repo.name.clone(),
        mode: if has_long_word {
            SearchMode::Fts
        } else {
            SearchMode::Like
        },
        results: results
            .into_iter()
            .map(|(entry, score)| result(entry, score))
            .collect(),
        query,
    })
}

/// The substrings to look for; the whole query if it has no word to speak of.
fn needles(folded: &str) -> Vec<&str> {
    let words = terms::runs(folded).filter(|(script, run)| match script {
        Script::Spaced => run.chars().count() >= 3 && !terms::is_stop_word(run),
        Script::Ideographic | Script::Katakana => run.chars().count() >= 2,
        Script::Hiragana | Script::Separator => false,
    });
    let mut needles: Vec<&str> = words.map(|(_, run)| run).collect();
    let synonyms: Vec<_> = SYNONYMS
        .iter()
        .filter(|(word, _)| needles.contains(word))
        .map(|(_, synonym)| *synonym)
        .collect();
    needles.extend(synonyms);
    if needles.is_empty() {
        vec![folded]
    } else {
        needles
    }
}

fn score(entry: &Entry, position: u32) -> f64 {
    let by_evidence = (0.15 * f64::from(entry.counts.evidence_count).ln_1p()).min(0.3);
    let prior = rank::prior(entry.file.front().severity, |outcome| {
        entry.outcomes.get(&outcome).copied().unwrap_or(0)
    });
    1.0 / f64::from(1 + position) + prior + by_evidence
}

fn result(entry: &Entry, score: f64) -> SearchResult {
    let front = entry.file.front();
    SearchResult {
        id: front.id.clone(),
        rule: front.rule.to_string(),
        detail: entry.file.rule.body.clone(),
        category: front.category,
        severity: front.severity,
        scope: front.scope.clone(),
        score,
        revision: front.revision.get(),
        etag: entry.file.etag.clone(),
        sources: entry.sources.clone(),
        counts: entry.counts,
    }
}
