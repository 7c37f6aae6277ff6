//! `search_knowledge`: the active rules that a few words find, whatever their scope.

use proto::{
    Code, Result,
    bounded::Count,
    calls::{SearchKnowledge, SearchMode, SearchResult, SearchResults},
};
use rk_core::{ranking::select, text::terms};

use super::{DEFAULT_LIMIT, for_agent};
use crate::{repos::Repo, store::Entry};

const MAX_QUERY_CHARACTERS: usize = 512;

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
    let catalog = repo.store.catalog();
    let results = select::for_search(catalog.index(), &query, input.category)
        .iter()
        .take(input.limit.map_or(DEFAULT_LIMIT, Count::as_usize))
        .map(|hit| result(catalog.entry_of(hit.doc), hit.score))
        .collect();
    Ok(SearchResults {
        repo: repo.name.clone(),
        mode: mode(&query),
        results,
        query,
    })
}

/// The mode is reported as repo-knowledge-mcp reported it. It does not change how we search.
fn mode(query: &str) -> SearchMode {
    let has_long_word = query
        .to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .any(|word| word.chars().count() >= 3);
    if has_long_word {
        SearchMode::Fts
    } else {
        SearchMode::Like
    }
}

fn result(entry: &Entry, score: f64) -> SearchResult {
    let front = entry.file.front();
    SearchResult {
        id: front.id.clone(),
        rule: for_agent::text(&front.rule),
        detail: for_agent::text(&entry.file.rule.body),
        category: front.category,
        severity: front.severity,
        scope: front.scope.iter().map(for_agent::glob).collect(),
        score,
        revision: front.revision.get(),
        etag: entry.file.etag.clone(),
        sources: entry.sources.clone(),
        counts: entry.counts,
    }
}
