//! The list of items, a page at a time.

use proto::calls::{Kind, Row};
use ratatui::{
    Frame,
    layout::Rect,
    style::{Color, Stylize},
    text::{Line, Span},
    widgets::{Borders, Paragraph},
};

use super::page::dim_block;
use crate::{
    console::state::{State, Tab},
    present::count,
    sanitize::one_line,
};

const LINES_PER_ROW: u16 = 2;
const MAX_INBOX_PAGE: usize = 10;

/// The columns beside a title: the selection bar, the mark and a margin.
const TITLE_MARGINS: u16 = 3;

pub fn draw(frame: &mut Frame, state: &State, area: Rect) {
    let mut block = dim_block(Borders::TOP);
    let mut page_size = usize::from(block.inner(area).height / LINES_PER_ROW).max(1);
    if state.tab == Tab::Inbox {
        page_size = page_size.min(MAX_INBOX_PAGE);
    }
    let first = state.cursor / page_size * page_size;
    let total = state.visible_rows().len();
    if total > 0 {
        let last = total.min(first + page_size);
        block = block.title(format!(" {}-{last} of {total} ", first + 1));
    }

    let mut lines = Vec::new();
    for (position, row) in state.visible_rows().enumerate().skip(first).take(page_size) {
        let is_selected = position == state.cursor;
        let is_marked = state.marked.contains_key(&row.key);
        let bar = if is_selected { "▌" } else { " " }.cyan();
        let mark = if is_marked { "*" } else { " " }.bold();
        let mut title = title(row, area.width.saturating_sub(TITLE_MARGINS));
        if is_selected {
            title = title.bold();
        }
        lines.push(Line::from(vec![bar.clone(), mark, title]));
        lines.push(Line::from([vec![bar, " ".into()], facts(row)].concat()));
    }
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

fn title(row: &Row, width: u16) -> Span<'static> {
    let title = one_line(&row.title);
    console::truncate_str(&title, width.into(), "…")
        .into_owned()
        .into()
}

fn facts(row: &Row) -> Vec<Span<'static>> {
    let mut facts = vec![row.kind.to_string().fg(colour(row.kind))];
    if row.repeats > 0 {
        facts.push(format!(" · repeated {}×", row.repeats).red());
    }
    if row.kind != Kind::Suggestion {
        facts.push(format!(" · {}", row.severity).dim());
    }
    if row.pull_requests > 1 {
        facts.push(format!(" · {} PRs", row.pull_requests).dim());
    } else if row.counts.evidence_count > 1 {
        facts.push(format!(" · {}", count(row.counts.evidence_count, "thread")).dim());
    }
    if let Some(stated) = &row.stated_in {
        facts.push(format!(" · already in {}", one_line(&stated.place.path)).yellow());
    } else if let Some(source) = &row.imported_from {
        facts.push(format!(" · from {}", one_line(&source.place.path)).dim());
    }
    facts
}

fn colour(kind: Kind) -> Color {
    match kind {
        Kind::Active => Color::Green,
        Kind::Candidate | Kind::Revision => Color::Cyan,
        Kind::Suggestion => Color::Magenta,
        Kind::Stale | Kind::Recheck => Color::Red,
        Kind::Retired | Kind::Rejected => Color::Reset,
    }
}
