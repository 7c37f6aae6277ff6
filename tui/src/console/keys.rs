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
    Replace,
    Reject,
    Skip,
    Edit,
    EditExternally,
    Merge,
    NewRule,
    NextThread,
    PreviousThread,
    RemoveThread,
    OpenThread,
    Undo,
    Mark,
    Search,
    Filter,
    Sort,
    Zoom,
    Repositories,
    Help,
    /// Clears the marks, the search, the filter and the zoom.
    Clear,
    Quit,
}

pub const PAGE_LINES: i16 = 10;

/// A heading of the help window, with its keys and what they do.
type HelpGroup = (&'static str, &'static [(&'static str, &'static str)]);

/// The two columns of the help window.
pub const HELP: [&[HelpGroup]; 2] = [&[DECIDING, THREADS], &[MOVING, VIEWING]];

const DECIDING: HelpGroup = (
    "Decide",
    &[
        ("a", "approve, keep or restore"),
        ("A", "approve and replace a rule"),
        ("r", "reject, dismiss or retire"),
        ("s", "skip for now"),
        ("e  E", "edit here, or in $EDITOR"),
        ("m", "merge into another rule"),
        ("n", "write a new rule"),
        ("space", "mark, to decide several"),
        ("u", "undo the last decision"),
    ],
);
const THREADS: HelpGroup = (
    "Threads",
    &[
        ("t  T", "next, previous thread"),
        ("x", "remove it from the rule"),
        ("o", "open it on GitHub"),
    ],
);
const MOVING: HelpGroup = (
    "Move",
    &[
        ("j  k", "down, up; so do ↓ ↑"),
        ("l  h", "ten down, ten up"),
        ("g  G", "first, last"),
        ("J  K", "scroll; so do PgDn PgUp"),
        ("tab", "next view, or its number"),
        ("R", "switch repository"),
        ("mouse", "click, or turn the wheel"),
    ],
);
const VIEWING: HelpGroup = (
    "View",
    &[
        ("z", "zoom the details, the list"),
        ("S", "sort in the next order"),
        ("/  f", "search; filter by kind"),
        ("esc", "clear marks, search and zoom"),
        ("q", "quit; all is saved already"),
    ],
);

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
        KeyCode::PageDown => Action::Scroll(PAGE_LINES),
        KeyCode::PageUp => Action::Scroll(-PAGE_LINES),
        KeyCode::Char('1') => Action::ShowTab(Tab::Inbox),
        KeyCode::Char('2') => Action::ShowTab(Tab::Rules),
        KeyCode::Char('3') => Action::ShowTab(Tab::Status),
        KeyCode::Char('4') => Action::ShowTab(Tab::Report),
        KeyCode::Tab => Action::NextTab,
        KeyCode::Char('a') => Action::Approve,
        KeyCode::Char('A') => Action::Replace,
        KeyCode::Char('r') => Action::Reject,
        KeyCode::Char('s') => Action::Skip,
        KeyCode::Char('e') => Action::Edit,
        KeyCode::Char('E') => Action::EditExternally,
        KeyCode::Char('m') => Action::Merge,
        KeyCode::Char('n') => Action::NewRule,
        KeyCode::Char('t') => Action::NextThread,
        KeyCode::Char('T') => Action::PreviousThread,
        KeyCode::Char('x') => Action::RemoveThread,
        KeyCode::Char('o') => Action::OpenThread,
        KeyCode::Char('u') => Action::Undo,
        KeyCode::Char(' ') => Action::Mark,
        KeyCode::Char('/') => Action::Search,
        KeyCode::Char('f') => Action::Filter,
        KeyCode::Char('S') => Action::Sort,
        KeyCode::Char('z') => Action::Zoom,
        KeyCode::Char('R') => Action::Repositories,
        KeyCode::Char('?') => Action::Help,
        KeyCode::Esc => Action::Clear,
        KeyCode::Char('q') => Action::Quit,
        _ => return None,
    })
}
