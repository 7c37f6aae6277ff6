//! The lines above and below the body: the tabs, the notice and the keys.

use proto::calls::{Kind, Row};
use ratatui::{
    Frame,
    crossterm::event::{KeyCode, KeyEvent, KeyModifiers},
    layout::Rect,
    style::Stylize,
    text::{Line, Span, Text},
};

use super::page;
use crate::{
    console::{
        batch::{Batch, Choice, MIN_RULES},
        draft::Field,
        form::Form,
        mouse::Spot,
        state::{Notice, Overlay, State, Tab},
    },
    sanitize::one_line,
};

/// A key and what it does.
type KeyHint = (&'static str, &'static str);

const SKIP: KeyHint = ("s", "skip");
const EDIT: KeyHint = ("e", "edit");
const MERGE: KeyHint = ("m", "merge");
const OPEN: KeyHint = ("o", "open");
const NEW: KeyHint = ("n", "new");
const SEARCH: KeyHint = ("/", "search");
const UNDO: KeyHint = ("u", "undo");
const HELP: KeyHint = ("?", "help");
const QUIT: KeyHint = ("q", "quit");
const CANCEL: KeyHint = ("esc", "cancel");

pub fn draw_tabs(frame: &mut Frame, state: &mut State, area: Rect) {
    let kinds = || state.rows.iter().map(|row| row.kind);
    let waiting = kinds().filter(|kind| kind.is_waiting()).count();
    let active = kinds().filter(|&kind| kind == Kind::Active).count();
    let mut line = Line::default();
    for (tab, label) in [
        (Tab::Inbox, format!(" 1 Inbox {waiting} ")),
        (Tab::Rules, format!(" 2 Rules {active} ")),
        (Tab::Status, " 3 Status ".to_owned()),
        (Tab::Report, " 4 Report ".to_owned()),
    ] {
        let place = place_after(&line, label.len(), area);
        state.spots.add(place, Spot::Tab(tab));
        if tab == state.tab {
            line.push_span(label.bold().reversed());
        } else {
            line.push_span(label);
        }
    }
    let room = usize::from(area.width).saturating_sub(line.width() + 2);
    let name = page::shortened(&state.repo.to_string(), room);
    line.push_span(format!("  {name}").bold());
    let progress = Line::from(format!(" {} decided ", state.decided).green()).right_aligned();
    if state.decided > 0 && line.width() + progress.width() <= area.width.into() {
        frame.render_widget(progress, area);
    }
    frame.render_widget(line, area);
}

/// The notice, or else the search, the filter and the number of marks, on as many lines as it
/// takes.
pub fn notice(state: &State, width: u16) -> Text<'static> {
    let text = match &state.notice {
        Some(Notice::Done { outcome, subject }) => {
            let named = vec![format!("{outcome}: ").green().bold(), subject.clone().dim()];
            // A long rule is not repeated, because that would hide the end of the next item.
            if named.iter().map(Span::width).sum::<usize>() + 2 <= width.into() {
                named
            } else {
                vec![format!("{outcome}.").green().bold()]
            }
        }
        Some(Notice::Remark(text)) => vec![text.clone().bold()],
        Some(Notice::Problem(text)) => vec![text.clone().red().bold()],
        None => vec![selection(state).bold()],
    };
    let lines = page::wrap(&text, width.saturating_sub(2).into());
    lines
        .into_iter()
        .map(|line| Line::from([vec![Span::raw(" ")], line].concat()))
        .collect()
}

fn selection(state: &State) -> String {
    let mut parts = Vec::new();
    if matches!(state.overlay, Some(Overlay::Search)) {
        parts.push(format!("/{}▏", one_line(&state.query)));
    } else if !state.query.is_empty() {
        parts.push(format!("/{}", one_line(&state.query)));
    }
    if let Some(kind) = state.filter {
        parts.push(format!("only: {kind}"));
    }
    if state.overlay.is_none() && state.marked.is_empty() {
        parts.extend(advice(state));
    }
    if !state.marked.is_empty() {
        parts.push(format!("{} marked", state.marked.len()));
    }
    parts.join("   ")
}

/// Points to the pages, once there is enough to fill one.
fn advice(state: &State) -> Option<String> {
    let routine = state.routine_rows().len();
    if routine < MIN_RULES {
        return None;
    }
    Some(
        match state
            .visible_rows()
            .take_while(|row| row.is_doubtful())
            .count()
        {
            0 => format!("{routine} raise no doubt. p shows them a page at a time."),
            doubtful => {
                format!("{doubtful} to judge one by one, then {routine} a page at a time with p.")
            }
        },
    )
}

