//! The hook as it would have been at some moment of the past.
//!
//! A rule's wording, scope, triggers and severity were chosen with all its threads in view, the
//! later ones included. So none of them is used here: a rule is known only by where it had been
//! asked for. Likewise the question is only a path, because a stored hunk ends at the very line
//! that the reviewer was about to comment on.

use std::{slice, sync::Arc};

use proto::{
    ids::KnowledgeId,
    vocabulary::{Category, Severity, Tally},
};

use super::{DatedThread, PULL_REQUESTS_FOR_A_RULE};
use crate::{
    model::scope,
    ranking::{
        Question, Request, RuleDoc, RuleIndex, RuleInputs, ThreadTerms,
        select::{self, Moment},
    },
    text::sorted_set,
};

/// The index is built anew once the evidence has grown by one part in this many. All the builds
/// together then cost as much as this many of the last one, however long the history is.
const REBUILD_AT_ONE_IN: usize = 100;
/// Beyond this much evidence the index is built a quarter as often, since each build is slow and
/// a few more threads hardly change it.
const LONG_HISTORY: usize = 2_000;

const FIRST_TOUCH: Moment = Moment {
    is_first_touch: true,
    prepares_commit: false,
};

/// Rules are named by their position among the sentences that it was made with.
pub struct PastRules<'a> {
    rules: Vec<PastRule<'a>>,
    learned_threads: usize,
    indexed_threads: usize,
}

struct PastRule<'a> {
    id: KnowledgeId,
    sentence: &'a str,
    requests: Vec<Request>,
    /// This is cleared when `requests` grows.
    doc: Option<Arc<RuleDoc>>,
}

/// The hook with the rules of one moment.
pub struct PastHook(RuleIndex);

/// What the hook gives for one file.
pub struct Given(Vec<KnowledgeId>);

impl Given {
    pub fn has(&self, rule: usize) -> bool {
        self.0.contains(&id_of(rule))
    }

    pub fn rule_count(&self) -> usize {
        self.0.len()
    }
}

impl<'a> PastRules<'a> {
    /// Rules with equal scores will be given in the order of `sentences`.
    pub fn new(sentences: impl Iterator<Item = &'a str>) -> Self {
        let rules = sentences.enumerate().map(|(position, sentence)| PastRule {
            id: id_of(position),
            sentence,
            requests: Vec::new(),
            doc: None,
        });
        Self {
            rules: rules.collect(),

            learned_threads: 0,
            indexed_threads: 0,
        }
    }

    /// Takes in a thread that asks for `rules`.
    pub fn learn(&mut self, rules: &[usize], thread: &DatedThread) {
        for position in rules {
            let rule = &mut self.rules[*position];
            rule.requests.push(Request {
                pull_request: thread.pull_request,
                path: thread.path.clone(),
            });
            rule.doc = None;
        }
        self.learned_threads += 1;
    }

    /// A hook with all that has been learned, if that is enough to be worth a new one.
    pub fn next_hook(&mut self) -> Option<PastHook> {
        let new_threads = self.learned_threads - self.indexed_threads;
        let steps = if self.indexed_threads > LONG_HISTORY {
            4
        } else {
            1
        };
        if new_threads * REBUILD_AT_ONE_IN <= steps * self.indexed_threads {
            return None;
        }
        self.indexed_threads = self.learned_threads;
        let docs = self.rules.iter_mut().filter_map(PastRule::doc);
        Some(PastHook::new(docs.collect()))
    }
}

impl PastHook {
    /// The index is prepared here, because the pool's threads that ask it are those that build it.
    pub fn new(docs: Vec<Arc<RuleDoc>>) -> Self {
        let index = RuleIndex::build(docs);
        index.prepare();
        Self(index)
    }

    /// What an agent gets when it first touches `path`.
    pub fn give(&self, path: &String) -> Given {
        let question = Question::new(slice::from_ref(path), None, None);
        let ranked = self.0.rank_matching(&question);
        let chosen = select::for_hook(&ranked, &question, FIRST_TOUCH);
        Given(chosen.iter().map(|rule| rule.doc.id.clone()).collect())
    }
}

impl PastRule<'_> {
    /// There is none until enough pull requests have been asked.
    fn doc(&mut self) -> Option<Arc<RuleDoc>> {
        if self.doc.is_none() && self.pull_request_count() >= PULL_REQUESTS_FOR_A_RULE {
            self.doc = Some(Arc::new(self.derive_doc()));
        }
        self.doc.clone()
    }

    fn pull_request_count(&self) -> usize {
        let numbers = self.requests.iter().map(|request| request.pull_request);
        sorted_set(numbers.collect()).len()
    }

    fn derive_doc(&self) -> RuleDoc {
        let requests = self.requests.iter();
        let paths: Vec<&str> = requests.filter_map(|it| it.path.as_deref()).collect();
        let mut doc = RuleDoc::new(RuleInputs {
            is_general_practice: false,
            id: &self.id,
            rule: "",
            detail: "",
            category: Category::Other,
            severity: Severity::Should,
            scope: &scope::around(&paths),
            triggers: &[],
            outcomes: &Tally::new(),
            evidence_count: self.requests.len() as u32,
            requests: self.requests.clone(),
            read_threads: Box::new(ThreadTerms::default),
        });
        // The sentence takes its room in the hook's budget, but its words earn no rank.
        doc.sentence = self.sentence.to_owned();
        doc
    }
}

fn id_of(position: usize) -> KnowledgeId {
    KnowledgeId::from(position as u128)
}
