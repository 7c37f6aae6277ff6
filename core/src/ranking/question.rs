//! What a caller asks about, split into terms once.

use super::{Query, code, doc::file_type};
use crate::text::{
    diff::{Diff, FileDiff, LineKind},
    sorted_set,
};

/// The terms of an unchanged line count for this much of those of a changed one.
const UNCHANGED_LINE_WEIGHT: f32 = 0.4;
/// Only this much of a task or a diff is split into terms. Triggers are tried on the whole diff.
const MAX_TEXT_BYTES: usize = 256 << 10;

#[derive(Debug)]
pub struct Question<'a> {
    /// The paths are sorted and relative to the repository.
    pub paths: &'a [String],
    pub task: Option<&'a str>,
    /// Only its new lines are added ones.
    pub diff: Option<&'a Diff>,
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
    pub fn new(paths: &'a [String], task: Option<&'a str>, diff: Option<&'a Diff>) -> Self {
        let task = task.map(head);
        let task_words = Query::of(task.unwrap_or_default());
        let mut words = task_words.clone();
        let mut code = Query::default();
        if let Some(diff) = diff {
            let share = share_of_a_file(diff);
            for file in &diff.files {
                add_file(&mut words, &mut code, file, share);
            }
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

/// The files of a long diff share the room, so that a lock file leaves some for the others.
fn share_of_a_file(diff: &Diff) -> usize {
    let bytes: usize = diff.lines().map(|line| line.text.len()).sum();
    if bytes > MAX_TEXT_BYTES {
        MAX_TEXT_BYTES / diff.files.len()
    } else {
        MAX_TEXT_BYTES
    }
}

fn add_file(words: &mut Query, code: &mut Query, file: &FileDiff, mut room: usize) {
    for hunk in &file.hunks {
        words.add(head(&hunk.heading), UNCHANGED_LINE_WEIGHT);
        for line in &hunk.lines {
            let text = &line.text[..line.text.floor_char_boundary(room)];
            let weight = match line.kind {
                LineKind::Context => UNCHANGED_LINE_WEIGHT,
                LineKind::Added | LineKind::Removed => 1.0,
            };
            words.add(text, weight);
            code::each_term(line.kind, text, |term| code.add_term(term, weight));
            if line.text.len() > room {
                return;
            }
            room -= text.len();
        }
    }
}
