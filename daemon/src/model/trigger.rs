//! A trigger: a regular expression in a rule's frontmatter for an added line that probably breaks
//! the rule. It is a reminder for the agent to judge, never a verdict.

use proto::{Code, Result};
use regex::{Regex, RegexBuilder};

const MAX_CHARACTERS: usize = 300;
const MAX_COMPILED_BYTES: usize = 1 << 20;

pub fn compile(source: &str) -> Result<Regex> {
    let invalid = |cause: &str| {
        Code::RequestInvalid
            .because(format!("the trigger `{source}` {cause}"))
            .hint("Write a short regular expression without look-around or backreferences.")
    };
    // A person approves a trigger by reading it, so it may hide nothing.
    if source.chars().count() > MAX_CHARACTERS || proto::text::for_agent(source) != source {
        return Err(invalid(
            "is too long, or holds characters that cannot be shown",
        ));
    }
    RegexBuilder::new(source)
        .size_limit(MAX_COMPILED_BYTES)
        .build()
        .map_err(|_| invalid("is not a valid regular expression"))
}
