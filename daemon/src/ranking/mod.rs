//! Which rules answer a question, and in what order. Nothing here reads a file or the clock.
//!
//! Each active rule becomes a [`RuleDoc`], and a [`RuleIndex`] of those ranks them for a
//! [`Question`]. A rule's scope decides whether it matches ([`MatchKind`]). Its score decides only
//! the order, and is the sum of its [`Features`]:
//!
//! ```text
//! score = 2.6 × the question's words in the rule's text
//!       + 0.4 × the question's words in its evidence (comments and hunks)
//!       + 0.5 × the words of the paths in the rule's text
//!       + 0.6 × the words of the paths in the paths of its evidence
//!       + 3.0 × how well the file types fit those of its evidence
//!       + 0.5 if its scope covers a path
//!       + a prior from severity and outcomes, from -0.35 to 0.75
//! ```
//!
//! The first four are TF-IDF cosine similarities, scaled so that the best rule has 1. A new signal
//! is a field, a function and a weight in `features.rs`. What it needs to know about a rule goes
//! into `doc.rs`.
//!
//! [`select`] then decides which of the ranked rules each kind of caller gets.

mod doc;
mod features;
mod index;
mod question;
mod scopes;
pub mod select;
#[cfg(test)]
pub mod testing;
mod tfidf;
mod triggers;

pub use self::{
    doc::{RuleDoc, RuleInputs},
    features::Features,
    index::{MatchKind, Ranked, RuleIndex},
    question::Question,
    scopes::ScopeMatcher,
    tfidf::{Query, TfIdfIndex},
};
