//! Turns a glob into its parts.

use proto::brackets::{Group, group};

use super::{MAX_NESTING, Part};

/// Repetition and negation match their content again from every offset, so their cost multiplies.
const MAX_COSTLY_NESTING: usize = 2;

/// A part, and how many bytes of the glob it was read from.
struct Token {
    part: Part,
    length: usize,
}

#[derive(Clone, Copy, Default)]
struct Depth {
    all: usize,
    costly: usize,
}

/// Returns `None` if the glob is nested too deeply.
pub(super) fn parse(glob: &str) -> Option<Vec<Part>> {
    sequence(glob, Depth::default())
}

fn sequence(glob: &str, depth: Depth) -> Option<Vec<Part>> {
    if depth.all > MAX_NESTING || depth.costly > MAX_COSTLY_NESTING {
        return None;
    }
    let mut parts = Vec::new();
    let mut at = 0;
    while let Some(first) = glob[at..].chars().next() {
        let rest = &glob[at..];
        let starts_segment = at == 0 || glob[..at].ends_with('/');
        let token = if let Some(group) = extended_group(first, rest) {
            let part = extended_part(first, &group, depth)?;
            Token::new(part, 1 + group.length)
        } else if let Some(group) = alternatives(rest) {
            Token::new(Part::OneOf(choices(&group, depth)?), group.length)
        } else {
            range(rest)
                .or_else(|| class(rest))
                .or_else(|| double_star(rest, starts_segment))
                .unwrap_or_else(|| single(first, rest))
        };
        match (parts.last_mut(), token.part) {
            (Some(Part::Literal(text)), Part::Literal(more)) => text.push_str(&more),
            (_, part) => parts.push(part),
        }
        at += token.length;
    }
    Some(parts)
}

impl Token {
    fn new(part: Part, length: usize) -> Self {
        Self { part, length }
    }
}

/// Reads the group of `@(a|b)` and its like.
fn extended_group(operator: char, text: &str) -> Option<Group<'_>> {
    match operator {
        '@' | '?' | '+' | '*' | '!' => group(&text[1..], b"(|)"),
        _ => None,
    }
}

fn extended_part(operator: char, group: &Group, mut depth: Depth) -> Option<Part> {
    if matches!(operator, '+' | '*' | '!') {
        depth.costly += 1;
    }
    let choices = choices(group, depth)?;
    Some(match operator {
        '@' => Part::OneOf(choices),
        '?' => optional(vec![Part::OneOf(choices)]),
        '+' => Part::Repeated(choices),
        '*' => optional(vec![Part::Repeated(choices)]),
        _ => Part::NoneOf(choices),
    })
}

/// Reads `{a,b}` or `(a|b)`. Parentheses without a `|` are those of a folder like `app/(shop)`.
fn alternatives(text: &str) -> Option<Group<'_>> {
    group(text, b"{,}")
        .or_else(|| group(text, b"(|)"))
        .filter(|group| group.choices.len() > 1)
}

fn choices(group: &Group, mut depth: Depth) -> Option<Vec<Vec<Part>>> {
    depth.all += 1;
    group
        .choices
        .iter()
        .map(|choice| sequence(choice, depth))
        .collect()
}

fn optional(parts: Vec<Part>) -> Part {
    Part::OneOf(vec![Vec::new(), parts])
}

/// Reads `{1..3}` or `{a..c}`.
fn range(text: &str) -> Option<Token> {
    let group = group(text, b"{,}")?;
    let (from, to) = group.choices.first()?.split_once("..")?;
    let part = match (from.parse::<u32>(), to.parse::<u32>()) {
        (Ok(from), Ok(to)) => Part::Numbers(from.min(to), from.max(to)),
        _ => Part::Class {
            negated: false,
            ranges: vec![(from.parse().ok()?, to.parse().ok()?)],
        },
    };
    Some(Token::new(part, group.length))
}

/// Reads square brackets, which match both as a class and as the name of a folder like `[id]`.
fn class(text: &str) -> Option<Token> {
    let (inside, _) = text.strip_prefix('[')?.split_once(']')?;
    if inside.is_empty() || inside.contains('/') {
        return None;
    }
    let members: Vec<char> = inside
        .strip_prefix(['^', '!'])
        .unwrap_or(inside)
        .chars()
        .collect();
    let mut ranges = Vec::new();
    let mut rest = members.as_slice();
    while let [from, '-', to, more @ ..] | [from @ to, more @ ..] = rest {
        ranges.push((*from, *to));
        rest = more;
    }
    let class = Part::Class {
        negated: inside.starts_with(['^', '!']),
        ranges,
    };
    let name = Part::Literal(format!("[{inside}]"));
    Some(Token::new(
        Part::OneOf(vec![vec![class], vec![name]]),
        inside.len() + 2,
    ))
}

/// Reads a `**` that is a whole segment. Any other is just two stars.
fn double_star(text: &str, starts_segment: bool) -> Option<Token> {
    if text == "/**" {
        let contents = vec![Part::Literal("/".to_owned()), Part::Anything];
        Some(Token::new(optional(contents), 3))
    } else if starts_segment && text.starts_with("**/") {
        Some(Token::new(Part::AnyDirectories, 3))
    } else if starts_segment && text == "**" {
        Some(Token::new(Part::Anything, 2))
    } else {
        None
    }
}

/// Reads one wildcard, or one character that may be escaped. `text` starts with `first`.
fn single(first: char, text: &str) -> Token {
    match (first, text.chars().nth(1)) {
        ('*', _) => Token::new(Part::WithinSegment, 1),
        ('?', _) => Token::new(Part::AnyCharacter, 1),
        ('\\', Some(escaped)) => Token::new(Part::Literal(escaped.into()), 1 + escaped.len_utf8()),
        _ => Token::new(Part::Literal(first.into()), first.len_utf8()),
    }
}
