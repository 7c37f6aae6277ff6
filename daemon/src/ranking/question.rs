//! What a caller asks about, split into terms once.

use super::{Query, doc::file_type};
use crate::text::{
    diff::{Diff, LineKind},
    sorted_set,
};

/// The words of an unchanged line count for this much of those of a changed one.
const UNCHANGED_LINE_WEIGHT: f32 = 0.4;
/// Only this much of a task or a diff is read.
const MAX_TEXT_BYTES: usize = 256 << 10;

#[derive(Debug)]
pub struct Question<'a> {
    /// The paths are sorted and relative to the repository.
    pub paths: &'a [String],
    pub task: Option<&'a str>,
    pub diff: Option<&'a str>,
    /// The terms of the task and the diff.
    pub(super) words: Query,
    /// The terms of the paths.
    pub(super) path_words: Query,
    file_types: Vec<&'a str>,
}

impl<'a> Question<'a> {
    pub fn new(paths: &'a [String], task: Option<&'a str>, diff: Option<&'a str>) -> Self {
        let task = task.map(head);
        let diff = diff.map(head);
        let mut words = Query::of(task.unwrap_or_default());
        if let Some(diff) = diff {
            add_diff(&mut words, &Diff::parse(diff));
        }
        let mut path_words = Query::default();
        for path in paths {
            path_words.add(path, 1.0);
        }
        Self {
            paths,
            task,
            diff,
            words,
            path_words,
            file_types: sorted_set(paths.iter().map(|path| file_type(path)).collect()),
        }
    }

    pub(super) fn has_file_type(&self, file_type: &str) -> bool {
        self.file_types.binary_search(&file_type).is_ok()
    }
}

fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_TEXT_BYTES)]
}

fn add_diff(words: &mut Query, diff: &Diff) {
    for hunk in diff.hunks() {
        words.add(&hunk.heading, UNCHANGED_LINE_WEIGHT);
    }
    for line in diff.lines() {
        let weight = match line.kind {
            LineKind::Added | LineKind::Removed => 1.0,
            LineKind::Context => UNCHANGED_LINE_WEIGHT,
        };
        words.add(&line.text, weight);
    }
}
