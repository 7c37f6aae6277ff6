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
    model::{
        convention::{DropReason, WriteUpBatch},
        scope,
    },
    text::secrets,
};

pub const INSTRUCTIONS: &str = include_str!("prompts/write_up.md");
pub const SCHEMA: &str = include_str!("prompts/write_up.schema.json");
/// So many threads are shown whole, the first of them with the code before it. The others are brief.
const WHOLE_THREADS: usize = 3;
const MAX_THREADS: usize = 80;
const MAX_PLACES: usize = 6;

/// Puts the clearest thread of each pull request first.
pub fn clearest_first(threads: &mut [(ThreadId, Discussion)]) {
    threads.sort_by_key(|(_, thread)| Reverse((thread.clarity(), thread.pr_number)));
    let mut seen = BTreeSet::new();
    threads.sort_by_cached_key(|(_, thread)| !seen.insert(thread.pr_number));
}

/// One convention as the prompt shows it.
pub struct Section {
    pub text: String,
    /// The threads that it shows, in the order of their numbers.
    pub threads: Vec<ThreadId>,
}

impl Section {
    /// Shows as many `threads` as fit in `room` bytes, and at least one. `paths` are those of all.
    pub fn new(
        convention: &Known,
        paths: &[&str],
        threads: &[(ThreadId, Discussion)],
        last_error: Option<&str>,
        room: usize,
    ) -> Self {
        let mut text = format!(
            "\n## {}. {}\nPull requests that were asked: {}.",
            convention.number, convention.text, convention.pull_requests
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
        let mut shown = Vec::new();
        for (number, (id, thread)) in (1..=MAX_THREADS).zip(threads) {
            let line = if number <= WHOLE_THREADS {
                thread.digest()
            } else {
                thread.brief()
            };
            let mut line = format!("Thread {number}: {}\n", line.unwrap_or_default());
            if number == 1 {
                line.insert_str(0, &thread.context());
            } else if text.len() + line.len() > room {
                break;
            }
            text.push_str(&line);
            shown.push(id.clone());
        }
        Self {
            text,
            threads: shown,
        }
    }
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

pub fn prompt(known: &[Known], sections: &[Section]) -> Prompt {
    let mut data = known::render(known) + "\n# To write up\n";
    data.extend(sections.iter().map(|section| section.text.as_str()));
    Prompt::new(INSTRUCTIONS, data, SCHEMA)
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

/// A write-up's answer.
#[derive(Debug, Default)]
pub struct WrittenUp {
    pub splits: Vec<Split>,
    /// These include one for each split.
    pub verdicts: Verdicts,
}

/// Threads that ask for something else than the rest of their convention.
#[derive(Debug, PartialEq)]
pub struct Split {
    pub from: KnowledgeId,
    /// The id of the convention that they become.
    pub id: KnowledgeId,
    pub threads: Vec<ThreadId>,
    /// The threads that stay with the rest in any case.
    pub kept: Vec<ThreadId>,
}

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

#[serde_as]
#[derive(Deserialize)]
struct Numbered {
    number: Number,
    #[serde_as(as = "DefaultOnError")]
    #[serde(default)]
    threads: Vec<Number>,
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

/// Reads one verdict for each convention of the `batch`. A further entry for one is a split.
pub fn read(
    answer: &str,
    batch: &WriteUpBatch,
    mut new_id: impl FnMut() -> KnowledgeId,
) -> Result<WrittenUp, InvalidAnswer> {
    let numbered = batch.numbered();
    let mut entries = Vec::new();
    for raw in answer::entries(answer, "rules")? {
        if let Ok(entry) = answer::parse::<Numbered>(raw)
            && let Some(position) = entry.number.position(numbered.len())
        {
            entries.push((&numbered[position], entry.threads, raw));
        }
    }

    let mut written = WrittenUp::default();
    for (position, id) in batch.conventions.iter().enumerate() {
        let shown = batch.threads.get(position).map_or(&[][..], Vec::as_slice);
        let named = |numbers: &[Number]| -> Vec<ThreadId> {
            let positions = numbers.iter().filter_map(|it| it.position(shown.len()));
            positions.map(|position| shown[position].clone()).collect()
        };
        let mut own = entries.iter().filter(|(other, ..)| *other == id);
        let Some((_, kept, first)) = own.next() else {
            let missing = Err("the answer has no entry for it".into());
            written.verdicts.push((id.clone(), missing));
            continue;
        };
        written
            .verdicts
            .push((id.clone(), verdict(first, id, &numbered)));
        for (_, numbers, raw) in own {
            // The threads of an entry that cannot be used stay where they are.
            let Ok(verdict) = verdict(raw, id, &numbered) else {
                continue;
            };
            let split = Split {
                from: id.clone(),
                id: new_id(),
                threads: named(numbers),
                kept: named(kept),
            };
            written.verdicts.push((split.id.clone(), Ok(verdict)));
            written.splits.push(split);
        }
    }
    Ok(written)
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
        let batch = WriteUpBatch {
            known: vec![1.into(), 2.into(), 3.into()],
            conventions: vec![3.into()],
            threads: Vec::new(),
        };
        let answer = json!({"rules": [entry]}).to_string();
        read(&answer, &batch, || 9.into())
            .unwrap()
            .verdicts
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
