//! Reads an item of our own export back into the rule that it was.

use proto::{export::ExportNote, vocabulary::Severity};

use super::{
    Instruction,
    outline::{self, Item},
};
use crate::{
    model::{example, scope, trigger::Trigger},
    text::{ParseError, sorted_set},
};

pub enum Found {
    Rule(Box<Instruction>),
    /// The rule's scope is lost with its note, so it is left out.
    Damaged,
    /// No export wrote the item.
    Nothing,
}

pub fn read(item: &Item, skipped: &mut Vec<ParseError>) -> Found {
    let (first_line, rest) = item.source.split_once('\n').unwrap_or((&item.source, ""));
    let Some((severity, first_line)) = severity_and_rest(first_line) else {
        return Found::Nothing;
    };
    let mut note = None;
    let mut lines = Vec::new();
    for (line, number) in rest.lines().zip(item.line + 1..) {
        match ExportNote::from_comment(line) {
            Some(Ok(found)) => note = Some(checked(found, number, skipped)),
            Some(Err(_)) => {
                let message = "this comment is damaged, so its rule is left out; export it again";
                skipped.push(ParseError::at(number, message));
                return Found::Damaged;
            }
            None => lines.push(line),
        }
    }
    let Some(note) = note else {
        return Found::Nothing;
    };
    let (sentence, body) = sentence_and_body(first_line, &lines);
    Found::Rule(Box::new(Instruction {
        sentence,
        topic: None,
        detail: body.replace(&example::MARKER.replace('<', "&lt;"), example::MARKER),
        source: String::new(),
        severity,
        category: note.category,
        scope: sorted_set(note.scope.clone()),
        line: item.line,
        note: Some(note),
        by_model: None,
    }))
}

fn severity_and_rest(line: &str) -> Option<(Severity, &str)> {
    let (_marker, line) = line.split_once(" **")?;
    let (severity, rest) = line.split_once("**: ")?;
    Some((severity.parse().ok()?, rest))
}

/// The sentence is the first line, unless a formatter has wrapped it.
fn sentence_and_body(first_line: &str, lines: &[&str]) -> (String, String) {
    let mut sentence = first_line.trim().to_owned();
    let mut rest = lines;
    while let [line, others @ ..] = rest
        && !sentence.ends_with(['.', '!', '?', '。'])
        && line.trim_start().starts_with(char::is_lowercase)
    {
        sentence = format!("{sentence} {}", line.trim());
        rest = others;
    }
    let body = outline::without_common_indent(&rest.join("\n"));
    (sentence, body.trim_matches('\n').to_owned())
}

/// Anyone can write a note, so it keeps only the triggers and globs that a person could enter.
fn checked(mut note: ExportNote, line: usize, skipped: &mut Vec<ParseError>) -> ExportNote {
    note.triggers.retain(|source| {
        let error = Trigger::entered(source).err();
        skipped.extend(
            error
                .as_ref()
                .map(|error| ParseError::at(line, &error.message)),
        );
        error.is_none()
    });
    if let Err(error) = scope::check(&note.scope) {
        let message = format!("{}; check the scope before you approve", error.message);
        skipped.push(ParseError::at(line, message));
        note.scope.clear();
    }
    note
}
