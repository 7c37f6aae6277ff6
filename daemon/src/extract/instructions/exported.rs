//! Reads an item of our own export back into the rule that it was.

use proto::{
    export::{ExportNote, TITLE},
    ids::Glob,
    vocabulary::{Category, Severity},
};

use super::{
    Instruction,
    context::Context,
    outline::{self, Item},
};
use crate::{
    model::{example, scope, trigger},
    text::{ParseError, sorted_set},
};

/// Returns `None` for an item that no export wrote.
pub fn read(item: &Item, context: &Context, skipped: &mut Vec<ParseError>) -> Option<Instruction> {
    let (first_line, rest) = item.source.split_once('\n').unwrap_or((&item.source, ""));
    let (_marker, first_line) = first_line.split_once(" **")?;
    let (severity, first_line) = first_line.split_once("**: ")?;
    let severity: Severity = severity.parse().ok()?;

    let mut note = None;
    let mut lines = Vec::new();
    for (line, number) in rest.lines().zip(item.line + 1..) {
        match ExportNote::from_comment(line) {
            Some(Ok(found)) => note = Some(checked(found, number, skipped)),
            Some(Err(_)) => skipped.push(ParseError::at(
                number,
                "this comment is damaged, so the rule lacks its triggers and links; export it again",
            )),
            None => lines.push(line),
        }
    }
    // Version 1.0 wrote no notes.
    if note.is_none() && !context.labels.iter().any(|label| label == TITLE) {
        return None;
    }

    let (sentence, body) = sentence_and_body(first_line, &lines);
    Some(Instruction {
        sentence,
        detail: body.replace(&example::MARKER.replace('<', "&lt;"), example::MARKER),
        severity,
        category: note.as_ref().map_or(Category::Other, |note| note.category),
        scope: match &note {
            Some(note) => sorted_set(note.scope.clone()),
            None => scope_in_heading(context).unwrap_or_else(|| context.scope.clone()),
        },
        line: item.line,
        note,
    })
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
        let error = trigger::compile(source).err();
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

fn scope_in_heading(context: &Context) -> Option<Vec<Glob>> {
    let label = context.labels.last()?.strip_prefix("Scope: ")?;
    let label = label.trim_matches('`');
    if label == "whole repository" {
        return Some(Vec::new());
    }
    let globs: Vec<Glob> = label.split(", ").flat_map(str::parse).collect();
    scope::check(&globs).is_ok().then_some(globs)
}
