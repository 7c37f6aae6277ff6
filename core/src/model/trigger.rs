//! A trigger: a regular expression in a rule's frontmatter for an added line that probably breaks
//! the rule. It is a reminder for the agent to judge, never a verdict.

use std::sync::OnceLock;

use proto::{Code, Error, Result};
use regex::{Regex, RegexBuilder};

use crate::text::needles::{Haystack, Needles};

const MAX_CHARACTERS: usize = 300;
const MAX_COMPILED_BYTES: usize = 1 << 20;

/// Refuses triggers that somebody enters unless they all compile.
pub fn check(sources: &[String]) -> Result<()> {
    sources
        .iter()
        .try_for_each(|source| Trigger::entered(source).map(drop))
}

/// It is compiled when a line first needs it, because compiling those of every rule takes seconds.
#[derive(Debug)]
pub struct Trigger {
    source: String,
    syntax: OnceLock<Result<Needles>>,
    regex: OnceLock<Result<Regex>>,
    is_anchored: OnceLock<bool>,
}

/// The code before a comment that asks for its line to be ignored, if there is such a comment.
pub fn ignored_code(line: &str) -> Option<&str> {
    let (before, after) = line.rsplit_once("repo-knowledge:")?;
    let code = before.trim_end_matches(['/', '#', '*', '-', '<', '!', '%', ' ', '\t']);
    let is_in_a_string = before.ends_with(['"', '\'', '`']);
    (after.trim_start().starts_with("ignore") && !is_in_a_string).then_some(code)
}

impl Trigger {
    /// A trigger that somebody enters, which is refused unless it compiles.
    pub fn entered(source: &str) -> Result<Self> {
        let trigger = Self::stored(source);
        trigger.regex().as_ref().map_err(Error::clone)?;
        Ok(trigger)
    }

    /// A trigger of a rule file. If it has a [mistake](Self::mistake), it matches nothing.
    pub fn stored(source: &str) -> Self {
        Self {
            source: source.to_owned(),
            syntax: OnceLock::new(),
            regex: OnceLock::new(),
            is_anchored: OnceLock::new(),
        }
    }

    /// This compiles nothing, and rules out most triggers.
    pub fn may_match_in(&self, text: &Haystack) -> bool {
        self.syntax()
            .as_ref()
            .is_ok_and(|needles| needles.are_in(text))
    }

    pub fn matches(&self, line: &str) -> bool {
        let regex = self.regex().as_ref();
        regex.is_ok_and(|regex| regex.is_match(line))
    }

    /// The first of the lines of `text` that it matches.
    pub fn first_line_in<'a>(&self, text: &'a str) -> Option<&'a str> {
        // One search rules out most texts, unless the pattern asks where a line begins or ends.
        let is_anchored = *self.is_anchored.get_or_init(|| {
            let parsed = regex_syntax::parse(&self.source);
            parsed.is_ok_and(|parsed| parsed.properties().look_set().contains_anchor())
        });
        if !is_anchored && !self.matches(text) {
            return None;
        }
        text.split_terminator('\n').find(|line| self.matches(line))
    }

    /// In how many places it matches `line`.
    pub fn count(&self, line: &str) -> usize {
        let regex = self.regex().as_ref();
        regex.map_or(0, |regex| regex.find_iter(line).count())
    }

    /// This compiles nothing, so that a trigger is too large shows only once it has been tried.
    pub fn mistake(&self) -> Option<&Error> {
        match self.regex.get() {
            Some(regex) => regex.as_ref().err(),
            None => self.syntax().as_ref().err(),
        }
    }

    fn regex(&self) -> &Result<Regex> {
        self.regex.get_or_init(|| {
            self.syntax().clone()?;
            RegexBuilder::new(&self.source)
                .size_limit(MAX_COMPILED_BYTES)
                .build()
                .map_err(|_| self.invalid("repeats too much to be compiled"))
        })
    }

    #[expect(
        clippy::disallowed_methods,
        reason = "a pattern for passwords looks like one"
    )]
    fn syntax(&self) -> &Result<Needles> {
        self.syntax.get_or_init(|| {
            let source = self.source.as_str();
            // A person approves a trigger by reading it, so it may hide nothing.
            if source.chars().count() > MAX_CHARACTERS || proto::text::for_agent(source) != source {
                return Err(self.invalid("is too long, or holds characters that cannot be shown"));
            }
            let cause = match regex_syntax::parse(source) {
                Ok(expression) => return Ok(Needles::of(&expression)),
                Err(regex_syntax::Error::Parse(error)) => error.kind().to_string(),
                Err(regex_syntax::Error::Translate(error)) => error.kind().to_string(),
                Err(other) => other.to_string(),
            };
            Err(self.invalid(&format!("is not a valid regular expression: {cause}")))
        })
    }

    fn invalid(&self, cause: &str) -> Error {
        Code::RequestInvalid
            .because(format!("the trigger `{}` {cause}", self.source))
            .hint("Write a short regular expression without look-around or backreferences.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_matched_line_by_line() {
        for (source, line) in [
            ("b+", Some("a b")),
            ("^c", Some("c d")),
            (r"b\z", Some("a b")),
            (r"b\s+c", None),
            ("^$", None),
        ] {
            let found = Trigger::stored(source).first_line_in("a b\nc d\n");
            assert_eq!(found, line, "{source}");
        }
    }

    #[test]
    fn a_mistake_is_refused_when_entered_and_named_when_stored() {
        for (source, cause) in [
            ("a(?!b)", "look-around"),
            (r"(a)\1", "backreferences"),
            ("a(", "unclosed group"),
            (r"\p{Nothing}", "property not found"),
            ("a\u{200b}", "cannot be shown"),
            (r"\w{500}", "repeats too much"),
        ] {
            let refusal = Trigger::entered(source).unwrap_err();
            assert!(refusal.message.contains(cause), "{refusal}");
            let stored = Trigger::stored(source);
            assert!(!stored.matches("a"));
            assert_eq!(stored.mistake().unwrap().message, refusal.message);
        }
    }
}
