//! Finds the reviews in a pull request's conversation tab.
//!
//! Most of that tab is about the pull request and not its code: status reports, commands to bots,
//! thanks, and calls to rebase. So a comment is kept only if it asks for something else. Whether its
//! author is trusted is decided later, as for any thread.

use std::sync::LazyLock;

use proto::vocabulary::ActorKind;
use regex::Regex;

use super::suggestions::sentences;
use crate::{
    model::{noise, thread::Comment},
    text::{
        markdown::{self, Block},
        pattern,
    },
};

/// An instruction has at least this many bytes. "fix it" and "直して" teach nothing.
const SHORTEST_INSTRUCTION: usize = 16;

/// A call to a coding agent, at the start of a line or of a sentence.
static AGENT: LazyLock<Regex> = LazyLock::new(|| {
    let agents =
        "claude|codex|copilot|cursor(agent)?|devin|gemini|jules|openhands|opencode|coderabbitai";
    pattern(&format!(
        r"(?im)(^|^(hey|hi) |^[^>\n].*[.!。] ?)(@({agents})(-(ai|agent|cli|code)[a-z-]*)?|/opencode|/oc)([\s,:、]|$|[^\x00-\x7f])"
    ))
});
static REQUEST: LazyLock<Regex> = LazyLock::new(|| {
    let asks = "please|pls|should(n't)?|must|needs?|ha(s|ve) to|(can|could|would) (you|we)|let's|consider\
        |prefer|avoid|instead|rather than|make sure|ensure|missing|suggest(ed)?|recommend|better to\
        |(would|'d|might)( [a-z]+)? be( [a-z]+){0,2} (better|nice|good|clearer|simpler|useful|helpful)\
        |i('d| would) [a-z]+|(could|can) (use|just|also)|could be|you (can|could)|why not|how about\
        |unnecessary|not needed|no need|redundant|unused|inconsistent\
        |convention|guidelines?|style guide|we (always|never|usually|use|don't|do not)";
    let commands = "always|never|don't|do not|add|use|remove|drop|rename|move|wrap|extract|replace\
        |keep|split|put|return|handle|validate|document|update|write|follow";
    let japanese = "(て|で)(くだ|下)さい|て(ほ|欲)しい|て(もら|いただ|頂)[えけ]|お願い|ましょう|べき|[ほ方]う?が(良|よ|い)い\
        |必要(が|です)|ではなく|規約|方針|禁止|必ず|ことにして|推奨";
    pattern(&format!(
        r"(?-u:\b)({asks})(?-u:\b)|(^|[:,] |(and|just|maybe|perhaps) )({commands}) |{japanese}"
    ))
});
/// A request that moves the pull request along, and says nothing about its code.
static ERRAND: LazyLock<Regex> = LazyLock::new(|| {
    let asks = r"((please|pls|should|needs?( to| an?)?|ha(s|ve) to|(can|could|would) (you|we|someone)|let's|just|also|now|do an?|full),? )*";
    let errands = "rebase|merge|(re-?)?review|approve|re-?run|retry|re-?test|restart|close|reopen|backport\
        |ping|wait|try again|continue|(take|have) (a|another) look|let (me|us) know|sign|confirm\
        |(be|get) (merged|rebased|reviewed|closed|fixed now|ready|good)|update (the|your|this) branch\
        |(fix|resolve|address|apply)( (the|all|this|that|these|those|my|any|failing|merge|review|open))* \
        (conflicts?|ci|build|checks|tests|comments?|feedback|suggestions?|changes)";
    let japanese = "(レビュー|確認|マージ|リベース|rebase|再実行|対応|コンフリクト[のを]?解消|よろしく)を?\
        (お願い|して(くだ|下)さい|して(もら|いただ|頂)[えけ]|して|ください)";
    pattern(&format!(
        r"(?-u:\b){asks}({errands})(?-u:\b)( (this|the|my) (pr|pull request|changes?))?(,? please)?|ご?{japanese}"
    ))
});
/// This tells a review that a workflow posts from the workflow's notices.
static REVIEW_HEADING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?im)^(#+ |\*\*).{0,40}(review|レビュー)"));

/// The requests among a pull request's comments, each with the author's answer if one follows it.
pub fn requests(comments: Vec<Comment>, author: Option<&str>) -> Vec<Vec<Comment>> {
    let mut threads: Vec<Vec<Comment>> = Vec::new();
    let mut awaits_answer = false;
    for comment in comments {
        if noise::is_noise(&comment)
            && (comment.is_hidden || !REVIEW_HEADING.is_match(&comment.body))
        {
            continue;
        }
        let is_authors = author.is_some() && comment.actor.login.as_deref() == author;
        if is_request(&comment, is_authors) {
            threads.push(vec![comment]);
            awaits_answer = !is_authors;
        } else if comment.actor.actor_kind == ActorKind::User || is_authors {
            if let Some(thread) = threads.last_mut().filter(|_| awaits_answer && is_authors) {
                thread.push(comment);
            }
            awaits_answer = false;
        }
    }
    threads
}

/// Whoever tells a coding agent what to change reviews its work, even in their own pull request.
pub fn instructs_agent(body: &str) -> bool {
    AGENT.is_match(body)
}

fn is_request(comment: &Comment, is_authors: bool) -> bool {
    let kind = comment.actor.actor_kind;
    let is_instruction = kind == ActorKind::User && instructs_agent(&comment.body);
    if is_authors && !is_instruction {
        return false;
    }
    let asks = |sentence: &str| {
        let words = sentence.split(' ').filter(|word| !word.starts_with('@'));
        let sentence = Vec::from_iter(words)
            .join(" ")
            .to_lowercase()
            .replace('’', "'");
        let rest = ERRAND.replace_all(&sentence, "");
        if is_instruction {
            rest.trim().len() >= SHORTEST_INSTRUCTION
        } else {
            REQUEST.is_match(&rest)
        }
    };
    markdown::blocks_by(kind, &comment.body).iter().any(
        |block| matches!(block, Block::Prose(text) if sentences::split(text).into_iter().any(asks)),
    )
}

#[cfg(test)]
mod tests {
    use proto::vocabulary::Association;

    use super::*;
    use crate::testing::{actor, comment};

    /// The bodies of each thread in a pull request by bob. A comment is a login and a body.
    fn found(comments: &[(&str, &str)]) -> Vec<Vec<String>> {
        let comments = comments.iter().map(|(login, body)| {
            let (login, kind) = match login.strip_suffix("[bot]") {
                Some(login) => (login, ActorKind::Bot),
                None => (*login, ActorKind::User),
            };
            Comment {
                actor: actor(login, kind, Association::Member),
                ..comment("c", body)
            }
        });
        let bodies = |thread: Vec<Comment>| thread.into_iter().map(|it| it.body).collect();
        let threads = requests(comments.collect(), Some("bob"));
        threads.into_iter().map(bodies).collect()
    }

    #[test]
    fn reviews_and_instructions_are_kept() {
        for comment in [
            ("ann", "Thanks! Could you add a changelog entry?"),
            ("ann", "Please rebase, and add a test for the empty case."),
            ("ann", "Please add tests before we merge."),
            ("ann", "It would be much clearer as an enum."),
            ("ann", "We always squash migrations."),
            ("ann", "エラーは握りつぶさず、ログに出してください。"),
            ("bob", "@claude errors get the query name here"),
            ("bob", "@codex 日付は必ず UTC で保存して"),
            ("ann", "Close. @copilot no new dependencies for this"),
            ("critic[bot]", "## Review\n\n1. Wrap the error."),
            (
                "critic[bot]",
                "<details><summary>Nits</summary>\n\nUse `Cents`.",
            ),
            (
                "github-actions[bot]",
                "## Code review\n\nThe check passed, but avoid `unwrap`.",
            ),
        ] {
            assert_eq!(found(&[comment]).len(), 1, "{comment:?}");
        }
    }

    #[test]
    fn chatter_is_not() {
        for comment in [
            ("ann", "LGTM, thanks!"),
            ("ann", "CI is green."),
            ("ann", "Please rebase."),
            ("ann", "@bob Could you please resolve the merge conflicts?"),
            ("ann", "@cat can you take a look?"),
            ("ann", "This needs a rebase. It should be ready then."),
            ("ann", "> Please use tabs.\n\nAgreed."),
            ("ann", "リリース後に確認します。"),
            ("ann", "@cat レビューお願いします。"),
            ("ann", "ご確認ください。よろしくお願いします。"),
            ("ann", "@dependabot rebase"),
            ("bob", "I think we should use a map instead."),
            ("bob", "@claudette I had to use a map for this"),
            ("bob", "@claude please review this PR"),
            ("bob", "@codex fix the failing tests"),
            ("bob", "@coderabbitai full review"),
            ("bob", "@claude レビューしてください"),
            ("codecov[bot]", "Coverage check failed. Please add tests."),
            ("critic[bot]", "## Walkthrough\n\nIt should add a cache."),
            ("critic[bot]", "Review finished. No issues found."),
        ] {
            assert!(found(&[comment]).is_empty(), "{comment:?}");
        }
    }

    #[test]
    fn a_request_keeps_the_authors_answer_and_nothing_later() {
        let threads = found(&[
            ("ann", "Use a map."),
            ("ci[bot]", "Green."),
            ("bob", "Declined."),
            ("bob", "Ready now."),
            ("ann", "Add a test."),
            ("cat", "Is it ready?"),
            ("bob", "Done."),
        ]);
        assert_eq!(
            threads,
            [vec!["Use a map.", "Declined."], vec!["Add a test."]]
        );
    }
}
