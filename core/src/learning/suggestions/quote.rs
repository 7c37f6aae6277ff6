//! The sentences of one comment that could stand as a rule, each with its reason and example.

use std::sync::LazyLock;

use regex::Regex;

use super::{cues::Cues, sentences};
use crate::{
    learning::chatter,
    text::{
        markdown::{self, Block},
        pattern,
    },
};

/// The best sentence is the suggestion. The others matter when it turns out to be a saved reply.
const MAX_QUOTES: usize = 3;
const MAX_SENTENCE_CHARACTERS: usize = 400;
const MAX_REASON_SENTENCES: usize = 2;
const MAX_EXAMPLE_BYTES: usize = 600;
const TERSE_BYTES: usize = 50;
/// A comment longer than this collects cues by chance, and is more often a discussion than a rule.
const COMFORTABLE_CHARACTERS: f32 = 250.0;
/// A suggestion is shown alone, so a sentence that needs its context makes a poor one.
const CONTEXT_PENALTY: f32 = 1.0;

static MENTIONS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:@[A-Za-z0-9/-]+[,:]? +)+"));
/// After these words, what looks like a mention is the subject, as in "@Override is required".
static PREDICATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:is|are|should|must|needs?|has|goes|and|or|tags?|annotations?|decorators?) ")
});
static QUESTION: LazyLock<Regex> = LazyLock::new(|| {
    let asks = "(?:can|could|should|shall|would|will|does|did|is|are)(?:n['’]t)? \
        (?:we|you|i|it|this|that|these|there)|do(?:n['’]t)? (?:we|you)|why|(?:how|what) about";
    pattern(&format!(
        r"(?i)^(?:{asks}) |[?？][^\p{{Alphabetic}}`]*$|(?:です|ます|ません|でしょう)か。?$"
    ))
});
/// An ending that only announces an example.
static ANNOUNCEMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)[ ,;(-]*(?: e\.?g\.?| i\.?e\.?|for example|for instance|something like|such as|, like)?,? ?[:：]$",
    )
});
/// A clause that ends in one of these words is completed by what follows its colon.
static DANGLING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i) (?:is|are|be|to|as|of|in|with|by|like|use|prefer|do|have|write|says?|and|or|but|so|just|following|either)$",
    )
});

/// An aside in brackets, or a sentence whose subject is the code at hand.
static NEEDS_CONTEXT: LazyLock<Regex> = LazyLock::new(|| {
    let subject = r"(?:and |but |again )?(?:this|that|these|it)(?: \w+){0,2}";
    pattern(&format!(
        r"(?i)^\(.*\)\.?$|^{subject} (?:is|are|should|shouldn't|was|would|doesn't) "
    ))
});

#[derive(Debug, Clone, PartialEq)]
pub struct Quote {
    pub text: String,
    /// What the reviewer said next to it, which is usually why.
    pub reason: Option<String>,
    /// The code that goes with it, in its fence.
    pub example: Option<String>,
    /// How much its wording sounds like a convention.
    pub cue_score: f32,
}

struct Sentence<'a> {
    text: &'a str,
    /// The position of its paragraph among the comment's blocks.
    block: usize,
    cues: Cues,
}

/// Best first. Questions are never quoted, nor is a sentence that breaks off at a colon.
pub fn quotes(blocks: &[Block]) -> Vec<Quote> {
    let comment = ParsedComment::new(blocks);
    let weight = |position: usize| comment.sentences[position].cues.weight();
    let mut positions: Vec<usize> = (0..comment.sentences.len())
        .filter(|position| weight(*position) > 0.0)
        .collect();
    positions.sort_by(|a, b| weight(*b).total_cmp(&weight(*a)));

    let mut quotes: Vec<Quote> = positions
        .into_iter()
        .filter_map(|position| comment.quote(position))
        .take(MAX_QUOTES)
        .collect();
    if let Some(best) = quotes.first_mut() {
        // The cues in the rest of the comment count for half.
        best.cue_score = best.cue_score.midpoint(comment.weight());
    }
    let length_penalty = comment.length_penalty();
    for quote in &mut quotes {
        quote.cue_score -= length_penalty;
        if NEEDS_CONTEXT.is_match(&quote.text) {
            quote.cue_score -= CONTEXT_PENALTY;
        }
    }
    quotes
}

