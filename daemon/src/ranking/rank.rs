//! Which active rules answer a question, and in what order.
//!
//! Scope decides what matches. The order comes from the words of the task or diff, then from the
//! kind and place of the files, and only then, by a bounded amount, from severity and outcomes.

use std::{collections::BTreeMap, sync::Arc};

use proto::{
    ids::Glob,
    vocabulary::{Outcome, Severity},
};

use super::{Query, TfIdfIndex};
use crate::{
    store::Entry,
    text::{
        diff::{Diff, LineKind},
        glob::Pattern,
        terms::TermCounts,
    },
};

// Each similarity is first scaled so that the best rule has 1.
const WORDS_IN_RULE: f32 = 2.6;
const WORDS_IN_EVIDENCE: f32 = 0.4;
const PATH_IN_RULE: f32 = 0.5;
const PATH_IN_EVIDENCE: f32 = 0.6;
const IN_SCOPE: f32 = 0.5;
const SAME_KIND_OF_FILE: f32 = 3.0;

const UNCHANGED_LINE: f32 = 0.4;
/// Of a task or a diff, only so much is read.
const MAX_QUESTION_BYTES: usize = 256 << 10;

/// A task finds the rules that come this close to the best one.
const HIT: f32 = 0.3;
/// Scaling makes the best of a bad lot look good; below this similarity it is scaled no further.
const FAINT: f32 = 0.05;
const MAX_RELATED: usize = 5;

/// The active rules, indexed.
#[derive(Debug, Default)]
pub struct Shelf {
    text: TfIdfIndex,
    evidence: TfIdfIndex,
    paths: TfIdfIndex,
    /// Each distinct glob, with the positions of the rules that have it.
    scopes: Vec<(Glob, Pattern, Vec<usize>)>,
}

impl Shelf {
    pub fn new(rules: &[Arc<Entry>]) -> Self {
        let bags = |field: fn(&Entry) -> &TermCounts| {
            rules.iter().map(|entry| field(entry)).collect::<Vec<_>>()
        };
        let evidence = TfIdfIndex::new(&bags(|entry| &entry.terms.evidence));
        let mut holders: BTreeMap<&Glob, Vec<usize>> = BTreeMap::new();
        for (position, entry) in rules.iter().enumerate() {
            entry
                .file
                .front()
                .scope
                .iter()
                .for_each(|glob| holders.entry(glob).or_default().push(position));
        }
        Self {
            text: TfIdfIndex::with_background(&bags(|entry| &entry.terms.text), &evidence),
            paths: TfIdfIndex::new(&bags(|entry| &entry.terms.paths)),
            evidence,
            scopes: holders
                .into_iter()
                .filter_map(|(glob, rules)| {
                    Some((glob.clone(), Pattern::new(glob.as_str())?, rules))
                })
                .collect(),
        }
    }

    pub fn text(&self) -> &TfIdfIndex {
        &self.text
    }

    fn in_scope(&self, rules: usize, paths: &[String]) -> Vec<bool> {
        let mut in_scope = vec![false; rules];
        for (_, pattern, holders) in &self.scopes {
            if paths.iter().any(|path| pattern.matches(path)) {
                holders
                    .iter()
                    .for_each(|position| in_scope[*position] = true);
            }
        }
        in_scope
    }

    /// Each pair of one of `scope` and a path that it matches, by glob and then by path.
    pub fn matching_pairs<'a>(
        &'a self,
        scope: &[Glob],
        paths: &'a [String],
    ) -> Vec<(&'a Glob, &'a String)> {
        let positions = scope.iter().filter_map(|glob| {
            self.scopes
                .binary_search_by(|(other, ..)| other.cmp(glob))
                .ok()
        });
        let scopes = crate::text::sorted_set(positions.collect())
            .into_iter()
            .map(|position| &self.scopes[position]);
        scopes
            .flat_map(|(glob, pattern, _)| {
                paths
                    .iter()
                    .filter(|path| pattern.matches(path))
                    .map(move |path| (glob, path))
            })
            .collect()
    }
}

#[derive(Debug, Default)]
pub struct Question<'a> {
    /// Sorted and relative to the repository.
    pub paths: &'a [String],
    pub task: Option<&'a str>,
    pub diff: Option<&'a str>,
    /// Those of the task and the diff.
    pub words: Query,
}

