//! `rules --explain`: why each rule was served, and why the near misses were not.

use proto::{
    Result,
    calls::{ExplainRules, Explanation, Reasoning},
    ids::Glob,
};

use super::serve;
use crate::{
    model::scope,
    ranking::rank::{self, Question, Ranked, Standing},
    repos::Repo,
    store::{Catalog, Entry},
    text::terms,
};

const MAX_NEAR_MISSES: usize = 5;
const MAX_WORDS: usize = 6;

pub fn explain(repo: &Repo, ExplainRules(input): ExplainRules) -> Result<Explanation> {
    let (answer, catalog) = (serve::get_rules(repo, input.clone())?, repo.store.catalog());
    let paths = serve::paths_of(repo, &input)?;
    let question = serve::question(&input, &paths);
    let ranked = rank::rank(catalog.active(), catalog.shelf(), &question);
    let (served, others): (Vec<_>, Vec<_>) = ranked.iter().partition(|ranked| {
        answer
            .rules
            .iter()
            .any(|rule| rule.id == *ranked.entry.file.id())
    });

    let mut near_misses: Vec<_> = others
        .into_iter()
        .filter_map(|ranked| near_miss(ranked, &question))
        .take(MAX_NEAR_MISSES)
        .collect();
    let unapproved = catalog
        .entries()
        .iter()
        .filter(|entry| entry.file.status().awaits_review());
    let would_match = unapproved.filter(|entry| {
        paths
            .iter()
            .any(|path| scope::covers(&entry.file.front().scope, path))
    });
    near_misses.extend(would_match.take(MAX_NEAR_MISSES).map(|entry| {
        reasoning(
            entry,
            vec![format!(
                "its scope matches, but it is {}",
                entry.file.status()
            )],
        )
    }));
    Ok(Explanation {
        explanations: served
            .into_iter()
            .map(|ranked| match_of(ranked, &catalog, &question))
            .collect(),
        near_misses,
        answer,
    })
}

fn match_of(ranked: &Ranked, catalog: &Catalog, question: &Question) -> Reasoning {
    let (entry, front) = (ranked.entry, ranked.entry.file.front());
    let mut why = match ranked.standing {
        Standing::Global => vec!["it applies to the whole repository".to_owned()],
        Standing::Related => {
            vec![format!(
                "outside its scope ({}), but about what the diff does",
                listed(&front.scope)
            )]
        }
        _ => catalog
            .shelf()
            .matching_pairs(&front.scope, question.paths)
            .iter()
            .take(3)
            .map(|(glob, path)| format!("{glob} matches {path}"))
            .collect(),
    };
    why.extend(shared_words(entry, question));
    why.push(format!(
        "score {:.2}, of which {:+.2} for being `{}` and for its outcomes",
        ranked.score, entry.prior, front.severity
    ));
    reasoning(entry, why)
}

fn near_miss(ranked: &Ranked, question: &Question) -> Option<Reasoning> {
    let entry = ranked.entry;
    let is_same_kind = |path: &String| {
        let kind = rank::kind_of_file(path);
        entry
            .file
            .front()
            .scope
            .iter()
            .any(|glob| rank::kind_of_file(glob.as_str()) == kind)
            || entry.terms.kinds_of_file.iter().any(|seen| seen == kind)
    };
    let reason = match ranked.standing {
        Standing::Unmatched if question.paths.is_empty() && ranked.resemblance > 0.0 => {
            "it shares too few words with the task".to_owned()
        }
        Standing::Unmatched if ranked.is_hit || question.paths.iter().any(is_same_kind) => {
            format!(
                "its scope ({}) matches none of the paths",
                listed(&entry.file.front().scope)
            )
        }
        Standing::Unmatched => return None,
        _ => "it matches, but fell past the limit".to_owned(),
    };
    Some(reasoning(
        entry,
        std::iter::once(reason)
            .chain(shared_words(entry, question))
            .collect(),
    ))
}

fn shared_words(entry: &Entry, question: &Question) -> Vec<String> {
    let (mut in_text, mut in_evidence) = (Vec::new(), Vec::new());
    for text in question.task.iter().chain(&question.diff) {
        terms::each_term(text, |term, word| {
            let list = if entry.terms.text.contains(term) {
                &mut in_text
            } else {
                &mut in_evidence
            };
            let is_shared = entry.terms.text.contains(term) || entry.terms.evidence.contains(term);
            if is_shared && list.len() < MAX_WORDS && !list.contains(&word.to_lowercase()) {
                list.push(word.to_lowercase());
            }
        });
    }
    let places = [("its text", in_text), ("its evidence", in_evidence)]
        .into_iter()
        .filter(|(_, words)| !words.is_empty());
    places
        .map(|(place, words)| format!("words in {place}: {}", words.join(", ")))
        .collect()
}

fn listed(scope: &[Glob]) -> String {
    scope
        .iter()
        .map(Glob::as_str)
        .collect::<Vec<_>>()
        .join(", ")
}

fn reasoning(entry: &Entry, why: Vec<String>) -> Reasoning {
    Reasoning {
        id: entry.file.id().clone(),
        rule: entry.file.front().rule.to_string(),
        why,
    }
}
