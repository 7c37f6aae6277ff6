//! Code as terms, for comparing a change with the code that reviewers commented on.
//!
//! Most conventions share no words with the code that breaks them, but that code looks alike. So a
//! line's terms are its tokens, its pairs of tokens, and its shape, three tokens at a time. In the
//! shape, `Foo(0, bar)` and `Baz(1, qux)` are the same.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;

use super::tfidf::Group;
use crate::text::{diff::LineKind, sorted_set, terms::Term};

/// A comment is about the last line of its hunk, and less so about the few lines before it.
const COMMENTED_LINES: usize = 4;
/// The rest of a longer line is mostly data.
const MAX_TOKENS: usize = 100;

/// What is left of a token when its spelling is taken away.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Shape {
    LineEdge,
    Space,
    Number,
    UpperCase,
    Capitalised,
    CamelCase,
    SnakeCase,
    LowerCase,
    Punctuation(char),
}

/// The terms of the lines that reviewers commented on in `hunks`.
pub fn commented(hunks: &[&str]) -> Group {
    Group::of(hunks.iter().map(|hunk| {
        let mut terms = Vec::new();
        let mut last_line = Vec::new();
        for (position, (kind, text)) in lines_from_the_end(hunk).take(COMMENTED_LINES).enumerate() {
            each_term(kind, text, |term| terms.push(term));
            if position == 0 {
                last_line.clone_from(&terms);
            }
        }
        [sorted_set(terms), sorted_set(last_line)].concat()
    }))
}

/// A hunk may be thousands of lines long, so it is not parsed whole.
fn lines_from_the_end(hunk: &str) -> impl Iterator<Item = (LineKind, &str)> {
    hunk.lines().rev().filter_map(|line| {
        let (marker, text) = line.split_at_checked(1)?;
        match marker {
            "+" => Some((LineKind::Added, text)),
            "-" => Some((LineKind::Removed, text)),
            " " => Some((LineKind::Context, text)),
            _ => None,
        }
    })
}

pub fn each_term(kind: LineKind, line: &str, mut visit: impl FnMut(Term)) {
    let mut previous = "";
    let mut shapes = vec![Shape::LineEdge];
    for token in tokens(line.trim_start()).take(MAX_TOKENS) {
        let shape = shape(token);
        shapes.push(shape);
        if shape != Shape::Space {
            visit(hash(token));
            visit(hash((previous, token)));
            previous = token;
        }
    }
    visit(hash((previous, "")));
    shapes.push(Shape::LineEdge);
    // Removing a comment draws other remarks than adding one, so a shape includes the kind of line.
    for three in shapes.windows(3) {
        visit(hash((kind as u8, three)));
    }
}

/// Words, runs of white space, and single other characters.
fn tokens(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = line;
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let end = if is_in_word(first) {
            rest.find(|c| !is_in_word(c))
        } else if first.is_whitespace() {
            rest.find(|c: char| !c.is_whitespace())
        } else {
            Some(first.len_utf8())
        };
        let token;
        (token, rest) = rest.split_at(end.unwrap_or(rest.len()));
        Some(token)
    })
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn shape(token: &str) -> Shape {
    let first = token.chars().next().unwrap_or(' ');
    if first.is_whitespace() {
        return Shape::Space;
    }
    if !is_in_word(first) {
        return Shape::Punctuation(first);
    }
    if first.is_numeric() {
        return Shape::Number;
    }
    let has_upper_case = token.contains(char::is_uppercase);
    if has_upper_case && !token.contains(char::is_lowercase) {
        Shape::UpperCase
    } else if first.is_uppercase() {
        Shape::Capitalised
    } else if has_upper_case {
        Shape::CamelCase
    } else if token.contains('_') {
        Shape::SnakeCase
    } else {
        Shape::LowerCase
    }
}

fn hash(value: impl Hash) -> Term {
    FixedState::default().hash_one(value) as Term
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ranking::{Query, TfIdfIndex};

    #[test]
    fn a_line_is_closest_to_the_commented_line_of_its_shape() {
        let hunks = [
            "@@ -1 +1 @@\n+Send(peer, true, 0);",
            "@@ -1 +1 @@\n+if(done){",
            "@@ -1 +1 @@\n+if (done) {\n\\ No newline at end of file",
            "@@ -1 +1 @@\n+// 古い説明",
            "@@ -1 +1 @@\n-// 古い説明",
            "@@ -1 +1,5 @@\n+Open(file, false, 8);\n+a\n+b\n+c\n+d",
        ];
        let groups: Vec<Group> = hunks.iter().map(|hunk| commented(&[hunk])).collect();
        let index = TfIdfIndex::of_groups(&groups.iter().collect::<Vec<_>>());
        for (kind, line, expected) in [
            (LineKind::Added, "    Open(file, false, 8);", 0),
            (LineKind::Added, "while(more){", 1),
            (LineKind::Added, "while (more) {", 2),
            (LineKind::Added, "// note", 3),
            (LineKind::Removed, "// note", 4),
        ] {
            let mut query = Query::default();
            each_term(kind, line, |term| query.add_term(term, 1.0));
            let scores = index.similarities(&query);
            let best = (0..scores.len()).max_by(|a, b| scores[*a].total_cmp(&scores[*b]));
            assert_eq!(best, Some(expected), "{line}: {scores:?}");
        }
    }
}
