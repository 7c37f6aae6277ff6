//! `rules`: what an agent would get, for the paths and the change that a person names. With
//! `--explain` it says why each rule was served, and why the near misses were not.

use std::{collections::HashSet, path::Path, sync::Arc};

use path_clean::PathClean;
use proto::{
    Result,
    bounded::Text,
    calls::{Explanation, Reasoning, ShowRules, Target},
    ids::Glob,
};
use rk_core::{
    model::scope::Matcher,
    ranking::{
        Features, MatchKind, Question, Ranked, RuleDoc, ScopeMatcher,
        select::{self, Miss, Selection},
    },
    text::{
        diff::Diff,
        sorted_set,
        terms::{self, Term},
    },
};
use tokio::task::block_in_place;

use super::{change, for_agent, paths, serve};
use crate::{
    adapters::git,
    repos::Repos,
    store::{Catalog, Entry},
};

pub async fn show(repos: Arc<Repos>, target: Target, input: ShowRules) -> Result<Explanation> {
    let repo = repos.find_or_local(target.clone()).await?;
    let catalog = repo.store.catalog();
    let files = files_meant(&repos, &target, &input.question.file_paths).await;
    let mut paths = paths::normalize(&repo, files.iter().map(String::as_str))?;
    let mut read = None;
    if let Some(asked) = &input.change {
        let change = change::read(&repos, &repo, &target, asked, change::Purpose::Triggers).await?;
        paths = sorted_set([paths, change.ranked_paths()].concat());
        read = Some(change);
    }
    block_in_place(|| {
        let diff = read.as_ref().map(|change| &change.diff);
        let question = Question::new(&paths, input.question.task.as_deref(), diff);
        let ranked = catalog.index().rank(&question);
        let selection = select::for_request(&ranked, serve::limit(&input.question));
        let reasons = input
            .explains
            .then(|| explain(&catalog, &question, &ranked, &selection));
        let (explanations, near_misses) = reasons.unwrap_or_default();
        Ok(Explanation {
            answer: serve::answer(&repo, &catalog, &question, &selection)?,
            explanations,
            near_misses,
            changed_file_count: read.as_ref().map(|change| change.paths.len()),
        })
    })
}

/// People type paths from where they stand, and mean a folder's files when they name the folder.
/// Scopes are matched against files, from the root of the checkout.
async fn files_meant(repos: &Repos, target: &Target, typed: &[Text]) -> Vec<String> {
    let Some(checkout) = repos.callers_checkout(target) else {
        return typed.iter().map(Text::to_string).collect();
    };
    let root = checkout.root.as_path();
    let cwd = target.cwd.as_deref().filter(|cwd| cwd.starts_with(root));
    let mut files = Vec::new();
    let mut folders = Vec::new();
    for name in typed {
        let path = cwd.unwrap_or(root).join(&**name).clean();
        match path.strip_prefix(root) {
            Ok(inside) if path.is_dir() => folders.push(inside.to_owned()),
            Ok(inside) => files.push(inside.to_string_lossy().into_owned()),
            Err(_) => files.push(name.to_string()),
        }
    }
    if !folders.is_empty() {
        let mut all = git::working_files(root).await.unwrap_or_default();
        all.retain(|file| {
            folders
                .iter()
                .any(|folder| Path::new(file).starts_with(folder))
        });
        files.extend(all);
    }
    files
}

// `rules --explain`: why each rule was served, and why the near misses were not.

const MAX_NEAR_MISSES: usize = 5;
const MAX_WORDS: usize = 6;
/// Words are looked for in this many lines of a diff.
const MAX_LINES: usize = 10_000;
/// A smaller part of a score would be shown as 0.
const SMALLEST_PART: f32 = 0.005;

/// The reasons for each served rule, and for each near miss.
fn explain(
    catalog: &Catalog,
    question: &Question,
    ranked: &[Ranked],
    selection: &Selection,
) -> (Vec<Reasoning>, Vec<Reasoning>) {
    let paths = question.paths;
    let words = words_of(question);
    let scopes = catalog.index().scope_matcher(paths);
    let mut explanations = Vec::new();
    for rule in &selection.served {
        let mut why = why_it_matches(rule, &scopes);
        why.extend(shared_words(rule.doc, &words));
        why.extend(parts_of_the_score(rule));
        explanations.push(reasoning(catalog.entry_of(rule.doc), &why));
    }

    let misses = ranked
        .iter()
        .filter_map(|rule| Some((rule.doc, selection.near_miss(rule, question)?)));
    let mut near_misses = Vec::new();
    for (doc, miss) in misses.take(MAX_NEAR_MISSES) {
        let mut why = vec![why_it_missed(doc, miss)];
        why.extend(shared_words(doc, &words));
        near_misses.push(reasoning(catalog.entry_of(doc), &why));
    }
    near_misses.extend(unapproved_matches(catalog, paths).take(MAX_NEAR_MISSES));

    (explanations, near_misses)
}

