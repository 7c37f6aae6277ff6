//! The text from which a model reviews a change, in parts that each stand alone.
//!
//! The change is cut into runs of files that take half a part at most. Each run comes with every
//! rule that covers one of its files, and comes again with the rest if they do not all fit.

use std::collections::HashSet;

use proto::vocabulary::Severity;

use crate::{
    learning::Prompt,
    model::gist::one_line,
    ranking::{RuleDoc, RuleIndex},
    text::{
        composed,
        diff::{Diff, FileDiff, Line, LineKind},
        for_agent, secrets, shortened,
    },
};

macro_rules! review {
    () => {
        concat!(
            include_str!("prompts/review.md"),
            include_str!("prompts/review_steps.md"),
            include_str!("prompts/review_findings.md")
        )
    };
}

/// The part of the instructions that review bots get too.
pub const REVIEW_STEPS: &str = include_str!("prompts/review_steps.md");
const AS_JSON: &str = concat!(review!(), include_str!("prompts/as_json.md"));
const AS_TEXT: &str = concat!(review!(), include_str!("prompts/as_text.md"));
const SCHEMA: &str = include_str!("prompts/findings.schema.json");
const SEEN_BEFORE: &str =
    "These files were in the last part too, with other rules. Leave out step 2.\n";
/// Files beyond this are named as left out. It is eight to ten calls to a provider.
pub const MAX_CHANGE_BYTES: usize = 400_000;
const MAX_SENTENCE_CHARACTERS: usize = 600;
const MAX_LINE_CHARACTERS: usize = 400;
/// A paragraph may be one line. A file with a longer new line is left out, and other lines are cut.
const MAX_NEW_LINE_CHARACTERS: usize = 2_000;
/// A list of files is cut to this.
const MAX_LIST_CHARACTERS: usize = 400;

/// Who reads the model's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    /// It gets JSON, and adds the links itself.
    Daemon,
    Person,
}

pub struct Rule<'a> {
    pub doc: &'a RuleDoc,
    pub reason: Option<&'a str>,
    /// Where a reviewer last asked for it.
    pub url: Option<&'a str>,
}

/// What a brief is made from.
pub struct Case<'a, F> {
    pub index: &'a RuleIndex,
    /// The likeliest first.
    pub rules: Vec<Rule<'a>>,
    pub diff: &'a Diff,
    /// The same change, in which only new lines are added ones.
    pub new_lines: &'a Diff,
    /// Every changed file, also those that `diff` lacks.
    pub paths: &'a [String],
    /// The files that are missing from `diff`, because they could not be read.
    pub unread_files: Vec<&'a str>,
    pub is_dismissed: F,
    pub reader: Reader,
}

#[derive(Default)]
pub struct Brief<'a> {
    pub parts: Vec<Part<'a>>,
    /// The files that are left out because they hold something like a credential.
    pub withheld_files: Vec<String>,
    pub oversized_files: Vec<String>,
}

pub struct Part<'a> {
    pub prompt: Prompt,
    /// Each at its number.
    pub rules: Vec<&'a RuleDoc>,
    pub files: Vec<&'a FileDiff>,
}

/// A file's change as the model sees it, or a stretch of a long one.
struct Piece<'a> {
    file: &'a FileDiff,
    text: String,
}

/// A rule as the model sees it.
struct Entry<'a> {
    doc: &'a RuleDoc,
    sentence: String,
    reason: String,
    facts: String,
}

impl<'a, F: Fn(&str, &Line) -> bool> Case<'a, F> {
    /// No part's prompt is longer than `max_bytes`, even as a string in JSON.
    pub fn brief(&self, max_bytes: usize) -> Brief<'a> {
        let instructions = match self.reader {
            Reader::Daemon => AS_JSON,
            Reader::Person => AS_TEXT,
        };
        // The headings and the two lists of files need room too.
        let room = max_bytes.saturating_sub(size(instructions) + 3 * MAX_LIST_CHARACTERS);
        let mut brief = Brief::default();
        let pieces = self.pieces(room / 2, &mut brief);
        let left_out = brief.withheld_files.iter().chain(&brief.oversized_files);
        let left_out = left_out
            .map(String::as_str)
            .chain(self.unread_files.iter().copied());
        let left_out = list("Not reviewed", left_out);

