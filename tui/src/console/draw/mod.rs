//! Draws the state. Only the terminal's own named colours are used, on its own background, so
//! that light and dark themes both work. No meaning rests on colour alone.

mod bars;
mod details;
mod list;
mod overlays;
mod page;
mod status;

use proto::Time;
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Color, Style},
    widgets::Borders,
};

use self::page::Page;
use super::state::{State, Tab};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Colours {
    On,
    Off,
}

/// The state is mutable because only drawing knows how far the details can scroll.
pub fn draw(frame: &mut Frame, state: &mut State, now: &Time, colours: Colours) {
    let line = Constraint::Length(1);
    let [tabs, body, notice, keys] =
        Layout::vertical([line, Constraint::Fill(1), line, line]).areas(frame.area());
    frame.render_widget(bars::tabs(state), tabs);
    if state.tab == Tab::Status {
        let mut page = Page::new(body, Borders::TOP);
        status::write(&mut page, &state.status, now);
        page.draw(frame, &mut state.scroll);
    } else {
        draw_list_and_details(frame, state, now, body);
    }
    frame.render_widget(bars::notice(state), notice);
    frame.render_widget(bars::keys(state), keys);
    if let Some(overlay) = &state.overlay {
        overlays::draw(frame, overlay, body);
    }
    if colours == Colours::Off {
        for cell in &mut frame.buffer_mut().content {
            cell.fg = Color::Reset;
        }
    }
}

fn draw_list_and_details(frame: &mut Frame, state: &mut State, now: &Time, area: Rect) {
    let [left, right] =
        Layout::horizontal([Constraint::Percentage(40), Constraint::Fill(1)]).areas(area);
    list::draw(frame, state, left);
    let mut page = Page::new(right, Borders::TOP | Borders::LEFT);
    match state.selected_item() {
        Some(item) => details::write(&mut page, item, now),
        None => page.text(why_no_details(state), Style::new()),
    }
    page.draw(frame, &mut state.scroll);
}

fn why_no_details(state: &State) -> &'static str {
    if state.selected().is_some() {
        "Waiting for the daemon…"
    } else if !state.all_rows().is_empty() {
        "Nothing matches. esc clears the search and the filter."
    } else if state.tab == Tab::Inbox {
        "Nothing waits for you. New reviews show up here as they are synced."
    } else {
        "No rules yet. Approve something in the inbox."
    }
}