/// The score, and what each signal added to it. A signal that added nothing is left out.
fn parts_of_the_score(rule: &Ranked) -> Vec<String> {
    // Naming every field makes the compiler point here when a signal is added.
    let Features {
        how_often,
        place,
        in_scope,
        code,
        trigger,
        task_words,
        diff_words,
        path_words,
        prior,
    } = rule.features;
    let (asked, asked_where) = match rule.doc.pull_request_count {
        0 => (
            "it has no evidence, and counts like a newly learned rule".to_owned(),
            "that is taken to be about the files of its scope",
        ),
        count => (
            format!("how often and how lately it was asked for (pull requests: {count})"),
            "it was asked for on this type of file or in this folder",
        ),
    };
    let tripping_line = rule.tripped_by.as_deref().unwrap_or_default();
    let parts = [
        (how_often, asked.as_str()),
        (place, asked_where),
        (in_scope, "its scope covers a path"),
        (
            code,
            "how the change resembles the commented code, beside other rules",
        ),
        (trigger, &format!("a trigger matches: {tripping_line}")),
        (task_words, "the words of the task"),
        (diff_words, "the words of the diff"),
        (path_words, "the words of the paths"),
        (
            prior,
            &format!("being `{}`, and its outcomes", rule.doc.severity),
        ),
    ];
    let mut lines = vec![format!("score {:.2}", rule.score)];
    for (value, signal) in parts {
        if value.abs() >= SMALLEST_PART {
            lines.push(format!("{value:+.2} {signal}"));
        }
    }
    lines
}

fn why_it_matches<'a>(rule: &Ranked<'a>, scopes: &ScopeMatcher<'a>) -> Vec<String> {
    match rule.match_kind {
        MatchKind::Global => vec!["it applies to the whole repository".to_owned()],
        MatchKind::Related if rule.was_asked_beyond_scope => vec![format!(
            "outside its scope ({}), but reviewers have asked for it on such files regardless",
            listed(&rule.doc.scope)
        )],
        MatchKind::Related => vec![format!(
            "outside its scope ({}), but about what the diff does",
            listed(&rule.doc.scope)
        )],
        MatchKind::InScope => scopes
            .matches(&rule.doc.scope)
            .take(serve::MAX_MATCH_REASONS)
            .map(|found| format!("{} matches {}", found.glob, found.path))
            .collect(),
        MatchKind::ByWords | MatchKind::Unmatched => Vec::new(),
    }
}

fn why_it_missed(doc: &RuleDoc, miss: Miss) -> String {
    match miss {
        Miss::PastLimit => "it matches, but fell past the limit".to_owned(),
        Miss::TooFewWords => "it shares too few words with the task".to_owned(),
        Miss::OutOfScope => format!(
            "its scope ({}) matches none of the paths",
            listed(&doc.scope)
        ),
    }
}

/// The rules that would be served for `paths` if a person approved them.
fn unapproved_matches(catalog: &Catalog, paths: &[String]) -> impl Iterator<Item = Reasoning> {
    catalog
        .entries()
        .iter()
        .filter(|entry| entry.file.status().awaits_review())
        .filter(|entry| covers_any(&entry.doc.scope, paths))
        .map(|entry| {
            let why = format!("its scope matches, but it is {}", entry.file.status());
            reasoning(entry, &[why])
        })
}

fn covers_any(scope: &[Glob], paths: &[String]) -> bool {
    let matcher = Matcher::new(scope);
    paths.iter().any(|path| matcher.covers(path))
}

/// A term of the question, with the word that it came from in lower case.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Word {
    term: Term,
    spelling: String,
}

/// The distinct words of the task and the diff, in the order in which they first appear.
fn words_of(question: &Question) -> Vec<Word> {
    let mut words = Vec::new();
    let mut seen = HashSet::new();
    let lines = question.diff.into_iter().flat_map(Diff::lines);
    let lines = lines.take(MAX_LINES).map(|line| line.text.as_str());
    for text in question.task.into_iter().chain(lines) {
        terms::each_term(text, |term, spelling| {
            let spelling = spelling.to_lowercase();
            let word = Word { term, spelling };
            if seen.insert(word.clone()) {
                words.push(word);
            }
        });
    }
    words
}

fn shared_words(doc: &RuleDoc, words: &[Word]) -> Vec<String> {
    let mut in_text = Vec::new();
    let mut in_evidence = Vec::new();
    for word in words {
        let list = if doc.terms.text.contains(word.term) {
            &mut in_text
        } else if doc.threads.words.contains(word.term) {
            &mut in_evidence
        } else {
            continue;
        };
        if list.len() < MAX_WORDS && !list.contains(&word.spelling.as_str()) {
            list.push(word.spelling.as_str());
        }
    }
    let mut lines = Vec::new();
    if !in_text.is_empty() {
        lines.push(format!("words in its text: {}", in_text.join(", ")));
    }
    if !in_evidence.is_empty() {
        lines.push(format!("words in its evidence: {}", in_evidence.join(", ")));
    }
    lines
}

fn listed(scope: &[Glob]) -> String {
    let globs: Vec<&str> = scope.iter().map(Glob::as_str).collect();
    globs.join(", ")
}

fn reasoning(entry: &Entry, why: &[String]) -> Reasoning {
    Reasoning {
        id: entry.file.id().clone(),
        rule: for_agent::text(&entry.file.front().rule),
        why: why.iter().map(|line| for_agent::text(line)).collect(),
    }
}
