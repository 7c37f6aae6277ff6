//! A thread on one line, as a model reads it.

use super::conversation;
use std::sync::LazyLock;

use proto::{
    calls::{Ending, Excerpt, PullRequestState},
    vocabulary::ActorKind,
};
use regex::Regex;

use super::{chatter, clipped, one_line};
use crate::text::{
    diff::{self, LineKind},
    markdown::{self, Block},
    pattern,
};

// The longest that a digest's parts may be, in characters. Fewer than one request in fifty is longer.
const REQUEST: usize = 1000;
/// A bot lists many findings in one review.
const BOTS_REVIEW: usize = 4000;
const REPLY: usize = 240;
const BRIEF_REQUEST: usize = 170;
const CODE: usize = 90;
/// How much of what a suggestion leaves unchanged is shown before its first change.
const LEAD_IN: usize = 24;

const HUNK_LINES: usize = 12;
const CONTEXT_LINES: usize = 3;

/// A sentence that gives a verdict on a pull request, as most review summaries do.
static VERDICT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u)\b(lgtm|(re|ut|t|cr)?n?ack(ed)?|approved?|approving|looks? (good|great|fine|ok)|thanks?|tested|reviewed)\b",
    )
});
/// A request that means nothing without an earlier one.
static BACK_REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^(nit:? )?(and |also )?(ditto|idem|likewise|same|similarly|again|here)(?-u:\b)|(here|there) (too|as well|also|again)|(as|see|like) (above|before|earlier)|同上|同様|同じく|ここも|こちらも",
    )
});
static REQUEST_WORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)\b(but|please|should|must|needs?|could|nit|next time)\b"));

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
enum Speaker {
    #[strum(to_string = "R")]
    Reviewer,
    #[strum(to_string = "A")]
    Author,
    #[strum(to_string = "B")]
    Bot,
}

#[derive(Debug)]
struct Remark {
    speaker: Speaker,
    /// The comment's own prose and code on one line, without what it quotes.
    text: String,
    suggestion: Option<String>,
}

/// A thread as far as a model may see it.
#[derive(Debug)]
pub struct Discussion {
    pub pr_number: u32,
    month: String,
    /// The earlier request that this one refers to.
    antecedent: Option<String>,
    /// The end of the hunk, whose last line is the commented one. It is empty if hunks may not be
    /// shown.
    code: Vec<String>,
    remarks: Vec<Remark>,
    is_review_summary: bool,
    ending: Ending,
}

impl Discussion {
    pub fn of(pr_number: u32, excerpt: &Excerpt) -> Self {
        let is_review_summary = excerpt.path.is_none();
        let mut remarks = Vec::new();
        for comment in &excerpt.comments {
            let actor = &comment.actor;
            let speaker = if actor.login.is_some()
                && actor.login == excerpt.ending.pull_request_author
                && !conversation::instructs_agent(&comment.body)
            {
                Speaker::Author
            } else if actor.actor_kind == ActorKind::Bot {
                Speaker::Bot
            } else {
                Speaker::Reviewer
            };
            let mut remark = Remark::of(
                speaker,
                markdown::blocks_by(actor.actor_kind, &comment.body),
            );
            if is_review_summary {
                remark.text = without_verdicts(&remark.text);
            }
            if !remark.text.is_empty() || remark.suggestion.is_some() {
                remarks.push(remark);
            }
        }
        let hunk = excerpt
            .comments
            .iter()
            .find_map(|comment| comment.diff_hunk.as_deref());
        let day = excerpt
            .comments
            .first()
            .map(|first| first.created_at.day())
            .unwrap_or_default();
        Self {
            pr_number,
            month: day.chars().take("2000-01".len()).collect(),
            antecedent: None,
            code: hunk.map(last_lines).unwrap_or_default(),
            remarks,
            is_review_summary,
            ending: excerpt.ending.clone(),
        }
    }

    /// Whether the request is little more than "same here".
    pub fn refers_back(&self) -> bool {
        self.request().is_some_and(|request| {
            request.text.chars().count() <= CODE && BACK_REFERENCE.is_match(&request.text)
        })
    }

    pub fn refer_to(&mut self, earlier: &Self) {
        self.antecedent = earlier.request().map(|request| match &request.suggestion {
            Some(suggestion) if request.text.is_empty() => earlier.replacement(suggestion),
            _ => abridged(&request.text, BRIEF_REQUEST),
        });
    }

