//! A rule's fields while a person edits them, and their form as text for `$EDITOR`: a `name: value`
//! line for each field, a blank line, and then the reason.

use std::str::FromStr;

use proto::{
    calls::{Patch, Row, RuleDraft},
    ids::Glob,
    vocabulary::{Category, Severity},
};
use strum::VariantNames;

use crate::sanitize::{editable, one_line};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub enum Field {
    Rule,
    Severity,
    Category,
    Scope,
    Triggers,
    Reason,
}

/// Why a draft cannot be saved, and the field to mend.
#[derive(Debug, PartialEq)]
pub struct Complaint {
    pub field: Field,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Draft {
    pub rule: String,
    pub severity: Severity,
    pub category: Category,
    pub scope: Vec<String>,
    pub triggers: Vec<String>,
    pub reason: String,
}

impl Draft {
    pub fn blank() -> Self {
        Self {
            rule: String::new(),
            severity: Severity::Should,
            category: Category::Other,
            scope: Vec::new(),
            triggers: Vec::new(),
            reason: String::new(),
        }
    }

    /// The item as it would be once approved.
    pub fn of(row: &Row) -> Self {
        let rule = row.approved();
        // Spaces and tabs are part of a regular expression, so they stay as they are.
        let trigger = |source: &String| editable(source).replace('\n', r"\n");
        Self {
            rule: one_line(&rule.rule),
            severity: rule.severity,
            category: rule.category,
            scope: rule.scope.iter().map(|it| one_line(it.as_str())).collect(),
            triggers: rule.triggers.iter().map(trigger).collect(),
            reason: editable(&rule.detail).trim().to_owned(),
        }
    }

    pub fn globs(&self) -> Result<Vec<Glob>, Complaint> {
        let mut globs = Vec::new();
        for line in &self.scope {
            if line.contains(", ") {
                return Err(complaint(Field::Scope, "Give each glob a line of its own."));
            }
            let glob = line.parse();
            globs.push(glob.map_err(|why| complaint(Field::Scope, format!("`{line}`: {why}")))?);
        }
        Ok(globs)
    }

    /// Only the fields that differ are patched, so that what was not touched keeps its exact text.
    pub fn patch_from(&self, before: &Self) -> Result<Patch, Complaint> {
        let mut patch = Patch::default();
        if self.rule != before.rule {
            patch.rule = Some(self.rule.parse().map_err(|_| no_rule())?);
        }
        if self.severity != before.severity {
            patch.severity = Some(self.severity);
        }
        if self.category != before.category {
            patch.category = Some(self.category);
        }
        if self.scope != before.scope {
            patch.scope = Some(self.globs()?);
        }
        if self.triggers != before.triggers {
            patch.triggers = Some(self.triggers.clone());
        }
        if self.reason != before.reason {
            patch.detail = Some(self.reason.parse().map_err(|_| no_reason())?);
        }
        Ok(patch)
    }

    pub fn new_rule(&self) -> Result<RuleDraft, Complaint> {
        Ok(RuleDraft {
            rule: self.rule.parse().map_err(|_| no_rule())?,
            scope: self.globs()?,
            detail: Some(self.reason.clone())
                .filter(|reason| !reason.is_empty())
                .ok_or_else(no_reason)?,
            category: self.category,
            severity: self.severity,
            triggers: self.triggers.clone(),
            related_ids: Vec::new(),
        })
    }

    pub fn to_text(&self) -> String {
        let mut text = format!(
            "rule: {}\nseverity: {}\ncategory: {}\n",
            self.rule, self.severity, self.category
        );
        for (name, values) in [("scope", &self.scope), ("trigger", &self.triggers)] {
            if values.is_empty() {
                text += &format!("{name}:\n");
            }
            for value in values {
                text += &format!("{name}: {value}\n");
            }
        }
        format!("{text}\n{}", self.reason)
    }

