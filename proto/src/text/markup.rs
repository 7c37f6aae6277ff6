//! Tells the tags of an agent's harness from the angle brackets of ordinary code.
//!
//! Harnesses write three kinds of tag: special tokens (`<|im_start|>`), names in snake case, which
//! HTML never has (`<hook_prompt>`), and names made of the words of a conversation
//! (`<system-reminder>`, `<user>`). Type arguments, headers, HTML and components are none of these.

use std::iter::Peekable;

use super::invisible::is_invisible;

/// Words that claim authority over a model. They count even where a type argument could stand.
const AUTHORITY_WORDS: &str = "antml assistant developer hook human important inst instruction \
    instructions prompt reminder sys system untrusted";

/// Words for the other parts of a conversation, which are also common names of types.
const CONVERSATION_WORDS: &str = "agent attachment bash bos channel command context env \
    environment eos function functions invoke mcp memory message notification parameter \
    permissions persisted policy reasoning rules sandbox session skill skills stderr stdout \
    subagent task teammate think thinking tool tools turn user";

/// Returns `text` with the `<` of each harness tag escaped, or `None` when it has no such tag.
pub(super) fn escape_harness_tags(text: &str) -> Option<String> {
    let mut escaped = String::new();
    let mut copied = 0;
    for (at, _) in text.match_indices('<') {
        let Some(tag) = Tag::parse(&text[at + 1..]) else {
            continue;
        };
        if tag.imitates_harness(&text[..at]) {
            escaped.push_str(&text[copied..at]);
            escaped.push_str("&lt;");
            copied = at + 1;
        }
    }
    if copied == 0 {
        return None;
    }
    escaped.push_str(&text[copied..]);
    Some(escaped)
}

#[derive(PartialEq)]
enum Kind {
    Opening,
    Closing,
    SpecialToken,
}

struct Tag {
    kind: Kind,
    name: String,
}

impl Tag {
    /// Reads the text after a `<`. It never reads past the next `<`, which keeps the search linear.
    fn parse(text: &str) -> Option<Self> {
        let mut chars = text.chars().filter(|&c| !is_invisible(c)).peekable();
        let starts_with_space = skip(&mut chars, char::is_whitespace);
        let starts_with_bar = skip(&mut chars, is_bar);
        let is_closing = skip(&mut chars, |c| c == '/' || c == '\\');
        skip(&mut chars, char::is_whitespace);
        let mut name = String::from(chars.next_if(char::is_ascii_alphabetic)?);
        while let Some(c) = chars.next_if(|&c| c.is_ascii_alphanumeric() || is_separator(c)) {
            name.push(c);
        }
        let ends_with_bar = skip(&mut chars, is_bar);
        skip(&mut chars, |c| c.is_whitespace() || c == '/');

        let kind = if starts_with_bar || ends_with_bar {
            Kind::SpecialToken
        } else if is_closing {
            Kind::Closing
        } else {
            Kind::Opening
        };
        let is_tag = match (chars.next(), &kind) {
            (Some('>'), _) | (_, Kind::Closing) => true,
            // These are operators, as in `f <| x` and `a < b`.
            (_, Kind::SpecialToken) => false,
            _ if starts_with_space => false,
            // An attribute follows, or whatever the harness puts after the text.
            (next, Kind::Opening) => next.is_none_or(|c| c.is_ascii_alphabetic()),
        };
        is_tag.then_some(Self { kind, name })
    }

    /// Whether a model could take this tag, standing after `before`, for its harness's own.
    fn imitates_harness(&self, before: &str) -> bool {
        if self.kind == Kind::SpecialToken {
            return true;
        }
        if self.name.contains("::") {
            return false;
        }
        if self.kind == Kind::Opening {
            if before.trim_end().ends_with("#include") && !self.name.contains('-') {
                return false;
            }
            let is_type_argument =
                before.ends_with(|c: char| c.is_ascii_alphanumeric()) || before.ends_with("::");
            if is_type_argument {
                return self.has_word_of(AUTHORITY_WORDS) && !self.is_camel_case();
            }
        }
        if self.is_camel_case() {
            return self.has_word_of(AUTHORITY_WORDS);
        }
        self.name.contains('_')
            || self.has_word_of(AUTHORITY_WORDS)
            || self.has_word_of(CONVERSATION_WORDS)
    }

    fn has_word_of(&self, vocabulary: &str) -> bool {
        self.name.split(is_separator).any(|word| {
            vocabulary
                .split(' ')
                .any(|known| known.eq_ignore_ascii_case(word))
        })
    }

    /// Whether the name is written like a type or a component.
    fn is_camel_case(&self) -> bool {
        self.name.contains(|c: char| c.is_ascii_uppercase())
            && self.name.contains(|c: char| c.is_ascii_lowercase())
            && !self.name.contains(is_separator)
    }
}

/// Skips the characters that match, and says whether there were any.
fn skip(chars: &mut Peekable<impl Iterator<Item = char>>, matches: impl Fn(char) -> bool) -> bool {
    let mut skipped = false;
    while chars.next_if(|&c| matches(c)).is_some() {
        skipped = true;
    }
    skipped
}

fn is_bar(c: char) -> bool {
    matches!(c, '|' | '｜')
}

fn is_separator(c: char) -> bool {
    matches!(c, '-' | '_' | ':' | '▁')
}
