//! The relevance policy: which rules each kind of caller gets.
//!
//! An agent that asks gets every rule that matches, up to its limit. A hook interrupts an agent
//! that did not ask, so it is stricter. A search ignores scopes and looks only at words.

mod commits;
mod search;
#[cfg(test)]
mod tests;

pub use self::{
    commits::{for_commit, speaks_of_commits},
    search::for_search,
};
use super::{MatchKind, Question, Ranked, doc::file_type};

/// Beyond this many rules, only a `must` rule is worth interrupting an agent for.
const MAX_HOOK_RULES: usize = 6;
/// In a hook, a rule that no path calls for must resemble the prompt or the change this much.
const MIN_HOOK_SIMILARITY: f32 = 0.12;
/// It must resemble it more if they share only one word, which may be as common as "add".
const MIN_HOOK_SIMILARITY_FOR_ONE_WORD: f32 = 0.25;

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
        let in_evidence = rule.doc.file_types.iter().map(String::as_str);
        let shares_a_file_type = in_scope
            .chain(in_evidence)
            .any(|file_type| question.has_file_type(file_type));
        if rule.is_hit || shares_a_file_type {
            return Some(Miss::OutOfScope);
        }
        None
    }
}

/// Chooses the rules that a hook offers, whether or not the conversation has had them.
pub fn for_hook<'a>(ranked: &'a [Ranked<'a>], question: &Question) -> Vec<&'a Ranked<'a>> {
    let mut chosen = Vec::new();
    for rule in ranked {
        let has_room = chosen.len() < MAX_HOOK_RULES || rule.doc.is_must();
        if has_room && is_worth_interrupting_for(rule, question) {
            chosen.push(rule);
        }
    }
    chosen
}

fn is_worth_interrupting_for(rule: &Ranked, question: &Question) -> bool {
    match rule.match_kind {
        MatchKind::Unmatched => false,
        MatchKind::Global | MatchKind::InScope if !question.paths.is_empty() => true,
        _ if !rule.is_hit => false,
        _ if question.words.shared_with(&rule.doc.terms.text) > 1 => {
            rule.similarity >= MIN_HOOK_SIMILARITY
        }
        _ => rule.similarity >= MIN_HOOK_SIMILARITY_FOR_ONE_WORD,
    }
}
