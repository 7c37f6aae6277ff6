//! A page of rules, each with all that approving it gives to agents. Drawing notes what was shown.

use std::ops::Range;

use proto::calls::{Doubt, Kind, Row};
use ratatui::{
    Frame,
    layout::Rect,
    style::{Style, Stylize},
    text::Span,
    widgets::Borders,
};

use super::{details, markdown, page::Page};
use crate::{
    console::{
        batch::{Batch, Choice, Entry},
        mouse::{Spot, Spots},
    },
    present::{count, scope, words},
    sanitize::one_line,
};

/// In a narrower pane the margin leaves no room to read.
const MIN_WIDTH: u16 = 16;

pub fn draw(frame: &mut Frame, batch: &mut Batch, spots: &mut Spots, area: Rect) {
    let mut page = Page::new(area, Borders::TOP).titled(title(batch));
    page.scroll_hint = " more ↓ ";
    let mut ranges = Vec::new();
    for entry in &batch.entries {
        page.gap();
        let start = page.height();
        write_rule(&mut page, &entry.row);
        ranges.push(start..page.height());
    }
    let Rect { width, height, .. } = page.inner();
    if width != batch.size.0 {
        // The lines now break in other places.
        batch.is_cursor_wanted = true;
        for entry in &mut batch.entries {
            entry.lines_seen = 0;
        }
    }
    batch.size = (width, height);
    if std::mem::take(&mut batch.is_cursor_wanted) {
        batch.scroll = scroll_to_cursor(batch, &ranges[batch.cursor]);
    }
    batch.scroll = batch.scroll.min(page.max_scroll());

    let shown = batch.scroll..batch.scroll.saturating_add(height);
    let in_view = page.place(&ranges, batch.scroll, spots, Spot::Entry);
    if let (Some(&first), Some(&last)) = (in_view.first(), in_view.last()) {
        batch.cursor = batch.cursor.clamp(first, last);
    }
    for position in in_view {
        let (entry, range) = (&mut batch.entries[position], &ranges[position]);
        let mark = mark(entry, position == batch.cursor);
        page.replace_prefix(range.start.max(shown.start), mark);
        let is_continued = shown.start <= range.start.saturating_add(entry.lines_seen);
        if is_continued && width >= MIN_WIDTH {
            entry.lines_seen = entry.lines_seen.max(shown.end.min(range.end) - range.start);
            // A page's lines are numbered up to `u16::MAX`, and what is beyond cannot be shown.
            entry.is_seen |= entry.lines_seen == range.end - range.start && range.end < u16::MAX;
        }
    }
    page.draw(frame, &mut batch.scroll);
}

/// A rule that is not wholly in view goes to the top, so that a screenful follows it. One that is
/// taller than the pane is shown from where the reading has got to.
fn scroll_to_cursor(batch: &Batch, lines: &Range<u16>) -> u16 {
    let (entry, height) = (&batch.entries[batch.cursor], batch.size.1);
    if batch.scroll <= lines.start && lines.end <= batch.scroll.saturating_add(height) {
        batch.scroll
    } else if !entry.is_seen && lines.end - lines.start > height {
        lines.start + entry.lines_seen
    } else {
        lines.start
    }
}

fn title(batch: &Batch) -> String {
    let area = match batch.area.as_deref() {
        None => "Marked".to_owned(),
        Some("") => "Anywhere".to_owned(),
        Some(folder) => one_line(folder),
    };
    let approved = batch.with(Choice::Approve).count();
    format!(
        " {area} · {approved} of {} ",
        count(batch.entries.len(), "rule")
    )
}

fn mark(entry: &Entry, is_selected: bool) -> Span<'static> {
    let pointer = if is_selected { '▶' } else { ' ' };
    match entry.choice {
        Choice::Approve => format!("{pointer}[x] ").green(),
        Choice::LeaveOut => format!("{pointer}[ ] ").yellow(),
        Choice::Changed => format!("{pointer}[!] ").red(),
    }
}

fn write_rule(page: &mut Page, row: &Row) {
    let mut write = |text: &[Span]| page.hanging("     ".into(), text);
    let rule = row.approved();
    write(&markdown::verbatim(&rule.rule, Style::new().bold()));
    let mut facts = vec![rule.severity.to_string(), scope(&rule.scope)];
    facts.extend(details::requests(row));
    facts.extend(
        row.imported_from
            .iter()
            .map(|source| format!("from {source}")),
    );
    facts.extend(
        row.stated_in
            .iter()
            .map(|stated| format!("already in {stated}")),
    );
    write(&[facts.join(" · ").dim()]);
    let kind = (row.kind != Kind::Candidate).then(|| row.kind.to_string());
    let doubts = row.doubts.iter().filter(|&&doubt| doubt != Doubt::Must);
    let tags = Vec::from_iter(kind.into_iter().chain(doubts.map(words)));
    if !tags.is_empty() {
        write(&[tags.join(" · ").yellow()]);
    }
    let (reason, example) = match &row.reason_and_example {
        Some((reason, example)) if rule.detail == row.current.detail => (reason, Some(example)),
        _ => (&rule.detail, None),
    };
    if !reason.trim().is_empty() {
        write(&markdown::verbatim(reason, Style::new()));
    }
    if let Some(example) = example {
        write(&[Span::styled(&*example.content, markdown::CODE)]);
    }
    for trigger in &rule.triggers {
        write(&["Trigger ".dim(), Span::styled(trigger, markdown::CODE)]);
    }
}
