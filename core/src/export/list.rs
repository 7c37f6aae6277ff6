//! An export for an agent or a review bot: the most requested rules first, as far as they fit.

use std::collections::{BTreeMap, HashMap, HashSet};

use proto::{Code, Error, Result, calls::ExportPlan, export::Format};

use super::{
    Item, SharedRule, layout,
    seal::{self, Seal, Sealed},
};
use crate::text::unify_line_ends;

/// Prettier rewrites the code in fences, which would change an approved example and break the seal.
const KEEP_EXAMPLES: &str = "<!-- prettier-ignore -->\n";

/// The files of the folder that have a name of the format's, with their text.
pub type Documents = BTreeMap<String, String>;

pub struct Export<'a> {
    pub format: Format,
    pub documents: &'a Documents,
    /// The most requested comes first.
    pub active: &'a [SharedRule],
    pub top: Option<usize>,
    /// Whether the earlier export's `top` stands in for a missing one.
    pub keeps_top: bool,
}

/// An item in its file.
#[derive(Clone)]
struct Entry {
    file: String,
    head: String,
    item: Item,
}

impl Entry {
    fn content(&self) -> (String, String) {
        (self.file.clone(), self.item.content())
    }
}

/// One of our rules, in the two lengths that it may have.
struct Ours<'a> {
    rule: &'a SharedRule,
    whole: Entry,
    short: Entry,
}

/// Somebody else's rule. It keeps its place behind the last of ours that it followed.
struct Kept {
    entry: Entry,
    after: Option<usize>,
}

