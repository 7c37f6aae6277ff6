//! A convention: something that reviewers have asked for, which is not yet a rule.
//!
//! A survey finds it and adds threads to it. Once it is due, a write-up makes it a rule, joins it
//! with another, or drops it. When it becomes a rule its record goes, and its threads become the
//! rule's evidence. One that has lost its threads keeps its record, so that no other changes its
//! number.

use crate::text::sorted_set;
use std::collections::BTreeMap;

use proto::{
    Time,
    ids::{Digest, JobId, KnowledgeId, ThreadId},
};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::job::{MAX_FAILURES, MAX_INVALID_ANSWERS};

/// Until a repository has this many rules, what was asked only once is written up too.
const FEW_RULES: usize = 20;

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Convention {
    /// The id that its rule will have. If that rule exists already, it is an accepted suggestion,
    /// and the write-up proposes better wording for it.
    pub id: KnowledgeId,
    pub summary: String,
    /// The threads that ask for it, each with its pull request's number.
    pub threads: BTreeMap<ThreadId, u32>,
    /// Whether it is this repository's own way, so that one request is enough.
    #[serde(rename = "is_settled")]
    pub is_particular: bool,
    /// The rule or convention that this one tells people to stop following.
    pub reverses: Option<KnowledgeId>,
    pub state: State,
    /// How many write-ups of it could not be used, and what was wrong with the last.
    pub invalid_answers: u32,
    pub last_error: Option<String>,
    /// How many calls for its write-up gave no answer at all, if any did.
    pub failed_calls: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
pub enum State {
    Waiting,
    /// It stays known, so that its threads do not found a new convention each time.
    Dropped {
        reason: DropReason,
        /// How many pull requests had been asked by then.
        pull_requests: usize,
    },
    /// The accepted suggestion with this id has had its write-up.
    Reworded,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DropReason {
    Declined,
    Platitude,
    OneOff,
}

impl Convention {
    pub fn new(id: KnowledgeId, summary: String) -> Self {
        Self {
            id,
            summary,
            threads: BTreeMap::new(),
            is_particular: false,
            reverses: None,
            state: State::Waiting,
            invalid_answers: 0,
            last_error: None,
            failed_calls: None,
        }
    }

    /// How many pull requests were asked. Ten remarks on one pull request are one request.
    pub fn pull_requests(&self) -> usize {
        sorted_set(self.threads.values().collect()).len()
    }

    /// Whether its write-up has gone wrong so often that only `redistill` tries it again.
    pub fn has_failed(&self) -> bool {
        self.invalid_answers >= MAX_INVALID_ANSWERS || self.failed_calls >= Some(MAX_FAILURES)
    }

    pub fn is_due(&self) -> bool {
        match self.state {
            State::Waiting => {
                self.pull_requests() >= 2 || self.is_particular || self.reverses.is_some()
            }
            State::Dropped {
                reason: DropReason::Platitude,
                ..
            }
            | State::Reworded => false,
            // What was declined and is asked for again and again deserves another look.
            State::Dropped { pull_requests, .. } => {
                self.pull_requests() >= 2 * pull_requests.max(1)
            }
        }
    }
}

/// The conventions to write up now, in a repository that has `rule_count` rules of any status.
/// Those asked for most come first.
pub fn due<'a>(
    all: impl IntoIterator<Item = &'a Convention>,
    rule_count: usize,
) -> Vec<&'a Convention> {
    let (mut due, others): (Vec<_>, Vec<_>) = all
        .into_iter()
        .filter(|convention| !convention.has_failed() && !convention.threads.is_empty())
        .partition(|convention| convention.is_due());
    let free_places = FEW_RULES.saturating_sub(rule_count + due.len());
    let asked_once = others
        .into_iter()
        .filter(|convention| convention.state == State::Waiting);
    due.extend(asked_once.take(free_places));
    due.sort_by_cached_key(|convention| std::cmp::Reverse(convention.pull_requests()));
    due
}

