//! Whether a rule or a prompt is about commits and pull requests.

use crate::text::terms;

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
    use super::*;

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
}