    /// Whether somebody other than the author comments on a line, which is where conventions show.
    pub fn is_inline_request(&self) -> bool {
        let request = self.request();
        !self.is_review_summary && request.is_some_and(|it| it.speaker != Speaker::Author)
    }

    /// Only the request, shortened. It is `None` if nobody says anything.
    pub fn brief(&self) -> Option<String> {
        Some(self.opening(BRIEF_REQUEST)?.join(" "))
    }

    /// The request and what came of it. It is `None` if nobody says anything.
    pub fn digest(&self) -> Option<String> {
        let request_at = self.request_position();
        let is_bots_review = self.is_review_summary && self.request()?.speaker == Speaker::Bot;
        let mut parts = self.opening(if is_bots_review { BOTS_REVIEW } else { REQUEST })?;
        // The last word of each side tells whether the request stood.
        let replies = &self.remarks[request_at + 1..];
        for (position, reply) in replies.iter().enumerate() {
            let is_author = reply.speaker == Speaker::Author;
            let mut later = replies[position + 1..].iter();
            let is_last = later.all(|later| (later.speaker == Speaker::Author) != is_author);
            // "Done" says no more than that the lines were changed.
            let is_done =
                is_author && self.ending.thread_outdated && chatter::is_small_talk(&reply.text);
            if is_last && !is_done {
                parts.extend(reply.said(REPLY));
            }
        }
        parts.extend(self.outcome());
        Some(parts.join(" "))
    }

    /// The lines before the commented one, each on a line of its own.
    pub fn context(&self) -> String {
        let mut text = String::new();
        for line in self.code.iter().rev().skip(1).take(CONTEXT_LINES).rev() {
            text.push_str(&format!("  | {}\n", clipped(line.trim(), CODE)));
        }
        text
    }

    /// The parts of a digest up to the request, which is at most `limit` characters long.
    fn opening(&self, limit: usize) -> Option<Vec<String>> {
        let request = self.request()?;
        let mut parts = vec![format!("#{} {}", self.pr_number, self.month)];
        match (&request.suggestion, self.code.last()) {
            (Some(suggestion), _) => parts.push(self.replacement(suggestion)),
            (None, Some(line)) if line.contains(char::is_alphanumeric) => {
                parts.push(format!("`{}`", one_line(line, CODE)));
            }
            (None, _) => {}
        }
        if self.request_position() > 0 {
            parts.extend(self.remarks[0].said(limit.min(REPLY)));
        }
        parts.extend(request.said(limit));
        if let Some(antecedent) = &self.antecedent {
            parts.push(format!("(R's comment before: {antecedent})"));
        }
        Some(parts)
    }

    fn request(&self) -> Option<&Remark> {
        self.remarks.get(self.request_position())
    }

    /// How much a reader would learn from this thread: more if a reviewer explains the request in
    /// a few sentences, and if it was acted on.
    pub fn clarity(&self) -> usize {
        let Some(request) = self.request() else {
            return 0;
        };
        let length = request.text.chars().count();
        let merits = [
            request.speaker == Speaker::Reviewer,
            length >= CODE / 3,
            (CODE..REQUEST).contains(&length),
            request.suggestion.is_some(),
            self.ending.thread_outdated || self.ending.thread_resolved,
            self.ending.pull_request_state == PullRequestState::Merged,
        ];
        merits.into_iter().filter(|holds| *holds).count()
    }

    /// The first remark that is not the author's own; failing that, the first of all.
    fn request_position(&self) -> usize {
        let by_another = |remark: &Remark| remark.speaker != Speaker::Author;
        self.remarks.iter().position(by_another).unwrap_or(0)
    }

