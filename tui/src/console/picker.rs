//! A list that the person narrows by typing and then chooses from.

use proto::{
    RepoName,
    calls::{ItemKey, ItemView, Judgement, Kind, Row},
    ids::KnowledgeId,
};

use super::input::Effect;
use crate::sanitize::one_line;

pub struct Picker {
    pub title: &'static str,
    entries: Vec<Entry>,
    pub query: String,
    /// A position among the entries that match the query.
    pub cursor: usize,
}

pub struct Entry {
    pub label: String,
    effect: Effect,
}

impl Picker {
    fn new(title: &'static str, entries: Vec<Entry>) -> Self {
        Self {
            title,
            entries,
            query: String::new(),
            cursor: 0,
        }
    }

    pub fn of_repositories(names: impl Iterator<Item = RepoName>) -> Self {
        let entries = names.map(|name| Entry {
            label: name.to_string(),
            effect: Effect::SwitchRepository(name),
        });
        Self::new("Repository", entries.collect())
    }

    /// Offers the active and proposed rules that `item` could be merged into.
    pub fn of_merge_targets(item: &ItemView, rules: &[Row]) -> Self {
        let entries = other_rules(item, rules, &[Kind::Active, Kind::Candidate])
            .map(|(id, row)| entry(item, row, Judgement::MergeInto(id.clone())));
        Self::new("Merge into", entries.collect())
    }

    /// Offers the active rules that `item` could replace.
    pub fn of_replaceable_rules(item: &ItemView, rules: &[Row]) -> Self {
        let entries = other_rules(item, rules, &[Kind::Active])
            .map(|(_, row)| entry(item, row, Judgement::Replace(row.seen())));
        Self::new("Approve it, and retire", entries.collect())
    }

    pub fn move_cursor(&mut self, steps: isize) {
        let last = self.matching().count().saturating_sub(1);
        self.cursor = self.cursor.saturating_add_signed(steps).min(last);
    }

    pub fn matching(&self) -> impl Iterator<Item = &Entry> {
        self.entries
            .iter()
            .filter(|entry| matches_query(&entry.label, &self.query))
    }

    pub fn chosen(&self) -> Option<Effect> {
        let entry = self.matching().nth(self.cursor)?;
        Some(entry.effect.clone())
    }
}

/// The other rules of these kinds. Those that contradict or resemble `item` come first.
fn other_rules<'a>(
    item: &ItemView,
    rules: &'a [Row],
    kinds: &[Kind],
) -> impl Iterator<Item = (&'a KnowledgeId, &'a Row)> + use<'a> {
    let mut others = Vec::new();
    for row in rules {
        if let ItemKey::Rule(id) = &row.key
            && kinds.contains(&row.kind)
            && row.key != item.row.key
        {
            others.push((id, row));
        }
    }
    others.sort_by_key(|(id, row)| {
        let rank = item.relatives.iter().position(|similar| similar.id == **id);
        (rank.unwrap_or(usize::MAX), row.kind != Kind::Active)
    });
    others.into_iter()
}

fn entry(item: &ItemView, other: &Row, judgement: Judgement) -> Entry {
    Entry {
        label: format!("{:10}{}", other.kind, one_line(&other.current.rule)),
        effect: Effect::Decide(vec![item.row.clone()], judgement),
    }
}

/// Whether `text` holds every word of `query`, in any case.
pub fn matches_query(text: &str, query: &str) -> bool {
    if query.is_empty() {
        return true;
    }
    let text = text.to_lowercase();
    query
        .to_lowercase()
        .split_whitespace()
        .all(|word| text.contains(word))
}
