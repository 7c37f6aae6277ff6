//! The rules about commits and pull requests, which no file's path or text would call for.

use crate::{
    ranking::{Question, Ranked},
    text::terms,
};

/// An edit is only the last sure moment before a commit, so most of the room stays with its file.
const MAX_WITH_AN_EDIT: usize = 3;

/// Whole words, in lower case and with single spaces.
const PHRASES: [&str; 17] = [
    "pull request",
    "pull requests",
    "pr",
    "prs",
    "commit message",
    "commit messages",
    "branch name",
    "branch names",
    "rebase",
    "squash",
    "force push",
    "signed off",
    "sign off",
    "changelog",
    "changeset",
    "release note",
    "release notes",
];
const JAPANESE_PHRASES: [&str; 5] = [
    "プルリク",
    "コミットメッセージ",
    "ブランチ名",
    "リベース",
    "リリースノート",
];
const COMMIT_WORDS: [&str; 4] = ["commit", "commits", "committed", "committing"];
/// Databases and queues have commits too. These are looked for within words.
const OTHER_COMMITS: [&str; 8] = [
    "transaction",
    "rollback",
    "roll back",
    "database",
    "offset",
    "commit()",
    "トランザクション",
    "ロールバック",
];

/// Chooses those rules if a commit may be near: the agent prepares one, the prompt speaks of one,
/// or a file is being changed.
///
/// Their scopes are ignored, because a learned scope only says where the reviewer left the comment.
pub(super) fn for_commit<'a>(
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

pub fn speaks_of_commits(text: &str) -> bool {
    let text = terms::normalized(text).to_lowercase();
    // An underscore joins, so that a name such as `pr_number` is not the word "PR".
    let words: Vec<&str> = text
        .split(|character: char| !character.is_ascii_alphanumeric() && character != '_')
        .filter(|word| !word.is_empty())
        .collect();
    let spaced = format!(" {} ", words.join(" "));
    let has_phrase = |phrase: &&str| spaced.contains(&format!(" {phrase} "));
    let has_part = |part: &&str| text.contains(part);

    if PHRASES.iter().any(has_phrase) || JAPANESE_PHRASES.iter().any(has_part) {
        return true;
    }
    let says_commit = COMMIT_WORDS.iter().any(has_phrase) || text.contains("コミット");
    says_commit && !OTHER_COMMITS.iter().any(has_part)
}

#[cfg(test)]
mod tests {
    use proto::vocabulary::Severity;

    use super::*;
    use crate::ranking::testing::{index, numbers, rule};

    #[test]
    fn a_text_is_about_commits_by_its_words() {
        for (text, expected) in [
            ("Write commit messages in the imperative.", true),
            ("Don't commit generated files.", true),
            ("Link the issue in the PR description.", true),
            ("Keep pull-requests small.", true),
            ("Add a CHANGELOG.md entry.", true),
            ("Name the database in the commit message.", true),
            ("直したらコミットして", true),
            ("ＰＲを作って", true),
            ("Commit the transaction before you answer.", false),
            ("トランザクションは必ずコミットする", false),
            ("Check pr_number, and prefer print to a committee.", false),
        ] {
            assert_eq!(speaks_of_commits(text), expected, "{text}");
        }
    }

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
            let question = Question::new(&[], task, diff);
            let ranked = index.rank(&question);
            let chosen = numbers(for_commit(&ranked, &question, prepares_commit));
            assert_eq!(chosen.len(), count, "{task:?} {diff:?}");
            assert!(chosen.iter().all(|number| all.contains(number)));
            assert_eq!(chosen.contains(&5), count > 0);
        }
    }
}
