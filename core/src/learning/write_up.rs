//! The write-up: a convention and its clearest threads become a rule, or are dropped.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use proto::{
    bounded::Text,
    ids::{Glob, KnowledgeId, Language, ThreadId},
    vocabulary::{Category, Severity},
};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_with::{DefaultOnError, VecSkipError, serde_as};

use super::{
    InvalidAnswer, Prompt,
    answer::{self, Number},
    digest::Discussion,
    known::{self, Known},
    one_line,
};
use crate::{
    model::{convention::DropReason, scope},
    text::secrets,
};

pub const INSTRUCTIONS: &str = include_str!("prompts/write_up.md");
pub const SCHEMA: &str = include_str!("prompts/write_up.schema.json");
const WHOLE_THREADS: usize = 3;
const DIGESTED_THREADS: usize = 3;
const MAX_PLACES: usize = 8;

/// The threads to show for a convention, clearest first, each from another pull request.
pub fn clearest(mut threads: Vec<(ThreadId, Discussion)>) -> Vec<(ThreadId, Discussion)> {
    threads.sort_by_key(|(_, thread)| Reverse((thread.clarity(), thread.pr_number)));
    let mut seen = BTreeSet::new();
    threads.retain(|(_, thread)| seen.insert(thread.pr_number));
    threads.truncate(WHOLE_THREADS + DIGESTED_THREADS);
    threads
}

/// One convention as the prompt shows it, without its number. `paths` are those of all its
/// threads, and `shown` is what [`clearest`] chose.
pub fn section(
    convention: &Known,
    paths: &[&str],
    shown: &[Discussion],
    last_error: Option<&str>,
) -> String {
    let mut text = format!(
        "{}\nPull requests that were asked: {}.",
        convention.text, convention.pull_requests
    );
    if !paths.is_empty() {
        text.push_str(&format!(" Files: {}", places(paths)));
    }
    text.push('\n');
    if let Some(error) = last_error {
        text.push_str(&format!(
            "Your last entry for it could not be used: {error}.\n"
        ));
    }
    for (position, thread) in shown.iter().enumerate() {
        if position < WHOLE_THREADS {
            text.push_str(&thread.transcript());
        } else if let Some(digest) = thread.digest() {
            text.push_str(&format!("- {digest}\n"));
        }
    }
    text
}

/// The paths as folders and extensions, most frequent first: `src/db/*.rs (3), Makefile`.
fn places(paths: &[&str]) -> String {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for path in paths {
        let name_start = path.rfind('/').map_or(0, |slash| slash + 1);
        let place = match path[name_start..].rsplit_once('.') {
            Some((stem, extension)) if !stem.is_empty() => {
                format!("{}*.{extension}", &path[..name_start])
            }
            _ => (*path).to_owned(),
        };
        *counts.entry(one_line(&place, 120)).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    let mut listed = Vec::new();
    for (place, count) in counts.iter().take(MAX_PLACES) {
        listed.push(format!("{place} ({count})"));
    }
    if counts.len() > MAX_PLACES {
        listed.push(format!("and {} more places", counts.len() - MAX_PLACES));
    }
    listed.join(", ")
}

/// The sections are numbered on from the known conventions, so that an answer can name either.
pub fn prompt(known: &[Known], sections: &[String]) -> Prompt {
    let mut data = known::render(known) + "\n# To write up\n";
    for (number, section) in (known.len() + 1..).zip(sections) {
        data.push_str(&format!("\n## {number}. {section}"));
    }
    Prompt {
        instructions: INSTRUCTIONS,
        data,
        schema: SCHEMA,
    }
}

/// What the model made of one convention.
#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Rule {
        rule: Box<WrittenRule>,
        relative: Option<Relative>,
    },
    SameAs(KnowledgeId),
    Dropped(DropReason),
}

/// Another rule that a new one is shown beside.
#[derive(Debug, Clone, PartialEq)]
pub enum Relative {
    Overlaps(KnowledgeId),
    Contradicts(KnowledgeId),
}

impl Relative {
    pub fn id(&self) -> &KnowledgeId {
        match self {
            Self::Overlaps(id) | Self::Contradicts(id) => id,
        }
    }
}

/// The verdict on each convention of a batch, or why there is none.
pub type Verdicts = Vec<(KnowledgeId, Result<Verdict, InvalidAnswer>)>;