    /// Takes over the edited `text`, and returns the first mistake in it. A line that names no
    /// field goes into the reason, so that nothing typed is lost.
    pub fn read_text(&mut self, text: &str) -> Option<String> {
        self.rule.clear();
        self.scope.clear();
        self.triggers.clear();
        let text = editable(text.trim_start_matches('\u{feff}'));
        let mut lines = text.trim_start().lines();
        let mut reason = Vec::new();
        let mut first_mistake = None;
        let fields = lines.by_ref().take_while(|line| !line.trim().is_empty());
        for (line, number) in fields.zip(1..) {
            let outcome = self.read_field(line).unwrap_or_else(|| {
                reason.push(line);
                Err("it names no field, so it is now part of the reason".to_owned())
            });
            if let Err(mistake) = outcome {
                first_mistake.get_or_insert(format!("Line {number}: {mistake}."));
            }
        }
        reason.extend(lines);
        self.reason = reason.join("\n").trim().to_owned();
        first_mistake
    }

    /// Returns `None` if the line names no field.
    fn read_field(&mut self, line: &str) -> Option<Result<(), String>> {
        let (name, rest) = line.split_once(':')?;
        let value = rest.trim();
        match name.trim() {
            "rule" => self.rule = value.to_owned(),
            "severity" => return Some(parse_word(value).map(|word| self.severity = word)),
            "category" => return Some(parse_word(value).map(|word| self.category = word)),
            "scope" | "trigger" if value.is_empty() => {}
            "scope" => self.scope.push(value.to_owned()),
            "trigger" => self
                .triggers
                .push(rest.strip_prefix(' ').unwrap_or(rest).to_owned()),
            _ => return None,
        }
        Some(Ok(()))
    }
}

fn complaint(field: Field, text: impl Into<String>) -> Complaint {
    Complaint {
        field,
        text: text.into(),
    }
}

fn no_rule() -> Complaint {
    complaint(Field::Rule, "Write the rule as one instruction.")
}

fn no_reason() -> Complaint {
    complaint(Field::Reason, "Say in a sentence why the rule holds.")
}

fn parse_word<T: FromStr + VariantNames>(value: &str) -> Result<T, String> {
    value
        .to_lowercase()
        .parse()
        .map_err(|_| format!("`{value}` is none of {}", T::VARIANTS.join(", ")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const TEXT: &str =
        "rule: A: b\nseverity: should\ncategory: docs\nscope: src/**\ntrigger:  == \n\nWhy.";

    fn read(text: &str) -> (Draft, Option<String>) {
        let mut draft = Draft::blank();
        let mistake = draft.read_text(text);
        (draft, mistake)
    }

    #[test]
    fn only_what_was_edited_is_patched() {
        let (before, _) = read(TEXT);
        assert_eq!(before.to_text(), TEXT);
        let edited = TEXT
            .replace("should", "Must")
            .replace(" src/**", "")
            .replace('\n', "\r\n");
        let (after, mistake) = read(&format!("\u{feff}{edited}"));
        assert_eq!(mistake, None);
        let patch = after.patch_from(&before).unwrap();
        assert_eq!(json!(patch), json!({"severity": "must", "scope": []}));
    }

    #[test]
    fn a_mistake_is_named_with_its_line_and_loses_nothing() {
        let (_, mistake) = read(&TEXT.replace("should", "maybe"));
        assert_eq!(
            mistake.unwrap(),
            "Line 2: `maybe` is none of must, should, consider."
        );
        let (draft, mistake) = read(&TEXT.replace("\n\n", "\nStray.\n\n"));
        assert!(mistake.unwrap().starts_with("Line 6: "));
        assert_eq!(draft.reason, "Stray.\nWhy.");
    }

    #[test]
    fn a_complaint_names_the_field_to_mend() {
        let (before, _) = read(TEXT);
        for (old, new, field) in [
            ("rule: A: b\n", "", Field::Rule),
            ("src/**", "a, b", Field::Scope),
            ("src/**", "!a", Field::Scope),
            ("Why.", "", Field::Reason),
        ] {
            let (after, _) = read(&TEXT.replace(old, new));
            assert_eq!(after.patch_from(&before).unwrap_err().field, field);
            assert_eq!(after.new_rule().unwrap_err().field, field);
        }
    }
}
