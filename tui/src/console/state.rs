//! What the console shows. It knows nothing of the terminal or the daemon.

use std::collections::BTreeMap;

use proto::{
    RepoName,
    calls::{DaemonStatus, Inbox, ItemKey, ItemView, Kind, Row},
    ids::KnowledgeId,
};
use ratatui_textarea::TextArea;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tab {
    Inbox,
    Rules,
    Status,
}

pub enum Overlay {
    Help,
    Search,
    Editor(Box<Editor>),
    Picker(Picker),
}

pub struct Editor {
    /// As it was when editing began, which is the version that the edit is of.
    pub row: Row,
    pub original: String,
    pub area: TextArea<'static>,
    /// Whether leaving has been asked for once already.
    pub is_leaving: bool,
}

pub struct Picker {
    pub title: &'static str,
    pub choices: Vec<(String, Choice)>,
    pub query: String,
    pub cursor: usize,
}

#[derive(Clone)]
pub enum Choice {
    MergeTarget(Box<Row>, KnowledgeId),
    Repository(RepoName),
}

impl Picker {
    pub fn matching(&self) -> impl Iterator<Item = &(String, Choice)> {
        self.choices
            .iter()
            .filter(|(label, _)| has_words(label, &self.query))
    }
}

pub struct State {
    pub inbox: Inbox,
    pub status: DaemonStatus,
    pub tab: Tab,
    /// Positions in the tab's list, after search, filter and skipping.
    visible: Vec<usize>,
    pub cursor: usize,
    /// The details of the selected row, once they have been fetched.
    pub item: Option<ItemView>,
    pub scroll: u16,
    pub query: String,
    pub filter: Option<Kind>,
    /// Each as it was when it was marked.
    pub marked: BTreeMap<ItemKey, Row>,
    pub skipped: Vec<ItemKey>,
    pub overlay: Option<Overlay>,
    pub notice: Option<String>,
    /// The selection changed under the person's eyes, so their next key may be meant for what was there.
    pub is_unseen: bool,
}

impl State {
    pub fn new(inbox: Inbox) -> Self {
        let mut state = Self {
            inbox,
            status: DaemonStatus::default(),
            tab: Tab::Inbox,
            visible: Vec::new(),
            cursor: 0,
            item: None,
            scroll: 0,
            query: String::new(),
            filter: None,
            marked: BTreeMap::new(),
            skipped: Vec::new(),
            overlay: None,
            notice: None,
            is_unseen: false,
        };
        state.arrange();
        state
    }

    pub fn all_rows(&self) -> &[Row] {
        match self.tab {
            Tab::Inbox => &self.inbox.waiting,
            Tab::Rules => &self.inbox.rules,
            Tab::Status => &[],
        }
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = &Row> {
        self.visible
            .iter()
            .map(|position| &self.all_rows()[*position])
    }

    pub fn selected(&self) -> Option<&Row> {
        self.visible
            .get(self.cursor)
            .map(|position| &self.all_rows()[*position])
    }

    /// The details, if they are those of the selected row as it is listed.
    pub fn shown(&self) -> Option<&ItemView> {
        self.item.as_ref().filter(|item| {
            self.selected()
                .is_some_and(|row| (&row.key, &row.stamp) == (&item.row.key, &item.row.stamp))
        })
    }

    /// Applies search, filter and skipping anew.
    pub fn arrange(&mut self) {
        let rows = self.all_rows();
        let is_wanted = |row: &Row| {
            self.filter.is_none_or(|kind| kind == row.kind) && has_words(&row.title, &self.query)
        };
        let mut visible: Vec<usize> = (0..rows.len())
            .filter(|position| is_wanted(&rows[*position]))
            .collect();
        if self.tab == Tab::Inbox {
            visible.sort_by_cached_key(|position| {
                self.skipped
                    .iter()
                    .position(|key| *key == rows[*position].key)
            });
        }
        self.visible = visible;
        self.move_by(0);
    }

    pub fn move_by(&mut self, steps: isize) {
        self.cursor = self
            .cursor
            .saturating_add_signed(steps)
            .min(self.visible.len().saturating_sub(1));
        if steps != 0 {
            (self.scroll, self.is_unseen) = (0, false);
        }
    }

    /// Takes a newer inbox and keeps the selection on its item. Says whether that item is still the same.
    pub fn replace(&mut self, inbox: Inbox) -> bool {
        let before = self.selected().cloned();
        self.inbox = inbox;
        self.arrange();
        let position = before
            .as_ref()
            .and_then(|before| self.rows().position(|row| row.key == before.key));
        self.cursor = position.unwrap_or(self.cursor);
        let is_same = before.is_none_or(|before| {
            position.is_some() && self.selected().is_some_and(|row| row.stamp == before.stamp)
        });
        self.scroll = if is_same { self.scroll } else { 0 };
        is_same
    }

    /// Like [`Self::replace`], for a change that the person did not make.
    pub fn follow(&mut self, inbox: Inbox) {
        let (old, new) = (&self.inbox.version, &inbox.version);
        if inbox.repo == self.inbox.repo && (old.daemon != new.daemon || old.changes < new.changes)
        {
            if !self.replace(inbox) {
                self.is_unseen = true;
                self.notice = Some("The selected item has just changed.".to_owned());
            }
            self.item = None;
        }
    }

    pub fn select(&mut self, key: &ItemKey) {
        let position = self.rows().position(|row| row.key == *key);
        self.cursor = position.unwrap_or(self.cursor);
    }
}

fn has_words(text: &str, query: &str) -> bool {
    query.is_empty() || {
        let text = text.to_lowercase();
        query
            .to_lowercase()
            .split_whitespace()
            .all(|word| text.contains(word))
    }
}
