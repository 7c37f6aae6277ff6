//! The single lines above and below the body: the tabs, the notice and the keys.

use proto::calls::Kind;
use ratatui::{style::Stylize, text::Line};

use crate::{
    console::state::{Overlay, State, Tab},
    sanitize::one_line,
};

/// A key and what it does.
type KeyHint = (&'static str, &'static str);

const SKIP: KeyHint = ("s", "skip");
const EDIT: KeyHint = ("e", "edit");
const MERGE: KeyHint = ("m", "merge");
const OPEN: KeyHint = ("o", "open");
const SEARCH: KeyHint = ("/", "search");
const UNDO: KeyHint = ("u", "undo");
const HELP: KeyHint = ("?", "help");
const QUIT: KeyHint = ("q", "quit");
const CANCEL: KeyHint = ("esc", "cancel");

pub fn tabs(state: &State) -> Line<'static> {
    let waiting = state.inbox.waiting.len();
    let active = state
        .inbox
        .rules
        .iter()
        .filter(|row| row.kind == Kind::Active)
        .count();
    let mut line = Line::default();
    for (tab, label) in [
        (Tab::Inbox, format!(" 1 Inbox {waiting} ")),
        (Tab::Rules, format!(" 2 Rules {active} ")),
        (Tab::Status, " 3 Status ".to_owned()),
    ] {
        if tab == state.tab {
            line.push_span(label.bold().reversed());
        } else {
            line.push_span(label);
        }
    }
    line.push_span(format!("  {}", state.inbox.repo).bold());
    line
}

/// Shows the notice, or else the search, the filter and the number of marks.
pub fn notice(state: &State) -> Line<'static> {
    if let Some(notice) = &state.notice {
        return format!(" {notice}").bold().into();
    }
    let mut parts = Vec::new();
    if matches!(state.overlay, Some(Overlay::Search)) {
        parts.push(format!("/{}▏", one_line(&state.query)));
    } else if !state.query.is_empty() {
        parts.push(format!("/{}", one_line(&state.query)));
    }
    if let Some(kind) = state.filter {
        parts.push(format!("only: {kind}"));
    }
    if !state.marked.is_empty() {
        parts.push(format!("{} marked", state.marked.len()));
    }
    format!(" {}", parts.join("   ")).bold().into()
}

pub fn keys(state: &State) -> Line<'static> {
    let hints = match &state.overlay {
        Some(overlay) => overlay_hints(overlay),
        None => list_hints(state.selected().map(|row| row.kind)),
    };
    let mut line = Line::default();
    for (key, meaning) in hints {
        line.push_span(format!(" {key}").bold().cyan());
        line.push_span(format!(" {meaning} "));
    }
    line
}

fn overlay_hints(overlay: &Overlay) -> Vec<KeyHint> {
    match overlay {
        Overlay::Editor(editor) if editor.row.kind == Kind::Suggestion => {
            vec![("ctrl-s", "save and approve"), CANCEL]
        }
        Overlay::Editor(_) => vec![("ctrl-s", "save"), CANCEL],
        Overlay::Picker(_) => vec![
            ("type", "to search"),
            ("↑↓", "move"),
            ("enter", "choose"),
            CANCEL,
        ],
        Overlay::Search => vec![("enter", "keep"), ("esc", "clear")],
        Overlay::Help => vec![("any", "key closes this")],
    }
}

fn list_hints(selected: Option<Kind>) -> Vec<KeyHint> {
    let Some(kind) = selected else {
        return vec![("tab", "next view"), UNDO, ("R", "repository"), HELP, QUIT];
    };
    let mut hints = match kind {
        Kind::Active => vec![EDIT, ("r", "retire"), MERGE, OPEN, SEARCH],
        Kind::Retired | Kind::Rejected => vec![("a", "restore"), EDIT, OPEN, SEARCH],
        Kind::Recheck => vec![("a", "keep"), ("r", "retire"), SKIP, EDIT, OPEN],
        Kind::Suggestion => vec![("a", "approve"), ("r", "dismiss"), SKIP, EDIT, MERGE],
        Kind::Candidate | Kind::Revision | Kind::Stale => {
            vec![("a", "approve"), ("r", "reject"), SKIP, EDIT, MERGE]
        }
    };
    hints.extend([UNDO, HELP, QUIT]);
    hints
}
