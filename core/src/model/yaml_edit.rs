//! Carries a change over to YAML that a person has written, so that the rest stays as they wrote it.
//!
//! This compares three texts: the person's, and our own rendering of it before and after the
//! change. An entry that we render the same both times is copied. No comment is ever dropped, not
//! even one about a value that is gone.

use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser};

/// A key with its value, or an item of a list, as whole lines.
struct Entry {
    /// The comments and empty lines before it.
    above: String,
    text: String,
    /// The key in lower case, or the item's value.
    name: Value,
}

/// The entries of a mapping or a list that is written with one to a line.
#[derive(Default)]
struct Block {
    indent: usize,
    is_list: bool,
    entries: Vec<Entry>,
    /// The comments and empty lines after the last entry.
    below: String,
}

/// The result is right for the layouts that people use. The caller must parse it to be sure.
pub fn merge(written: &str, before: &str, after: &str) -> String {
    let (written, before, after) = (Block::of(written), Block::of(before), Block::of(after));
    let indented = |text: &str| with_indent(text, after.indent, written.indent);
    // Each part has the position of its entry in `after`, or that of the entry before it.
    let mut parts: Vec<(usize, String)> = Vec::new();
    let mut position = 0;
    for entry in &written.entries {
        let old = before.find(&entry.name).map(|(_, old)| old);
        let new = after.find(&entry.name);
        position = new.map_or(position, |(position, _)| position);
        let text = match new {
            Some((_, new)) if old == Some(new) => entry.text.clone(),
            Some((_, new)) => changed(&entry.text, old.unwrap_or_default(), &indented(new), new),
            None if old.is_none() => entry.text.clone(),
            None => on_own_lines(&comments(&entry.text), written.indent),
        };
        parts.push((position, entry.above.clone() + &text));
    }
    for (position, entry) in after.entries.iter().enumerate() {
        if written.find(&entry.name).is_none() {
            parts.push((position, indented(&entry.text)));
        }
    }
    // The order of a list is part of its value, and that of a mapping is the person's choice.
    if after.is_list {
        parts.sort_by_key(|(position, _)| *position);
    }
    let text: String = parts.into_iter().map(|(_, text)| text).collect();
    text + &written.below
}

/// `after` with all the comments of `written` above it, for a layout that [`merge`] gets wrong.
pub fn below_comments(written: &str, after: &str) -> String {
    on_own_lines(&comments(written), 0) + after
}

/// One entry, whose value has changed. `replacement` is `after` at the indent of `written`.
fn changed(written: &str, before: &str, replacement: &str, after: &str) -> String {
    let (key_line, nested) = first_line_and_rest(written);
    let (new_line, new_nested) = first_line_and_rest(replacement);
    let mut comments = comments(written);
    let trailing = comments.iter().position(|(line, _)| *line == 1);
    let trailing = trailing.map(|at| comments.remove(at).1).unwrap_or_default();
    let bare_line = key_line
        .strip_suffix(&trailing)
        .unwrap_or(key_line)
        .trim_end();
    if bare_line.ends_with(':') && new_line.ends_with(':') && !Block::of(nested).entries.is_empty()
    {
        let (before, after) = (first_line_and_rest(before).1, first_line_and_rest(after).1);
        return format!("{key_line}\n{}", merge(nested, before, after));
    }
    let gap_and_comment = &key_line[bare_line.len()..];
    let above = on_own_lines(&comments, indent_of(key_line));
    format!("{above}{new_line}{gap_and_comment}\n{new_nested}")
}

impl Block {
    fn of(yaml: &str) -> Self {
        let is_item = |line: &str| line.split_whitespace().next() == Some("-");
        let has_content = |line: &str| !line.trim().is_empty() && !line.trim().starts_with('#');
        let first = yaml
            .lines()
            .find(|line| has_content(line))
            .unwrap_or_default();
        let mut block = Self {
            indent: indent_of(first),
            is_list: is_item(first),
            ..Self::default()
        };
        for line in yaml.split_inclusive('\n') {
            // A list may stand at the indent of its key, and so may the bracket that closes one.
            let continues =
                is_item(line) != block.is_list || line.trim_start().starts_with([']', '}']);
            match block.entries.last_mut() {
                Some(last)
                    if indent_of(line) > block.indent || (continues && has_content(line)) =>
                {
                    last.text += &std::mem::take(&mut block.below);
                    last.text += line;
                }
                _ if has_content(line) => block.entries.push(Entry {
                    above: std::mem::take(&mut block.below),
                    text: line.to_owned(),
                    name: Value::Null,
                }),
                _ => block.below += line,
            }
        }
        for entry in &mut block.entries {
            entry.name = match serde_saphyr::from_str(&entry.text).unwrap_or_default() {
                Value::Object(fields) => fields.keys().map(|key| key.to_lowercase()).collect(),
                item => item,
            };
        }
        block
    }

    /// The position and the text of an entry.
    fn find(&self, name: &Value) -> Option<(usize, &str)> {
        let position = self.entries.iter().position(|entry| entry.name == *name)?;
        Some((position, &self.entries[position].text))
    }
}

/// Each comment with the number of its line. Only a parser can tell which `#` begins one.
fn comments(yaml: &str) -> Vec<(usize, String)> {
    let events = Parser::new_from_str(yaml).map_while(Result::ok);
    events
        .filter_map(|(event, span)| match event {
            Event::Comment { value, .. } => Some((span.start.line(), format!("#{value}"))),
            _ => None,
        })
        .collect()
}

fn on_own_lines(comments: &[(usize, String)], indent: usize) -> String {
    let line = |(_, comment): &(usize, String)| format!("{:indent$}{comment}\n", "");
    comments.iter().map(line).collect()
}

fn with_indent(text: &str, from: usize, to: usize) -> String {
    let line = |line: &str| format!("{:to$}{}\n", "", &line[from.min(indent_of(line))..]);
    text.lines().map(line).collect()
}

fn first_line_and_rest(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}
