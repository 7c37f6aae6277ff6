//! Which rules answer a question, and in what order. Nothing here reads a file or the clock.
//!
//! Each active rule becomes a [`RuleDoc`], and a [`RuleIndex`] of those ranks them for a
//! [`Question`]. A rule's scope decides whether it matches ([`MatchKind`]). Its score decides only
//! the order. It estimates how likely a reviewer is to ask for the rule, and is the sum of its
//! [`Features`], which `features.rs` weighs:
//!
//! - `history.rs` knows how often and how lately it was asked for, and on which files.
//! - `code.rs` compares a change with the lines that were commented on.
//! - `triggers.rs` finds the added lines that probably break it.
//! - `tfidf.rs` compares the words of the task, the diff and the paths with its own.
//!
//! A new signal is a field and a weight in `features.rs`, and a line of `rules --explain`. What it
//! needs to know about a rule goes into `doc.rs`.
//!
//! [`select`] then decides which of the ranked rules each kind of caller gets.

mod code;
mod commits;
mod doc;
mod features;
mod history;
mod index;
mod question;
mod scopes;
pub mod select;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod tfidf;
mod triggers;

pub use self::{
    doc::{ReadThreads, Request, RuleDoc, RuleInputs, ThreadTerms},
    features::Features,
    index::{MatchKind, Ranked, RuleIndex},
    question::Question,
    scopes::ScopeMatcher,
    tfidf::{Query, TfIdfIndex},
    triggers::Trip,
};
