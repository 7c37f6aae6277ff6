//! The survey: which threads ask for which convention.

use proto::ids::KnowledgeId;
use serde::Deserialize;
use serde_with::{DefaultOnNull, serde_as};

use super::{
    InvalidAnswer, Prompt,
    answer::{self, Number},
    known::{self, Known},
    one_line,
};
use crate::text::{secrets, sorted_set};

pub const INSTRUCTIONS: &str = include_str!("prompts/survey.md");
pub const SECOND_LOOK: &str = concat!(
    include_str!("prompts/second_look.md"),
    include_str!("prompts/survey.md")
);
const SCHEMA: &str = include_str!("prompts/survey.schema.json");
const MAX_SUMMARY_CHARACTERS: usize = 200;
/// The number, the space after it and the line end.
const LINE_OVERHEAD: usize = 5;

/// One thread of a survey.
#[derive(Debug, Clone)]
pub struct Line {
    /// `None` for the text of a review as a whole.
    pub path: Option<String>,
    pub digest: String,
    /// The conventions that an earlier version of the thread was counted for.
    pub counted_for: Vec<KnowledgeId>,
}

impl Line {
    /// What this line adds to a prompt in which it follows `previous`.
    pub fn bytes_after(&self, previous: Option<&Self>) -> usize {
        self.heading_after(previous).len()
            + self.digest.len()
            + LINE_OVERHEAD
            + self.counted_for.len() * " (counted for 123)".len()
    }

    fn heading_after(&self, previous: Option<&Self>) -> String {
        if previous.is_some_and(|previous| previous.path == self.path) {
            return String::new();
        }
        match &self.path {
            Some(path) => format!("## {}\n", one_line(path, 200)),
            None => "## Said of the whole pull request\n".to_owned(),
        }
    }
}

pub fn prompt(instructions: &'static str, known: &[Known], lines: &[Line]) -> Prompt {
    let mut data = known::render(known) + "\n# Threads\n";
    let mut previous = None;
    for (number, line) in (1..).zip(lines) {
        data.push_str(&line.heading_after(previous));
        data.push_str(&format!("{number} {}", line.digest));
        for id in &line.counted_for {
            if let Some(known) = known.iter().find(|known| known.id == *id) {
                data.push_str(&format!(" (counted for {})", known.number));
            }
        }
        data.push('\n');
        previous = Some(line);
    }
    Prompt::new(instructions, data, SCHEMA)
}

/// A survey's answer. Threads are given by their positions in the prompt.
#[derive(Debug, Default, PartialEq)]
pub struct Surveyed {
    pub placements: Vec<Placement>,
    /// The threads that are to count only for where this answer places them. Models overlook
    /// threads, so one that is merely left out keeps what it has.
    pub withdrawn: Vec<usize>,
    pub rejected: Vec<Rejected>,
}

/// Threads that ask for one convention.
#[derive(Debug, PartialEq)]
pub struct Placement {
    pub convention: Found,
    pub threads: Vec<usize>,
    pub is_particular: bool,
}

#[derive(Debug, PartialEq)]
pub enum Found {
    Known(KnowledgeId),
    New {
        summary: String,
        reverses: Option<KnowledgeId>,
    },
}

/// An entry that cannot be used, with the threads that it was about, as far as they can be read.
#[derive(Debug, PartialEq)]
pub struct Rejected {
    pub threads: Vec<usize>,
    pub reason: InvalidAnswer,
}

#[serde_as]
#[derive(Deserialize)]
struct Entry {
    known: Option<Number>,
    summary: Option<String>,
    #[serde_as(as = "DefaultOnNull")]
    #[serde(default)]
    particular: bool,
    reverses: Option<Number>,
}

/// This is read apart from the rest, so that the threads of a bad entry can be asked about again.
#[derive(Deserialize)]
struct EntryThreads {
    threads: Vec<Number>,
}

