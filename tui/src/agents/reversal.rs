//! How to get a file's former bytes back from those that `connect` wrote.
//!
//! Taking our entries out again cannot restore a layout that adding them changed. A copy of the
//! file could, but it would hold the user's keys, so only the parts that changed are remembered.

use std::ops::Range;

use proto::sha256_hex;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, capture_diff_slices};

#[derive(Default, Serialize, Deserialize)]
pub struct Reversal {
    /// The hash of the only text to which the replacements apply.
    written: String,
    /// Ranges of that text's pieces, each with what stood in its place.
    replacements: Vec<(Range<usize>, String)>,
}

impl Reversal {
    pub fn new(written: &str, former: &str) -> Self {
        let former = pieces(former);
        let replacements = capture_diff_slices(Algorithm::Myers, &pieces(written), &former)
            .into_iter()
            .filter(|change| change.tag() != DiffTag::Equal)
            .map(|change| (change.old_range(), former[change.new_range()].concat()));
        Self {
            written: sha256_hex(written),
            replacements: replacements.collect(),
        }
    }

    /// Returns `None` if the file has changed since.
    pub fn apply(&self, text: &str) -> Option<String> {
        if sha256_hex(text) != self.written {
            return None;
        }
        let pieces = pieces(text);
        let mut former = String::new();
        let mut copied = 0;
        for (range, replacement) in &self.replacements {
            former += &pieces.get(copied..range.start)?.concat();
            former += replacement;
            copied = range.end;
        }
        Some(former + &pieces.get(copied..)?.concat())
    }
}

/// A setting's text is cut the same way whatever stands around its quotes.
fn pieces(text: &str) -> Vec<&str> {
    text.split_inclusive(['"', '\'', '\n']).collect()
}
