//! Compares two texts line by line.

use imara_diff::{Algorithm, Diff, InternedInput};

pub enum Line<'a> {
    /// `old_index` counts the lines of the old text from zero.
    Kept {
        text: &'a str,
        old_index: usize,
    },
    Removed(&'a str),
    Added(&'a str),
}

/// Every line of both texts with its line end, in the order of a unified diff.
pub fn compare<'a>(old: &'a str, new: &'a str) -> Vec<Line<'a>> {
    let diff = Diff::compute(Algorithm::Myers, &InternedInput::new(old, new));
    let mut old_lines = (0..).zip(old.split_inclusive('\n')).peekable();
    let mut lines = Vec::new();
    for (new_index, text) in (0..).zip(new.split_inclusive('\n')) {
        while let Some((_, removed)) = old_lines.next_if(|(index, _)| diff.is_removed(*index)) {
            lines.push(Line::Removed(removed));
        }
        if diff.is_added(new_index) {
            lines.push(Line::Added(text));
        } else if let Some((index, _)) = old_lines.next() {
            let old_index = index as usize;
            lines.push(Line::Kept { text, old_index });
        }
    }
    lines.extend(old_lines.map(|(_, removed)| Line::Removed(removed)));
    lines
}
