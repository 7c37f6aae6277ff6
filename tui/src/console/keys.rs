//! Keys, the actions that they stand for, and the words that explain them.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::state::Tab;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Move(isize),
    Scroll(i16),
    Show(Tab),
    NextTab,
    Approve,
    Reject,
    Skip,
    Edit,
    EditOutside,
    Merge,
    Open,
    Undo,
    Mark,
    Search,
    Filter,
    Repositories,
    Help,
    Back,
    Quit,
}

pub const HELP: [(&str, &str); 16] = [
    ("a", "approve; keep a rechecked rule; restore a retired one"),
    ("r", "reject; dismiss a suggestion; retire an active rule"),
    ("s", "skip for now"),
    ("e  E", "edit here, or in $EDITOR"),
    ("m", "merge into another rule"),
    ("o", "open the comment on GitHub"),
    ("u", "undo the last decision"),
    ("space", "mark, to approve, reject or skip several"),
    ("j k  ↓ ↑", "move"),
    ("l h  → ←", "next or previous ten; g and G go to the ends"),
    ("J K", "scroll the details; so do PgDn and PgUp"),
    ("/  f", "search; filter by kind"),
    ("esc", "clear marks, search and filter"),
    ("tab  1 2 3", "inbox, rules, status"),
    ("R", "switch repository"),
    ("q", "quit; every decision is already saved"),
];

pub fn action(key: KeyEvent) -> Option<Action> {
    if key
        .modifiers
        .intersects(KeyModifiers::CONTROL | KeyModifiers::ALT)
    {
        return None;
    }
    Some(match key.code {
        KeyCode::Char('j') | KeyCode::Down => Action::Move(1),
        KeyCode::Char('k') | KeyCode::Up => Action::Move(-1),
        KeyCode::Char('l') | KeyCode::Right => Action::Move(10),
        KeyCode::Char('h') | KeyCode::Left => Action::Move(-10),
        KeyCode::Char('G') | KeyCode::End => Action::Move(isize::MAX),
        KeyCode::Char('g') | KeyCode::Home => Action::Move(isize::MIN),
        KeyCode::Char('J') => Action::Scroll(3),
        KeyCode::Char('K') => Action::Scroll(-3),
        KeyCode::PageDown => Action::Scroll(15),
        KeyCode::PageUp => Action::Scroll(-15),
        KeyCode::Char('1') => Action::Show(Tab::Inbox),
        KeyCode::Char('2') => Action::Show(Tab::Rules),
        KeyCode::Char('3') => Action::Show(Tab::Status),
        KeyCode::Tab => Action::NextTab,
        KeyCode::Char('a') => Action::Approve,
        KeyCode::Char('r') => Action::Reject,
        KeyCode::Char('s') => Action::Skip,
        KeyCode::Char('e') => Action::Edit,
        KeyCode::Char('E') => Action::EditOutside,
        KeyCode::Char('m') => Action::Merge,
        KeyCode::Char('o') => Action::Open,
        KeyCode::Char('u') => Action::Undo,
        KeyCode::Char(' ') => Action::Mark,
        KeyCode::Char('/') => Action::Search,
        KeyCode::Char('f') => Action::Filter,
        KeyCode::Char('R') => Action::Repositories,
        KeyCode::Char('?') => Action::Help,
        KeyCode::Esc => Action::Back,
        KeyCode::Char('q') => Action::Quit,
        _ => return None,
    })
}
