//! The index of a set of rules, which ranks all of them for a question.

use std::sync::Arc;

use super::{
    Features, Query, Question, RuleDoc, ScopeMatcher, TfIdfIndex,
    features::{Comparison, MIN_SIMILARITY},
    scopes::ScopeIndex,
};
use crate::text::terms::TermCounts;

/// A rule is a hit if its words earn at least this share of what the best rule's words earn.
const HIT_SHARE: f32 = 0.3;
/// A related rule needs some of the diff's words in its own text, and not only in its evidence.
const MIN_RELATED_SIMILARITY: f32 = MIN_SIMILARITY / 2.0;
const MAX_RELATED: usize = 5;

#[derive(Debug, Default)]
pub struct RuleIndex {
    docs: Vec<Arc<RuleDoc>>,
    tables: Arc<Tables>,
}

/// The parts of an index that are costly to build. They name a rule by its position.
#[derive(Debug, Default)]
pub(super) struct Tables {
    pub text: TfIdfIndex,
    pub evidence: TfIdfIndex,
    pub paths: TfIdfIndex,
    pub scopes: ScopeIndex,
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
    /// Its scope matches no path, but it is about what the diff does.
    Related,
    Unmatched,
}

#[derive(Debug, Clone, Copy)]
pub struct Ranked<'a> {
    pub doc: &'a RuleDoc,
    pub match_kind: MatchKind,
    pub features: Features,
    /// The sum of the features.
    pub score: f32,
    /// Whether the words of the task or diff point to this rule.
    pub is_hit: bool,
    /// How much those words resemble the rule's own text, from 0 to 1 and unscaled.
    pub similarity: f32,
}

impl RuleIndex {
    /// Rules with equal scores will be ranked in the order of `docs`.
    pub fn build(docs: Vec<Arc<RuleDoc>>) -> Self {
        let counts = |field: fn(&RuleDoc) -> &TermCounts| -> Vec<&TermCounts> {
            docs.iter().map(|doc| field(doc)).collect()
        };
        let evidence = TfIdfIndex::new(&counts(|doc| &doc.terms.evidence));
        let tables = Tables {
            text: TfIdfIndex::with_background(&counts(|doc| &doc.terms.text), &evidence),
            paths: TfIdfIndex::new(&counts(|doc| &doc.terms.paths)),
            evidence,
            scopes: ScopeIndex::new(&docs),
        };
        Self {
            docs,
            tables: Arc::new(tables),
        }
    }

    /// Equals [`Self::build`], but is quick when no terms or scopes changed, as after an outcome.
    pub fn updated(&self, docs: Vec<Arc<RuleDoc>>) -> Self {
        let is_indexed_alike = |(new, old): (&Arc<RuleDoc>, &Arc<RuleDoc>)| {
            Arc::ptr_eq(new, old) || (new.terms == old.terms && new.scope == old.scope)
        };
        if docs.len() != self.docs.len() || !docs.iter().zip(&self.docs).all(is_indexed_alike) {
            return Self::build(docs);
        }
        Self {
            docs,
            tables: Arc::clone(&self.tables),
        }
    }

    /// Returns every rule, whether it matches or not, with the best first.
    pub fn rank(&self, question: &Question) -> Vec<Ranked<'_>> {
        let comparison = Comparison::new(&self.tables, question);
        let features: Vec<Features> = self
            .docs
            .iter()
            .enumerate()
            .map(|(position, doc)| comparison.features(position, doc))
            .collect();
        let best_by_words = features.iter().map(Features::by_words).fold(0.0, f32::max);

        let mut ranked = Vec::with_capacity(self.docs.len());
        for (position, (doc, features)) in self.docs.iter().zip(features).enumerate() {
            let by_words = features.by_words();
            let is_hit = by_words > 0.0 && by_words >= HIT_SHARE * best_by_words;
            let similarity = comparison.text_similarity(position);
            let match_kind = if doc.scope.is_empty() {
                MatchKind::Global
            } else if comparison.is_in_scope(position) {
                MatchKind::InScope
            } else if is_hit && question.paths.is_empty() {
                MatchKind::ByWords
            } else if is_hit && question.diff.is_some() && similarity >= MIN_RELATED_SIMILARITY {
                MatchKind::Related
            } else {
                MatchKind::Unmatched
            };
            ranked.push(Ranked {
                doc,
                match_kind,
                features,
                score: features.score(),
                is_hit,
                similarity,
            });
        }
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score));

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
        ScopeMatcher::new(&self.tables.scopes, paths)
    }

    /// The rules whose scope covers one of `paths`.
    pub fn covering(&self, paths: &[String]) -> impl Iterator<Item = &RuleDoc> + use<'_> {
        let in_scope = self.tables.scopes.rules_matching(paths);
        self.docs
            .iter()
            .zip(in_scope)
            .filter(|(doc, is_in_scope)| *is_in_scope || doc.scope.is_empty())
            .map(|(doc, _)| doc.as_ref())
    }

    /// Each rule with the similarity of its text to `query`.
    pub(super) fn text_similarities(&self, query: &Query) -> impl Iterator<Item = (&RuleDoc, f32)> {
        let similarities = self.tables.text.similarities(query);
        self.docs.iter().map(Arc::as_ref).zip(similarities)
    }
}

