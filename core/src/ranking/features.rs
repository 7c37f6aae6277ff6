//! The signals that make up a rule's score, and their weights.

use std::sync::Arc;

use rayon::prelude::*;

use super::{
    Question, RuleDoc, TfIdfIndex,
    history::{History, Precedent},
    scopes::ScopeIndex,
};

const HISTORY: f32 = 0.5;
/// A request on the same type of file counts this many times more, besides counting as any does.
const ON_FILE_TYPE: f32 = 6.0;
const IN_FOLDER: f32 = 2.0;
const IN_SCOPE: f32 = 1.5;
/// This is for each standard deviation above the average rule.
const CODE: f32 = 0.75;
const TRIGGER: f32 = 2.0;
const DIFF_WORDS: f32 = 3.0;
const PATH_WORDS: f32 = 2.0;
/// A task that names a rule must find it, whatever the history of the others.
const TASK_IN_RULE: f32 = 8.0;
const TASK_IN_EVIDENCE: f32 = 1.0;

/// One pull request says as much about where a rule is needed as this many terms of its text.
const TERMS_PER_PULL_REQUEST: usize = 10;
/// Where all rules resemble a change about equally, their small differences are not magnified.
const MIN_DEVIATION: f32 = 0.01;
/// Whether the words point to a rule depends this much on its text, and otherwise on its evidence.
const TEXT_SHARE_OF_A_HIT: f32 = 0.85;
/// Scaling would make the best of several poor matches look good, so a best similarity below this
/// is scaled as if it were this.
pub(super) const MIN_SIMILARITY: f32 = 0.05;

/// What each signal adds to one rule's score, with its weight applied.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Features {
    /// In how many pull requests it was asked for, and how lately.
    pub how_often: f32,
    /// How many of those were about the types of file and the folders of the paths.
    pub place: f32,
    pub in_scope: f32,
    /// How the diff resembles the code that was commented on. It is negative below the average.
    pub code: f32,
    pub trigger: f32,
    pub task_words: f32,
    pub diff_words: f32,
    pub path_words: f32,
    pub prior: f32,
}

impl Features {
    pub fn score(&self) -> f32 {
        // Every field is named, so that a new signal cannot be left out of the sum.
        let Self {
            how_often,
            place,
            in_scope,
            code,
            trigger,
            task_words,
            diff_words,
            path_words,
            prior,
        } = *self;
        let by_history = how_often + place + code;
        let by_words = task_words + diff_words + path_words;
        by_history + in_scope + trigger + by_words + prior
    }
}

/// The parts of an index that are costly to build. They name a rule by its position.
#[derive(Debug, Default)]
pub(super) struct Tables {
    pub text: TfIdfIndex,
    pub evidence: TfIdfIndex,
    pub paths: TfIdfIndex,
    pub code: TfIdfIndex,
    pub history: History,
}

impl Tables {
    pub fn of(docs: &[Arc<RuleDoc>], scopes: &ScopeIndex) -> Self {
        let threads: Vec<_> = docs.par_iter().map(|doc| &*doc.threads).collect();
        let words: Vec<_> = threads.iter().map(|threads| &threads.words).collect();
        let code: Vec<_> = threads.iter().map(|threads| &threads.code).collect();
        let texts: Vec<_> = docs.iter().map(|doc| &doc.terms.text).collect();
        let paths: Vec<_> = docs.iter().map(|doc| &doc.terms.paths).collect();
        let mut tables = Self::default();
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| tables.code = TfIdfIndex::of_groups(&code));
            tables.evidence = TfIdfIndex::new(&words);
            tables.text = TfIdfIndex::with_background(&texts, &tables.evidence);
            tables.paths = TfIdfIndex::new(&paths);
            tables.history = History::new(docs, scopes);
        });
        tables
    }
}

/// One question compared with every rule of an index. Rules are named by their position in it.
pub(super) struct Comparison<'a> {
    question: &'a Question<'a>,
    precedents: Vec<Precedent>,
    code: Vec<f32>,
    /// This is set only beside a diff. Otherwise the question's words are the task's.
    task_in_rule: Option<Similarities>,
    words_in_rule: Similarities,
    words_in_evidence: Similarities,
    path_in_rule: Similarities,
    path_in_evidence: Similarities,
    in_scope: Vec<bool>,
}

impl<'a> Comparison<'a> {
    pub fn new(tables: &Tables, scopes: &ScopeIndex, question: &'a Question) -> Self {
        let in_rule = |query| Similarities::new(tables.text.similarities(query));
        Self {
            question,
            precedents: tables.history.precedents(question.paths),
            code: standard_scores(tables.code.similarities(&question.code)),
            task_in_rule: question.diff.map(|_| in_rule(&question.task_words)),
            words_in_rule: in_rule(&question.words),
            words_in_evidence: Similarities::new(tables.evidence.similarities(&question.words)),
            path_in_rule: in_rule(&question.path_words),
            path_in_evidence: Similarities::new(tables.paths.similarities(&question.path_words)),
            in_scope: scopes.rules_matching(question.paths),
        }
    }

