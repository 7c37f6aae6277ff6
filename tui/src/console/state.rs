//! What the console shows. It knows nothing of the terminal or the daemon.

use std::{
    cmp::{Ordering, Reverse},
    collections::BTreeMap,
};

use proto::{
    Error, RepoName,
    calls::{
        DaemonStatus, Doubt, ImpactReport, Inbox, ItemKey, ItemView, Judged, Kind, Row, Seen,
        Version,
    },
};

use super::{
    batch::Batch,
    form::Form,
    mouse::Spots,
    picker::{Picker, matches_query},
};
use crate::sanitize::one_line;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray)]
pub enum Tab {
    Inbox,
    Rules,
    Status,
    Report,
}

impl Tab {
    fn lists(self, row: &Row) -> bool {
        match self {
            Self::Inbox => row.kind.is_waiting(),
            Self::Rules => matches!(row.key, ItemKey::Rule(_)),
            Self::Status | Self::Report => false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub enum Order {
    /// What is doubtful first, and otherwise the daemon's own order.
    #[strum(to_string = "priority")]
    Priority,
    #[strum(to_string = "pull requests")]
    PullRequests,
    #[strum(to_string = "newest request")]
    Newest,
    #[strum(to_string = "severity")]
    Severity,
    #[strum(to_string = "place")]
    Place,
}

impl Order {
    fn compare(self, a: &Row, b: &Row) -> Ordering {
        let last_asked = |row: &Row| row.asked.as_ref().map(|asked| asked.end().millis());
        match self {
            Self::Priority => Ordering::Equal,
            Self::PullRequests => b.pull_requests.cmp(&a.pull_requests),
            Self::Newest => last_asked(b).cmp(&last_asked(a)),
            Self::Severity => a.current.severity.cmp(&b.current.severity),
            Self::Place => {
                let by_presence = a.asked_in.is_empty().cmp(&b.asked_in.is_empty());
                by_presence.then(a.asked_in.first().cmp(&b.asked_in.first()))
            }
        }
    }
}

/// Something that takes all keys while it is open.
pub enum Overlay {
    Help { scroll: u16 },
    Search,
    Form(Box<Form>),
    Picker(Picker),
    Batch(Batch),
}

/// Which pane has the window to itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray)]
pub enum Zoom {
    Off,
    Details,
    List,
}

/// A message that is shown until the next key.
pub enum Notice {
    Done { outcome: String, subject: String },
    Remark(String),
    Problem(String),
}

/// The thread of the details that keys apply to. Drawing keeps it on a thread that is in view.
#[derive(Default)]
pub struct ThreadCursor {
    pub position: usize,
    /// Whether the details are to scroll to it.
    pub is_wanted: bool,
    pub is_in_view: bool,
    /// Whether the details have scrolled as far as it, so that the next thread is the one after.
    pub is_reached: bool,
}

pub struct State {
    pub repo: RepoName,
    pub version: Version,
    /// What waits, in the order of the daemon, and then the settled rules.
    pub rows: Vec<Row>,
    pub status: DaemonStatus,
    /// This is fetched each time that its tab is opened, since it takes a moment to count.
    pub impact: Option<proto::Result<ImpactReport>>,
    pub tab: Tab,
    /// The positions of the tab's rows that search and filter leave, in the order shown.
    visible: Vec<usize>,
    /// A position in `visible`.
    pub cursor: usize,
    /// The position in `visible` at which the drawn list begins.
    pub first_row: usize,
    /// The details that were fetched last. They may be of a row that is no longer selected.
    pub item: Option<ItemView>,
    /// How many lines of the details are scrolled out of view.
    pub scroll: u16,
    pub thread: ThreadCursor,
    pub zoom: Zoom,
    pub order: Order,
    pub query: String,
    pub filter: Option<Kind>,
    /// The marked rows as they were when marked, so that a decision applies to what was seen.
    pub marked: BTreeMap<ItemKey, Row>,
    /// These go to the end of the inbox, in this order.
    pub skipped: Vec<ItemKey>,
    pub overlay: Option<Overlay>,
    pub notice: Option<Notice>,
    /// How many items were decided since the console opened.
    pub decided: usize,
    /// What the last drawing put where.
    pub spots: Spots,
    /// Whether the selected item has just changed by itself. The person's next key may then be
    /// meant for what was there before.
    pub is_selection_unseen: bool,
}

impl State {
    pub fn new(inbox: Inbox) -> Self {
        let mut state = Self {
            repo: inbox.repo,
            version: inbox.version,
            rows: [inbox.waiting, inbox.settled].concat(),
            status: DaemonStatus::default(),
            impact: None,
            tab: Tab::Inbox,
            visible: Vec::new(),
            cursor: 0,
            first_row: 0,
            item: None,
            scroll: 0,
            thread: ThreadCursor::default(),
            zoom: Zoom::Off,
            order: Order::Priority,
            query: String::new(),
            filter: None,
            marked: BTreeMap::new(),
            skipped: Vec::new(),
            overlay: None,
            notice: None,
            decided: 0,
            spots: Spots::default(),
            is_selection_unseen: false,
        };
        state.update_visible_rows();
        state
    }

    /// The tab's rows, before search and filter.
    pub fn all_rows(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(|row| self.tab.lists(row))
    }

    pub fn visible_rows(&self) -> impl ExactSizeIterator<Item = &Row> {
        self.visible.iter().map(|&position| &self.rows[position])
    }

    /// The rows that pages are made of.
    pub fn routine_rows(&self) -> Vec<&Row> {
        let rows = self.visible_rows().filter(|_| self.tab == Tab::Inbox);
        rows.filter(|row| row.is_routine() && !self.skipped.contains(&row.key))
            .collect()
    }

    pub fn selected(&self) -> Option<&Row> {
        let position = *self.visible.get(self.cursor)?;
        self.rows.get(position)
    }

    /// The details of the selected row, if those of its listed version have been fetched.
    pub fn selected_item(&self) -> Option<&ItemView> {
        self.item
            .as_ref()
            .filter(|item| self.is_selected(&item.row))
    }

    /// Whether this very version of a row is selected.
    fn is_selected(&self, row: &Row) -> bool {
        self.selected()
            .is_some_and(|selected| selected.key == row.key && selected.stamp == row.stamp)
    }

    pub fn notify(&mut self, text: &str) {
        self.notice = Some(Notice::Remark(one_line(text)));
    }

    /// Shows what went wrong, and what to do about it.
    pub fn report(&mut self, error: &Error) {
        let mut text = one_line(&error.message);
        if let Some(hint) = &error.hint {
            text = format!("{}. {}", text.trim_end_matches('.'), one_line(hint));
        }
        self.notice = Some(Notice::Problem(text));
    }

    /// Applies search, filter, order and skipping anew.
    pub fn update_visible_rows(&mut self) {
        let rows = &self.rows;
        let mut visible = Vec::new();
        for (position, row) in rows.iter().enumerate() {
            let has_wanted_kind = self.filter.is_none_or(|kind| kind == row.kind);
            let text = format!("{} {}", row.current.rule, row.asked_in.join(" "));
            if self.tab.lists(row) && has_wanted_kind && matches_query(&text, &self.query) {
                visible.push(position);
            }
        }
        if self.tab == Tab::Rules {
            // The active rules come first, and of those the ones that reviewers still ask for.
            visible.sort_by_key(|&position| {
                let row = &rows[position];
                (
                    row.kind != Kind::Active,
                    row.kind,
                    Reverse(row.repeats),
                    row.current.severity,
                )
            });
        } else {
            visible.sort_by_key(|&position| {
                let row = &rows[position];
                (!row.is_doubtful(), row.doubts.iter().min())
            });
        }
        visible.sort_by(|&a, &b| self.order.compare(&rows[a], &rows[b]));
        if self.tab == Tab::Inbox {
            // A row that was not skipped has the key `None`, which sorts first.
            visible.sort_by_cached_key(|&position| {
                self.skipped
                    .iter()
                    .position(|key| *key == rows[position].key)
            });
        }
        self.visible = visible;
        self.set_cursor(self.cursor);
    }

    pub fn move_cursor(&mut self, steps: isize) {
        self.set_cursor(self.cursor.saturating_add_signed(steps));
        self.reset_details();
    }

    fn set_cursor(&mut self, position: usize) {
        self.cursor = position.min(self.visible.len().saturating_sub(1));
    }

    /// Starts the details afresh, after the person has chosen another row.
    pub fn reset_details(&mut self) {
        self.scroll = 0;
        self.thread = ThreadCursor::default();
        self.is_selection_unseen = false;
    }

    /// Scrolls the details, a page, or the threads beside an open form.
    pub fn scroll_by(&mut self, lines: i16) {
        let scroll = match &mut self.overlay {
            Some(Overlay::Form(form)) => &mut form.scroll,
            Some(Overlay::Batch(batch)) => &mut batch.scroll,
            _ => &mut self.scroll,
        };
        *scroll = scroll.saturating_add_signed(lines);
    }

    /// Moves the cursor to the row with this key, if it is visible.
    pub fn select(&mut self, key: &ItemKey) {
        let position = self.visible_rows().position(|row| row.key == *key);
        if let Some(position) = position {
            self.cursor = position;
        }
    }

    /// Takes a newer inbox and keeps the selection on its item. Returns whether that item has
    /// changed or gone.
    pub fn replace_inbox(&mut self, inbox: Inbox) -> bool {
        let selected = self.selected().map(Row::seen);
        self.version = inbox.version;
        self.rows = inbox.waiting;
        self.rows.extend(inbox.settled);
        if let Some(Overlay::Batch(batch)) = &mut self.overlay
            && batch.compare_with(&self.rows)
        {
            self.notify("A rule on this page has just changed. It is marked [!] and left out.");
        }
        self.show_new_rows(selected)
    }

    /// Returns whether the item that was `selected` has changed or gone.
    fn show_new_rows(&mut self, selected: Option<Seen>) -> bool {
        self.item = None;
        self.update_visible_rows();
        let Some(selected) = selected else {
            return false;
        };
        self.select(&selected.key);
        let has_changed = self.selected().map(Row::seen) != Some(selected);
        if has_changed {
            self.scroll = 0;
            self.thread = ThreadCursor::default();
        }
        has_changed
    }

    /// Moves a candidate that was approved or rejected to the rules, so that the next one need not
    /// wait for a whole inbox. Returns `false`, and does nothing, if other rows depend on it.
    pub fn settle(&mut self, candidate: &Row, judged: &Judged) -> bool {
        let Some(rule) = judged.document.as_ref() else {
            return false;
        };
        let kind = Kind::from(rule.frontmatter.status);
        let revises_it =
            |row: &Row| row.kind == Kind::Revision && row.current.rule == candidate.current.rule;
        if candidate.kind != Kind::Candidate
            || kind.is_waiting()
            || candidate.doubts.contains(&Doubt::Contradiction)
            || self.rows.iter().any(revises_it)
        {
            return false;
        }
        let selected = self.selected().map(Row::seen);
        for row in self.rows.iter_mut().filter(|row| row.key == candidate.key) {
            (row.kind, row.stamp) = (kind, rule.etag.clone());
            row.doubts.clear();
            row.stated_in = None;
        }
        self.version = judged.version.clone();
        self.show_new_rows(selected);
        true
    }

    /// Takes an inbox that changed without the person's doing, unless it is out of date.
    pub fn receive_update(&mut self, inbox: Inbox) {
        let shown = &self.version;
        // The version that is shown may be one that `settle` has only anticipated.
        let is_current =
            inbox.version.daemon != shown.daemon || inbox.version.changes >= shown.changes;
        if !is_current {
            return;
        }
        let has_selection_changed = self.replace_inbox(inbox);
        if has_selection_changed {
            self.is_selection_unseen = true;
            if !matches!(self.overlay, Some(Overlay::Batch(_))) {
                self.notify("The selected item has just changed.");
            }
        }
    }

    /// Makes the open edit apply to the present version of its item. Returns `false` if that item
    /// is no longer the selected one.
    pub fn rebase_form(&mut self) -> bool {
        if let Some(current) = self.selected().cloned()
            && let Some(Overlay::Form(form)) = &mut self.overlay
            && let Some(row) = &mut form.row
            && row.key == current.key
        {
            *row = current;
            return true;
        }
        false
    }
}