#[cfg(test)]
mod tests {
    use proto::vocabulary::Severity;

    use super::{MatchKind::*, *};
    use crate::ranking::testing::{Sample, index, numbers, paths, rule};

    const MUTEX: &str = "Drop the mutex guard before you await.";
    const CHANGE: &str = "+let guard = mutex.lock();";

    #[test]
    fn scope_decides_whether_a_rule_matches() {
        for (scope, asked, task, diff, expected) in [
            ("", "", None, None, Global),
            ("lib/**", "a.md lib/a.rs", None, None, InScope),
            ("lib/**", "", None, None, Unmatched),
            ("lib/**", "", Some("hold a mutex"), None, ByWords),
            ("lib/**", "", Some("write a guide"), None, Unmatched),
            ("lib/**", "src/a.rs", Some("hold a mutex"), None, Unmatched),
            ("lib/**", "src/a.rs", None, Some(CHANGE), Related),
            ("lib/**", "src/a.rs", None, Some("+other();"), Unmatched),
        ] {
            let index = index(&[rule(MUTEX).scope(scope)]);
            let ranked = index.rank(&Question::new(&paths(asked), task, diff));
            assert_eq!(
                ranked[0].match_kind, expected,
                "{scope} {asked} {task:?} {diff:?}"
            );
        }
    }

    #[test]
    fn each_signal_lifts_a_rule_over_one_that_lacks_it() {
        let plain = rule("Sort imports.");
        let cases: [(&str, Sample, Sample); 8] = [
            ("words in the rule", plain, rule(MUTEX)),
            (
                "words in the evidence",
                plain,
                plain.comment("Which mutex?"),
            ),
            (
                "changed over unchanged lines",
                rule("Sort pools."),
                rule("Sort locks."),
            ),
            ("path in the rule", plain, rule("Sort billing.")),
            (
                "path in the evidence",
                plain.commented_in("ui/b.rs"),
                plain.commented_in("billing/b.rs"),
            ),
            ("file type", plain.commented_in("b.py"), plain),
            ("scope", plain.scope("ui/**"), plain.scope("billing/**")),
            ("severity", plain, plain.severity(Severity::Must)),
        ];
        let asked = paths("billing/a.rs");
        let diff = format!(" pool();\n{CHANGE}");
        let question = Question::new(&asked, None, Some(&diff));
        for (signal, worse, better) in cases {
            let index = index(&[worse, better]);
            assert_eq!(numbers(&index.rank(&question)), [1, 0], "{signal}");
        }
    }

    #[test]
    fn the_score_is_the_sum_in_the_overview() {
        let best = rule("Drop the billing mutex guard.")
            .comment("A mutex.")
            .commented_in("billing/b.rs");
        let index = index(&[best]);
        let ranked = index.rank(&Question::new(&paths("billing/a.rs"), None, Some(CHANGE)));
        let expected = 2.6 + 0.4 + 0.5 + 0.6 + 3.0 + 0.5 + 0.2;
        assert!((ranked[0].score - expected).abs() < 0.001, "{ranked:?}");
    }

    #[test]
    fn ties_keep_their_order_and_only_five_rules_are_related() {
        let index = index(&[rule(MUTEX).scope("lib/**"); 7]);
        let ranked = index.rank(&Question::new(&paths("src/a.rs"), None, Some(CHANGE)));
        assert_eq!(numbers(&ranked), [0, 1, 2, 3, 4, 5, 6]);
        assert_eq!(ranked[4].match_kind, Related);
        assert_eq!(ranked[5].match_kind, Unmatched);
    }

    #[test]
    fn an_updated_index_ranks_like_a_new_one() {
        let old = rule(MUTEX).scope("src/**");
        let asked = paths("src/a.rs");
        let question = Question::new(&asked, None, Some(CHANGE));
        for new in [
            old.severity(Severity::Must),
            old.scope("lib/**"),
            rule("Sort imports.").scope("src/**"),
        ] {
            let updated = index(&[old]).updated(vec![Arc::new(new.doc(0))]);
            let expected = index(&[new]).rank(&question)[0].features;
            assert_eq!(updated.rank(&question)[0].features, expected);
            assert_ne!(index(&[old]).rank(&question)[0].features, expected);
        }
    }
}
