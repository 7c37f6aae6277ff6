//! Reads the list that our own export wrote back into the rules that it was made from.

use proto::{ids::Glob, sha256_hex, vocabulary::Category};

use super::{Document, Instruction, front_matter, outline};
use crate::{
    export::{
        Item, Note, SharedRule,
        seal::{self, Sealed},
    },
    model::{scope, trigger::Trigger},
    text::{ParseError, sorted_set},
};

/// Adds the exported rules of `text` to `document`, and takes their lines out of its text.
pub fn take(text: &str, document: &mut Document) {
    let sealed = Sealed::find(text).ok().flatten();
    let items = sealed
        .as_ref()
        .map_or_else(|| Item::all_in(text), Sealed::items);
    let mut taken = Vec::from_iter(sealed.map(|sealed| sealed.lines));
    let is_export = seal::is_in(text);
    for mut item in items {
        // The seal of a list that was edited by hand no longer tells which rule is which.
        if is_export && item.tag.is_empty() {
            item.tag = format!("{:.5}", sha256_hex(item.content()).to_uppercase());
        }
        if !item.tag.is_empty() || item.note.is_some() {
            let rule = read(&item, &document.scope, &mut document.skipped);
            let found = rule.map(|rule| Instruction::shared(rule, item.lines.start + 1));
            document.instructions.extend(found);
            taken.push(item.lines);
        }
    }
    let mut lines: Vec<&str> = document.text.split('\n').collect();
    for position in taken.into_iter().flatten() {
        lines
            .get_mut(position)
            .into_iter()
            .for_each(|line| *line = "");
    }
    document.text = lines.join("\n");
}

fn read(item: &Item, file_scope: &[Glob], skipped: &mut Vec<ParseError>) -> Option<SharedRule> {
    let (sentence, detail) = sentence_and_detail(&item.text);
    let named = item
        .scope
        .as_deref()
        .map(front_matter::split_outside_braces);
    let named = named.map(|globs| globs.iter().flat_map(|it| it.trim().parse()).collect());
    let mut rule = SharedRule {
        id: seal::id_for(&item.tag)?,
        sentence,
        detail,
        severity: item.severity,
        category: Category::Other,
        scope: sorted_set(named.unwrap_or_else(|| file_scope.to_vec())),
        triggers: Vec::new(),
        pull_requests: item.pull_requests,
        links: Vec::new(),
        is_partial: true,
    };
    match item.note.clone() {
        Some(Ok(note)) => add_note(&mut rule, note),
        Some(Err(error)) => {
            skipped.push(error);
            return None;
        }
        None => {}
    }
    let mistakes = remove_mistakes(&mut rule).into_iter();
    skipped.extend(mistakes.map(|message| ParseError::at(item.lines.end, message)));
    Some(rule)
}

fn add_note(rule: &mut SharedRule, note: Note) {
    rule.id = note.id;
    rule.category = note.category;
    rule.scope = sorted_set(note.scope);
    rule.triggers = note.triggers;
    rule.links = note.evidence;
    rule.is_partial = false;
}

/// The sentence is the first line, unless a formatter has wrapped it.
fn sentence_and_detail(text: &str) -> (String, String) {
    let mut lines = text.lines().peekable();
    let mut sentence = lines.next().unwrap_or_default().trim().to_owned();
    while !sentence.ends_with(['.', '!', '?', '。'])
        && let Some(line) = lines.next_if(|line| line.starts_with(char::is_lowercase))
    {
        sentence = format!("{sentence} {}", line.trim());
    }
    let detail = outline::without_common_indent(&Vec::from_iter(lines).join("\n"));
    (sentence, detail.trim_matches('\n').to_owned())
}

/// Anyone can write an item, so it keeps only the triggers and globs that a person could enter.
fn remove_mistakes(rule: &mut SharedRule) -> Vec<String> {
    let mut mistakes = Vec::new();
    rule.triggers.retain(|source| {
        let error = Trigger::entered(source).err();
        mistakes.extend(error.as_ref().map(|error| error.message.clone()));
        error.is_none()
    });
    if let Err(error) = scope::check(&rule.scope) {
        mistakes.push(format!(
            "{}; check the scope before you approve",
            error.message
        ));
        rule.scope.clear();
    }
    mistakes
}
