//! A folder of committed rules, and what an export does to it.

use std::{
    collections::{HashMap, HashSet},
    io,
    path::Path,
};

use proto::{
    Result,
    calls::{ExportPlan, Problem},
    ids::KnowledgeId,
};
use rayon::prelude::*;

use super::{SharedRule, file, rule::is_same_text};
use crate::text::{ParseError, composed};

pub const MAX_FILE_BYTES: u64 = 100 << 10;
pub const MAX_LINKS: usize = 5;

#[derive(Debug, Default)]
pub struct Folder {
    /// Each rule with its file's path.
    pub rules: Vec<(String, SharedRule)>,
    /// The files that cannot be read as a rule.
    pub problems: Vec<Problem>,
}

impl Folder {
    pub fn parse(files: impl IntoIterator<Item = (String, io::Result<Vec<u8>>)>) -> Self {
        let mut folder = Self::default();
        let mut copies: HashMap<KnowledgeId, usize> = HashMap::new();
        let parsed = Vec::from_iter(files).into_par_iter().map(|(path, bytes)| {
            let bytes = bytes.map_err(ParseError::from);
            (bytes.and_then(|bytes| file::parse(&path, &bytes)), path)
        });
        for (rule, path) in parsed.collect::<Vec<_>>() {
            match rule {
                Ok(rule) => {
                    *copies.entry(rule.id.clone()).or_default() += 1;
                    folder.rules.push((path, rule));
                }
                Err(error) => folder.problems.push(error.in_file(Path::new(&path))),
            }
        }
        // Nothing tells a copy from its original.
        let copied = folder
            .rules
            .extract_if(.., |(_, rule)| copies[&rule.id] > 1);
        folder.problems.extend(copied.map(|(path, _)| Problem {
            path,
            line: None,
            message:
                "another file has its id or its name; in a copy, delete the `id` line".to_owned(),
        }));
        folder
    }

    /// `own_id` gives the id that this home has for a file's rule, and `earlier` all the versions
    /// of that rule which this home may replace or remove.
    pub fn plan(
        &self,
        active: &[SharedRule],
        own_id: impl Fn(&KnowledgeId) -> Result<KnowledgeId>,
        earlier: impl Fn(&KnowledgeId) -> Result<Vec<SharedRule>>,
    ) -> Result<ExportPlan> {
        let mut plan = ExportPlan {
            has_earlier: !self.rules.is_empty(),
            ..ExportPlan::default()
        };
        let mut names = Names(self.rules.iter().map(|(path, _)| folded(path)).collect());
        let ours: HashMap<_, _> = active.iter().map(|it| (&it.id, it)).collect();
        let mut present = HashSet::new();
        for (path, theirs) in &self.rules {
            let id = own_id(&theirs.id)?;
            let rule = ours.get(&id);
            if rule.is_some_and(|rule| rule.says_the_same_as(theirs)) {
                plan.rules += 1;
                plan.files.insert(path.clone(), None);
            } else if !earlier(&id)?.iter().any(|it| it.says_the_same_as(theirs)) {
                plan.kept += 1;
                plan.files.insert(path.clone(), None);
            } else if let Some(rule) = rule {
                let mut new_path = path.clone();
                if file::stem_for(&rule.sentence) != file::stem_for(&theirs.sentence) {
                    plan.removals.push(path.clone());
                    new_path = names.take(Path::new(path).parent(), &rule.sentence);
                }
                plan.rules += 1;
                plan.files.insert(new_path, Some(rewritten(theirs, rule)));
            } else {
                plan.removals.push(path.clone());
            }
            present.insert(id);
        }

        for rule in active {
            if present.contains(&rule.id) || self.states(rule, &names, &plan) {
                continue;
            }
            plan.rules += 1;
            let path = names.take(None, &rule.sentence);
            plan.files.insert(path, Some(file::render(rule)));
        }
        Ok(plan)
    }

    /// Whether a file that stays has the sentence and the scope of `rule`, as when two people have
    /// imported the same instructions.
    fn states(&self, rule: &SharedRule, names: &Names, plan: &ExportPlan) -> bool {
        let usual_name = format!("{}.md", file::stem_for(&rule.sentence));
        names.0.contains(&usual_name)
            && self.rules.iter().any(|(path, theirs)| {
                plan.files.get(path) == Some(&None)
                    && theirs.scope == rule.scope
                    && is_same_text(&theirs.sentence, &rule.sentence)
            })
    }
}

/// A file keeps its id and its links, so that its history shows only what somebody changed.
fn rewritten(theirs: &SharedRule, ours: &SharedRule) -> String {
    let mut links = theirs.links.clone();
    let new = ours.links.iter().filter(|it| !theirs.links.contains(it));
    links.extend(new.take(MAX_LINKS.saturating_sub(links.len())).cloned());
    file::render(&SharedRule {
        id: theirs.id.clone(),
        pull_requests: theirs.pull_requests.max(ours.pull_requests),
        links,
        ..ours.clone()
    })
}

/// The paths that are taken, as a Mac compares them.
struct Names(HashSet<String>);

impl Names {
    fn take(&mut self, folder: Option<&Path>, sentence: &str) -> String {
        let stem = folder
            .unwrap_or(Path::new(""))
            .join(file::stem_for(sentence));
        let stem = stem.display();
        let mut path = format!("{stem}.md");
        let mut number = 1;
        while !self.0.insert(folded(&path)) {
            number += 1;
            path = format!("{stem}-{number}.md");
        }
        path
    }
}

fn folded(path: &str) -> String {
    composed(path).to_lowercase()
}
