//! A model reads the passages of instruction files, and words the rules among them.
//!
//! Only passages that no model has read are numbered, and a rule must name its numbers. So an
//! unchanged passage cannot give a second rule, however it would be worded this time.

use std::collections::{HashMap, HashSet};

use proto::{
    bounded::Text,
    vocabulary::{Category, Severity},
};
use serde::Deserialize;
use serde_with::{DefaultOnError, serde_as};

use super::{ByModel, Document, Instruction, stated::Statement, wording};
use crate::{
    learning::{
        InvalidAnswer, Prompt,
        answer::{self, Number},
        clipped,
    },
    model::{
        import::{ImportBatch, NumberedLine, Passage, WaitingFile},
        scope,
    },
    text::{for_agent, secrets},
};

const INSTRUCTIONS: &str = include_str!("../prompts/import.md");
const SCHEMA: &str = include_str!("../prompts/import.schema.json");
/// A passage is shown after this many of the lines before it, which may hold its lead-in.
const LINES_BEFORE: usize = 12;
/// What follows a passage beyond this is a listing.
const MAX_PASSAGE_CHARACTERS: usize = 6000;

/// The file with all of its passages.
pub fn file(path: &str, document: &Document) -> WaitingFile {
    let all = [&document.instructions, &document.prose, &document.fragments];
    let mut found: Vec<&Instruction> = all.into_iter().flatten().collect();
    found.sort_by_key(|found| found.line);
    let last_end = document.text.lines().count() + 1;
    let mut counts: HashMap<String, usize> = HashMap::new();
    let passages = found.iter().map(|passage| {
        // "Do not edit it." means another thing each time that a file says it.
        let mut key = passage.key();
        let count = counts.entry(key.clone()).or_default();
        *count += 1;
        if *count > 1 && passage.shared.is_none() {
            key += &format!("-{count}");
        }
        let next = found.partition_point(|other| other.line <= passage.line);
        Passage {
            key,
            line: passage.line,
            end: found.get(next).map_or(last_end, |next| next.line),
            scope: passage.scope.clone(),
            source: passage.source.clone(),
        }
    });
    WaitingFile {
        path: path.to_owned(),
        condition: document.condition.clone(),
        passages: passages.collect(),
        // A part of a private key would not be recognised, so the whole text is masked.
        text: secrets::mask_keeping_lines(&document.text).into_owned(),
    }
}

/// The first waiting passages, as a prompt shows them.
#[derive(Default)]
pub struct Excerpt {
    pub text: String,
    pub lines: Vec<NumberedLine>,
}

impl Excerpt {
    /// Takes about `bytes` of text. A section is kept whole unless it is much longer.
    pub fn of(files: &[WaitingFile], bytes: usize) -> Self {
        let mut excerpt = Self::default();
        // Teams keep the same text in several files.
        let mut marks = HashSet::new();
        for file in files {
            let lines: Vec<&str> = file.text.lines().collect();
            let mut last: Option<&Passage> = None;
            for passages in file.passages.chunk_by(|a, b| a.line == b.line) {
                let passage = &passages[0];
                let is_same_section = last.is_some_and(|last| last.source == passage.source);
                if excerpt.text.len()
                    > if is_same_section {
                        bytes
                    } else {
                        bytes * 2 / 3
                    }
                {
                    return excerpt;
                }
                let count_before = marks.len();
                marks.extend(passages.iter().map(Passage::mark));
                if marks.len() > count_before {
                    excerpt.lines.push(NumberedLine {
                        path: file.path.clone(),
                        passages: passages.to_vec(),
                    });
                    excerpt.show(file, &lines, passage, last);
                    last = Some(passage);
                }
            }
        }
        excerpt
    }

    fn show(
        &mut self,
        file: &WaitingFile,
        lines: &[&str],
        passage: &Passage,
        last: Option<&Passage>,
    ) {
        let shown = last.map_or(0, |last| last.end);
        let from = passage.line.saturating_sub(LINES_BEFORE).max(shown).max(1);
        let between = |from: usize, end: usize| {
            let text = lines.get(from - 1..end - 1).unwrap_or_default().join("\n");
            clipped(&text, MAX_PASSAGE_CHARACTERS)
        };
        if last.is_none_or(|last| last.end < from || last.scope != passage.scope) {
            self.text += &format!("\n===== {}\n", passage.source);
            if !passage.scope.is_empty() {
                let globs: Vec<&str> = passage.scope.iter().map(|glob| glob.as_str()).collect();
                self.text += &format!("===== Its rules go with the files {}\n", globs.join(" "));
            }
            if let Some(condition) = &file.condition {
                self.text += &format!("===== Only for: {}\n", clipped(condition, 600));
            }
        }
        if from < passage.line {
            self.text += &format!("{}\n", between(from, passage.line).trim_start_matches('\n'));
        }
        let number = self.lines.len();
        self.text += &format!("[{number}] {}\n", between(passage.line, passage.end));
    }

