//! Goes through the threads in the order in which they were written, and judges each by those
//! before it.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    mem,
    sync::mpsc,
    thread,
};

use proto::{
    Time,
    calls::{Month, Replay, ReplayCounts},
    ids::ThreadId,
};
use rayon::prelude::*;

use super::{
    DatedThread, Reviews, Topic, distinct_repeats,
    hook::{PastHook, PastRules},
};

/// How far a thread gets through the replay. Each step includes the ones before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Repeat,
    HadRule,
    Delivered { among_rules: usize },
}

/// The topics that a thread belongs to, by their positions.
#[derive(Default)]
struct Membership {
    asks_for: Vec<usize>,
    repeats: Vec<usize>,
    /// How many of `repeats` could have been rules by then.
    repeated_rules: usize,
}

/// Replays `reviews` with the topics that a model has grouped, and those found by shared words.
pub fn replay(reviews: &Reviews, by_model: &[Topic], by_wording: &[Topic]) -> Replay {
    let mut topics: Vec<&Topic> = by_model.iter().chain(by_wording).collect();
    topics.retain(|topic| !topic.threads.is_empty());
    // This order breaks ties in the hook, so it must not tell which topics will be repeated.
    topics.sort_by(|a, b| a.threads[0].order().cmp(&b.threads[0].order()));
    let verdicts = verdicts(reviews, &topics);

    let mut total = ReplayCounts::default();
    let mut months: BTreeMap<YearMonth, ReplayCounts> = BTreeMap::new();
    let mut reviewed = HashSet::new();
    let mut with_repeats = HashSet::new();
    for thread in &reviews.threads {
        let begins_a_review = reviewed.insert(thread.pull_request);
        let verdict = verdicts.get(&thread.id).copied();
        if verdict.is_some() {
            with_repeats.insert(thread.pull_request);
        }
        let month = months.entry(YearMonth::of(&thread.at)).or_default();
        for counts in [&mut total, month] {
            counts.pull_requests += u32::from(begins_a_review);
            counts.threads += 1;
            counts.unread_threads += u32::from(thread.is_unread);
            counts.repeats += u32::from(verdict.is_some());
            counts.had_rule += u32::from(verdict >= Some(Verdict::HadRule));
            counts.delivered += u32::from(verdict > Some(Verdict::HadRule));
        }
    }
    Replay {
        total,
        repeats_by_wording: total.repeats - distinct_repeats(by_model),
        pull_requests_with_repeats: with_repeats.len() as u32,
        rules_per_delivery: rules_per_delivery(&verdicts),
        months: without_gaps(&months),
    }
}

/// The verdict on each thread that is a repeat.
///
/// A pull request's code was written before its review began. So the hook is asked about all its
/// threads at that moment, when it knows nothing of that review.
fn verdicts<'a>(reviews: &'a Reviews, topics: &[&Topic]) -> HashMap<&'a ThreadId, Verdict> {
    let memberships = memberships(topics);
    let mut unjudged: HashMap<u32, Vec<_>> = HashMap::new();
    for thread in &reviews.threads {
        if let Some(membership) = memberships.get(&thread.id)
            && !membership.repeats.is_empty()
        {
            let repeats = unjudged.entry(thread.pull_request).or_default();
            repeats.push((thread, membership));
        }
    }

    let (sender, stretches) = mpsc::sync_channel(1);
    thread::scope(|scope| {
        // Making the hooks takes about as long as asking them, so it has a thread of its own.
        let memberships = &memberships;
        scope.spawn(move || {
            let mut rules = PastRules::new(topics.iter().map(|topic| topic.sentence));
            let mut stretch = (PastHook::new(Vec::new()), Vec::new());
            for simultaneous in reviews.threads.chunk_by(|a, b| a.at == b.at) {
                for thread in simultaneous {
                    stretch
                        .1
                        .extend(unjudged.remove(&thread.pull_request).unwrap_or_default());
                    if let Some(membership) = memberships.get(&thread.id) {
                        rules.learn(&membership.asks_for, thread);
                    }
                }
                if let Some(hook) = rules.next_hook() {
                    sender
                        .send(mem::replace(&mut stretch, (hook, Vec::new())))
                        .ok()?;
                }
            }
            sender.send(stretch).ok()
        });
        let mut verdicts = HashMap::new();
        for (hook, repeats) in stretches {
            let judged = repeats.into_par_iter();
            verdicts.par_extend(
                judged.map(|(repeat, topics)| (&repeat.id, judge(repeat, topics, &hook))),
            );
        }
        verdicts
    })
}