/// Reads the answer to a prompt that had so many threads. `known` has the id of each
/// convention at its number.
pub fn read(
    answer: &str,
    thread_count: usize,
    known: &[KnowledgeId],
) -> Result<Surveyed, InvalidAnswer> {
    let mut surveyed = Surveyed::default();
    for (number, entry) in (1..).zip(answer::entries(answer, "conventions")?) {
        let numbers =
            answer::parse(entry).map_or(Vec::new(), |listed: EntryThreads| listed.threads);
        let threads = sorted_set(
            numbers
                .iter()
                .filter_map(|number| number.position(thread_count))
                .collect(),
        );
        match answer::parse(entry).and_then(|entry| placement(entry, &threads, known)) {
            Ok(placement) => surveyed.placements.push(placement),
            Err(reason) => surveyed.rejected.push(Rejected {
                threads,
                reason: InvalidAnswer(format!("entry {number}: {reason}")),
            }),
        }
    }
    let withdrawn = answer::entries(answer, "withdrawn").unwrap_or_default();
    surveyed.withdrawn = withdrawn
        .into_iter()
        .filter_map(|entry| answer::parse::<Number>(entry).ok()?.position(thread_count))
        .collect();

    // With nothing usable in it, the answer does not show that the other threads ask for nothing.
    if surveyed.placements.is_empty()
        && let Some(unreadable) = surveyed
            .rejected
            .iter()
            .find(|entry| entry.threads.is_empty())
    {
        return Err(unreadable.reason.clone());
    }
    Ok(surveyed)
}

fn placement(
    entry: Entry,
    threads: &[usize],
    known: &[KnowledgeId],
) -> Result<Placement, InvalidAnswer> {
    if threads.is_empty() {
        return Err("`threads` has no number of a thread of this batch".into());
    }
    let id_of = |number: Option<Number>| Some(known[number?.position(known.len())?].clone());
    let summary = one_line(
        entry.summary.as_deref().unwrap_or_default(),
        MAX_SUMMARY_CHARACTERS,
    );
    let convention = match id_of(entry.known) {
        Some(id) => Found::Known(id),
        None if summary.is_empty() => {
            return Err("it has neither the number of a known convention nor a summary".into());
        }
        None if !secrets::scan(&summary).is_empty() => {
            return Err("its summary holds what looks like a credential".into());
        }
        None => Found::New {
            summary,
            reverses: id_of(entry.reverses),
        },
    };
    Ok(Placement {
        convention,
        threads: threads.to_vec(),
        is_particular: entry.particular,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_stand_under_their_files_and_the_size_is_not_underestimated() {
        let line = |path: Option<&str>, digest: &str| Line {
            path: path.map(str::to_owned),
            digest: digest.to_owned(),
            counted_for: Vec::new(),
        };
        let mut lines = [
            line(Some("a.rs"), "#1 R: x"),
            line(Some("a.rs"), "#2 R: y"),
            line(None, "#2 R: z"),
        ];
        lines[1].counted_for.push(7.into());
        let data = prompt(
            INSTRUCTIONS,
            &[Known::new(4, 7.into(), "Sort\nimports.", 2)],
            &lines,
        )
        .data;
        let threads = "## a.rs\n1 #1 R: x\n2 #2 R: y (counted for 4)\n## Said of the whole pull request\n3 #2 R: z\n";
        assert_eq!(
            data,
            format!("# Known conventions\n4. Sort imports.\n\n# Threads\n{threads}")
        );
        let estimate = lines[0].bytes_after(None)
            + lines[1].bytes_after(Some(&lines[0]))
            + lines[2].bytes_after(Some(&lines[1]));
        assert!(estimate >= threads.len());
    }

    #[test]
    fn a_bad_entry_costs_only_itself() {
        let answer = r#"Here: {"conventions": [
            {"known": "2", "summary": null, "threads": [1, "3", 3, 99], "particular": null},
            {"known": 9, "threads": [2]},
            {"summary": "Use  `Cents`", "threads": [4], "particular": true, "reverses": 1},
            {"summary": 5, "threads": [5]},
            "nonsense"
        ]}"#;
        let surveyed = read(answer, 5, &[10.into(), 11.into()]).unwrap();
        let new = Found::New {
            summary: "Use `Cents`".to_owned(),
            reverses: Some(10.into()),
        };
        assert_eq!(
            surveyed.placements,
            [
                Placement {
                    convention: Found::Known(11.into()),
                    threads: vec![0, 2],
                    is_particular: false
                },
                Placement {
                    convention: new,
                    threads: vec![3],
                    is_particular: true
                },
            ]
        );
        let rejected: Vec<_> = surveyed
            .rejected
            .iter()
            .map(|entry| entry.threads.clone())
            .collect();
        assert_eq!(rejected, [vec![1], vec![4], vec![]]);
    }

    #[test]
    fn an_answer_of_another_shape_is_not_taken_for_an_empty_one() {
        for answer in [
            "No.",
            "{}",
            r#"{"conventions": {}}"#,
            r#"{"conventions": [{"summary": "x", "ids": [1]}]}"#,
        ] {
            assert!(read(answer, 5, &[]).is_err(), "{answer}");
        }
        assert_eq!(
            read(r#"{"conventions": []}"#, 5, &[]),
            Ok(Surveyed::default())
        );
    }
}
