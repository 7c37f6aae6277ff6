//! Drawing the state. Only the terminal's own named colours are used, on its own background,
//! so that light and dark themes both work; and no meaning rests on colour alone.

mod details;
mod overlays;

use proto::{
    Time,
    calls::{Kind, Row},
};
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Color, Style, Stylize},
    text::{Line, Span},
    widgets::{Block, Borders, Padding, Paragraph},
};

use super::state::{Overlay, State, Tab};
use crate::{
    commands::status,
    terminal::{count, one_line},
};

const INBOX_PAGE: usize = 10;

pub fn draw(frame: &mut Frame, state: &mut State, now: &Time, is_colourless: bool) {
    let rows = [
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(1),
        Constraint::Length(1),
    ];
    let [tabs, body, notice, keys] = Layout::vertical(rows).areas(frame.area());
    frame.render_widget(tab_bar(state), tabs);
    if state.tab == Tab::Status {
        scrolled(
            frame,
            status_lines(state, now, body.width.saturating_sub(2)),
            Borders::TOP,
            body,
            &mut state.scroll,
        );
    } else {
        let [left, right] =
            Layout::horizontal([Constraint::Percentage(40), Constraint::Fill(1)]).areas(body);
        list(frame, state, left);
        let width = right.width.saturating_sub(3);
        let lines = state.shown().map_or_else(
            || details::wrapped(nothing_here(state), Style::new(), "", width),
            |item| details::lines(item, now, width),
        );
        scrolled(
            frame,
            lines,
            Borders::TOP | Borders::LEFT,
            right,
            &mut state.scroll,
        );
    }
    frame.render_widget(notice_line(state), notice);
    frame.render_widget(key_bar(state), keys);
    state
        .overlay
        .iter()
        .for_each(|overlay| overlays::draw(frame, overlay, body));
    if is_colourless {
        frame
            .buffer_mut()
            .content
            .iter_mut()
            .for_each(|cell| cell.fg = Color::Reset);
    }
}

fn tab_bar(state: &State) -> Line<'static> {
    let tabs = [
        (
            Tab::Inbox,
            format!(" 1 Inbox {} ", state.inbox.waiting.len()),
        ),
        (
            Tab::Rules,
            format!(
                " 2 Rules {} ",
                state
                    .inbox
                    .rules
                    .iter()
                    .filter(|row| row.kind == Kind::Active)
                    .count()
            ),
        ),
        (Tab::Status, " 3 Status ".to_owned()),
    ];
    let tabs = tabs.into_iter().map(|(tab, label)| {
        if tab == state.tab {
            label.bold().reversed()
        } else {
            label.into()
        }
    });
    tabs.chain([format!("  {}", state.inbox.repo).bold()])
        .collect()
}

fn list(frame: &mut Frame, state: &State, area: Rect) {
    let fitting = usize::from(area.height.saturating_sub(1) / 2).max(1);
    let page = if state.tab == Tab::Inbox {
        fitting.min(INBOX_PAGE)
    } else {
        fitting
    };
    let (first, total) = (state.cursor / page * page, state.rows().len());
    let rows = state.rows().enumerate().skip(first).take(page);
    let lines: Vec<Line> = rows
        .flat_map(|(position, row)| {
            row_lines(
                row,
                position == state.cursor,
                state.marked.contains_key(&row.key),
                area.width,
            )
        })
        .collect();
    let title = if total == 0 {
        String::new()
    } else {
        format!(" {}-{} of {total} ", first + 1, total.min(first + page))
    };
    frame.render_widget(
        Paragraph::new(lines).block(ruled(Borders::TOP).title(title)),
        area,
    );
}

fn row_lines(row: &Row, is_selected: bool, is_marked: bool, width: u16) -> [Line<'static>; 2] {
    let edge = || Span::from(if is_selected { "▌" } else { " " }).cyan();
    let title = console::truncate_str(
        &one_line(&row.title),
        usize::from(width.saturating_sub(3)),
        "…",
    )
    .into_owned();
    let mut facts = vec![
        edge(),
        " ".into(),
        Span::from(row.kind.to_string()).fg(colour(row.kind)),
    ];
    facts.extend((row.repeats > 0).then(|| format!(" · repeated {}×", row.repeats).red()));
    facts.extend((row.kind != Kind::Suggestion).then(|| format!(" · {}", row.severity).dim()));
    facts.extend(
        (row.counts.evidence_count > 1)
            .then(|| format!(" · {}", count(row.counts.evidence_count, "thread")).dim()),
    );
    [
        Line::from(vec![
            edge(),
            if is_marked { "*" } else { " " }.bold(),
            if is_selected {
                title.bold()
            } else {
                title.into()
            },
        ]),
        facts.into(),
    ]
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

fn ruled(sides: Borders) -> Block<'static> {
    Block::new().borders(sides).border_style(Style::new().dim())
}

