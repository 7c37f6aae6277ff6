//! How often, how lately and where reviewers asked for each rule. Rules are named by their position
//! in the index.

use std::sync::Arc;

use foldhash::HashMap;

use super::{
    RuleDoc,
    doc::{file_type, folder},
    scopes::ScopeIndex,
};
use crate::text::sorted_set;

/// The oldest pull request of all the evidence counts for this much of the newest.
const OLDEST_WEIGHT: f32 = 0.5;
/// A person chose a rule that has no evidence, so it counts like a newly learned one.
const REQUESTS_WITHOUT_EVIDENCE: f32 = 2.0;

#[derive(Debug, Default)]
pub(super) struct History {
    /// What is known about each rule before any path is.
    totals: Vec<Precedent>,
    by_file_type: Tallies,
    by_folder: Tallies,
    /// For each file type, the rules that were asked for on such a file outside their scope.
    beyond_scope: HashMap<String, Vec<usize>>,
}

/// For each file type or folder, the rules that were asked for there, and how often.
type Tallies = HashMap<String, Vec<(usize, f32)>>;

/// What the history of one rule says about some paths. Each number counts pull requests, of which
/// older ones count for less.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Precedent {
    pub anywhere: f32,
    /// In a review as a whole, which is about no one file.
    pub without_a_file: f32,
    pub on_file_type: f32,
    pub in_folder: f32,
    /// Whether it was asked for on such a type of file although its scope does not cover that file.
    pub is_beyond_scope: bool,
}

impl History {
    pub fn new(docs: &[Arc<RuleDoc>], scopes: &ScopeIndex) -> Self {
        let recency = Recency::of(docs);
        let mut history = Self::default();
        for (rule, doc) in docs.iter().enumerate() {
            history.totals.push(total(doc, &recency));
            tally(&mut history.by_file_type, file_type, rule, doc, &recency);
            tally(&mut history.by_folder, folder, rule, doc, &recency);
            for path in doc.evidence_paths() {
                if !scopes.covers(&doc.scope, path) {
                    let rules = history.beyond_scope.entry(file_type(path).to_owned());
                    rules.or_default().push(rule);
                }
            }
        }
        history
    }

    /// One precedent for each rule.
    pub fn precedents(&self, paths: &[String]) -> Vec<Precedent> {
        let mut precedents = self.totals.clone();
        for file_type in sorted_set(paths.iter().map(|path| file_type(path)).collect()) {
            for (rule, count) in self.by_file_type.get(file_type).into_iter().flatten() {
                precedents[*rule].on_file_type += count;
            }
            for rule in self.beyond_scope.get(file_type).into_iter().flatten() {
                precedents[*rule].is_beyond_scope = true;
            }
        }
        for folder in sorted_set(paths.iter().map(|path| folder(path)).collect()) {
            for (rule, count) in self.by_folder.get(folder).into_iter().flatten() {
                precedents[*rule].in_folder += count;
            }
        }
        precedents
    }
}

fn total(doc: &RuleDoc, recency: &Recency) -> Precedent {
    if doc.requests.is_empty() {
        return Precedent {
            anywhere: REQUESTS_WITHOUT_EVIDENCE,
            without_a_file: REQUESTS_WITHOUT_EVIDENCE,
            ..Precedent::default()
        };
    }
    let all = doc.requests.iter();
    let without_a_file = all.clone().filter(|request| request.path.is_none());
    Precedent {
        anywhere: recency.count(all.map(|request| request.pull_request)),
        without_a_file: recency.count(without_a_file.map(|request| request.pull_request)),
        ..Precedent::default()
    }
}

/// Counts a rule's pull requests under the key of each file on which it was asked for.
fn tally(
    tallies: &mut Tallies,
    key_of: fn(&str) -> &str,
    rule: usize,
    doc: &RuleDoc,
    recency: &Recency,
) {
    let mut pull_requests: HashMap<&str, Vec<u32>> = HashMap::default();
    for request in &doc.requests {
        if let Some(path) = &request.path {
            let numbers = pull_requests.entry(key_of(path)).or_default();
            numbers.push(request.pull_request);
        }
    }
    for (key, numbers) in pull_requests {
        let rules = tallies.entry(key.to_owned()).or_default();
        rules.push((rule, recency.count(numbers.into_iter())));
    }
}

/// Age is a pull request's position among those of all the evidence. So the order of rules does not
/// change while a repository is quiet, and it needs neither dates nor a clock.
struct Recency {
    sorted_numbers: Vec<u32>,
}

impl Recency {
    fn of(docs: &[Arc<RuleDoc>]) -> Self {
        let requests = docs.iter().flat_map(|doc| &doc.requests);
        Self {
            sorted_numbers: sorted_set(requests.map(|request| request.pull_request).collect()),
        }
    }

    /// Counts each pull request once, and the newest of all as 1.
    fn count(&self, numbers: impl Iterator<Item = u32>) -> f32 {
        let all = &self.sorted_numbers;
        let mut count = 0.0;
        for number in sorted_set(numbers.collect()) {
            let newer = all.len() - all.partition_point(|other| *other <= number);
            count += OLDEST_WEIGHT.powf(newer as f32 / all.len() as f32);
        }
        count
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ranking::testing::{Sample, docs, paths, rule};

    fn precedents(samples: &[Sample], asked: &str) -> Vec<Precedent> {
        let docs = docs(samples);
        History::new(&docs, &ScopeIndex::new(&docs)).precedents(&paths(asked))
    }

    #[test]
    fn a_pull_request_counts_once_for_each_place_that_it_shares() {
        for (commented_in, on_file_type, in_folder, is_beyond_scope) in [
            ("src/db/b.rs", 1.0, 1.0, false),
            ("src/db/b.rs src/db/c.rs", 1.0, 1.0, false),
            ("src/b.rs", 1.0, 0.0, false),
            ("src/db/b.py", 0.0, 1.0, false),
            ("tools/b.rs", 1.0, 0.0, true),
            ("tools/b.py", 0.0, 0.0, false),
        ] {
            let sample = rule("A rule.").scope("src/**").commented_in(commented_in);
            let expected = Precedent {
                anywhere: 1.0,
                without_a_file: 0.0,
                on_file_type,
                in_folder,
                is_beyond_scope,
            };
            let found = precedents(&[sample], "src/db/a.rs src/db/d.rs");
            assert_eq!(found, [expected], "{commented_in}");
        }
    }

    #[test]
    fn age_is_measured_from_the_newest_evidence() {
        let counts = |old, new| {
            let samples = [old, new].map(|numbers| rule("A rule.").asked_in(numbers));
            let found = precedents(&samples, "");
            [found[0].anywhere, found[1].anywhere]
        };
        let [old, new] = counts(&[1, 2], &[3, 4]);
        assert!(old < new);
        assert_eq!(counts(&[901, 902], &[9003, 9004]), [old, new]);
    }
}