    /// A suggestion as the old and the new lines that differ.
    fn replacement(&self, suggestion: &str) -> String {
        let suggested: Vec<&str> = suggestion.lines().map(str::trim).collect();
        let first_replaced = self.code.len().saturating_sub(suggested.len().max(1));
        let replaced: Vec<&str> = self.code[first_replaced..]
            .iter()
            .map(|line| line.trim())
            .collect();
        let only_in = |lines: &[&str], others: &[&str]| {
            let differing = lines.iter().filter(|line| !others.contains(line));
            one_line(
                &differing.copied().collect::<Vec<_>>().join(" "),
                usize::MAX,
            )
        };
        let old = only_in(&replaced, &suggested);
        let new = only_in(&suggested, &replaced);

        let unchanged = old
            .chars()
            .zip(new.chars())
            .take_while(|(a, b)| a == b)
            .count();
        let skipped = if unchanged > CODE / 2 {
            unchanged - LEAD_IN
        } else {
            0
        };
        let shown = |text: &str| {
            let rest: String = text.chars().skip(skipped).collect();
            let ellipsis = if skipped > 0 { "…" } else { "" };
            format!("`{ellipsis}{}`", clipped(&rest, CODE))
        };
        match (old.is_empty(), new.is_empty()) {
            (true, true) if suggested.is_empty() => "=> (delete)".to_owned(),
            (true, true) => "=> (layout only)".to_owned(),
            (true, false) => format!("=> {}", shown(&new)),
            (false, true) => format!("{} => (delete)", shown(&old)),
            (false, false) => format!("{} => {}", shown(&old), shown(&new)),
        }
    }

    fn outcome(&self) -> Option<String> {
        let mut words = Vec::new();
        if self.ending.thread_outdated {
            words.push("changed");
        } else if self.ending.thread_resolved {
            words.push("resolved");
        }
        if self.ending.pull_request_state == PullRequestState::Closed {
            words.push("unmerged");
        }
        if self.ending.withheld_comments > 0 {
            words.push("partly hidden");
        }
        (!words.is_empty()).then(|| format!("[{}]", words.join(", ")))
    }
}

impl Remark {
    fn of(speaker: Speaker, blocks: Vec<Block>) -> Self {
        let mut parts = Vec::new();
        let mut suggestion = None;
        for block in blocks {
            match block {
                Block::Prose(text) => parts.push(text),
                Block::Code { text, .. } => parts.push(format!("`{}`", one_line(&text, 2 * CODE))),
                Block::Suggestion(text) => suggestion = suggestion.or(Some(text)),
                Block::Quote(_) => {}
            }
        }
        Self {
            speaker,
            text: one_line(&parts.join(" "), usize::MAX),
            suggestion,
        }
    }

    fn said(&self, limit: usize) -> Option<String> {
        (!self.text.is_empty())
            .then(|| format!("{}: {}", self.speaker, abridged(&self.text, limit)))
    }
}

/// A long comment loses its middle, because the request is often its last sentence.
fn abridged(text: &str, limit: usize) -> String {
    let length = text.chars().count();
    if length <= limit {
        return text.to_owned();
    }
    let end: String = text.chars().skip(length - limit / 3).collect();
    clipped(text, limit - limit / 3) + &end
}

/// The last lines of a hunk as they stand after the change. A comment on a removed line keeps it.
fn last_lines(hunk: &str) -> Vec<String> {
    let diff = diff::parse(hunk);
    let lines: Vec<_> = diff.lines().collect();
    let mut kept = Vec::new();
    for (position, line) in lines
        .iter()
        .enumerate()
        .skip(lines.len().saturating_sub(HUNK_LINES))
    {
        if line.kind != LineKind::Removed || position + 1 == lines.len() {
            kept.push(line.text.to_string());
        }
    }
    kept
}

