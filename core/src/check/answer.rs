//! Reading a model's review. A finding counts only at a line that the model was shown.

use proto::calls::Confidence;
use serde::Deserialize;

use super::brief::Part;
use crate::{
    learning::{
        InvalidAnswer,
        answer::{self, Number},
    },
    model::scope::Matcher,
    ranking::RuleDoc,
    text::{composed, diff::Line},
};

pub struct Finding<'a> {
    pub rule: Option<&'a RuleDoc>,
    pub path: &'a str,
    pub line: &'a Line,
    pub change: String,
    pub confidence: Confidence,
}

#[derive(Deserialize)]
struct Entry {
    path: String,
    line: Number,
    rule: Option<Number>,
    change: String,
    confidence: Confidence,
}

/// Each entry of the answer to `part`. One that cannot be used is `None`.
pub fn read<'a>(json: &str, part: &Part<'a>) -> Result<Vec<Option<Finding<'a>>>, InvalidAnswer> {
    let entries = answer::entries(json, "findings")?.into_iter();
    Ok(entries
        .map(|entry| finding(answer::parse(entry).ok()?, part))
        .collect())
}

fn finding<'a>(entry: Entry, part: &Part<'a>) -> Option<Finding<'a>> {
    let file = part
        .files
        .iter()
        .find(|file| file.path().map(composed) == Some(composed(&entry.path)))?;
    let path = file.path()?;
    let number = u32::try_from(entry.line.position(usize::MAX)? + 1).ok()?;
    let mut lines = file.hunks.iter().flat_map(|hunk| &hunk.lines);
    let line = lines.find(|line| line.new_number == Some(number))?;
    // Outside its scope a rule would claim more than a person approved, but the remark may be right.
    let rule = entry
        .rule
        .and_then(|number| number.position(part.rules.len()));
    let rule = rule.map(|position| part.rules[position]);
    Some(Finding {
        rule: rule.filter(|doc| Matcher::new(&doc.scope).covers(&composed(path))),
        path,
        line,
        change: entry.change,
        confidence: entry.confidence,
    })
}
