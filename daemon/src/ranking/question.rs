//! What a caller asks about, split into terms once.

use foldhash::HashSet;

use super::{Query, code, doc::file_type};
use crate::text::{
    diff::{Diff, Hunk, LineKind},
    sorted_set,
};

/// The terms of an unchanged line count for this much of those of a changed one.
const UNCHANGED_LINE_WEIGHT: f32 = 0.4;
/// Only this much of a task or a diff is read.
const MAX_TEXT_BYTES: usize = 256 << 10;

#[derive(Debug)]
pub struct Question<'a> {
    /// The paths are sorted and relative to the repository.
    pub paths: &'a [String],
    pub task: Option<&'a str>,
    pub diff: Option<&'a str>,
    pub(super) change: Diff,
    /// The terms of the task and the diff.
    pub(super) words: Query,
    /// The terms of the task alone.
    pub(super) task_words: Query,
    /// The terms of the paths. They say little, so they only stand in for those of a missing diff.
    pub(super) path_words: Query,
    /// The diff in the terms of [`code`].
    pub(super) code: Query,
    pub(super) file_types: Vec<&'a str>,
}

impl<'a> Question<'a> {
    pub fn new(paths: &'a [String], task: Option<&'a str>, diff: Option<&'a str>) -> Self {
        let task = task.map(head);
        let diff = diff.map(head);
        let change = diff.map(Diff::parse).unwrap_or_default();
        let task_words = Query::of(task.unwrap_or_default());
        let mut words = task_words.clone();
        let mut code = Query::default();
        for hunk in change.hunks() {
            add_hunk(&mut words, &mut code, hunk);
        }
        let mut path_words = Query::default();
        if diff.is_none() {
            for path in paths {
                path_words.add(path, 1.0);
            }
        }
        Self {
            paths,
            task,
            diff,
            change,
            words,
            task_words,
            path_words,
            code,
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

fn add_hunk(words: &mut Query, code: &mut Query, hunk: &Hunk) {
    let texts_of = |kind| -> HashSet<&str> {
        let lines = hunk.lines.iter().filter(|line| line.kind == kind);
        lines.map(|line| line.text.as_str()).collect()
    };
    let added = texts_of(LineKind::Added);
    let removed = texts_of(LineKind::Removed);

    words.add(&hunk.heading, UNCHANGED_LINE_WEIGHT);
    for line in &hunk.lines {
        let text = line.text.as_str();
        // An agent's edit quotes the lines around its change as both removed and added.
        let is_on_both_sides = added.contains(text) && removed.contains(text);
        let (kind, weight) = if line.kind == LineKind::Context || is_on_both_sides {
            (LineKind::Context, UNCHANGED_LINE_WEIGHT)
        } else {
            (line.kind, 1.0)
        };
        words.add(text, weight);
        code::each_term(kind, text, |term| code.add_term(term, weight));
    }
}