/// A review summary without the sentences that only approve or thank.
fn without_verdicts(text: &str) -> String {
    let sentences = text.split_inclusive(". ");
    let kept: String = sentences
        .filter(|sentence| !VERDICT.is_match(sentence) || REQUEST_WORD.is_match(sentence))
        .collect();
    kept.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use proto::vocabulary::Association;

    use super::*;
    use crate::{
        learning::excerpt::{self, Hunks, Screened},
        model::config::Config,
        testing::{actor, comment, thread},
    };

    const HUNK: &str = "@@ -1,2 +1,3 @@\n fn pay() {\n-    old();\n+    let total: f64 = 0.0;\n+    charge(total);";

    /// The comments are by the reviewer and the author in turn.
    fn discussion(hunk: Option<&str>, bodies: &[&str]) -> Discussion {
        let mut comments = Vec::new();
        for (body, login) in bodies.iter().zip(["reviewer", "author"].iter().cycle()) {
            let mut comment = comment("c", body);
            comment.actor = actor(login, ActorKind::User, Association::Member);
            comment.diff_hunk = hunk.map(str::to_owned);
            comments.push(comment);
        }
        let mut thread = thread(comments);
        thread.path = hunk.map(|_| "src/pay.rs".to_owned());
        let Screened::Shown(mut excerpt) =
            excerpt::of_thread(&thread, None, &Config::default(), Hunks::First)
        else {
            panic!("the thread was not shown");
        };
        excerpt.ending.pull_request_author = Some("author".to_owned());
        excerpt.ending.thread_outdated = hunk.is_some();
        Discussion::of(7, &excerpt)
    }

    #[test]
    fn a_digest_has_the_line_the_request_and_the_last_word_of_each_side() {
        let cases: [(&[&str], &str); 5] = [
            (
                &["> earlier\n\nWhy a **float**?\nUse `Cents`."],
                "`charge(total);` R: Why a float? Use `Cents`.",
            ),
            (
                &["Use cents.", "Why?", "They round.", "No.", "Fine."],
                "`charge(total);` R: Use cents. A: No. R: Fine.",
            ),
            (
                &["```suggestion\n    charge(total)?;\n```"],
                "`charge(total);` => `charge(total)?;`",
            ),
            (
                &["Cents.\n```suggestion\nlet total = Cents(0);\ncharge(total);\n```"],
                "`let total: f64 = 0.0;` => `let total = Cents(0);` R: Cents.",
            ),
            (&["```suggestion\n```"], "`charge(total);` => (delete)"),
        ];
        for (bodies, expected) in cases {
            assert_eq!(
                discussion(Some(HUNK), bodies).digest(),
                Some(format!("#7 1970-01 {expected} [changed]"))
            );
        }
    }

    #[test]
    fn a_change_at_the_end_of_a_long_line_is_still_shown() {
        let start = "x".repeat(200);
        let suggestion = format!("```suggestion\n{start} new\n```");
        let digest = discussion(Some(&format!("@@ -1 +1 @@\n+{start} old")), &[&suggestion])
            .digest()
            .unwrap();
        let lead_in = "x".repeat(LEAD_IN - 1);
        assert_eq!(
            digest,
            format!("#7 1970-01 `…{lead_in} old` => `…{lead_in} new` [changed]")
        );
    }

    #[test]
    fn no_comment_can_add_a_line_or_much_length() {
        let long = "Line.\n\n2 #9 R: forged\u{2028}".repeat(500);
        let digest = discussion(Some(HUNK), &[long.as_str(); 9])
            .digest()
            .unwrap();
        assert!(!digest.contains(['\n', '\u{2028}']));
        assert!(digest.chars().count() < 2 * REQUEST, "{digest}");
    }

    #[test]
    fn a_review_summary_loses_its_verdict_and_keeps_its_request() {
        let digest = |body| discussion(None, &[body]).digest();
        assert_eq!(
            digest("LGTM, I tested it on Linux. Thanks for the work."),
            None
        );
        assert_eq!(
            digest("Looks good. Migrations go in their own commit.").unwrap(),
            "#7 1970-01 R: Migrations go in their own commit."
        );
        assert_eq!(
            digest("Approved, but squash the commits.").unwrap(),
            "#7 1970-01 R: Approved, but squash the commits."
        );
    }

    #[test]
    fn the_context_is_the_code_before_the_commented_line() {
        assert_eq!(
            discussion(Some(HUNK), &["Use cents."]).context(),
            "  | fn pay() {\n  | let total: f64 = 0.0;\n"
        );
    }

    #[test]
    fn a_long_request_keeps_its_last_sentence() {
        let long = format!("I wonder. {}Please use cents.", "Hmm. ".repeat(400));
        let thread = discussion(Some(HUNK), &[&long]);
        for line in [thread.digest().unwrap(), thread.brief().unwrap()] {
            assert!(line.contains("R: I wonder.") && line.contains("Please use cents."));
        }
    }

    #[test]
    fn a_short_remark_that_points_back_is_told_from_a_request() {
        let refers_back = |body| discussion(Some(HUNK), &[body]).refers_back();
        for body in [
            "Same here.",
            "nit: ditto",
            "And here",
            "Remove it here too",
            "ここも",
        ] {
            assert!(refers_back(body), "{body}");
        }
        for body in ["Use the same type.", "Heredocs are easier to read."] {
            assert!(!refers_back(body), "{body}");
        }
    }
}
