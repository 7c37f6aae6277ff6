//! Review histories written on one line, for tables of cases.

use std::collections::BTreeMap;

use proto::{Time, ids::ThreadId};

use super::{DatedThread, Reviews, Topic};

/// Day 0 is the first of January 1970.
pub fn day(number: i64) -> Time {
    Time::from_millis(number * 86_400_000)
}

pub struct Sample {
    pub reviews: Reviews,
    threads_by_topic: BTreeMap<char, Vec<ThreadId>>,
}

impl Sample {
    /// Reads threads such as `3 #7 ab src/x.rs`, with commas between them. That is the day, the
    /// pull request, a letter for each topic, and the path. The topic `-` is none, and `?` marks
    /// an unread thread. The path is `src/a.rs` unless it is given, and `-` is none.
    pub fn of(threads: &str) -> Self {
        let mut dated = Vec::new();
        let mut threads_by_topic: BTreeMap<char, Vec<ThreadId>> = BTreeMap::new();
        for (number, thread) in threads.split_terminator(',').enumerate() {
            let words: Vec<&str> = thread.split_whitespace().collect();
            let id: ThreadId = format!("T_{number:04}").parse().unwrap();
            for topic in words[2].chars().filter(|topic| topic.is_alphabetic()) {
                threads_by_topic.entry(topic).or_default().push(id.clone());
            }
            let path = words.get(3).copied().unwrap_or("src/a.rs");
            dated.push(DatedThread {
                id,
                pull_request: words[1][1..].parse().unwrap(),
                at: day(words[0].parse().unwrap()),
                path: (path != "-").then(|| path.to_owned()),
                is_unread: words[2].contains('?'),
            });
        }
        Self {
            reviews: Reviews::new(dated),
            threads_by_topic,
        }
    }

    pub fn topic(&self, letter: char) -> Topic<'_> {
        let ids = self.threads_by_topic.get(&letter).into_iter().flatten();
        self.reviews.topic("A rule.", ids)
    }

    /// Every topic, each worded as `sentence`.
    pub fn topics<'a>(&'a self, sentence: &'a str) -> Vec<Topic<'a>> {
        let all = self.threads_by_topic.values();
        all.map(|ids| self.reviews.topic(sentence, ids)).collect()
    }
}
