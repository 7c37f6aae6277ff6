//! The index of a set of rules, which ranks all of them for a question.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicU8, Ordering::Relaxed},
};

use super::{
    Features, Query, Question, RuleDoc, ScopeMatcher,
    features::{Comparison, MIN_SIMILARITY, Tables},
    scopes::ScopeIndex,
};
use crate::{model::gist::one_line, text::composed};

/// A rule is a hit if its words earn at least this share of what the best rule's words earn.
const HIT_SHARE: f32 = 0.3;
/// A related rule needs some of the diff's words in its own text, and not only in its evidence.
const MIN_RELATED_SIMILARITY: f32 = MIN_SIMILARITY / 2.0;
const MAX_RELATED: usize = 5;
/// An index is in use until it has aged this often without being asked.
const LIFETIME: u8 = 4;
const MAX_TRIPPED_LINE_CHARACTERS: usize = 100;

#[derive(Debug, Default)]
pub struct RuleIndex {
    docs: Vec<Arc<RuleDoc>>,
    /// These are built on first use, so that a run of approvals does not build them each time.
    tables: Arc<OnceLock<Tables>>,
    scopes: Arc<OnceLock<ScopeIndex>>,
    /// What is left of [`LIFETIME`]. It is shared with the indexes that are updated from this one.
    life: Arc<AtomicU8>,
}

/// Why a rule matches a question.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MatchKind {
    /// Its scope is the whole repository.
    Global,
    /// Its scope matches one of the paths.
    InScope,
    /// No path was given, and the question's words point to it.
    ByWords,
    /// Its scope matches no path, but it is about what the diff does, or reviewers have asked for
    /// it on such files regardless.
    Related,
    Unmatched,
}

#[derive(Debug, Clone)]
pub struct Ranked<'a> {
    pub doc: &'a RuleDoc,
    /// Its position among the rules that the index was built from.
    pub position: usize,
    pub match_kind: MatchKind,
    pub features: Features,
    /// The sum of the features.
    pub score: f32,
    /// Whether the words of the task or diff point to this rule.
    pub is_hit: bool,
    /// How much those words resemble the rule's own text, from 0 to 1 and unscaled.
    pub similarity: f32,
    /// Whether reviewers asked for it outside its scope, on a file of a type asked about.
    pub was_asked_beyond_scope: bool,
    pub was_asked_in_folder: bool,
    /// The beginning of the first added line that matches one of its triggers.
    pub tripped_by: Option<String>,
}

impl Ranked<'_> {
    /// Whether its scope covers the question.
    pub fn applies(&self) -> bool {
        matches!(self.match_kind, MatchKind::Global | MatchKind::InScope)
    }
}

impl RuleIndex {
    /// Rules with equal scores will be ranked in the order of `docs`.
    pub fn build(docs: Vec<Arc<RuleDoc>>) -> Self {
        Self {
            docs,
            ..Self::default()
        }
    }

    /// Does now what the first question would otherwise wait for.
    pub fn prepare(&self) {
        self.tables();
    }

    /// Builds the tables that a change has outdated, if the index is in use.
    pub fn keep_up(&self) {
        if self.life.load(Relaxed) > 0 {
            self.built_tables();
        }
    }

    /// Says whether the index has hereby gone out of use.
    pub fn age(&self) -> bool {
        let older = |life: u8| life.checked_sub(1);
        self.life.try_update(Relaxed, Relaxed, older) == Ok(1)
    }

    fn tables(&self) -> &Tables {
        self.life.store(LIFETIME, Relaxed);
        self.built_tables()
    }

    /// Building uses rayon's threads, so one of those must not ask an index that others share.
    fn built_tables(&self) -> &Tables {
        self.tables
            .get_or_init(|| Tables::of(&self.docs, self.scopes()))
    }

    fn scopes(&self) -> &ScopeIndex {
        self.scopes.get_or_init(|| ScopeIndex::new(&self.docs))
    }

    /// Equals [`Self::build`], but keeps the tables when no text, scope or evidence changed.
    pub fn updated(&self, docs: Vec<Arc<RuleDoc>>) -> Self {
        let is_indexed_alike = |(new, old): (&Arc<RuleDoc>, &Arc<RuleDoc>)| {
            Arc::ptr_eq(new, old) || new.is_indexed_like(old)
        };
        // Comparing reads the threads, which is a waste where there is nothing to keep.
        let keeps_tables = self.tables.get().is_some()
            && docs.len() == self.docs.len()
            && docs.iter().zip(&self.docs).all(is_indexed_alike);
        let mut updated = Self::build(docs);
        updated.life = Arc::clone(&self.life);
        if keeps_tables {
            updated.tables = Arc::clone(&self.tables);
            updated.scopes = Arc::clone(&self.scopes);
        }
        updated
    }