    pub fn features(&self, position: usize, doc: &RuleDoc, is_tripped: bool) -> Features {
        let has_paths = !self.question.paths.is_empty();
        let covers_a_path = has_paths && (doc.scope.is_empty() || self.is_in_scope(position));
        let precedent = self.precedents[position];
        let how_often = HISTORY * precedent.anywhere.ln_1p();
        let mut features = Features {
            how_often,
            place: HISTORY * weighted_requests(precedent, covers_a_path).ln_1p() - how_often,
            in_scope: IN_SCOPE * f32::from(covers_a_path),
            trigger: TRIGGER * f32::from(is_tripped),
            prior: doc.prior as f32,
            ..Features::default()
        };
        if self.question.task.is_some() {
            let in_rule = self.task_in_rule.as_ref().unwrap_or(&self.words_in_rule);
            features.task_words = TASK_IN_RULE * in_rule.scaled(position)
                + TASK_IN_EVIDENCE * self.words_in_evidence.scaled(position);
        }
        if self.question.diff.is_some() {
            let similarity = self.words_in_rule.scaled(position);
            features.diff_words = DIFF_WORDS * trust_in_words(doc) * similarity;
        } else {
            let similarity =
                self.path_in_rule.scaled(position) + self.path_in_evidence.scaled(position);
            features.path_words = PATH_WORDS * trust_in_words(doc) * similarity;
        }
        // A rule without commented code counts as an average one.
        if !doc.threads.code.is_empty() {
            features.code = CODE * trust_in_code(doc) * self.code[position];
        }
        features
    }

    /// Whether one of the rule's globs matches one of the paths.
    pub fn is_in_scope(&self, position: usize) -> bool {
        self.in_scope[position]
    }

    /// Whether reviewers asked for the rule outside its scope, on a file of a type asked about.
    pub fn was_asked_beyond_scope(&self, position: usize) -> bool {
        self.precedents[position].is_beyond_scope
    }

    /// Whether reviewers asked for the rule more than once in a folder of one of the paths.
    pub fn was_asked_in_folder(&self, position: usize) -> bool {
        self.precedents[position].in_folder > 1.0
    }

    /// From 0 to 1, how well the words of the task and the diff point to the rule.
    pub fn by_words(&self, position: usize) -> f32 {
        TEXT_SHARE_OF_A_HIT * self.words_in_rule.scaled(position)
            + (1.0 - TEXT_SHARE_OF_A_HIT) * self.words_in_evidence.scaled(position)
    }

    /// The unscaled similarity of the question's words to the rule's text.
    pub fn text_similarity(&self, position: usize) -> f32 {
        self.words_in_rule.by_rule[position]
    }
}

fn weighted_requests(precedent: Precedent, covers_a_path: bool) -> f32 {
    let mut on_file_type = precedent.on_file_type;
    // A request that names no file is taken to be about any file of the rule's scope.
    if covers_a_path {
        on_file_type += precedent.without_a_file;
    }
    precedent.anywhere + ON_FILE_TYPE * on_file_type + IN_FOLDER * precedent.in_folder
}

/// From 0 to 1, how well a rule's commented code describes it. One example says little.
fn trust_in_code(doc: &RuleDoc) -> f32 {
    let pull_requests = doc.pull_request_count as f32;
    pull_requests / (pull_requests + 1.0)
}

/// From 0 to 1, how much of what is known about a rule is its text rather than its history. A short
/// text shares a word with a change mostly by chance.
fn trust_in_words(doc: &RuleDoc) -> f32 {
    let terms = doc.terms.text.terms().len();
    let all = terms + TERMS_PER_PULL_REQUEST * doc.pull_request_count;
    terms as f32 / all.max(1) as f32
}

/// By how many standard deviations each value is above their mean.
fn standard_scores(mut values: Vec<f32>) -> Vec<f32> {
    let count = values.len() as f32;
    let mean = values.iter().sum::<f32>() / count;
    let squares: f32 = values.iter().map(|value| (value - mean).powi(2)).sum();
    let deviation = (squares / count).sqrt().max(MIN_DEVIATION);
    for value in &mut values {
        *value = (*value - mean) / deviation;
    }
    values
}

struct Similarities {
    by_rule: Vec<f32>,
    best: f32,
}

impl Similarities {
    fn new(by_rule: Vec<f32>) -> Self {
        let best = by_rule.iter().copied().fold(MIN_SIMILARITY, f32::max);
        Self { by_rule, best }
    }

    /// One rule's similarity, scaled so that the best rule has 1.
    fn scaled(&self, position: usize) -> f32 {
        self.by_rule[position] / self.best
    }
}