/// Also keeps `scroll` within the text, whose length is known only here.
fn scrolled(
    frame: &mut Frame,
    lines: Vec<Line<'static>>,
    sides: Borders,
    area: Rect,
    scroll: &mut u16,
) {
    let hidden = u16::try_from(lines.len())
        .unwrap_or(u16::MAX)
        .saturating_sub(area.height.saturating_sub(1));
    *scroll = hidden.min(*scroll);
    let more = Line::from(if *scroll < hidden {
        " J scrolls ↓ "
    } else {
        ""
    })
    .right_aligned();
    frame.render_widget(
        Paragraph::new(lines)
            .scroll((*scroll, 0))
            .block(ruled(sides).padding(Padding::horizontal(1)).title(more)),
        area,
    );
}

fn nothing_here(state: &State) -> &'static str {
    match (state.selected(), state.all_rows().is_empty(), state.tab) {
        (Some(_), ..) => "Waiting for the daemon…",
        (None, false, _) => "Nothing matches. esc clears the search and the filter.",
        (None, true, Tab::Inbox) => {
            "Nothing waits for you. New reviews show up here as they are synced."
        }
        (None, true, _) => "No rules yet. Approve something in the inbox.",
    }
}

fn status_lines(state: &State, now: &Time, width: u16) -> Vec<Line<'static>> {
    let labelled = |label: &str, text: &str, style| {
        let lines = details::wrapped(text, style, "", width.saturating_sub(11))
            .into_iter()
            .enumerate();
        lines
            .map(|(position, line)| {
                [Span::from(format!(
                    "{:11}",
                    if position == 0 { label } else { "" }
                ))]
                .into_iter()
                .chain(line)
                .collect()
            })
            .collect()
    };
    let lines = status::describe(&state.status, now)
        .into_iter()
        .flat_map(|row| match row {
            status::Row::Heading(text) => vec![Line::default(), text.bold().into()],
            status::Row::Fact(label, text) => labelled(label, &text, Style::new()),
            status::Row::Trouble(label, text) => labelled(label, &text, Style::new().red()),
        });
    lines.skip(1).collect()
}

fn notice_line(state: &State) -> Line<'static> {
    let is_typing = matches!(state.overlay, Some(Overlay::Search));
    let narrowing = [
        (is_typing || !state.query.is_empty()).then(|| {
            format!(
                "/{}{}",
                one_line(&state.query),
                if is_typing { "▏" } else { "" }
            )
        }),
        state.filter.map(|kind| format!("only: {kind}")),
        (!state.marked.is_empty()).then(|| format!("{} marked", state.marked.len())),
    ];
    format!(
        " {}",
        state.notice.clone().unwrap_or_else(|| narrowing
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("   "))
    )
    .bold()
    .into()
}

fn key_bar(state: &State) -> Line<'static> {
    let keys = match (&state.overlay, state.selected().map(|row| row.kind)) {
        (Some(Overlay::Editor(editor)), _) if editor.row.kind == Kind::Suggestion => {
            "ctrl-s save and approve, esc cancel"
        }
        (Some(Overlay::Editor(_)), _) => "ctrl-s save, esc cancel",
        (Some(Overlay::Picker(_)), _) => "type to search, ↑↓ move, enter choose, esc cancel",
        (Some(Overlay::Search), _) => "enter keep, esc clear",
        (Some(Overlay::Help), _) => "any key closes this",
        (None, None) => "tab next view, u undo, R repository, ? help, q quit",
        (None, Some(Kind::Active)) => {
            "e edit, r retire, m merge, o open, / search, u undo, ? help, q quit"
        }
        (None, Some(Kind::Retired | Kind::Rejected)) => {
            "a restore, e edit, o open, / search, u undo, ? help, q quit"
        }
        (None, Some(Kind::Recheck)) => {
            "a keep, r retire, s skip, e edit, o open, u undo, ? help, q quit"
        }
        (None, Some(Kind::Suggestion)) => {
            "a approve, r dismiss, s skip, e edit, m merge, u undo, ? help, q quit"
        }
        (None, Some(_)) => "a approve, r reject, s skip, e edit, m merge, u undo, ? help, q quit",
    };
    keys.split(", ")
        .filter_map(|entry| entry.split_once(' '))
        .flat_map(|(key, what)| [format!(" {key}").bold().cyan(), format!(" {what} ").into()])
        .collect()
}