        for run in packed(pieces, room / 2, |piece| size(&piece.text)) {
            let mut files: Vec<_> = run.iter().map(|piece| piece.file).collect();
            files.dedup_by_key(|file| file.path());
            let paths: Vec<_> = files.iter().filter_map(|file| file.path()).collect();
            let others = self
                .paths
                .iter()
                .map(String::as_str)
                .filter(|path| !paths.iter().any(|shown| composed(shown) == *path));
            let others = list("Also changed, and not shown here", others);
            let change: String = run.iter().map(|piece| piece.text.as_str()).collect();

            let room = room.saturating_sub(size(&change));
            let mut groups = packed(self.entries(&paths), room, Entry::size);
            if groups.is_empty() {
                groups.push(Vec::new());
            }
            for (position, entries) in groups.into_iter().enumerate() {
                let note = if position == 0 { "" } else { SEEN_BEFORE };
                let rules = numbered(&entries, room);
                let data = format!("# Rules\n{rules}\n# Change\n{note}{others}{left_out}{change}");
                brief.parts.push(Part {
                    prompt: Prompt::new(instructions, data, SCHEMA),
                    rules: entries.iter().map(|entry| entry.doc).collect(),
                    files: files.clone(),
                });
            }
        }
        brief
    }

    /// Notes in `brief` the files that are left out.
    fn pieces(&self, max_bytes: usize, brief: &mut Brief) -> Vec<Piece<'a>> {
        let mut pieces = Vec::new();
        let mut room = MAX_CHANGE_BYTES;
        for (file, reduced) in self.diff.files.iter().zip(&self.new_lines.files) {
            let lines = || file.hunks.iter().flat_map(|hunk| &hunk.lines);
            let mut changes = reduced.hunks.iter().flat_map(|hunk| &hunk.lines);
            let is_changed = changes.any(|line| line.kind != LineKind::Context);
            let Some(path) = file.new_path.as_deref().filter(|_| is_changed) else {
                continue;
            };
            let bytes = lines()
                .map(|line| line.text.len().min(MAX_NEW_LINE_CHARACTERS) + 8)
                .sum();
            let is_too_long = |line: &Line| {
                line.text.len() > max_bytes || line.text.chars().count() > MAX_NEW_LINE_CHARACTERS
            };
            let has_long_line = reduced.lines(LineKind::Added).any(is_too_long);
            let Some(left) = room.checked_sub(bytes).filter(|_| !has_long_line) else {
                brief.oversized_files.push(path.to_owned());
                continue;
            };
            // The whole file stays behind, because only the first line of a private key looks like one.
            let texts: Vec<&str> = lines().map(|line| &*line.text).chain([path]).collect();
            if !secrets::scan(&texts).is_empty() {
                brief.withheld_files.push(path.to_owned());
                continue;
            }
            room = left;
            let new = if file.old_path.is_none() {
                " (new)"
            } else {
                ""
            };
            let heading = format!("\n## {}{new}\n", shown(path, MAX_LINE_CHARACTERS));
            let room = max_bytes.saturating_sub(size(&heading));
            for stretch in packed(self.lines(path, file, reduced), room, |line| size(line)) {
                let text = heading.clone() + &stretch.concat();
                pieces.push(Piece { file, text });
            }
        }
        pieces
    }

    fn lines(&self, path: &str, file: &FileDiff, reduced: &FileDiff) -> Vec<String> {
        let new: HashSet<_> = reduced
            .lines(LineKind::Added)
            .map(|line| line.new_number)
            .collect();
        let mut lines = Vec::new();
        for hunk in &file.hunks {
            let start = hunk.lines.iter().find_map(|line| line.new_number);
            let heading = shown(&hunk.heading, MAX_LINE_CHARACTERS);
            lines.push(
                format!("@@ line {} {heading}", start.unwrap_or(1))
                    .trim_end()
                    .to_owned()
                    + "\n",
            );
            for line in &hunk.lines {
                let text = secrets::mask_emails(&line.text);
                let is_new = line.kind == LineKind::Added && new.contains(&line.new_number);
                let limit = if is_new {
                    usize::MAX
                } else {
                    MAX_LINE_CHARACTERS
                };
                let code = shortened(for_agent(&text).into_owned(), limit);
                let number = line.new_number.unwrap_or_default();
                lines.push(match line.kind {
                    LineKind::Added if !is_new => format!("+{code}\n"),
                    LineKind::Added if (self.is_dismissed)(path, line) => {
                        format!("{number}+{code}  [dismissed]\n")
                    }
                    LineKind::Added => format!("{number}+{code}\n"),
                    LineKind::Removed => format!("-{code}\n"),
                    LineKind::Context => format!(" {code}\n"),
                });
            }
        }
        lines
    }

    /// The rules that cover one of `paths`.
    fn entries(&self, paths: &[&str]) -> Vec<Entry<'a>> {
        let covering = |path: &&str| -> HashSet<_> {
            let docs = self.index.covering(&[composed(path)]);
            docs.map(|doc| &doc.id).collect()
        };
        let by_path: Vec<_> = paths.iter().map(covering).collect();
        let mut entries = Vec::new();
        for Rule { doc, reason, url } in &self.rules {
            let covered = by_path.iter().filter(|ids| ids.contains(&doc.id)).count();
            if covered == 0 {
                continue;
            }
            let mut facts = Vec::new();
            if doc.severity != Severity::Should {
                facts.push(doc.severity.to_string());
            }
            match doc.pull_request_count {
                0 => {}
                1 => facts.push("1 pull request".to_owned()),
                count => facts.push(format!("{count} pull requests")),
            }
            if covered < paths.len() {
                let globs: Vec<_> = doc.scope.iter().map(|glob| glob.as_str()).collect();
                facts.push(format!(
                    "only for {}",
                    shown(&globs.join(" "), MAX_LIST_CHARACTERS)
                ));
            }
            let url = url.filter(|_| self.reader == Reader::Person);
            facts.extend(url.map(|url| shown(url, MAX_LINE_CHARACTERS)));
            entries.push(Entry {
                doc,
                sentence: shown(&doc.sentence, MAX_SENTENCE_CHARACTERS),
                reason: reason.map_or(String::new(), |it| {
                    format!(" {}", shown(it, MAX_SENTENCE_CHARACTERS))
                }),
                facts: if facts.is_empty() {
                    String::new()
                } else {
                    format!(" ({})", facts.join("; "))
                },
            });
        }
        entries
    }
}

