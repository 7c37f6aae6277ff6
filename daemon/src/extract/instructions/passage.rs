//! Splits the text of a paragraph or a list item into sentences, and those into rules and reasons.

use super::{
    outline::Text,
    wording::{self, Force},
};
use crate::extract::suggest::sentences;

/// A rule takes in further sentences while it stays this short. The rest goes into its detail.
pub const RULE_CHARACTERS: usize = 240;
const TERSE_BYTES: usize = 14;

/// The bullets that people type where Markdown sees no list.
const BULLETS: [char; 5] = ['•', '・', '●', '◦', '▪'];
pub const CROSSES: [char; 6] = ['❌', '🚫', '⛔', '✗', '✘', '×'];
const DECORATION: [char; 9] = ['✅', '✓', '✔', '☑', '⚠', '❗', '👉', '\u{fe0f}', ' '];

#[derive(Debug, Clone)]
pub struct Sentence {
    pub text: String,
    pub line: usize,
    pub force: Force,
    /// Whether it begins with a mark that serves as a bullet.
    pub has_bullet: bool,
}

/// The sentences of a paragraph. A line that is plainly a statement of its own counts as one.
pub fn sentences(paragraph: &Text) -> Vec<Sentence> {
    let lines: Vec<&str> = paragraph.text.lines().map(str::trim).collect();
    let mut found = Vec::new();
    let mut first_line = paragraph.line;
    for run in lines.chunk_by(|line, next| continues(line, next)) {
        let (joined, line_starts) = join_lines(run);
        let mut offset = 0;
        for sentence in sentences::split(&joined) {
            offset += joined[offset..].find(sentence).unwrap_or(0);
            let text = without_marks(sentence);
            found.push(Sentence {
                line: first_line + line_starts.partition_point(|start| *start <= offset) - 1,
                force: wording::force(&text),
                has_bullet: has_bullet(sentence),
                text,
            });
        }
        first_line += run.len();
    }
    found
}

/// The whole of a heading, a label or a cell on one line.
pub fn one_line(text: &Text) -> String {
    let lines: Vec<&str> = text.text.lines().map(str::trim).collect();
    join_lines(&lines).0
}

fn has_bullet(line: &str) -> bool {
    line.starts_with(BULLETS) || line.starts_with(CROSSES) || line.starts_with('✅')
}

fn continues(line: &str, next: &str) -> bool {
    let opening: String = next.split_inclusive(' ').take(3).collect();
    let begins_instruction = next.starts_with(char::is_uppercase)
        && !line.ends_with([',', ':'])
        && wording::force(&opening) > Force::None;
    !has_bullet(next) && !begins_instruction
}

/// Also returns where each line begins. Japanese has no space at a line break.
fn join_lines(lines: &[&str]) -> (String, Vec<usize>) {
    let mut joined = String::new();
    let mut starts = Vec::new();
    for line in lines {
        append(&mut joined, line);
        starts.push(joined.len() - line.len());
    }
    (joined, starts)
}

fn append(text: &mut String, more: &str) {
    let is_wide = |c: char| ('\u{3000}'..='\u{9fff}').contains(&c);
    let is_japanese =
        text.ends_with(is_wide) && (text.ends_with('。') || more.starts_with(is_wide));
    if !text.is_empty() && !is_japanese {
        text.push(' ');
    }
    text.push_str(more);
}

pub fn join(sentences: &[Sentence]) -> String {
    let mut text = String::new();
    for sentence in sentences {
        append(&mut text, &sentence.text);
    }
    text
}

/// A cross is all that says that a thing is forbidden, so words take its place.
fn without_marks(sentence: &str) -> String {
    let text = sentence
        .trim_start_matches(BULLETS)
        .trim_start_matches(DECORATION);
    let Some(crossed) = text.strip_prefix(CROSSES) else {
        return text.to_owned();
    };
    let crossed = crossed.trim_start_matches(DECORATION);
    let label = crossed.split(':').next().unwrap_or_default();
    if wording::has_own_verdict(crossed)
        || wording::is_prohibition(label)
        || wording::is_aside(crossed)
    {
        return crossed.to_owned();
    }
    format!("Avoid: {crossed}")
}

pub fn force_of(sentences: &[Sentence]) -> Force {
    let forces = sentences.iter().map(|sentence| sentence.force);
    forces.max().unwrap_or(Force::None)
}

/// Splits prose before each instruction that can be understood alone.
pub fn statements(sentences: &[Sentence]) -> Vec<&[Sentence]> {
    let mut statements = Vec::new();
    let mut start = 0;
    let mut has_instruction = false;
    for (position, sentence) in sentences.iter().enumerate() {
        if sentence.force == Force::None {
            continue;
        }
        if has_instruction && !wording::leans_on_previous(&sentence.text) {
            statements.push(&sentences[start..position]);
            start = position;
        }
        has_instruction = true;
    }
    statements.push(&sentences[start..]);
    statements
}

/// Splits a statement into what comes before its rule, the rule, and what comes after. The rule is
/// the first instruction, what that refers back to, and the instructions that follow it closely.
pub fn around_rule(statement: &[Sentence]) -> (&[Sentence], &[Sentence], &[Sentence]) {
    let is_instruction = |sentence: &Sentence| sentence.force > Force::None;
    let fits = |sentences: &[Sentence]| join(sentences).chars().count() <= RULE_CHARACTERS;
    let Some(first) = statement.iter().position(is_instruction) else {
        let end = if fits(statement) { statement.len() } else { 1 };
        return (&[], &statement[..end], &statement[end..]);
    };
    // "`gen/` is generated. Do not edit." and "Small steps. Commit each one." need both halves.
    let is_terse = |sentence: &Sentence| sentence.text.len() <= TERSE_BYTES;
    let needs_previous = first > 0
        && (wording::leans_on_previous(&statement[first].text)
            || statement[first - 1..=first].iter().any(is_terse));
    let start = first - usize::from(needs_previous);
    let mut end = first + 1;
    while statement.get(end).is_some_and(is_instruction) && fits(&statement[start..=end]) {
        end += 1;
    }
    (
        &statement[..start],
        &statement[start..end],
        &statement[end..],
    )
}