struct ParsedComment<'a> {
    blocks: &'a [Block],
    sentences: Vec<Sentence<'a>>,
}

impl<'a> ParsedComment<'a> {
    fn new(blocks: &'a [Block]) -> Self {
        let mut sentences = Vec::new();
        for (position, block) in blocks.iter().enumerate() {
            let Block::Prose(paragraph) = block else {
                continue;
            };
            for sentence in sentences::split(paragraph) {
                let text = markdown::without_labels(without_mentions(sentence));
                sentences.push(Sentence {
                    text,
                    block: position,
                    cues: Cues::of(text),
                });
            }
        }
        Self { blocks, sentences }
    }

    fn weight(&self) -> f32 {
        let mut cues = Cues::default();
        for sentence in &self.sentences {
            cues.add(&sentence.cues);
        }
        cues.weight()
    }

    fn length_penalty(&self) -> f32 {
        let lengths = self
            .sentences
            .iter()
            .map(|sentence| sentence.text.chars().count());
        1.2 * (lengths.sum::<usize>() as f32 / COMFORTABLE_CHARACTERS)
            .max(1.0)
            .ln()
    }

    fn quote(&self, position: usize) -> Option<Quote> {
        let sentence = &self.sentences[position];
        let mut text = self.statement(sentence)?;
        let mut last = position;
        // "We don't do this." needs the sentence that says what to do instead.
        if text.len() < TERSE_BYTES
            && text
                .trim_end_matches(['.', '!'])
                .trim_end_matches(" here")
                .ends_with(" this")
            && let Some(next) = self.sentences.get(position + 1)
            && next.cues.weight() > 0.0
            && let Some(sequel) = self.statement(next)
        {
            text = format!("{text} {sequel}");
            last += 1;
        }
        Some(Quote {
            text,
            reason: self
                .reason_after(last)
                .or_else(|| self.reason_before(position)),
            example: self.example(self.sentences[last].block),
            cue_score: sentence.cues.weight(),
        })
    }

    /// The sentence as it can be shown alone, if it can.
    fn statement(&self, sentence: &Sentence) -> Option<String> {
        let text = sentence.text;
        if text.chars().count() > MAX_SENTENCE_CHARACTERS || QUESTION.is_match(text) {
            return None;
        }
        let Some(announcement) = ANNOUNCEMENT.find(text) else {
            return Some(text.to_owned());
        };
        // A whole clause that introduces an example still says something with a full stop.
        let clause = text[..announcement.start()].trim_end_matches(['.', '。']);
        let has_example = self
            .blocks
            .get(sentence.block + 1)
            .and_then(as_example)
            .is_some();
        let is_whole =
            clause.contains(' ') && !DANGLING.is_match(clause) && !QUESTION.is_match(clause);
        (has_example && is_whole).then(|| format!("{clause}."))
    }

    /// What follows in the same paragraph, or in the next one when the sentence is a title.
    fn reason_after(&self, position: usize) -> Option<String> {
        let own = self.sentences[position].block;
        let following = &self.sentences[position + 1..];
        let block = following.first()?.block;
        let is_title = position == 0 && block == own + 1;
        if block != own && !is_title {
            return None;
        }
        let reasons: Vec<String> = following
            .iter()
            .take(MAX_REASON_SENTENCES)
            .take_while(|sentence| sentence.block == block)
            .map_while(|sentence| self.as_reason(sentence))
            .collect();
        (!reasons.is_empty()).then(|| reasons.join(" "))
    }

    fn reason_before(&self, position: usize) -> Option<String> {
        let previous = self.sentences[..position].last()?;
        if previous.block != self.sentences[position].block {
            return None;
        }
        self.as_reason(previous)
    }

    fn as_reason(&self, sentence: &Sentence) -> Option<String> {
        let statement = self.statement(sentence)?;
        let is_aside = sentence.cues.weight() < 0.0 || chatter::is_small_talk(&statement);
        (!is_aside).then_some(statement)
    }

