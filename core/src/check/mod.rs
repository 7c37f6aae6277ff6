//! Holding a change against the rules: the [`brief`] from which a model reviews it, the reading of
//! that model's [`answer`], and the [`generated`] files that are left alone. [`moment`] tells when a
//! review is worth suggesting.

pub mod answer;
pub mod brief;
pub mod generated;
pub mod moment;
#[cfg(test)]
mod tests;

use proto::text::visible;

use crate::text::{for_agent, shortened};

const MAX_EXCERPT_CHARACTERS: usize = 160;

/// The start of a line of code. Agents run `check` too, so it is made safe for them.
pub fn excerpt(line: &str) -> String {
    for_agent(&one_line(line, MAX_EXCERPT_CHARACTERS)).into_owned()
}

/// Invisible characters are replaced first, so that they cannot push words past the limit.
pub fn one_line(text: &str, max_characters: usize) -> String {
    let line = visible(text.trim()).replace("\r\n", " ").replace('\n', " ");
    shortened(line, max_characters)
}
