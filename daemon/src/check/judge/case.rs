//! The question to a model about one change, and the reading of its answer, without any I/O.
//!
//! Rules and added lines are numbered, and the model answers with numbers. So it cannot name a
//! rule, a file or a line that it was not shown.

use std::collections::HashSet;

use rk_core::{
    learning::{
        InvalidAnswer, Prompt,
        answer::{self, Number},
    },
    ranking::{RuleDoc, RuleIndex},
    text::{
        composed,
        diff::{Diff, FileDiff, Line, LineKind},
        secrets,
    },
};
use serde::Deserialize;

use crate::check::findings::one_line;

const INSTRUCTIONS: &str = include_str!("prompts/judge.md");
const SCHEMA: &str = include_str!("prompts/judge.schema.json");
const MAX_RULES: usize = 60;
const MAX_SENTENCE_CHARACTERS: usize = 600;
const MAX_REASON_CHARACTERS: usize = 200;
const MAX_LINE_CHARACTERS: usize = 400;

pub struct Rule<'a> {
    pub doc: &'a RuleDoc,
    pub sentence: &'a str,
    pub reason: &'a str,
}

#[derive(Default)]
pub struct Case<'a> {
    data: String,
    rules: Vec<&'a RuleDoc>,
    added_lines: Vec<AddedLine<'a>>,
    /// For each of `files`, the positions of the rules that apply to it.
    rules_of_files: Vec<Vec<usize>>,
    /// The files that the question holds. One to which no rule applies is not sent.
    pub files: Vec<String>,
    pub withheld_files: Vec<String>,
    pub oversized_files: Vec<String>,
}

struct AddedLine<'a> {
    file: usize,
    path: &'a str,
    line: &'a Line,
}

/// A line that the model says breaks a rule.
pub struct Verdict<'a> {
    pub doc: &'a RuleDoc,
    pub path: &'a str,
    pub line: &'a Line,
    pub reason: String,
}

pub struct Verdicts<'a> {
    pub kept: Vec<Verdict<'a>>,
    pub discarded: usize,
}

#[derive(Deserialize)]
struct Entry {
    rule: Number,
    line: Number,
    reason: String,
}

impl<'a> Case<'a> {
    /// Takes the first of `rules`, for up to a third of `max_bytes`, and then the files that fit.
    pub fn new(index: &RuleIndex, rules: Vec<Rule<'a>>, diff: &'a Diff, max_bytes: usize) -> Self {
        let mut case = Self {
            data: "# Rules\n".to_owned(),
            ..Self::default()
        };
        for rule in rules {
            if case.rules.len() == MAX_RULES || case.data.len() > max_bytes / 3 {
                break;
            }
            case.add_rule(&rule);
        }
        case.data.push_str("\n# Change\n");
        for file in diff.files.iter().filter(|file| file.has_added_lines()) {
            if let Some(path) = file.path() {
                case.add_file(index, path, file, max_bytes);
            }
        }
        case
    }

    fn add_rule(&mut self, rule: &Rule<'a>) {
        if has_credential(&[rule.sentence, rule.reason]) {
            return;
        }
        self.rules.push(rule.doc);
        self.data.push_str(&format!(
            "{}. {} {}\n",
            self.rules.len(),
            shown(rule.sentence, MAX_SENTENCE_CHARACTERS),
            shown(rule.reason, MAX_REASON_CHARACTERS)
        ));
    }

    fn add_file(&mut self, index: &RuleIndex, path: &'a str, file: &'a FileDiff, max_bytes: usize) {
        let rules = self.rules_for(index, path);
        if rules.is_empty() {
            return;
        }
        let section = section(path, file, &rules, self.added_lines.len());
        if self.data.len() + section.len() > max_bytes {
            self.oversized_files.push(path.to_owned());
            return;
        }
        // The whole file stays behind, because only the first line of a private key looks like one.
        // Its lines are scanned uncut too, since the cut may fall within a credential.
        let lines = || file.hunks.iter().flat_map(|hunk| &hunk.lines);
        let texts: Vec<&str> = lines()
            .map(|line| &*line.text)
            .chain(section.lines())
            .collect();
        if has_credential(&texts) {
            self.withheld_files.push(path.to_owned());
            return;
        }
        for line in lines().filter(|line| line.kind == LineKind::Added) {
            let file = self.files.len();
            self.added_lines.push(AddedLine { file, path, line });
        }
        self.data.push_str(&section);
        self.files.push(path.to_owned());
        self.rules_of_files.push(rules);
    }

    fn rules_for(&self, index: &RuleIndex, path: &str) -> Vec<usize> {
        let paths = [composed(path)];
        let covering: HashSet<_> = index.covering(&paths).map(|doc| &doc.id).collect();
        (0..self.rules.len())
            .filter(|position| covering.contains(&self.rules[*position].id))
            .collect()
    }

    pub fn prompt(&self) -> Prompt {
        Prompt::new(INSTRUCTIONS, self.data.clone(), SCHEMA)
    }

