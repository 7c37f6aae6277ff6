//! The rules that a hook offers. It interrupts an agent that did not ask, so it has a budget.

use crate::{
    ranking::{
        MatchKind, Question, Ranked,
        commits::speaks_of_commits,
        doc::{file_type, folder},
    },
    text::{estimated_tokens, sorted_set},
};

/// What the sentences of the likely rules may take. With the heading it is under 5,000 characters.
const BUDGET_TOKENS: usize = 1630;
/// What general good practice loses of its score, since an agent knows most of it. In reviews, such
/// rules gained a third as much as those particular to the repository, and scores are logarithms.
const GENERAL_PRACTICE: f32 = 1.0;
/// Apart from the first touch of a kind of file, only the best few rules are worth an interruption.
const MAX_LATER_RULES: usize = 8;
/// A rule that no path calls for must resemble the prompt or the change this much.
const MIN_SIMILARITY: f32 = 0.12;
/// It must resemble it more if they share only one word, which may be as common as "add".
const MIN_SIMILARITY_FOR_ONE_WORD: f32 = 0.25;

/// An edit is only the last sure moment before a commit, so most of the room stays with its file.
const MAX_WITH_AN_EDIT: usize = 3;

/// Where the agent is in its work.
#[derive(Debug, Clone, Copy, Default)]
pub struct Moment {
    /// Whether one of the paths is of a kind that the conversation has had no rules for.
    pub is_first_touch: bool,
    pub prepares_commit: bool,
}

/// The distinct kinds of file that a question touches. A kind is a type of file in one folder.
/// Changing it is apart from reading it, because the change tells much more about what is likely.
pub fn file_kinds(question: &Question) -> Vec<String> {
    let action = if question.diff.is_some() {
        "change"
    } else {
        "read"
    };
    let kind = |path: &String| format!("{action} {}/*.{}", folder(path), file_type(path));
    sorted_set(question.paths.iter().map(kind).collect())
}

/// Chooses the rules, whether or not the conversation has had them. Tripped rules come first, and
/// then `must` rules. Those are always offered, and the rest as far as the budget goes.
pub fn for_hook<'a>(
    ranked: &'a [Ranked<'a>],
    question: &Question,
    moment: Moment,
) -> Vec<&'a Ranked<'a>> {
    let mut candidates = for_commit(ranked, question, moment.prepares_commit);
    let about_commits = candidates.len();
    for rule in ranked {
        let is_chosen = |chosen: &&Ranked| chosen.doc.id == rule.doc.id;
        if is_worth_interrupting_for(rule, question)
            && !candidates[..about_commits].iter().any(is_chosen)
        {
            candidates.push(rule);
        }
    }
    candidates[about_commits..].sort_by(|a, b| worth(b).total_cmp(&worth(a)));
    if !moment.is_first_touch {
        let later = candidates.split_off(candidates.len().min(about_commits + MAX_LATER_RULES));
        candidates.extend(later.into_iter().filter(|rule| is_urgent(rule)));
    }
    candidates.sort_by_key(|rule| (rule.tripped_by.is_none(), !is_urgent(rule)));

    let mut chosen = Vec::new();
    let mut spent = 0;
    for rule in candidates {
        // The one token more is for the bullet and the line end.
        spent += estimated_tokens(&rule.doc.sentence) + 1;
        if spent > BUDGET_TOKENS && !is_urgent(rule) && !chosen.is_empty() {
            break;
        }
        chosen.push(rule);
    }
    chosen
}

/// Whether the agent gets the rule whatever its rank, and with its reason and example.
pub fn is_urgent(rule: &Ranked) -> bool {
    rule.tripped_by.is_some() || rule.doc.is_must()
}

fn worth(rule: &Ranked) -> f32 {
    rule.score - GENERAL_PRACTICE * f32::from(rule.doc.is_general_practice)
}

fn is_worth_interrupting_for(rule: &Ranked, question: &Question) -> bool {
    // This is a change outside the repository, or a step towards a commit.
    if question.paths.is_empty() && question.task.is_none() {
        return false;
    }
    if rule.applies() && !question.paths.is_empty() {
        return true;
    }
    // Outside its scope a `must` rule would claim more than a person approved.
    let was_asked_nearby = rule.was_asked_beyond_scope || rule.was_asked_in_folder;
    if was_asked_nearby && question.diff.is_some() && !rule.doc.is_must() {
        return true;
    }
    if rule.match_kind == MatchKind::Unmatched || !rule.is_hit {
        return false;
    }
    if question.words.shared_with(&rule.doc.terms.text) > 1 {
        rule.similarity >= MIN_SIMILARITY
    } else {
        rule.similarity >= MIN_SIMILARITY_FOR_ONE_WORD
    }
}

/// Chooses the rules about commits if one may be near: the agent prepares it, the prompt speaks of
/// it, or a file is being changed.
///
/// Their scopes are ignored, because a learned scope only says where the reviewer left the comment.
fn for_commit<'a>(
    ranked: &'a [Ranked<'a>],
    question: &Question,
    prepares_commit: bool,
) -> Vec<&'a Ranked<'a>> {
    let is_asked_for = prepares_commit || question.task.is_some_and(speaks_of_commits);
    if !is_asked_for && question.diff.is_none() {
        return Vec::new();
    }
    let mut chosen = Vec::new();
    for rule in ranked {
        let has_room = is_asked_for || chosen.len() < MAX_WITH_AN_EDIT || rule.doc.is_must();
        if has_room && rule.doc.is_about_commits {
            chosen.push(rule);
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use proto::vocabulary::Severity;

    use super::*;
    use crate::ranking::testing::{index, numbers, question, rule};

    #[test]
    fn the_rules_come_when_a_commit_may_be_near() {
        let index = index(&[
            rule("Never log tokens."),
            rule("Sign each commit.").scope("docs/**"),
            rule("Keep a PR small."),
            rule("Rebase on main."),
            rule("Squash fixups."),
            rule("Name the issue in the PR.").severity(Severity::Must),
        ]);
        let all: &[usize] = &[1, 2, 3, 4, 5];
        for (task, diff, prepares_commit, count) in [
            (None, None, true, 5),
            (Some("Fix it and open a pull request"), None, false, 5),
            (None, Some("+x"), false, 3),
            (Some("Fix it"), None, false, 0),
            (None, None, false, 0),
        ] {
            let question = question(&[], task, diff);
            let ranked = index.rank(&question);
            let chosen = numbers(for_commit(&ranked, &question, prepares_commit));
            assert_eq!(chosen.len(), count, "{task:?} {diff:?}");
            assert!(chosen.iter().all(|number| all.contains(number)));
            assert_eq!(chosen.contains(&5), count > 0);
        }
    }
}