fn memberships<'a>(topics: &[&Topic<'a>]) -> HashMap<&'a ThreadId, Membership> {
    let mut memberships: HashMap<&ThreadId, Membership> = HashMap::new();
    for (position, topic) in topics.iter().enumerate() {
        for thread in &topic.threads {
            let membership = memberships.entry(&thread.id).or_default();
            membership.asks_for.push(position);
        }
        for thread in topic.repeats() {
            let membership = memberships.entry(&thread.id).or_default();
            membership.repeats.push(position);
        }
        for thread in topic.repeats_of_a_rule() {
            memberships.entry(&thread.id).or_default().repeated_rules += 1;
        }
    }
    memberships
}

/// A thread that repeats several things would have been written unless the agent had them all.
fn judge(thread: &DatedThread, membership: &Membership, hook: &PastHook) -> Verdict {
    if membership.repeated_rules < membership.repeats.len() {
        return Verdict::Repeat;
    }
    // A review as a whole names no file that an agent would have touched.
    let Some(path) = &thread.path else {
        return Verdict::HadRule;
    };
    let given = hook.give(path);
    if !membership.repeats.iter().all(|rule| given.has(*rule)) {
        return Verdict::HadRule;
    }
    Verdict::Delivered {
        among_rules: given.rule_count(),
    }
}

fn rules_per_delivery(verdicts: &HashMap<&ThreadId, Verdict>) -> Option<u32> {
    let (mut deliveries, mut rules) = (0, 0);
    for verdict in verdicts.values() {
        if let Verdict::Delivered { among_rules } = verdict {
            deliveries += 1;
            rules += among_rules;
        }
    }
    (deliveries > 0).then(|| rules.div_ceil(deliveries) as u32)
}

/// A month in UTC, as the number of months since the year 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct YearMonth(i32);

impl YearMonth {
    fn of(time: &Time) -> Self {
        let instant = jiff::Timestamp::from_millisecond(time.millis()).unwrap_or_default();
        let date = jiff::tz::Offset::UTC.to_datetime(instant);
        Self(i32::from(date.year()) * 12 + i32::from(date.month()) - 1)
    }

    fn name(self) -> String {
        format!("{:04}-{:02}", self.0 / 12, self.0 % 12 + 1)
    }
}