    pub fn read(&self, json: &str) -> Result<Verdicts<'a>, InvalidAnswer> {
        let entries = answer::entries(json, "findings")?;
        let kept: Vec<Verdict> = entries
            .iter()
            .filter_map(|entry| self.verdict(answer::parse(entry).ok()?))
            .collect();
        Ok(Verdicts {
            discarded: entries.len() - kept.len(),
            kept,
        })
    }

    fn verdict(&self, entry: Entry) -> Option<Verdict<'a>> {
        let rule = entry.rule.position(self.rules.len())?;
        let added = &self.added_lines[entry.line.position(self.added_lines.len())?];
        if !self.rules_of_files[added.file].contains(&rule) {
            return None;
        }
        Some(Verdict {
            doc: self.rules[rule],
            path: added.path,
            line: added.line,
            reason: entry.reason,
        })
    }
}

/// One file as the model sees it. Its added lines are numbered on from `added_before`.
fn section(path: &str, file: &FileDiff, rules: &[usize], added_before: usize) -> String {
    let numbers: Vec<String> = rules.iter().map(|rule| (rule + 1).to_string()).collect();
    let mut text = format!(
        "\n## {}\nRules: {}\n",
        one_line(path, MAX_LINE_CHARACTERS),
        numbers.join(", ")
    );
    let mut number = added_before;
    for hunk in &file.hunks {
        text.push_str("@@\n");
        for line in &hunk.lines {
            match line.kind {
                LineKind::Added => {
                    number += 1;
                    text.push_str(&format!("{number}+"));
                }
                LineKind::Removed => text.push('-'),
                LineKind::Context => text.push(' '),
            }
            let code = secrets::mask_emails(&line.text);
            text.extend(code.chars().take(MAX_LINE_CHARACTERS));
            text.push('\n');
        }
    }
    text
}

fn shown(text: &str, max_characters: usize) -> String {
    one_line(&secrets::mask_emails(text), max_characters)
}

fn has_credential(texts: &[&str]) -> bool {
    !secrets::scan(&texts).is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;
    use rk_core::ranking::{
        Question,
        testing::{index, number, rule},
    };

    fn file(path: &str, lines: &str) -> String {
        format!("diff --git a/{path} b/{path}\n@@ -10,9 +10,9 @@\n{lines}\n")
    }

    /// Runs `test` on the case for `files`, with one rule for `src` and one for `docs`.
    fn with_case(files: &[String], test: impl FnOnce(&Case)) {
        let index = index(&[rule("A.").scope("src/**"), rule("B.").scope("docs/**")]);
        let ranked = index.rank(&Question::new(&[], None, None));
        let rules = ranked.iter().map(|ranked| Rule {
            doc: ranked.doc,
            sentence: "Do\nthis.",
            reason: "Ask ann@example.com.",
        });
        let diff = rk_core::text::diff::parse(&files.concat());
        test(&Case::new(&index, rules.collect(), &diff, 1_000));
    }

    #[test]
    fn a_file_is_sent_only_if_it_has_a_rule_fits_and_holds_no_credential() {
        let token = format!("ghp_{}", "a1B2".repeat(9));
        let files = [
            file("src/a.rs", " kept\n-gone\n+new bob@example.com"),
            file("src/key.rs", &format!("-{token}\n+new")),
            file("src/cut.rs", &format!("+{}{token}", " ".repeat(390))),
            file("src/long.rs", &"+line\n".repeat(200)),
            file("src/less.rs", "-gone"),
            file("other.txt", "+new"),
            file("docs/b.md", "+# Rules"),
        ];
        with_case(&files, |case| {
            assert_eq!(
                case.prompt().data,
                "# Rules\n1. Do this. Ask [email].\n2. Do this. Ask [email].\n\n# Change\n\
                 \n## src/a.rs\nRules: 1\n@@\n kept\n-gone\n1+new [email]\n\
                 \n## docs/b.md\nRules: 2\n@@\n2+# Rules\n"
            );
            assert_eq!(case.files, ["src/a.rs", "docs/b.md"]);
            assert_eq!(case.withheld_files, ["src/key.rs", "src/cut.rs"]);
            assert_eq!(case.oversized_files, ["src/long.rs"]);
        });
    }

    #[test]
    fn a_verdict_must_name_an_added_line_in_the_scope_of_a_listed_rule() {
        let files = [file("src/a.rs", " kept\n+one"), file("docs/b.md", "+x\n+y")];
        with_case(&files, |case| {
            for (entry, expected) in [
                (r#""rule":1,"line":1"#, Some((0, "src/a.rs", 11))),
                (r#""rule":"2","line":"3""#, Some((1, "docs/b.md", 11))),
                (r#""rule":1,"line":2"#, None),
                (r#""rule":1,"line":4"#, None),
                (r#""rule":3,"line":1"#, None),
                (r#""rule":0,"line":0"#, None),
                (r#""rule":"kn_1","line":1"#, None),
            ] {
                let json = format!(r#"{{"findings":[{{{entry},"reason":"Why."}}]}}"#);
                let verdicts = case.read(&json).unwrap();
                let kept = verdicts.kept.first();
                let kept = kept.map(|it| (number(it.doc), it.path, it.line.new_number.unwrap()));
                assert_eq!(kept, expected, "{entry}");
                assert_eq!(verdicts.discarded, usize::from(expected.is_none()));
            }
            assert!(case.read(r#"{"findings":7}"#).is_err());

            let example = INSTRUCTIONS.lines().last().unwrap();
            assert_eq!(case.read(example).unwrap().kept.len(), 1);
            rk_core::learning::testing::assert_schema_allows_example(&case.prompt());
        });
    }
}
