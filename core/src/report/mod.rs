//! Counts what rules would have saved reviewers, and what they have done since their approval.
//!
//! These numbers are the product's account of its own worth, so each doubt is settled against it.
//! docs/report.md lists those choices.
//!
//! - [`Reviews`] holds the threads in the order in which they were written.
//! - [`Topic`] holds those that ask for one thing, and says which of them are repeats.
//! - [`replay`] goes through the threads, and asks `hook` what an agent would have had at each.
//! - [`rates`] compares the repeats before and after an approval.
//! - [`names`] finds rules that may be out of date.

mod hook;
pub mod rates;
pub mod replay;
#[cfg(test)]
mod testing;

use std::collections::{BTreeMap, HashMap, HashSet};

use proto::{Time, ids::ThreadId};

use crate::{model::thread::Thread, text::sorted_set};

/// So many pull requests must be asked for something before it is proposed as a rule.
const PULL_REQUESTS_FOR_A_RULE: usize = 2;

/// A review thread, as far as counting needs it.
#[derive(Debug, Clone)]
pub struct DatedThread {
    pub id: ThreadId,
    pub pull_request: u32,
    /// When its first comment was written, not when it was synced.
    pub at: Time,
    pub path: Option<String>,
    /// Whether a model has yet to say what it asks for.
    pub is_unread: bool,
}

impl DatedThread {
    /// A thread without comments has no date.
    pub fn of(thread: &Thread, is_unread: bool) -> Option<Self> {
        Some(Self {
            id: thread.id.clone(),
            pull_request: thread.pr_number,
            at: thread.comments.first()?.created_at.clone(),
            path: thread.path.clone(),
            is_unread,
        })
    }

    fn order(&self) -> impl Ord {
        (&self.at, self.pull_request, &self.id)
    }
}

/// A pull request on which a reviewer wrote something.
#[derive(Debug, Clone)]
struct ReviewedPullRequest {
    /// The time of its first thread.
    at: Time,
    has_unread_threads: bool,
}

/// All review threads of a repository.
#[derive(Debug)]
pub struct Reviews {
    /// The oldest comes first.
    threads: Vec<DatedThread>,
    positions: HashMap<ThreadId, usize>,
    pull_requests: BTreeMap<u32, ReviewedPullRequest>,
    /// When the review of each pull request without unread threads began, the oldest first.
    read_reviews: Vec<Time>,
}

impl Reviews {
    pub fn new(mut threads: Vec<DatedThread>) -> Self {
        threads.sort_by(|a, b| a.order().cmp(&b.order()));
        let mut positions = HashMap::new();
        let mut pull_requests = BTreeMap::new();
        for (position, thread) in threads.iter().enumerate() {
            positions.insert(thread.id.clone(), position);
            let entry = pull_requests.entry(thread.pull_request);
            let pull_request = entry.or_insert_with(|| ReviewedPullRequest {
                at: thread.at.clone(),
                has_unread_threads: false,
            });
            pull_request.has_unread_threads |= thread.is_unread;
        }
        let read = pull_requests.values().filter(|it| !it.has_unread_threads);
        let mut read_reviews = Vec::from_iter(read.map(|it| it.at.clone()));
        read_reviews.sort();
        Self {
            threads,
            positions,
            read_reviews,
            pull_requests,
        }
    }

    /// The topic of the threads with these ids. One that is not stored has no date, so it is left
    /// out.
    pub fn topic<'a, 'id>(
        &'a self,
        sentence: &'a str,
        ids: impl IntoIterator<Item = &'id ThreadId>,
    ) -> Topic<'a> {
        let positions = ids.into_iter().filter_map(|id| self.positions.get(id));
        let positions = sorted_set(positions.copied().collect());
        let threads: Vec<_> = positions.iter().map(|at| &self.threads[*at]).collect();
        let mut asked = HashSet::new();
        let mut requests = threads.clone();
        requests.retain(|thread| asked.insert(thread.pull_request));
        Topic {
            sentence,
            threads,
            requests,
        }
    }
}

/// The threads that ask for one thing, which is a rule or an item of the inbox.
#[derive(Debug, Clone)]
pub struct Topic<'a> {
    sentence: &'a str,
    /// The oldest comes first.
    threads: Vec<&'a DatedThread>,
    /// The first of `threads` on each pull request.
    requests: Vec<&'a DatedThread>,
}

impl<'a> Topic<'a> {
    pub fn first(&self) -> Option<&'a DatedThread> {
        self.threads.first().copied()
    }

    /// The threads that came after another pull request was asked for the same.
    pub fn repeats(&self) -> Vec<&'a DatedThread> {
        self.threads_after(1)
    }

    /// The repeats that came when it could have been a rule already.
    fn repeats_of_a_rule(&self) -> Vec<&'a DatedThread> {
        self.threads_after(PULL_REQUESTS_FOR_A_RULE)
    }

    /// The threads before which so many pull requests were asked, not counting their own.
    fn threads_after(&self, pull_requests: usize) -> Vec<&'a DatedThread> {
        let mut asked = HashSet::new();
        let mut later = Vec::new();
        for thread in &self.threads {
            asked.insert(thread.pull_request);
            if asked.len() > pull_requests {
                later.push(*thread);
            }
        }
        later
    }

    /// How many pull requests were first asked after an approval. Even the very first request
    /// counts, because it repeats what the rule says.
    pub fn repeats_since(&self, approval: &Time) -> u32 {
        let requests = self.requests.iter();
        requests.filter(|request| request.at > *approval).count() as u32
    }
}

/// How many threads repeat at least one of `topics`.
pub fn distinct_repeats(topics: &[Topic]) -> u32 {
    let repeats = topics.iter().flat_map(Topic::repeats);
    HashSet::<&ThreadId>::from_iter(repeats.map(|thread| &thread.id)).len() as u32
}

#[cfg(test)]
mod tests {
    use super::testing::{Sample, day};

    #[test]
    fn a_repeat_follows_a_thread_of_another_pull_request() {
        for (why, threads, repeated_on) in [
            ("asked once", "1 #1 a", vec![]),
            ("one pull request", "1 #1 a, 2 #1 a, 90 #1 a", vec![]),
            ("two", "1 #1 a, 2 #2 a", vec![2]),
            ("twice on the second", "1 #1 a, 2 #2 a, 3 #2 a", vec![2, 2]),
            ("back on the first", "1 #1 a, 2 #2 a, 3 #1 a", vec![2, 1]),
            ("the older pull request later", "9 #1 a, 2 #2 a", vec![1]),
            ("something else", "1 #1 b, 2 #2 a, 3 #3 -", vec![]),
        ] {
            let sample = Sample::of(threads);
            let repeats = sample.topic('a').repeats();
            let repeats = repeats.iter().map(|thread| thread.pull_request);
            assert_eq!(Vec::from_iter(repeats), repeated_on, "{why}");
        }
    }

    #[test]
    fn after_an_approval_each_newly_asked_pull_request_counts_once() {
        for (threads, expected) in [
            ("1 #1 a, 2 #2 a", 0),
            ("1 #1 a, 11 #1 a", 0),
            ("1 #1 a, 11 #2 a, 12 #2 a, 13 #3 a", 2),
            ("11 #1 a", 1),
        ] {
            let sample = Sample::of(threads);
            let repeats = sample.topic('a').repeats_since(&day(10));
            assert_eq!(repeats, expected, "{threads}");
        }
    }
}