/// What the numbers in one prompt stand for, which is needed to read its answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "stage", rename_all = "snake_case")]
pub enum Batch {
    Survey(SurveyBatch),
    WriteUp(WriteUpBatch),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SurveyBatch {
    /// The id of each rule and convention, at its number.
    pub known: Vec<KnowledgeId>,
    pub jobs: Vec<AskedJob>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AskedJob {
    pub id: JobId,
    /// The digest of the comments that were shown. An answer about other comments is void.
    pub input: Digest,
    /// Whether the thread gets a second look if it is placed nowhere.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub looks_again: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WriteUpBatch {
    pub known: Vec<KnowledgeId>,
    pub conventions: Vec<KnowledgeId>,
    /// The threads that were shown of each of `conventions`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub threads: Vec<Vec<ThreadId>>,
}

impl WriteUpBatch {
    /// Each id at its number. A stored batch may number its conventions on from `known`.
    pub fn numbered(&self) -> Vec<KnowledgeId> {
        let others = self
            .conventions
            .iter()
            .filter(|id| !self.known.contains(id));
        self.known.iter().chain(others).cloned().collect()
    }
}

/// A batch that an agent was handed. It is stored so that the answer outlives a restart.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AgentBatch {
    pub at: Time,
    pub batch: Batch,
}

/// Marks a learned rule as good practice anywhere, rather than particular to its repository.
#[derive(Debug, Serialize, Deserialize)]
pub struct GeneralPractice {}

#[cfg(test)]
mod tests {
    use super::*;

    fn asked_in(pull_requests: &[u32]) -> Convention {
        let mut convention = Convention::new(1.into(), "Sort imports".to_owned());
        for (thread, number) in pull_requests.iter().enumerate() {
            convention
                .threads
                .insert(format!("T_{thread}").parse().unwrap(), *number);
        }
        convention
    }

    #[test]
    fn a_convention_is_due_when_it_is_repeated_particular_or_a_reversal() {
        let dropped = |reason, asked: &[u32]| Convention {
            state: State::Dropped {
                reason,
                pull_requests: 2,
            },
            ..asked_in(asked)
        };
        for (name, convention, is_due) in [
            ("asked once", asked_in(&[1]), false),
            ("twice in one pull request", asked_in(&[1, 1]), false),
            ("in two pull requests", asked_in(&[1, 2]), true),
            (
                "particular",
                Convention {
                    is_particular: true,
                    ..asked_in(&[1])
                },
                true,
            ),
            (
                "particular, and its thread is gone",
                Convention {
                    is_particular: true,
                    ..asked_in(&[])
                },
                false,
            ),
            (
                "a reversal",
                Convention {
                    reverses: Some(2.into()),
                    ..asked_in(&[1])
                },
                true,
            ),
            (
                "failed",
                Convention {
                    invalid_answers: 2,
                    ..asked_in(&[1, 2])
                },
                false,
            ),
            (
                "declined, and asked once more",
                dropped(DropReason::Declined, &[1, 2, 3]),
                false,
            ),
            (
                "declined, and asked as often again",
                dropped(DropReason::Declined, &[1, 2, 3, 4]),
                true,
            ),
            (
                "a platitude, however often",
                dropped(DropReason::Platitude, &[1, 2, 3, 4, 5]),
                false,
            ),
        ] {
            assert_eq!(
                due(&[convention], FEW_RULES).len(),
                usize::from(is_due),
                "{name}"
            );
        }
    }

    #[test]
    fn a_repository_with_few_rules_also_gets_what_was_asked_once() {
        let all = [asked_in(&[1]), asked_in(&[2]), asked_in(&[3, 4])];
        let counts = |rules| {
            due(&all, rules)
                .iter()
                .map(|due| due.pull_requests())
                .collect::<Vec<_>>()
        };
        assert_eq!(counts(0), [2, 1, 1]);
        assert_eq!(counts(FEW_RULES - 2), [2, 1]);
        assert_eq!(counts(FEW_RULES), [2]);
    }
}
