//! `get_knowledge` gives one active rule with a page of its evidence, and `search_knowledge` the
//! active rules that a few words find, whatever their scope.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use proto::{
    Code, Result, Time,
    bounded::Count,
    calls::{
        Evidence, GetKnowledge, Knowledge, KnowledgePage, QuotedEvidence, SearchKnowledge,
        SearchMode, SearchResult, SearchResults,
    },
    ids::{EvidenceId, KnowledgeId, RepoId},
    vocabulary::Status,
};
use rk_core::{
    model::{consent::Recipient, example},
    ranking::select,
    text::{canonical, terms},
};
use serde::{Deserialize, Serialize};

use super::{DEFAULT_LIMIT, for_agent};
use crate::{
    repos::{Repo, gate::Gate},
    store::Entry,
};

const DEFAULT_EVIDENCE_LIMIT: usize = 50;
const MAX_CURSOR_BYTES: usize = 2048;

pub fn get_knowledge(repo: &Repo, input: GetKnowledge) -> Result<KnowledgePage> {
    let catalog = repo.store.catalog();
    let Some(entry) = catalog
        .get(&input.id)
        .filter(|entry| entry.file.status() == Status::Active)
    else {
        return Err(Code::KnowledgeNotFound
            .because(format!("{} has no active rule {}", repo.name, input.id))
            .hint("Use an id from get_rules or search_knowledge."));
    };
    let after = input
        .cursor
        .map(|text| Cursor::decode(&text, &input.id, repo.store.repo_id()))
        .transpose()?;
    let limit = input
        .evidence_limit
        .map_or(DEFAULT_EVIDENCE_LIMIT, Count::as_usize);

    let mut evidence = repo.store.read(|ledger| ledger.evidence_for(&input.id))?;
    evidence.retain(|item| after.as_ref().is_none_or(|after| after.precedes(item)));
    let next_cursor = if evidence.len() > limit {
        Some(Cursor::at(&evidence[limit - 1], repo.store.repo_id()).encode())
    } else {
        None
    };
    evidence.truncate(limit);

    let rule = &entry.file.rule;
    let page = KnowledgePage {
        repo: repo.name.clone(),
        knowledge: Knowledge {
            id: input.id,
            revision: rule.front.revision.get(),
            etag: entry.file.etag.clone(),
            detail: rule.body.clone(),
            code_example: example::split(&rule.body).1,
            frontmatter: rule.front.clone(),
            sources: entry.sources.clone(),
            counts: entry.counts,
        },
        evidence: match Gate::open(repo, Recipient::Agent) {
            Ok(gate) => gate.quote(evidence)?,
            Err(_) => evidence
                .into_iter()
                .map(|evidence| QuotedEvidence {
                    evidence,
                    comments: None,
                })
                .collect(),
        },
        next_cursor,
    };
    Ok(for_agent::knowledge_page(page))
}

/// The last piece of evidence of a page. Evidence is listed newest first.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Cursor {
    evidence_id: EvidenceId,
    knowledge_id: KnowledgeId,
    observed_at: Time,
    repo_id: RepoId,
    version: Count<1>,
}

impl Cursor {
    fn at(last: &Evidence, repo_id: &RepoId) -> Self {
        Self {
            evidence_id: last.evidence_id.clone(),
            knowledge_id: last.knowledge_id.clone(),
            observed_at: last.observed_at.clone(),
            repo_id: repo_id.clone(),
            version: Count::clamped(1),
        }
    }

    fn precedes(&self, item: &Evidence) -> bool {
        (item.observed_at.millis(), &item.evidence_id)
            < (self.observed_at.millis(), &self.evidence_id)
    }

    fn encode(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(canonical::json(self))
    }

    fn decode(text: &str, rule: &KnowledgeId, repo_id: &RepoId) -> Result<Self> {
        match Self::parse(text) {
            Some(cursor) if cursor.knowledge_id == *rule && cursor.repo_id == *repo_id => {
                Ok(cursor)
            }
            _ => Err(Code::InvalidCursor
                .because("the cursor is not one of this rule's")
                .hint("Start again without it.")),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        if text.len() > MAX_CURSOR_BYTES {
            return None;
        }
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).ok()?;
        serde_json::from_slice(&bytes).ok()
    }
}

// `search_knowledge`: the active rules that a few words find, whatever their scope.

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
