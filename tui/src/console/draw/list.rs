//! The list of items. A row takes two lines beside the details, and one where the list is wide.

use proto::calls::{Doubt, Kind, Place, Row};
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Color, Stylize},
    text::{Line, Span},
    widgets::Borders,
};

use super::page::{dim_block, shortened};
use crate::{
    console::{
        mouse::Spot,
        state::{Order, State, Tab},
    },
    present::{count, words},
    sanitize::one_line,
};

const MAX_FILE_NAME_WIDTH: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RowHeight {
    One = 1,
    Two = 2,
}

pub fn draw(frame: &mut Frame, state: &mut State, area: Rect, height: RowHeight) {
    let block = dim_block(Borders::TOP);
    let inner = block.inner(area);
    let capacity = usize::from(inner.height / height as u16).max(1);
    let total = state.visible_rows().len();
    // The list moves only as far as keeps the cursor in view and the window full.
    let lowest = (state.cursor + 1).saturating_sub(capacity);
    let highest = state.cursor.min(total.saturating_sub(capacity));
    let first_row = state.first_row.min(highest).max(lowest);
    let shown = first_row..total.min(first_row + capacity);
    // A window that was tiny for a moment shows afterwards what it did before.
    if capacity > 1 {
        state.first_row = first_row;
    }

    let mut title = String::new();
    if total > 0 {
        title = format!(" {}-{} of {total} ", shown.start + 1, shown.end);
    }
    if state.order != Order::Priority {
        title += &format!("by {} ", state.order);
    }
    frame.render_widget(block.title(title), area);

    let mut spots = Vec::new();
    let rows = state.visible_rows().enumerate().skip(shown.start);
    for (offset, (position, row)) in rows.take(shown.len()).enumerate() {
        let y = inner.y + offset as u16 * height as u16;
        let place = Rect::new(inner.x, y, inner.width, height as u16).intersection(inner);
        draw_row(frame, state, row, position == state.cursor, place);
        spots.push((place, Spot::Row(position)));
    }
    for (place, spot) in spots {
        state.spots.add(place, spot);
    }
}

fn draw_row(frame: &mut Frame, state: &State, row: &Row, is_selected: bool, area: Rect) {
    let [margin, content] =
        Layout::horizontal([Constraint::Length(2), Constraint::Fill(1)]).areas(area);
    if is_selected {
        for line in margin.rows() {
            frame.render_widget("▌".cyan(), line);
        }
    }
    if state.marked.contains_key(&row.key) {
        frame.render_widget(Line::from("*".bold()).right_aligned(), margin);
    }
    let width = usize::from(content.width.saturating_sub(1));
    let title = |width| {
        let title = Span::raw(shortened(&row.current.rule, width));
        if is_selected { title.bold() } else { title }
    };
    let mut lines = content.rows();
    match (lines.next(), lines.next()) {
        (Some(first), Some(second)) => {
            frame.render_widget(title(width), first);
            frame.render_widget(facts(state, row, width), second);
        }
        (Some(only), None) => {
            let mut line = Line::from(format!("{:>6}  ", pull_requests(row)).green());
            for tag in tags(state, row) {
                line.extend([tag, " ".into()]);
            }
            let place = place(row, width / 4);
            let title_width = width.saturating_sub(line.width() + width / 4 + 1);
            let title = title(title_width);
            let padding = " ".repeat(title_width.saturating_sub(title.width()) + 1);
            line.extend([title, padding.into(), place.dim()]);
            frame.render_widget(line, only);
        }
        _ => {}
    }
}

/// Gives "24 PRs · should · src/db/".
fn facts(state: &State, row: &Row, width: usize) -> Line<'static> {
    let mut facts = Vec::new();
    if row.pull_requests > 0 {
        facts.push(pull_requests(row).green());
    }
    facts.extend(tags(state, row));
    let is_tagged = state.order == Order::Severity || row.doubts.contains(&Doubt::Must);
    if row.kind != Kind::Suggestion && !is_tagged {
        facts.push(row.current.severity.to_string().dim());
    }
    let mut line = Line::default();
    for fact in facts {
        if line.width() > 0 {
            line.push_span(" · ".dim());
        }
        line.push_span(fact);
    }
    let room = width.saturating_sub(line.width() + 3);
    if !row.asked_in.is_empty() && room > 3 {
        line.push_span(format!(" · {}", place(row, room)).dim());
    }
    line
}

fn pull_requests(row: &Row) -> String {
    match row.pull_requests {
        0 => String::new(),
        number => count(number, "PR"),
    }
}

/// What sets the row apart from the usual one, and its severity if the list is sorted by that.
fn tags(state: &State, row: &Row) -> Vec<Span<'static>> {
    let usual = match state.tab {
        Tab::Inbox => Kind::Candidate,
        _ => Kind::Active,
    };
    let mut tags = Vec::new();
    if row.kind != usual {
        tags.push(row.kind.to_string().fg(colour(row.kind)));
    }
    tags.extend(row.doubts.iter().map(|doubt| words(doubt).yellow()));
    if state.order == Order::Severity && !row.doubts.contains(&Doubt::Must) {
        tags.push(row.current.severity.to_string().dim());
    }
    if row.repeats > 0 {
        tags.push(format!("repeated {}×", row.repeats).red());
    }
    if let Some(stated) = &row.stated_in {
        tags.push(format!("in {}", file_name(&stated.place)).yellow());
    } else if let Some(source) = &row.imported_from {
        tags.push(format!("from {}", file_name(&source.place)).dim());
    }
    tags
}

/// The details have the whole path.
fn file_name(place: &Place) -> String {
    let name = place.path.rsplit('/').next().unwrap_or(&place.path);
    shortened(name, MAX_FILE_NAME_WIDTH)
}

/// Where it was asked for most, and a count of the other places. A path that is too long loses its
/// last parts, so that what is left is still a folder that holds the threads.
fn place(row: &Row, width: usize) -> String {
    let Some((first, others)) = row.asked_in.split_first() else {
        return String::new();
    };
    let more = match others.len() {
        0 => String::new(),
        number => format!(" +{number}"),
    };
    let room = width.saturating_sub(more.len());
    let mut place = String::new();
    for part in one_line(first).split_inclusive('/') {
        if !place.is_empty() && console::measure_text_width(&format!("{place}{part}")) > room {
            break;
        }
        place += part;
    }
    shortened(&place, room) + &more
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
