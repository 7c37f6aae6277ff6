//! The globs and the condition in the front matter of Claude Code's, Cursor's and Copilot's rule files.
//!
//! This is read line by line and not as YAML, because Cursor's `globs: *.ts,*.tsx` and most
//! unquoted descriptions are not YAML, and the tools accept them.

use std::path::Path;

use super::location;

const GLOB_KEYS: [&str; 3] = ["paths", "globs", "applyto"];
const QUOTES: [char; 2] = ['"', '\''];
/// A key has no value, or has it on the next lines.
const NO_VALUE: [&str; 6] = ["null", "~", "|", "|-", ">", ">-"];

#[derive(Debug, Default, PartialEq)]
pub struct FrontMatter {
    /// Each glob as it is written, with its line. With none, the file is about every file.
    pub globs: Vec<(String, usize)>,
    description: String,
    applies_always: Option<bool>,
}

impl FrontMatter {
    /// What a rule file is for, if it is loaded only when the agent or the user asks for it. One
    /// that has no description is asked for by its name.
    pub fn condition(&self, path: &str) -> Option<String> {
        if !location::is_on_request(path) || !self.globs.is_empty() {
            return None;
        }
        match (self.applies_always, self.description.trim()) {
            (Some(true), _) | (None, "") => None,
            (Some(false), "") => Some(Path::new(path).file_stem()?.to_str()?.to_owned()),
            (_, description) => Some(description.to_owned()),
        }
    }
}

/// Returns the front matter, and the text with empty lines in its place.
pub fn split(text: &str) -> (FrontMatter, String) {
    let lines: Vec<&str> = text.lines().collect();
    let Some((opening, closing)) = fences(&lines) else {
        return (FrontMatter::default(), text.to_owned());
    };
    let mut front = FrontMatter::default();
    let mut key = String::new();
    for (line, number) in lines.iter().zip(1..).take(closing).skip(opening + 1) {
        let value = match field(line) {
            Some((name, value)) => {
                key = name.to_lowercase();
                value
            }
            None => line.trim_start().trim_start_matches("- "),
        };
        let value = without_comment(value);
        if GLOB_KEYS.contains(&key.as_str()) {
            front
                .globs
                .extend(list(value).into_iter().map(|glob| (glob, number)));
        } else if key == "alwaysapply" {
            front.applies_always = Some(value.trim_matches(QUOTES).eq_ignore_ascii_case("true"));
        } else if key == "description" && !NO_VALUE.contains(&value) {
            front.description += &format!(" {}", value.trim_matches(QUOTES));
        }
    }
    // Cursor ignores the globs of a rule that always applies.
    if front.applies_always == Some(true) {
        front.globs.clear();
    }
    let body = "\n".repeat(closing + 1) + &lines[closing + 1..].join("\n");
    (front, body)
}

/// The positions of the two `---` lines. Without a field after it, the first is a horizontal rule.
fn fences(lines: &[&str]) -> Option<(usize, usize)> {
    let is_comment = |line: &str| line.starts_with("<!--") && line.ends_with("-->");
    let opening = lines
        .iter()
        .position(|line| !line.trim().is_empty() && !is_comment(line.trim()))?;
    if lines[opening].trim() != "---" {
        return None;
    }
    let inside = &lines[opening + 1..];
    let length = inside.iter().position(|line| line.trim() == "---")?;
    let first = inside[..length]
        .iter()
        .find(|line| !without_comment(line).is_empty())?;
    field(first).map(|_| (opening, opening + 1 + length))
}

fn field(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once([':', '：'])?;
    let name = name.trim().trim_matches(QUOTES);
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    is_name.then_some((name, value))
}

fn without_comment(value: &str) -> &str {
    let value = value.trim();
    if value.starts_with('#') {
        return "";
    }
    value
        .split_once(" #")
        .map_or(value, |(before, _)| before.trim_end())
}

/// The globs on one line, whether that is a comma list, one string of them or part of `[…]`.
fn list(value: &str) -> Vec<String> {
    if NO_VALUE.contains(&value) {
        return Vec::new();
    }
    let mut globs = Vec::new();
    for piece in split_outside_braces(without_list_brackets(value)) {
        let glob = piece.trim().trim_matches(['"', '\'', '`', '“', '”', ' ']);
        if !glob.is_empty() {
            globs.push(glob.replace(r"\\", r"\"));
        }
    }
    globs
}

/// Brackets are a list's unless they are a glob's own, as in `[id]/*` and `*.[ch]`.
fn without_list_brackets(value: &str) -> &str {
    let is_balanced = value.matches('[').count() == value.matches(']').count();
    if is_balanced && !(value.starts_with('[') && value.ends_with(']')) {
        return value;
    }
    let value = value.strip_prefix('[').unwrap_or(value);
    value.strip_suffix(']').unwrap_or(value)
}

pub fn split_outside_braces(value: &str) -> Vec<String> {
    let mut pieces = Vec::new();
    let mut piece = String::new();
    let mut depth = 0_usize;
    for c in value.chars() {
        match c {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        match c {
            ',' | '、' if depth == 0 => pieces.push(std::mem::take(&mut piece)),
            // People write `*.{ts, tsx}`, and do not mean the space.
            ' ' if depth > 0 && piece.ends_with(',') => {}
            _ => piece.push(c),
        }
    }
    pieces.push(piece);
    pieces
}