pub fn draw_keys(frame: &mut Frame, state: &mut State, area: Rect) {
    let mut hints = match &state.overlay {
        Some(overlay) => overlay_hints(overlay),
        None => list_hints(state),
    };
    // What does not fit goes whole, from the end, but the last two hints say how to go on.
    let width = |(key, meaning): &KeyHint| key.chars().count() + meaning.chars().count() + 3;
    while hints.len() > 2 && hints.iter().map(width).sum::<usize>() > area.width.into() {
        hints.remove(hints.len() - 3);
    }
    let mut line = Line::default();
    for hint @ (key, meaning) in hints {
        if let Some(event) = key_event(key) {
            let place = place_after(&line, width(&hint), area);
            state.spots.add(place, Spot::Key(event));
        }
        line.push_span(format!(" {key}").bold().cyan());
        line.push_span(format!(" {meaning} "));
    }
    frame.render_widget(line, area);
}

/// Where the next `width` columns of `line` will be drawn.
fn place_after(line: &Line, width: usize, area: Rect) -> Rect {
    Rect::new(area.x + line.width() as u16, area.y, width as u16, 1).intersection(area)
}

/// The key that a click on its hint presses.
fn key_event(name: &str) -> Option<KeyEvent> {
    Some(match name {
        "esc" => KeyCode::Esc.into(),
        "enter" => KeyCode::Enter.into(),
        "space" => KeyCode::Char(' ').into(),
        "tab" => KeyCode::Tab.into(),
        "ctrl-s" => KeyEvent::new(KeyCode::Char('s'), KeyModifiers::CONTROL),
        _ => KeyCode::Char(name.parse().ok()?).into(),
    })
}

fn overlay_hints(overlay: &Overlay) -> Vec<KeyHint> {
    match overlay {
        Overlay::Form(form) => form_hints(form),
        Overlay::Picker(_) => vec![
            ("type", "to search"),
            ("↑↓", "move"),
            ("enter", "choose"),
            CANCEL,
        ],
        Overlay::Batch(batch) => batch_hints(batch),
        Overlay::Search => vec![("enter", "keep"), ("esc", "clear")],
        Overlay::Help { .. } => vec![("↑↓", "scroll"), ("esc", "close")],
    }
}

fn batch_hints(batch: &Batch) -> Vec<KeyHint> {
    let toggle = match batch.entries[batch.cursor].choice {
        Choice::LeaveOut => "put back",
        Choice::Approve | Choice::Changed => "leave out",
    };
    let next = match batch.first_unseen() {
        Some(_) => ("enter", "read on"),
        None => ("a", "approve all with [x]"),
    };
    vec![("space", toggle), ("↑↓", "move"), next, CANCEL]
}

fn form_hints(form: &Form) -> Vec<KeyHint> {
    let mut hints = vec![("tab", "next field")];
    match form.focus {
        Field::Severity | Field::Category => hints.push(("←→", "choose")),
        Field::Scope => hints.push(("enter", "another glob")),
        Field::Triggers => hints.push(("enter", "another trigger")),
        Field::Rule | Field::Reason => {}
    }
    let save = match &form.row {
        Some(row) if row.kind != Kind::Suggestion => "save",
        _ => "save and approve",
    };
    hints.extend([("ctrl-s", save), CANCEL]);
    hints
}

/// The hints that matter most come first.
fn list_hints(state: &State) -> Vec<KeyHint> {
    let Some(kind) = state.selected().map(|row| row.kind) else {
        let repository = ("R", "repository");
        return vec![("tab", "next view"), NEW, UNDO, repository, HELP, QUIT];
    };
    let mut hints = match kind {
        Kind::Active => vec![EDIT, ("r", "retire"), NEW, SEARCH],
        Kind::Retired | Kind::Rejected => vec![("a", "restore"), EDIT, NEW, SEARCH],
        Kind::Recheck => vec![("a", "keep"), ("r", "retire"), SKIP, EDIT],
        Kind::Suggestion => vec![("a", "approve"), ("r", "dismiss"), SKIP, EDIT],
        Kind::Candidate | Kind::Revision | Kind::Stale => {
            vec![("a", "approve"), ("r", "reject"), SKIP, EDIT]
        }
    };
    if state.tab == Tab::Inbox && state.selected().is_some_and(Row::is_routine) {
        hints.insert(0, ("p", "page"));
    }
    if let Some(item) = state.selected_item() {
        if kind != Kind::Active && item.contradicted_rules().next().is_some() {
            hints.insert(1, ("A", "approve and replace"));
        }
        if state.scroll > 0 && state.thread.is_in_view && kind != Kind::Suggestion {
            hints.splice(2..2, [("t", "next thread"), ("x", "remove it")]);
        } else if !item.threads.is_empty() {
            hints.push(("t", "threads"));
        }
    }
    hints.extend([UNDO, ("z", "zoom"), ("S", "sort"), MERGE, OPEN, HELP, QUIT]);
    hints
}