/// A rule as the model wrote it. A faulty example or trigger is left out and spoils nothing else.
#[serde_as]
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct WrittenRule {
    pub rule: Text<600>,
    pub reason: Text<2000>,
    #[serde_as(as = "DefaultOnError")]
    #[serde(default)]
    pub particular: bool,
    pub severity: Severity,
    pub category: Category,
    pub scope: Vec<Glob>,
    #[serde_as(as = "DefaultOnError<VecSkipError<_>>")]
    #[serde(default)]
    pub triggers: Vec<String>,
    #[serde_as(as = "DefaultOnError")]
    #[serde(default)]
    pub example: Option<Example>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Example {
    pub language: Language,
    pub code: Text<4000>,
}

#[derive(Deserialize)]
struct Numbered {
    number: Number,
}

#[derive(Deserialize)]
struct Entry {
    verdict: VerdictWord,
    same_as: Option<Number>,
    contradicts: Option<Number>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum VerdictWord {
    Rule,
    Same,
    Declined,
    Platitude,
    OneOff,
}

/// Reads one verdict for each of the `asked` conventions of a prompt that also listed the `known`.
pub fn read(
    answer: &str,
    known: &[KnowledgeId],
    asked: &[KnowledgeId],
) -> Result<Verdicts, InvalidAnswer> {
    let numbered = [known, asked].concat();
    let unanswered = |id: &KnowledgeId| (id.clone(), Err("the answer has no entry for it".into()));
    let mut verdicts: Verdicts = asked.iter().map(unanswered).collect();
    for entry in answer::entries(answer, "rules")? {
        let position = answer::parse(entry)
            .ok()
            .and_then(|entry: Numbered| entry.number.position(numbered.len()));
        if let Some(position) = position.filter(|position| *position >= known.len()) {
            verdicts[position - known.len()].1 = verdict(entry, &numbered[position], &numbered);
        }
    }
    Ok(verdicts)
}

/// Where `same_as` leads from `start`, when the convention that it names is itself the same as
/// another.
pub fn last_twin<'a>(start: &'a KnowledgeId, verdicts: &'a Verdicts) -> &'a KnowledgeId {
    let mut current = start;
    // The bound ends a circle of twins.
    for _ in verdicts {
        match verdicts.iter().find(|(id, _)| id == current) {
            Some((_, Ok(Verdict::SameAs(next)))) => current = next,
            _ => return current,
        }
    }
    start
}

fn verdict(
    raw: &RawValue,
    own_id: &KnowledgeId,
    numbered: &[KnowledgeId],
) -> Result<Verdict, InvalidAnswer> {
    let entry: Entry = answer::parse(raw)?;
    let another = |number: Option<Number>| {
        let id = &numbered[number?.position(numbered.len())?];
        (id != own_id).then(|| id.clone())
    };
    match entry.verdict {
        VerdictWord::Declined => Ok(Verdict::Dropped(DropReason::Declined)),
        VerdictWord::Platitude => Ok(Verdict::Dropped(DropReason::Platitude)),
        VerdictWord::OneOff => Ok(Verdict::Dropped(DropReason::OneOff)),
        VerdictWord::Same => another(entry.same_as)
            .map(Verdict::SameAs)
            .ok_or_else(|| "`same_as` is not the number of another convention".into()),
        VerdictWord::Rule => {
            let rule: WrittenRule = answer::parse(raw)?;
            check(&rule)?;
            Ok(Verdict::Rule {
                rule: Box::new(rule),
                relative: another(entry.contradicts).map(Relative::Contradicts),
            })
        }
    }
}

fn check(rule: &WrittenRule) -> Result<(), InvalidAnswer> {
    if rule.rule.trim().is_empty() {
        return Err("`rule` is blank".into());
    }
    if scope::check(&rule.scope).is_err() {
        return Err("`scope` has too many globs, or one that is nested too deeply".into());
    }
    let code = rule.example.as_ref().map(|example| &example.code);
    if !secrets::scan(&(&rule.rule, &rule.reason, &rule.triggers, code)).is_empty() {
        return Err("it holds what looks like a credential".into());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read_one(changes: Value) -> Result<Verdict, InvalidAnswer> {
        let mut entry = json!({"number": 3, "verdict": "rule", "rule": "Use `Cents`.", "reason": "Floats round.",
            "severity": "must", "category": "other", "scope": ["src/**"]});
        entry
            .as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        read(
            &json!({"rules": [entry]}).to_string(),
            &[1.into(), 2.into()],
            &[3.into()],
        )
        .unwrap()
        .remove(0)
        .1
    }

    #[test]
    fn each_fault_of_an_entry_is_named() {
        let secret = format!("ghp_{}", "A1".repeat(12));
        for (changes, expected) in [
            (json!({"number": 1}), "the answer has no entry for it"),
            (
                json!({"verdict": "maybe"}),
                "`verdict` is not as the instructions ask",
            ),
            (
                json!({"severity": "high"}),
                "`severity` is not as the instructions ask",
            ),
            (json!({"rule": " "}), "`rule` is blank"),
            (
                json!({"reason": secret}),
                "it holds what looks like a credential",
            ),
            (
                json!({"verdict": "same", "same_as": 3}),
                "`same_as` is not the number of another convention",
            ),
            (
                json!({"verdict": "same", "same_as": 4}),
                "`same_as` is not the number of another convention",
            ),
        ] {
            assert_eq!(read_one(changes), Err(expected.into()));
        }
    }

    #[test]
    fn a_faulty_extra_is_left_out() {
        let extras = json!({"triggers": ["f64", 5], "example": {"language": "C ++", "code": "x"}, "contradicts": 2});
        let Ok(Verdict::Rule { rule, relative }) = read_one(extras) else {
            panic!("the rule was refused");
        };
        assert_eq!(rule.triggers, ["f64"]);
        assert_eq!(rule.example, None);
        assert_eq!(relative, Some(Relative::Contradicts(2.into())));
    }

    #[test]
    fn a_chain_of_twins_ends_at_its_last_and_a_circle_where_it_began() {
        let same = |id: u128, other: u128| (id.into(), Ok(Verdict::SameAs(other.into())));
        let verdicts = vec![same(1, 2), same(2, 9), same(3, 4), same(4, 3)];
        assert_eq!(last_twin(&1.into(), &verdicts), &9.into());
        assert_eq!(last_twin(&4.into(), &verdicts), &4.into());
    }

    #[test]
    fn places_are_folded_by_folder_and_extension() {
        let paths = ["Makefile", "src/db/a.rs", "src/db/b.rs", "ci/.env"];
        assert_eq!(places(&paths), "src/db/*.rs (2), Makefile (1), ci/.env (1)");
    }
}