impl Entry<'_> {
    /// What it takes without its reason.
    fn size(&self) -> usize {
        size(&self.sentence) + size(&self.facts) + "1000. \\n".len()
    }
}

/// The first rules come with their reasons, as far as `room` lasts.
fn numbered(entries: &[Entry], room: usize) -> String {
    let mut used: usize = entries.iter().map(Entry::size).sum();
    let mut text = String::new();
    for (number, entry) in (1..).zip(entries) {
        used += size(&entry.reason);
        let reason = if used <= room { &entry.reason } else { "" };
        text += &format!("{number}. {}{reason}{}\n", entry.sentence, entry.facts);
    }
    if entries.is_empty() {
        text += "None covers these files.\n";
    }
    text
}

/// A line that names `paths`, or nothing if there are none.
fn list<'a>(title: &str, paths: impl Iterator<Item = &'a str>) -> String {
    let paths: Vec<_> = paths.collect();
    if paths.is_empty() {
        return String::new();
    }
    let names = shown(&paths.join(", "), MAX_LIST_CHARACTERS);
    format!("{title} ({}): {names}\n", paths.len())
}

/// Consecutive `items` in groups that each fit in `room`, or are a single item.
fn packed<T>(items: Vec<T>, room: usize, size: impl Fn(&T) -> usize) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    let mut used = 0;
    for item in items {
        used += size(&item);
        match groups.last_mut() {
            Some(group) if used <= room => group.push(item),
            _ => {
                used = size(&item);
                groups.push(vec![item]);
            }
        }
    }
    groups
}

/// The bytes that `text` takes in a JSON string, which is how an agent gets it.
fn size(text: &str) -> usize {
    text.len() + text.matches(['"', '\\', '\n', '\t']).count()
}

fn shown(text: &str, max_characters: usize) -> String {
    one_line(&for_agent(&secrets::mask_emails(text)), max_characters)
}