    /// `known` are the sentences of the rules that exist.
    pub fn prompt(&self, known: &[&str]) -> Prompt {
        let mut data = "# Existing rules\n".to_owned();
        for (number, sentence) in (1..).zip(known) {
            data += &format!("{number}. {sentence}\n");
        }
        data += &format!("\n# Files\n{}", self.text);
        let data = for_agent(&secrets::mask_emails(&secrets::mask(&data))).into_owned();
        Prompt::new(INSTRUCTIONS, data, SCHEMA)
    }
}

#[serde_as]
#[derive(Deserialize)]
struct Entry {
    passages: Vec<Number>,
    same_as: Option<Number>,
    rule: Text<600>,
    #[serde(default)]
    detail: Option<String>,
    #[serde_as(as = "DefaultOnError")]
    #[serde(default)]
    severity: Option<Severity>,
    #[serde_as(as = "DefaultOnError")]
    #[serde(default)]
    category: Option<Category>,
}

/// The rule in each entry of the answer, or why there is none.
pub fn read(
    answer: &str,
    batch: &ImportBatch,
) -> Result<Vec<Result<Statement, InvalidAnswer>>, InvalidAnswer> {
    let entries = answer::entries(answer, "rules")?.into_iter();
    Ok(entries
        .map(|entry| statement(answer::parse(entry)?, batch))
        .collect())
}

fn statement(entry: Entry, batch: &ImportBatch) -> Result<Statement, InvalidAnswer> {
    let numbers = entry.passages.iter();
    let lines: Vec<&NumberedLine> = numbers
        .filter_map(|number| Some(&batch.lines[number.position(batch.lines.len())?]))
        .collect();
    let passages: Vec<&Passage> = lines.iter().flat_map(|line| &line.passages).collect();
    let (Some(line), Some(first)) = (lines.first(), passages.first()) else {
        return Err("`passages` has no number of a passage".into());
    };
    let sentence = entry.rule.split_whitespace().collect::<Vec<_>>().join(" ");
    if sentence.is_empty() {
        return Err("`rule` is blank".into());
    }
    let detail = clipped(
        entry.detail.unwrap_or_default().trim(),
        MAX_PASSAGE_CHARACTERS,
    );
    if !secrets::scan(&(&sentence, &detail, &first.source)).is_empty() {
        return Err("it holds what looks like a credential".into());
    }
    let same_as = entry
        .same_as
        .and_then(|number| number.position(batch.known.len()));
    let widen = |scope: Vec<_>, passage: &&Passage| scope::union(&scope, &passage.scope);
    let instruction = Instruction {
        topic: None,
        detail,
        source: first.source.clone(),
        severity: entry
            .severity
            .unwrap_or_else(|| wording::severity(&sentence)),
        category: entry.category.unwrap_or(Category::Other),
        scope: passages.iter().fold(first.scope.clone(), widen),
        line: first.line,
        shared: None,
        by_model: Some(ByModel {
            passages: passages.iter().map(|passage| passage.key.clone()).collect(),
            same_as: same_as.map(|position| batch.known[position].clone()),
        }),
        sentence,
    };
    Ok(Statement {
        path: line.path.clone(),
        instruction,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learning::{
        import::{Selection, location::Location},
        testing,
    };

    fn waiting(text: &str) -> WaitingFile {
        let location = Location {
            path: "AGENTS.md",
            folder: "",
            inherited_scope: None,
            files: &[],
        };
        let document = super::super::read(text, &location, Selection::ListItems).unwrap();
        file("AGENTS.md", &document)
    }

    #[test]
    fn a_server_that_enforces_the_schema_allows_the_example() {
        testing::assert_schema_allows_example(&Excerpt::default().prompt(&[]));
    }

    #[test]
    fn items_prose_rows_and_code_are_numbered_once() {
        let file = waiting(
            "## Test\n```\nmake\n```\nNever:\n- Sleep in a test. It is slow.\n\nBe brief. Be kind.\n\n| a | b |\n|-|-|\n| c | d |",
        );
        assert_eq!(
            Excerpt::of(&[file.clone(), file], 1000).text,
            "\n===== From AGENTS.md.\n[1] ## Test\n[2] ```\nmake\n```\nNever:\n\
             [3] - Sleep in a test. It is slow.\n\n[4] Be brief. Be kind.\n\n| a | b |\n|-|-|\n[5] | c | d |\n"
        );
    }

    #[test]
    fn a_line_in_bold_and_a_sentence_that_recurs_are_read() {
        let file = waiting("**Use UTC**\n\n# a.lock\nDo not edit it.\n# b.gen\nDo not edit it.");
        assert_eq!(Excerpt::of(&[file], 1000).lines.len(), 3);
    }

    #[test]
    fn no_part_of_a_private_key_is_shown_before_a_passage() {
        let key = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n".repeat(30);
        let mut file = waiting(&format!(
            "```\n-----BEGIN PRIVATE KEY-----\n{key}```\n- Use tabs."
        ));
        file.passages.remove(0);
        let data = Excerpt::of(&[file], 1000).prompt(&[]).data;
        assert!(
            data.contains("[1] - Use tabs.") && !data.contains("MIIE"),
            "{data}"
        );
    }
}
