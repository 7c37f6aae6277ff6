//! The relevance policy: which rules each kind of caller gets.
//!
//! An agent that asks gets every rule that matches, up to its limit. A hook interrupts an agent
//! that did not ask, so it is stricter. A search ignores scopes and looks only at words.

mod hook;
mod search;
#[cfg(test)]
mod tests;

pub use self::{
    hook::{Moment, file_kinds, for_hook, is_urgent},
    search::for_search,
};
use super::{MatchKind, Question, Ranked, doc::file_type};

/// The matching rules, best first, divided at the caller's limit.
pub struct Selection<'a> {
    pub served: Vec<&'a Ranked<'a>>,
    pub past_limit: Vec<&'a Ranked<'a>>,
}

/// Why a rule that a person might have expected was not served.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Miss {
    PastLimit,
    TooFewWords,
    OutOfScope,
}

/// Chooses the rules of `get_rules`.
pub fn for_request<'a>(ranked: &'a [Ranked<'a>], limit: usize) -> Selection<'a> {
    let mut served: Vec<&Ranked> = ranked
        .iter()
        .filter(|rule| rule.match_kind != MatchKind::Unmatched)
        .collect();
    let past_limit = served.split_off(limit.min(served.len()));
    Selection { served, past_limit }
}

impl<'a> Selection<'a> {
    /// The `must` rules that apply but fell past the limit. A related rule does not apply.
    pub fn omitted_must(&self) -> Vec<&'a Ranked<'a>> {
        self.past_limit
            .iter()
            .copied()
            .filter(|rule| rule.doc.is_must() && rule.match_kind != MatchKind::Related)
            .collect()
    }

    /// Says why `rule` was not served, if it came close enough for that to be worth saying.
    pub fn near_miss(&self, rule: &Ranked, question: &Question) -> Option<Miss> {
        if self
            .served
            .iter()
            .any(|served| served.doc.id == rule.doc.id)
        {
            return None;
        }
        if rule.match_kind != MatchKind::Unmatched {
            return Some(Miss::PastLimit);
        }
        if question.paths.is_empty() && rule.similarity > 0.0 {
            return Some(Miss::TooFewWords);
        }
        let in_scope = rule.doc.scope.iter().map(|glob| file_type(glob.as_str()));
        let in_evidence = rule.doc.evidence_paths().map(file_type);
        let shares_a_file_type = in_scope
            .chain(in_evidence)
            .any(|file_type| question.has_file_type(file_type));
        if rule.is_hit || shares_a_file_type {
            return Some(Miss::OutOfScope);
        }
        None
    }
}