    /// The code just after a paragraph or its reason, or else a suggested change just before it.
    fn example(&self, paragraph: usize) -> Option<String> {
        let after = self.blocks[paragraph + 1..].iter().take(2);
        let before = self.blocks[..paragraph]
            .last()
            .filter(|block| matches!(block, Block::Suggestion(_)));
        after.chain(before).find_map(as_example)
    }
}

fn as_example(block: &Block) -> Option<String> {
    let (language, code) = match block {
        Block::Code { language, text } => (language.as_str(), text),
        Block::Suggestion(text) => ("", text),
        Block::Prose(_) | Block::Quote(_) => return None,
    };
    let fits = !code.is_empty() && language.len() + code.len() <= MAX_EXAMPLE_BYTES;
    fits.then(|| markdown::fenced(language, code))
}

fn without_mentions(sentence: &str) -> &str {
    let rest = &sentence[MENTIONS.find(sentence).map_or(0, |mentions| mentions.end())..];
    if PREDICATE.is_match(rest) {
        sentence
    } else {
        rest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn best(comment: &str) -> Option<Quote> {
        quotes(&markdown::blocks(comment)).into_iter().next()
    }

    #[test]
    fn the_sentence_that_states_the_convention_is_quoted() {
        for (comment, expected) in [
            (
                "Nice. We usually return\nerrors. Thanks!",
                "We usually return errors.",
            ),
            (
                "> Always do this\n\n動きますね。必ず UTC にします。",
                "必ず UTC にします。",
            ),
            ("@bob @eve, nit: Never call `exit`.", "Never call `exit`."),
            (
                "@Override should always be there.",
                "@Override should always be there.",
            ),
            (
                "We don't do this. Use a guard.",
                "We don't do this. Use a guard.",
            ),
            (
                "Isn't our convention tabs? Please use tabs.",
                "Please use tabs.",
            ),
            (
                "Always name the query, e.g.:\n```\na\n```",
                "Always name the query.",
            ),
            ("Our conventions:\n- Use tabs", "Use tabs"),
            ("Always propagate with `?`", "Always propagate with `?`"),
        ] {
            assert_eq!(best(comment).unwrap().text, expected);
        }
    }

    #[test]
    fn an_aside_or_a_remark_on_the_code_at_hand_scores_less() {
        let score = |comment| best(comment).unwrap().cue_score;
        let plain = score("Early returns are good practice.");
        for comment in [
            "This is good practice.",
            "(Early returns are good practice.)",
        ] {
            assert!(score(comment) < plain, "{comment}");
        }
    }

    #[test]
    fn what_cannot_stand_alone_is_not_quoted() {
        for comment in [
            "Our convention is tabs, right? :)",
            "Shouldn't we follow the style guide here",
            "規約では UTC ではないでしょうか。",
            "We always wrap errors:",
            "Our convention is:\n```\na\n```",
            "```suggestion\nnever()\n```",
            &format!("We always {}stop.", "go on and ".repeat(50)),
        ] {
            assert_eq!(best(comment), None, "{comment}");
        }
    }

    #[test]
    fn the_reason_is_kept_and_asides_are_not() {
        for (comment, reason) in [
            (
                "Never log tokens. Logs are public. Thanks!",
                Some("Logs are public."),
            ),
            (
                "Logs are public. Never log tokens.",
                Some("Logs are public."),
            ),
            (
                "**Never log tokens**\n\nLogs are public.",
                Some("Logs are public."),
            ),
            ("Thank you! Never log tokens. Can you fix it?", None),
        ] {
            assert_eq!(
                best(comment).unwrap().reason.as_deref(),
                reason,
                "{comment}"
            );
        }
    }

    #[test]
    fn the_example_is_kept_and_a_log_is_not() {
        let log = format!("Never log tokens.\n```\n{}```", "line\n".repeat(200));
        for (comment, example) in [
            (
                "Never log tokens.\n~~~rust\nlog(id)\n~~~",
                Some("```rust\nlog(id)\n```"),
            ),
            (
                "```suggestion\nlog(id)\n```\nNever log tokens.",
                Some("```\nlog(id)\n```"),
            ),
            ("```\nlog(token)\n```\nNever log tokens.", None),
            (&log, None),
        ] {
            assert_eq!(
                best(comment).unwrap().example.as_deref(),
                example,
                "{comment}"
            );
        }
    }
}
