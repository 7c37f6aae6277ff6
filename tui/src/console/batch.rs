//! The candidates of one area, or the marked items, which are read on one page and approved
//! together.

use std::collections::HashMap;

use proto::calls::Row;

/// A folder with fewer rules joins the one around it.
pub const MIN_RULES: usize = 6;
/// A larger area takes several pages.
const MAX_RULES: usize = 40;

pub struct Batch {
    /// A folder that ends in a slash, or nothing for the rest of the repository. The marked items
    /// have no area.
    pub area: Option<String>,
    pub entries: Vec<Entry>,
    pub cursor: usize,
    pub scroll: u16,
    /// Whether the page is to scroll to the cursor. Otherwise the cursor follows the scrolling.
    pub is_cursor_wanted: bool,
    /// The width and the height of the text when it was last drawn.
    pub size: (u16, u16),
}

pub struct Entry {
    /// The rule as it was when the page opened.
    pub row: Row,
    pub choice: Choice,
    /// How many of its lines, from the first on and without a gap, have been on the screen.
    pub lines_seen: u16,
    pub is_seen: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    Approve,
    LeaveOut,
    /// It is no longer as the page shows it, and cannot be put back.
    Changed,
}

impl Batch {
    /// The page that has `rows[wanted]`.
    pub fn around(rows: &[&Row], wanted: usize) -> Option<Self> {
        let areas = areas(rows);
        let area = *areas.get(wanted)?;
        let members: Vec<_> = (0..rows.len()).filter(|&at| areas[at] == area).collect();
        let page = members
            .chunks(MAX_RULES)
            .find(|page| page.contains(&wanted))?;
        let rows = page.iter().map(|&position| rows[position]);
        Some(Self::of(rows, Some(area.to_owned())))
    }

    /// There must be at least one row.
    pub fn of<'a>(rows: impl Iterator<Item = &'a Row>, area: Option<String>) -> Self {
        let entries = rows.map(|row| Entry {
            row: row.clone(),
            choice: Choice::Approve,
            lines_seen: 0,
            is_seen: false,
        });
        Self {
            area,
            entries: entries.collect(),
            cursor: 0,
            scroll: 0,
            is_cursor_wanted: false,
            size: (0, 0),
        }
    }

    pub fn with(&self, choice: Choice) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |it| it.choice == choice)
    }

    /// The position of the first rule that would be approved without having been shown whole.
    pub fn first_unseen(&self) -> Option<usize> {
        let mut entries = self.entries.iter();
        entries.position(|entry| entry.choice == Choice::Approve && !entry.is_seen)
    }

    pub fn move_cursor(&mut self, steps: isize) {
        let last = self.entries.len() - 1;
        self.cursor = self.cursor.saturating_add_signed(steps).min(last);
        self.is_cursor_wanted = true;
    }

    /// Shows the first rule that is still to be read, or the next screen of it.
    pub fn read_on(&mut self) {
        match self.first_unseen() {
            Some(position) => (self.cursor, self.is_cursor_wanted) = (position, true),
            None => self.turn(1),
        }
    }

    pub fn turn(&mut self, screens: i16) {
        let lines = screens.saturating_mul(self.size.1 as i16);
        self.scroll = self.scroll.saturating_add_signed(lines);
    }

    pub fn toggle(&mut self) {
        let entry = &mut self.entries[self.cursor];
        entry.choice = match entry.choice {
            Choice::Approve => Choice::LeaveOut,
            Choice::LeaveOut => Choice::Approve,
            Choice::Changed => Choice::Changed,
        };
    }

    /// Leaves out the rules that differ in `rows`, the present inbox. Returns whether any does.
    pub fn compare_with(&mut self, rows: &[Row]) -> bool {
        let mut is_news = false;
        for entry in &mut self.entries {
            let is_same = |row: &Row| row.key == entry.row.key && row.stamp == entry.row.stamp;
            let has_changed = !rows.iter().any(|row| {
                is_same(row) && row.kind == entry.row.kind && row.doubts == entry.row.doubts
            });
            if has_changed && entry.choice != Choice::Changed {
                entry.choice = Choice::Changed;
                is_news = true;
            }
        }
        is_news
    }
}

/// The area of each row.
fn areas<'a>(rows: &[&'a Row]) -> Vec<&'a str> {
    let mut areas: Vec<_> = rows.iter().map(|row| folder_of(row)).collect();
    let depth = |area: &str| area.matches('/').count();
    let deepest = areas.iter().map(|area| depth(area)).max().unwrap_or(0);
    for level in (1..=deepest).rev() {
        let mut sizes: HashMap<&str, usize> = HashMap::new();
        for area in &areas {
            *sizes.entry(area).or_default() += 1;
        }
        for area in &mut areas {
            if depth(area) == level && sizes[area] < MIN_RULES {
                *area = parent(&area[..area.len() - 1]);
            }
        }
    }
    areas
}

/// Where the rule was asked for most, or else where its scope begins.
fn folder_of(row: &Row) -> &str {
    let glob = row.current.scope.first().map_or("", |glob| glob.as_str());
    let before_wildcards = glob.split(['*', '?', '[', '{']).next().unwrap_or("");
    parent(
        row.asked_in
            .first()
            .map_or(before_wildcards, String::as_str),
    )
}

/// The path up to its last slash.
fn parent(path: &str) -> &str {
    path.rfind('/').map_or("", |slash| &path[..=slash])
}