    /// Returns every rule, whether it matches or not, with the best first.
    pub fn rank(&self, question: &Question) -> Vec<Ranked<'_>> {
        self.rank_those(question, |_| true)
    }

    /// [`Self::rank`] for a caller with no use for unmatched rules, of which it scores hardly any.
    pub fn rank_matching(&self, question: &Question) -> Vec<Ranked<'_>> {
        self.rank_those(question, |kind| kind != MatchKind::Unmatched)
    }

    fn rank_those(&self, question: &Question, keeps: fn(MatchKind) -> bool) -> Vec<Ranked<'_>> {
        let comparison = Comparison::new(self.tables(), self.scopes(), question);
        let first_trips = self.first_trips(question);
        let best_by_words = (0..self.docs.len())
            .map(|position| comparison.by_words(position))
            .fold(0.0, f32::max);

        let mut ranked = Vec::new();
        for (position, &is_global) in self.scopes().is_global.iter().enumerate() {
            let by_words = comparison.by_words(position);
            let is_hit = by_words > 0.0 && by_words >= HIT_SHARE * best_by_words;
            let similarity = comparison.text_similarity(position);
            let was_asked_beyond_scope = comparison.was_asked_beyond_scope(position);
            let is_related =
                was_asked_beyond_scope || (is_hit && similarity >= MIN_RELATED_SIMILARITY);
            let match_kind = if is_global {
                MatchKind::Global
            } else if comparison.is_in_scope(position) {
                MatchKind::InScope
            } else if is_hit && question.paths.is_empty() {
                MatchKind::ByWords
            } else if is_related && question.diff.is_some() {
                MatchKind::Related
            } else {
                MatchKind::Unmatched
            };
            if !keeps(match_kind) {
                continue;
            }
            let (doc, trip) = (&self.docs[position], first_trips[position]);
            let features = comparison.features(position, doc, trip.is_some());
            ranked.push(Ranked {
                doc,
                position,
                match_kind,
                features,
                score: features.score(),
                is_hit,
                similarity,
                was_asked_beyond_scope,
                was_asked_in_folder: comparison.was_asked_in_folder(position),
                tripped_by: trip.map(|line| one_line(line, MAX_TRIPPED_LINE_CHARACTERS)),
            });
        }
        let mut ranked = best_first(&ranked);

        let related = ranked
            .iter_mut()
            .filter(|rule| rule.match_kind == MatchKind::Related);
        for rule in related.skip(MAX_RELATED) {
            rule.match_kind = MatchKind::Unmatched;
        }
        ranked
    }

    /// Tells which of `paths` the scopes of this index's rules match.
    pub fn scope_matcher<'a>(&'a self, paths: &'a [String]) -> ScopeMatcher<'a> {
        ScopeMatcher::new(self.scopes(), paths)
    }

    pub(super) fn rule_count(&self) -> usize {
        self.docs.len()
    }

    /// The rules whose scope covers one of `paths`.
    pub fn covering(&self, paths: &[String]) -> impl Iterator<Item = &RuleDoc> + use<'_> {
        self.covering_by_position(paths).map(|(_, doc)| doc)
    }

    /// Tells for many paths whether one of the rules that `counts` picks covers them.
    pub fn coverage(&self, counts: impl Fn(&RuleDoc) -> bool) -> impl Fn(&str) -> bool {
        let mut docs = self.docs.iter();
        let covers_all = docs.any(|doc| doc.scope.is_empty() && counts(doc));
        let scopes = self.scopes();
        let patterns = scopes.patterns_of(|position| counts(&self.docs[position]));
        move |path| {
            let path = composed(path);
            covers_all || patterns.iter().any(|pattern| pattern.matches(&path))
        }
    }

    pub(super) fn covering_by_position(
        &self,
        paths: &[String],
    ) -> impl Iterator<Item = (usize, &RuleDoc)> + use<'_> {
        let in_scope = self.scopes().rules_matching(paths);
        self.docs
            .iter()
            .map(Arc::as_ref)
            .enumerate()
            .filter(move |(position, doc)| in_scope[*position] || doc.scope.is_empty())
    }

    /// Each rule with the similarity of its text to `query`.
    pub(super) fn text_similarities(&self, query: &Query) -> impl Iterator<Item = (&RuleDoc, f32)> {
        let similarities = self.tables().text.similarities(query);
        self.docs.iter().map(Arc::as_ref).zip(similarities)
    }
}

/// Pairs of a place and a score sort much faster than whole results would.
fn best_first<'a>(ranked: &[Ranked<'a>]) -> Vec<Ranked<'a>> {
    let mut scores: Vec<_> = ranked.iter().map(|rule| rule.score).enumerate().collect();
    scores.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    scores.iter().map(|(at, _)| ranked[*at].clone()).collect()
}
