//! A list that the person narrows by typing and then chooses from.

use proto::{
    RepoName,
    calls::{ItemKey, ItemView, Kind, Row},
    ids::KnowledgeId,
};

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
    pub choice: Choice,
}

#[derive(Clone)]
pub enum Choice {
    Merge {
        source: Box<Row>,
        target: KnowledgeId,
    },
    Repository(RepoName),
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
            choice: Choice::Repository(name),
        });
        Self::new("Repository", entries.collect())
    }

    /// Offers the active and proposed rules that `item` could be merged into, similar ones first.
    pub fn of_merge_targets(item: &ItemView, rules: &[Row]) -> Self {
        let mut targets = Vec::new();
        for row in rules {
            if let ItemKey::Rule(id) = &row.key
                && matches!(row.kind, Kind::Active | Kind::Candidate)
                && row.key != item.row.key
            {
                targets.push((id, row));
            }
        }
        targets.sort_by_key(|(id, _)| {
            let rank = item.relatives.iter().position(|similar| similar.id == **id);
            rank.unwrap_or(usize::MAX)
        });
        let entries = targets.into_iter().map(|(id, row)| Entry {
            label: format!("{:10}{}", row.kind, one_line(&row.title)),
            choice: Choice::Merge {
                source: Box::new(item.row.clone()),
                target: id.clone(),
            },
        });
        Self::new("Merge into", entries.collect())
    }

    pub fn matching(&self) -> impl Iterator<Item = &Entry> {
        self.entries
            .iter()
            .filter(|entry| matches_query(&entry.label, &self.query))
    }

    pub fn chosen(&self) -> Option<Choice> {
        let entry = self.matching().nth(self.cursor)?;
        Some(entry.choice.clone())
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
