//! The windows that are drawn over the body: help and the pickers.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Style, Stylize},
    widgets::{Block, BorderType, Borders, Clear},
};

use super::page::{Page, shortened};
use crate::{
    console::{
        mouse::{Spot, Spots},
        picker::Picker,
        state::{Overlay, State},
    },
    sanitize::one_line,
};

/// A heading of the help window, with its keys and what they do.
type HelpGroup = (&'static str, &'static [(&'static str, &'static str)]);

/// The two columns of the help window.
const HELP: [&[HelpGroup]; 2] = [&[DECIDING, THREADS], &[MOVING, VIEWING]];

const DECIDING: HelpGroup = (
    "Decide",
    &[
        ("a", "approve, keep or restore"),
        ("A", "approve and replace a rule"),
        ("p", "approve a page of rules"),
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

pub fn draw(frame: &mut Frame, state: &mut State, body: Rect) {
    match &mut state.overlay {
        Some(Overlay::Help { scroll }) => draw_help(frame, scroll, body),
        Some(Overlay::Picker(picker)) => draw_picker(frame, picker, &mut state.spots, body),
        // The search is typed in the notice line, and the others take the place of the body.
        Some(Overlay::Search | Overlay::Form(_) | Overlay::Batch(_)) | None => {}
    }
}

fn draw_help(frame: &mut Frame, scroll: &mut u16, body: Rect) {
    let area = body.centered(Constraint::Max(84), Constraint::Max(18));
    let inner = draw_window(frame, " Keys ", area);
    let columns: [Rect; 2] = Layout::horizontal([Constraint::Fill(1); 2]).areas(inner);
    let mut pages = Vec::new();
    for (groups, column) in HELP.iter().zip(columns) {
        let mut page = Page::new(column, Borders::NONE);
        for (heading, entries) in *groups {
            page.heading(heading);
            for (keys, meaning) in *entries {
                page.hanging(format!("{keys:7}").bold().cyan(), &[(*meaning).into()]);
            }
        }
        pages.push(page);
    }
    *scroll = (*scroll).min(pages.iter().map(Page::max_scroll).max().unwrap_or(0));
    for page in pages {
        page.draw(frame, &mut scroll.clone());
    }
}

/// The entry under the cursor is shown in full, because that is the one to be decided about.
fn draw_picker(frame: &mut Frame, picker: &Picker, spots: &mut Spots, body: Rect) {
    let title = format!(" {}: {}▏", picker.title, one_line(&picker.query));
    let area = body.centered(Constraint::Max(100), Constraint::Max(14));
    let mut page = Page::new(draw_window(frame, &title, area), Borders::NONE);
    let mut ranges = Vec::new();
    for (position, entry) in picker.matching().enumerate() {
        let start = page.height();
        if position == picker.cursor {
            page.text(&entry.label, Style::new().reversed());
        } else {
            page.line(shortened(&entry.label, page.inner().width.into()));
        }
        ranges.push(start..page.height());
    }
    if ranges.is_empty() {
        page.text("Nothing matches.", Style::new());
    }
    let mut scroll = ranges.get(picker.cursor).map_or(0, |selected| {
        let to_show_its_end = selected.end.saturating_sub(page.inner().height);
        to_show_its_end.min(selected.start)
    });
    page.place(&ranges, scroll, spots, Spot::Entry);
    page.draw(frame, &mut scroll);
}

/// Draws an empty window and returns the area inside it.
fn draw_window(frame: &mut Frame, title: &str, area: Rect) -> Rect {
    let block = Block::bordered()
        .border_type(BorderType::Rounded)
        .title(title);
    frame.render_widget(Clear, area);
    frame.render_widget(&block, area);
    block.inner(area)
}
