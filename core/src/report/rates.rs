//! How often a rule was asked for again, for each 100 reviewed pull requests, before and after its
//! approval. Here a pull request counts once for a rule, so that one long review decides nothing.

use std::time::Duration;

use proto::{
    Time,
    calls::{Overall, Period},
};

use super::{Reviews, Topic};

/// With fewer pull requests, a single repeat would move a rate by more than three points.
pub const MIN_PULL_REQUESTS: u32 = 30;
/// Older reviews say little about the habits that the team had when it approved a rule.
const LOOK_BACK: Duration = Duration::from_hours(365 * 24);

#[derive(Debug, Clone, Copy)]
pub struct Comparison {
    pub before: Period,
    pub after: Period,
}

impl Comparison {
    /// `synced_from` is when the stored history begins, if the user has limited it. From before
    /// that, only the pull requests that were still open are stored, and those had long reviews.
    pub fn new(
        reviews: &Reviews,
        topic: &Topic,
        approval: &Time,
        synced_from: Option<&Time>,
    ) -> Self {
        let year_before = approval.minus(LOOK_BACK);
        let start = synced_from.map_or(&year_before, |from| from.max(&year_before));
        let is_before = |at: &Time| start <= at && at <= approval;

        // An unread pull request would look like one without repeats, so it is not counted.
        let read = &reviews.read_reviews;
        let (until_approval, read_after) = read.split_at(read.partition_point(|at| at <= approval));
        let read_before = &until_approval[until_approval.partition_point(|at| at < start)..];

        // A rule is chosen for having been asked for often. If its very first request counted too,
        // its rate would fall after the approval even if it did nothing.
        let repeats_before = topic.requests.iter().skip(1).filter(|thread| {
            let pull_request = &reviews.pull_requests[&thread.pull_request];
            is_before(&thread.at) && is_before(&pull_request.at) && !pull_request.has_unread_threads
        });
        Self {
            before: period(repeats_before.count() as u32, read_before.len() as u32),
            after: period(topic.repeats_since(approval), read_after.len() as u32),
        }
    }

    pub fn is_too_early(&self) -> bool {
        self.after.repeats_per_100.is_none()
    }
}

fn period(repeats: u32, pull_requests: u32) -> Period {
    let has_rate = pull_requests >= MIN_PULL_REQUESTS;
    Period {
        pull_requests,
        repeats,
        repeats_per_100: has_rate.then(|| to_one_decimal(per_100(repeats, pull_requests))),
    }
}

fn per_100(repeats: u32, pull_requests: u32) -> f64 {
    100.0 * f64::from(repeats) / f64::from(pull_requests)
}

fn to_one_decimal(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

/// The sum of the rates of those rules that have both.
pub fn overall(comparisons: impl IntoIterator<Item = Comparison>) -> Option<Overall> {
    let (mut rules, mut before_per_100, mut after_per_100) = (0, 0.0, 0.0);
    for Comparison { before, after } in comparisons {
        if before.repeats_per_100.is_none() || after.repeats_per_100.is_none() {
            continue;
        }
        rules += 1;
        before_per_100 += per_100(before.repeats, before.pull_requests);
        after_per_100 += per_100(after.repeats, after.pull_requests);
    }
    (rules > 0).then(|| Overall {
        rules,
        before_per_100: to_one_decimal(before_per_100),
        after_per_100: to_one_decimal(after_per_100),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::testing::{Sample, day};

    const APPROVAL: i64 = 500;

    /// The repeats and the pull requests, before and then after the approval.
    fn counts(threads: &str, synced_from: Option<i64>) -> [u32; 4] {
        let sample = Sample::of(threads);
        let Comparison { before, after } = Comparison::new(
            &sample.reviews,
            &sample.topic('a'),
            &day(APPROVAL),
            synced_from.map(day).as_ref(),
        );
        [
            before.repeats,
            before.pull_requests,
            after.repeats,
            after.pull_requests,
        ]
    }

    #[test]
    fn a_period_counts_only_what_belongs_to_it() {
        for (why, more, expected) in [
            ("the first is no repeat", "", [1, 2, 0, 0]),
            ("a third", "402 #3 a, 403 #3 a, 404 #4 -", [2, 4, 0, 0]),
            ("later ones", "501 #3 a, 502 #3 a, 503 #4 b", [1, 2, 1, 2]),
            ("over a year before", "1 #3 a, 2 #4 a, 3 #5 a", [2, 2, 0, 0]),
            ("a review across it", "499 #3 -, 501 #3 a", [1, 3, 1, 0]),
            ("unread", "501 #3 ?, 502 #4 -, 503 #4 ?", [1, 2, 0, 0]),
            ("partly read, before", "402 #3 a, 403 #3 ?", [1, 2, 0, 0]),
            ("partly read, after", "501 #3 a, 502 #3 ?", [1, 2, 1, 0]),
        ] {
            let threads = format!("400 #1 a, 401 #2 a,{more}");
            assert_eq!(counts(&threads, None), expected, "{why}");
        }
    }

    #[test]
    fn reviews_from_before_the_synced_history_are_no_sample_of_their_time() {
        let threads = "300 #1 a, 301 #2 a, 302 #3 -, 450 #3 a, 451 #4 a";
        assert_eq!(counts(threads, None), [3, 4, 0, 0]);
        assert_eq!(counts(threads, Some(400)), [1, 1, 0, 0]);
    }

    #[test]
    fn too_few_pull_requests_give_no_rate() {
        assert_eq!(period(0, 0).repeats_per_100, None);
        assert_eq!(period(1, 29).repeats_per_100, None);
        assert_eq!(period(1, 30).repeats_per_100, Some(3.3));
    }

    #[test]
    fn only_rules_with_both_rates_are_summed() {
        // Each rule has its repeats and pull requests before, and then after.
        type Rules<'a> = &'a [[u32; 4]];
        let cases: [(Rules, _); 3] = [
            (&[], None),
            (&[[9, 100, 0, 29], [0, 29, 0, 100]], None),
            (
                &[[4, 100, 0, 100], [8, 200, 1, 200], [9, 100, 0, 5]],
                Some((2, 8.0, 0.5)),
            ),
        ];
        for (rules, expected) in cases {
            let comparisons = rules.iter().map(|counts| Comparison {
                before: period(counts[0], counts[1]),
                after: period(counts[2], counts[3]),
            });
            let sum = overall(comparisons);
            let sum = sum.map(|sum| (sum.rules, sum.before_per_100, sum.after_per_100));
            assert_eq!(sum, expected, "{rules:?}");
        }
    }
}