impl Export<'_> {
    /// `earlier` gives every version of a rule that this home may take out of an export.
    pub fn plan(&self, earlier: impl FnOnce() -> Result<Vec<SharedRule>>) -> Result<ExportPlan> {
        let (before, earlier_top) = self.read()?;
        let top = self.top.or(earlier_top.filter(|_| self.keeps_top));
        let mut ours: Vec<Ours> = Vec::new();
        for rule in self.active {
            let [whole, short] = self.entries(rule);
            ours.push(Ours { rule, whole, short });
        }
        let kept = self.others_among(&before, &ours, earlier)?;
        // A wording that this home has never had is a colleague's edit, which ours must not undo.
        let edited: HashSet<_> = kept.iter().map(|it| &it.entry.item.tag).collect();
        let mut wanted = Vec::from_iter(ours.iter().enumerate());
        wanted.retain(|(_, it)| !edited.contains(&it.whole.item.tag));
        let most = top.map_or(wanted.len(), |top| top.min(wanted.len()));

        // Reach comes before depth: the last rules lose their detail, and only then their place.
        let with = |count: usize, whole_count: usize| {
            let chosen = wanted[..count].iter().enumerate();
            let chosen = chosen.map(|(place, (position, it))| {
                let entry = if place < whole_count {
                    &it.whole
                } else {
                    &it.short
                };
                (Some(*position), entry)
            });
            let kept = kept.iter().map(|it| (it.after, &it.entry));
            let mut all = Vec::from_iter(chosen.chain(kept));
            all.sort_by_key(|(position, _)| *position);
            Vec::from_iter(all.into_iter().map(|(_, entry)| entry))
        };
        let fits = |count, whole_count| {
            let files = self.render(&with(count, whole_count), top);
            files.values().all(|text| layout::fits(self.format, text))
        };
        let count = largest(most, |count| fits(count, 0));
        let whole_count = largest(count, |whole_count| fits(count, whole_count));
        let entries = with(count, whole_count);

        let shortened = wanted[whole_count..count].iter();
        let left_out = wanted[count..].iter();
        let mut plan = ExportPlan {
            has_earlier: self.documents.values().any(|text| seal::is_in(text)),
            top,
            rules: count,
            kept: kept.len(),
            shortened: shortened
                .filter(|(_, it)| !it.rule.detail.is_empty())
                .count(),
            left_out: left_out.map(|(_, it)| it.rule.sentence.clone()).collect(),
            is_too_long: !fits(count, whole_count),
            ..ExportPlan::default()
        };
        let mut changed = changed_files(&before, &entries);
        for (name, text) in self.render(&entries, top) {
            let present = self.documents.get(&name);
            let is_sealed = present.is_some_and(|text| seal::is_in(text));
            if present.is_some() && !is_sealed && self.format.shared_file().is_none() {
                return Err(edited_by_hand(&name));
            }
            let is_outdated = changed.remove(&name) || !is_sealed || top != earlier_top;
            plan.files.insert(name, is_outdated.then_some(text));
        }
        plan.removals.extend(changed);
        plan.removals.sort();
        Ok(plan)
    }

    /// The earlier export with its `top`. It is an error if any of it was edited.
    fn read(&self) -> Result<(Vec<Entry>, Option<usize>)> {
        let (mut entries, mut top) = (Vec::new(), None);
        for (name, document) in self.documents {
            let document = unify_line_ends(document);
            let Some(sealed) = Sealed::find(&document).map_err(|_| edited_by_hand(name))? else {
                continue;
            };
            let head = match self.format.shared_file() {
                Some(_) => layout::head(self.format, &[]),
                None => sealed.head().to_owned(),
            };
            top = sealed.seal.top;
            entries.extend(sealed.items().into_iter().map(|item| Entry {
                file: name.clone(),
                head: head.clone(),
                item,
            }));
        }
        Ok((entries, top))
    }

    /// The rule with its detail, and without.
    fn entries(&self, rule: &SharedRule) -> [Entry; 2] {
        let sentence_alone = SharedRule {
            detail: String::new(),
            ..rule.clone()
        };
        [rule, &sentence_alone].map(|rule| Entry {
            file: layout::file_name(self.format, &rule.scope),
            head: layout::head(self.format, &rule.scope),
            item: layout::item(self.format, rule),
        })
    }

    /// The entries of the earlier export that are no version of a rule of ours.
    fn others_among(
        &self,
        before: &[Entry],
        ours: &[Ours],
        earlier: impl FnOnce() -> Result<Vec<SharedRule>>,
    ) -> Result<Vec<Kept>> {
        let mut positions = HashMap::new();
        for (position, it) in ours.iter().enumerate().filter(|_| !before.is_empty()) {
            positions.extend([&it.whole, &it.short].map(|entry| (entry.content(), position)));
        }
        let mut kept = Vec::new();
        let mut after = None;
        for entry in before {
            match positions.get(&entry.content()) {
                Some(position) => after = Some(*position),
                None => kept.push(Kept {
                    entry: entry.clone(),
                    after,
                }),
            }
        }
        if kept.is_empty() {
            return Ok(kept);
        }
        let versions = earlier()?;
        let entries = versions.iter().flat_map(|rule| self.entries(rule));
        let known: HashSet<_> = entries.map(|entry| entry.content()).collect();
        // Version 1.1 worded its items otherwise, and replaced them all, so its ids have to do.
        let ids: HashSet<_> = versions.iter().map(|rule| &rule.id).collect();
        kept.retain(|Kept { entry, .. }| match &entry.item.note {
            Some(Ok(note)) => !ids.contains(&note.id),
            _ => !known.contains(&entry.content()),
        });
        Ok(kept)
    }

    /// The whole text of each file. A shared file is written even if it has no rule.
    fn render(&self, entries: &[&Entry], top: Option<usize>) -> Documents {
        let usual_head = layout::head(self.format, &[]);
        let mut files: BTreeMap<&str, (&str, Vec<&Item>)> = BTreeMap::new();
        let shared = self.format.shared_file();
        files.extend(shared.map(|name| (name, (usual_head.as_str(), Vec::new()))));
        for Entry { file, head, item } in entries {
            files.entry(file).or_insert((head, Vec::new())).1.push(item);
        }
        let files = files.into_iter().map(|(name, (head, items))| {
            let list: String = items.iter().map(|item| item.render()).collect();
            let has_examples = list.contains("```") || list.contains("~~~");
            let comment = if has_examples { KEEP_EXAMPLES } else { "" };
            let text = format!("{head}\n{comment}{list}");
            let seal = Seal {
                tags: items.iter().map(|item| item.tag.clone()).collect(),
                top,
            };
            let text = match shared {
                Some(_) => seal.in_section(self.documents.get(name).map_or("", |it| it), &text),
                None => seal.below(&text),
            };
            (name.to_owned(), text)
        });
        files.collect()
    }
}

/// The files that will have other rules, or that version 1.1 wrote. A new order is no change.
fn changed_files(before: &[Entry], after: &[&Entry]) -> HashSet<String> {
    let old: HashSet<_> = before.iter().map(Entry::content).collect();
    let new: HashSet<_> = after.iter().map(|entry| entry.content()).collect();
    let different = old.symmetric_difference(&new).map(|(file, _)| file);
    let with_notes = before.iter().filter(|entry| entry.item.note.is_some());
    different
        .chain(with_notes.map(|entry| &entry.file))
        .cloned()
        .collect()
}

/// The largest number up to `most` for which `holds` does, or else zero.
fn largest(most: usize, holds: impl Fn(usize) -> bool) -> usize {
    if holds(most) {
        return most;
    }
    Vec::from_iter(1..most).partition_point(|number| holds(*number))
}

fn edited_by_hand(name: &str) -> Error {
    Code::CliOperationFailed
        .because(format!(
            "{name} holds text that no export wrote, and nothing was changed"
        ))
        .hint("Undo that edit, and make it in `repo-knowledge review` instead.")
}
