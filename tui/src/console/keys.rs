//! Keys, the actions that they stand for, and the words that explain them.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::state::Tab;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Move(isize),
    Scroll(i16),
    ShowTab(Tab),
    NextTab,
    Approve,
    Reject,
    Skip,
    Edit,
    EditExternally,
    Merge,
    OpenThread,
    Undo,
    Mark,
    Search,
    Filter,
    Repositories,
    Help,
    /// Clears the marks, the search and the filter.
    Clear,
    Quit,
}

/// The lines of the help window: keys, and what they do.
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

/// Whether `key` is `letter` with the control key held.
pub fn is_control(key: KeyEvent, letter: char) -> bool {
    key.modifiers.contains(KeyModifiers::CONTROL) && key.code == KeyCode::Char(letter)
}

/// What `key` does when no overlay is open.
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
        KeyCode::Char('1') => Action::ShowTab(Tab::Inbox),
        KeyCode::Char('2') => Action::ShowTab(Tab::Rules),
        KeyCode::Char('3') => Action::ShowTab(Tab::Status),
        KeyCode::Tab => Action::NextTab,
        KeyCode::Char('a') => Action::Approve,
        KeyCode::Char('r') => Action::Reject,
        KeyCode::Char('s') => Action::Skip,
        KeyCode::Char('e') => Action::Edit,
        KeyCode::Char('E') => Action::EditExternally,
        KeyCode::Char('m') => Action::Merge,
        KeyCode::Char('o') => Action::OpenThread,
        KeyCode::Char('u') => Action::Undo,
        KeyCode::Char(' ') => Action::Mark,
        KeyCode::Char('/') => Action::Search,
        KeyCode::Char('f') => Action::Filter,
        KeyCode::Char('R') => Action::Repositories,
        KeyCode::Char('?') => Action::Help,
        KeyCode::Esc => Action::Clear,
        KeyCode::Char('q') => Action::Quit,
        _ => return None,
    })
}
