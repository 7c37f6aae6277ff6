//! How strongly reviewers ask for something, which is the order of the inbox.
//!
//! Each pull request that was asked counts once, and half as much for each year since. More people
//! asking adds a little, since one person's taste is less likely to be the team's. General good
//! practice counts for less than what is particular to the repository, because an agent already
//! knows most of it.

use std::collections::{BTreeMap, BTreeSet};

use proto::Time;

const HALF_LIFE_DAYS: f64 = 365.0;
const PEOPLE: f64 = 0.2;
const GENERAL_PRACTICE: f64 = 0.6;

/// One thread that asks for a rule.
#[derive(Debug, Clone)]
pub struct Request {
    pub pr_number: u32,
    /// When the comment was written, not when it was synced.
    pub at: Time,
    pub login: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Demand {
    pub pull_requests: usize,
    pub score: f64,
}

impl Demand {
    pub fn of(requests: &[Request], is_general_practice: bool, now: &Time) -> Self {
        let mut latest: BTreeMap<u32, &Time> = BTreeMap::new();
        for request in requests {
            let at = latest.entry(request.pr_number).or_insert(&request.at);
            *at = (*at).max(&request.at);
        }
        let logins: BTreeSet<_> = requests
            .iter()
            .filter_map(|request| request.login.as_ref())
            .collect();

        let mut score = 0.0;
        for at in latest.values() {
            let days = now.since(at).as_secs_f64() / 86_400.0;
            score += 0.5_f64.powf(days / HALF_LIFE_DAYS);
        }
        score *= 1.0 + PEOPLE * (logins.len().max(1) as f64).ln();
        if is_general_practice {
            score *= GENERAL_PRACTICE;
        }
        Self {
            pull_requests: latest.len(),
            score,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each request is a pull request, its age in days, and who asked.
    fn score(requests: &[(u32, i64, &str)], is_general_practice: bool) -> f64 {
        let day = |number: i64| Time::from_millis(number * 86_400_000);
        let requests: Vec<_> = requests
            .iter()
            .map(|(pr_number, age, login)| Request {
                pr_number: *pr_number,
                at: day(5000 - age),
                login: Some((*login).to_owned()),
            })
            .collect();
        Demand::of(&requests, is_general_practice, &day(5000)).score
    }

    #[test]
    fn more_pull_requests_later_ones_and_more_people_each_count() {
        let twice = [(1, 10, "ann"), (2, 10, "ann")];
        for (why, weaker) in [
            (
                "three remarks on one pull request are one request",
                score(&[(1, 10, "ann"); 3], false),
            ),
            (
                "it was longer ago",
                score(&[(1, 200, "ann"), (2, 10, "ann")], false),
            ),
            ("it is general practice", score(&twice, true)),
        ] {
            assert!(weaker < score(&twice, false), "{why}");
        }
        assert!(score(&[(1, 10, "ann"), (2, 10, "bob")], false) > score(&twice, false));
    }

    #[test]
    fn general_practice_that_is_asked_far_more_often_still_comes_first() {
        let often: Vec<_> = (0..8).map(|number| (number, 10, "ann")).collect();
        assert!(score(&often, true) > score(&often[..2], false));
    }
}