fn without_gaps(months: &BTreeMap<YearMonth, ReplayCounts>) -> Vec<Month> {
    let (Some(first), Some(last)) = (months.keys().next(), months.keys().next_back()) else {
        return Vec::new();
    };
    let all = (first.0..=last.0).map(YearMonth).map(|month| Month {
        month: month.name(),
        counts: months.get(&month).copied().unwrap_or_default(),
    });
    all.collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{report::testing::Sample, testing::seeded};

    fn replayed(threads: &str, sentence: &str) -> Replay {
        let sample = Sample::of(threads);
        replay(&sample.reviews, &sample.topics(sentence), &[])
    }

    /// A sentence of which the hook's budget holds only one.
    fn long_sentence() -> String {
        "word ".repeat(2000)
    }

    #[test]
    fn a_thread_is_judged_by_what_came_before_it() {
        // The counts are of repeats, of those that had a rule, and of those that were delivered.
        for (why, threads, expected) in [
            ("nothing is stored", "", [0, 0, 0]),
            ("one request makes no rule", "1 #1 a, 2 #2 a", [1, 0, 0]),
            ("nor do two on one", "1 #1 a, 2 #1 a, 3 #2 a", [1, 0, 0]),
            ("two do", "1 #1 a, 2 #2 a, 3 #3 a, 4 #3 a", [3, 2, 2]),
            ("its own is not one", "1 #1 a, 2 #2 a, 3 #2 a", [2, 0, 0]),
            (
                "the code was written before there was a rule",
                "1 #1 a, 2 #3 -, 3 #2 a, 4 #3 a",
                [2, 1, 0],
            ),
            ("not at that instant", "1 #1 a, 3 #2 a, 3 #3 a", [2, 1, 0]),
            ("it names no file", "1 #1 a, 2 #2 a, 3 #3 a -", [2, 1, 0]),
            (
                "a thread widens the scope only for later pull requests",
                "1 #1 a, 2 #2 a, 3 #3 a web/b.ts, 4 #3 a web/b.ts, 5 #4 a web/c.ts",
                [4, 3, 1],
            ),
            (
                "a thread with two requests counts once",
                "1 #1 ab, 2 #2 ab, 3 #3 ab",
                [2, 1, 1],
            ),
            (
                "and needs a rule for both",
                "1 #1 a, 2 #2 ab, 3 #3 ab",
                [2, 0, 0],
            ),
        ] {
            let total = replayed(threads, "A rule.").total;
            let counts = [total.repeats, total.had_rule, total.delivered];
            assert_eq!(counts, expected, "{why}");
        }
    }

    #[test]
    fn a_rule_that_finds_no_room_in_the_hook_is_not_delivered() {
        let threads = "1 #1 a, 2 #2 a, 3 #3 b, 4 #4 b, 5 #5 b, 6 #6 a";
        let roomy = replayed(threads, "A rule.");
        assert_eq!(roomy.total.delivered, 2);
        assert_eq!(roomy.rules_per_delivery, Some(2));
        let full = replayed(threads, &long_sentence());
        assert_eq!((full.total.had_rule, full.total.delivered), (2, 1));
    }

    #[test]
    fn each_thread_counts_in_its_own_month_and_a_quiet_month_is_listed() {
        let replay = replayed("334 #1 a, 364 #1 -, 396 #1 ?, 397 #2 a", "A rule.");
        let months = replay.months.iter().map(|Month { month, counts }| {
            let numbers = [counts.pull_requests, counts.threads, counts.repeats];
            (month.as_str(), numbers, counts.unread_threads)
        });
        assert_eq!(
            Vec::from_iter(months),
            [
                ("1970-12", [1, 2, 0], 0),
                ("1971-01", [0, 0, 0], 0),
                ("1971-02", [1, 2, 1], 1)
            ]
        );
    }

    #[test]
    fn pull_requests_and_what_no_model_grouped_are_counted_apart() {
        let sample = Sample::of("1 #1 a, 2 #1 a, 3 #2 ab, 4 #2 a, 5 #1 a, 6 #3 b, 7 #4 ab");
        let replay = replay(&sample.reviews, &[sample.topic('a')], &[sample.topic('b')]);
        assert_eq!(replay.total.repeats, 5);
        assert_eq!(replay.repeats_by_wording, 1);
        assert_eq!(replay.pull_requests_with_repeats, 4);
    }

    fn threads_on(days: std::ops::Range<u32>) -> impl Strategy<Value = String> {
        let thread = (days, "#[1-9] [a-d]{1,2} (src|web)/[ab]\\.(rs|ts)");
        let threads = prop::collection::vec(thread, 1..30);
        threads.prop_map(|all| {
            all.iter()
                .map(|(day, rest)| format!("{day} {rest},"))
                .collect()
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, ..seeded() })]

        #[test]
        fn later_threads_change_no_earlier_month(january in threads_on(0..31), later in threads_on(31..90)) {
            let sentence = long_sentence();
            let then = replayed(&january, &sentence);
            let now = replayed(&format!("{january}{later}"), &sentence);
            prop_assert_eq!(&now.months[0], &then.months[0]);
        }
    }
}
