//! Reading a unified diff, and telling which of its added lines are new.
//!
//! Diffs reach us from git, from GitHub's review comments, and from agents that write them by
//! hand, so many have no file header, no `@@` header, or fewer lines than the header announces.
//! Crates for applying patches rightly refuse those. This parser never fails: it reads what is
//! there and leaves out what it cannot know.

mod names;
mod new_lines;
mod parse;
#[cfg(test)]
mod tests;

pub use proto::diff::{Diff, FileDiff, Hunk, Line, LineKind};

pub use self::{
    new_lines::{is_reworded, keep_new_lines},
    parse::parse,
};