impl<'a> Question<'a> {
    pub fn new(paths: &'a [String], task: Option<&'a str>, diff: Option<&'a str>) -> Self {
        let head = |text: &'_ str| text.floor_char_boundary(MAX_QUESTION_BYTES);
        let mut words = task
            .map(|task| Query::of(&task[..head(task)]))
            .unwrap_or_default();
        if let Some(diff) = diff {
            let diff = Diff::parse(&diff[..head(diff)]);
            for hunk in diff.hunks() {
                words.add(&hunk.heading, UNCHANGED_LINE);
            }
            for line in diff.lines() {
                let weight = match line.kind {
                    LineKind::Added | LineKind::Removed => 1.0,
                    LineKind::Context => UNCHANGED_LINE,
                };
                words.add(&line.text, weight);
            }
        }
        Self {
            paths,
            task,
            diff,
            words,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Global,
    InScope,
    /// Found by the task, when no path was given.
    ByTask,
    /// Outside its scope, but about what the diff does.
    Related,
    Unmatched,
}

#[derive(Debug, Clone, Copy)]
pub struct Ranked<'a> {
    pub entry: &'a Entry,
    pub standing: Standing,
    pub score: f32,
    /// Whether the words of the task or diff point to this rule.
    pub is_hit: bool,
    /// How much the question's words resemble the rule's own, from 0 to 1 and unscaled.
    pub resemblance: f32,
}

/// Every rule of the shelf, matching or not, best first.
pub fn rank<'a>(rules: &'a [Arc<Entry>], shelf: &Shelf, question: &Question) -> Vec<Ranked<'a>> {
    let words = &question.words;
    let mut places = Query::default();
    question.paths.iter().for_each(|path| places.add(path, 1.0));
    let kinds = crate::text::sorted_set(
        question
            .paths
            .iter()
            .map(|path| kind_of_file(path))
            .collect(),
    );

    let resemblances = shelf.text.similarities(words);
    let by_words = blend([
        (WORDS_IN_RULE, &resemblances),
        (WORDS_IN_EVIDENCE, &shelf.evidence.similarities(words)),
    ]);
    let by_place = blend([
        (PATH_IN_RULE, &shelf.text.similarities(&places)),
        (PATH_IN_EVIDENCE, &shelf.paths.similarities(&places)),
    ]);
    let best_by_words = by_words.iter().copied().fold(0.0, f32::max);
    let in_scope = shelf.in_scope(rules.len(), question.paths);

    let judge = |(at, entry): (usize, &'a Arc<Entry>)| {
        let is_hit = by_words[at] > 0.0 && by_words[at] >= HIT * best_by_words;
        let standing = match () {
            () if entry.file.front().scope.is_empty() => Standing::Global,
            () if in_scope[at] => Standing::InScope,
            () if is_hit && question.paths.is_empty() => Standing::ByTask,
            () if is_hit && question.diff.is_some() && resemblances[at] >= FAINT / 2.0 => {
                Standing::Related
            }
            () => Standing::Unmatched,
        };
        let applies = matches!(standing, Standing::Global | Standing::InScope);
        let by_file = match question.paths.is_empty() {
            true => 0.0,
            false => {
                SAME_KIND_OF_FILE * kinship(entry, &kinds, applies)
                    + if applies { IN_SCOPE } else { 0.0 }
            }
        };
        let score = by_words[at] + by_place[at] + by_file + entry.prior;
        Ranked {
            entry,
            standing,
            score,
            is_hit,
            resemblance: resemblances[at],
        }
    };
    let mut ranked: Vec<_> = rules.iter().enumerate().map(judge).collect();
    // Stable, and the shelf is in order of id.
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    let related = ranked
        .iter_mut()
        .filter(|ranked| ranked.standing == Standing::Related);
    related
        .skip(MAX_RELATED)
        .for_each(|ranked| ranked.standing = Standing::Unmatched);
    ranked
}

fn blend<const N: usize>(parts: [(f32, &Vec<f32>); N]) -> Vec<f32> {
    let mut blended = vec![0.0; parts.first().map_or(0, |(_, scores)| scores.len())];
    for (weight, scores) in parts {
        let scale = weight / scores.iter().copied().fold(FAINT, f32::max);
        blended
            .iter_mut()
            .zip(scores)
            .for_each(|(total, score)| *total += scale * score);
    }
    blended
}

/// The extension, or the whole name of a file like `Makefile`.
pub fn kind_of_file(path: &str) -> &str {
    path.rsplit(['/', '.']).next().unwrap_or(path)
}

/// From 0 to 1: whether the rule is about files of this kind at all, and how much of its evidence is.
fn kinship(entry: &Entry, kinds: &[&str], applies: bool) -> f32 {
    let seen = &entry.terms.kinds_of_file;
    let alike = seen
        .iter()
        .filter(|kind| kinds.binary_search(&kind.as_str()).is_ok())
        .count();
    match (applies, alike) {
        // A person said that it applies, which counts for more than where it was first remarked.
        (true, 0) => 1.0 - if seen.is_empty() { 0.0 } else { 0.25 },
        (true, _) => 0.75 + 0.25 * alike as f32 / seen.len() as f32,
        (false, 0) => 0.0,
        (false, _) => 0.5 + 0.5 * alike as f32 / seen.len() as f32,
    }
}

/// What a rule's severity and outcomes add to any score: between -0.35 and 0.75.
pub fn prior(severity: Severity, outcomes: impl Fn(Outcome) -> u64) -> f64 {
    let capped =
        |outcome, slope: f64, cap: f64| (slope * (outcomes(outcome) as f64).ln_1p()).min(cap);
    let by_severity = match severity {
        Severity::Must => 0.4,
        Severity::Should => 0.2,
        Severity::Consider => 0.0,
    };
    // One or two reports of a rule being followed say little.
    let applied = if outcomes(Outcome::Applied) < 3 {
        0.0
    } else {
        capped(Outcome::Applied, 0.1, 0.2)
    };
    by_severity + applied + capped(Outcome::Violated, 0.05, 0.15)
        - capped(Outcome::NotApplicable, 0.05, 0.1)
        - capped(Outcome::FalsePositive, 0.125, 0.25)
}
