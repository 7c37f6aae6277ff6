//! Draws the state. Only the terminal's own named colours are used, on its own background, so
//! that light and dark themes both work. No meaning rests on colour alone.

mod bars;
mod batch;
mod details;
mod form;
mod list;
mod markdown;
mod overlays;
mod page;
mod threads;

use proto::{
    Time,
    calls::{DaemonStatus, ImpactReport},
};
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Color, Style, Stylize},
    widgets::Borders,
};

use self::{list::RowHeight, page::Page};
use super::{
    mouse::Spots,
    state::{Overlay, State, Tab, Zoom},
};
use crate::present::{
    count,
    report::plain::{self, Emphasis},
    status::{self, LABEL_WIDTH, StatusRow},
};

/// A narrower window has the list above the details, because a rule needs the whole width.
const MIN_WIDTH_SIDE_BY_SIDE: u16 = 100;
const MAX_LIST_WIDTH: u16 = 80;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Colours {
    On,
    Off,
}

/// The state is mutable because only drawing knows how far a pane can scroll, and what is where.
pub fn draw(frame: &mut Frame, state: &mut State, now: &Time, colours: Colours) {
    state.spots = Spots::default();
    let message = bars::notice(state, frame.area().width);
    let line = Constraint::Length(1);
    let room = frame.area().height.saturating_sub(2);
    let message_height = Constraint::Length(message.height().min(room.into()) as u16);
    let [tabs, body, notice, keys] =
        Layout::vertical([line, Constraint::Fill(1), message_height, line]).areas(frame.area());
    bars::draw_tabs(frame, state, tabs);
    if matches!(state.overlay, Some(Overlay::Form(_))) {
        form::draw(frame, state, body);
    } else if let Some(Overlay::Batch(open)) = &mut state.overlay {
        batch::draw(frame, open, &mut state.spots, body);
    } else if state.tab == Tab::Status {
        let mut page = Page::new(body, Borders::TOP);
        write_status(&mut page, &state.status, now);
        page.draw(frame, &mut state.scroll);
    } else if state.tab == Tab::Report {
        let mut page = Page::new(body, Borders::TOP);
        write_report(&mut page, state.impact.as_ref());
        page.draw(frame, &mut state.scroll);
    } else {
        draw_list_and_details(frame, state, now, body);
    }
    frame.render_widget(message, notice);
    bars::draw_keys(frame, state, keys);
    overlays::draw(frame, state, body);
    if colours == Colours::Off {
        for cell in &mut frame.buffer_mut().content {
            cell.fg = Color::Reset;
        }
    }
}

fn draw_list_and_details(frame: &mut Frame, state: &mut State, now: &Time, area: Rect) {
    if state.selected().is_none() {
        let mut page = Page::new(area, Borders::TOP);
        page.text(&why_no_rows(state), Style::new());
        page.draw(frame, &mut 0);
    } else if state.zoom == Zoom::List {
        state.thread.is_in_view = false;
        list::draw(frame, state, area, RowHeight::One);
    } else if state.zoom == Zoom::Details {
        draw_details(frame, state, now, Page::new(area, Borders::TOP));
    } else if area.width >= MIN_WIDTH_SIDE_BY_SIDE {
        let width = Constraint::Length((area.width / 5 * 2).min(MAX_LIST_WIDTH));
        let [left, right] = Layout::horizontal([width, Constraint::Fill(1)]).areas(area);
        list::draw(frame, state, left, RowHeight::Two);
        let page = Page::new(right, Borders::TOP | Borders::LEFT);
        draw_details(frame, state, now, page);
    } else {
        // The window's height decides, and not the body's, so that a notice moves nothing.
        let rows = state.visible_rows().len();
        let height = rows.min((frame.area().height / 4).into()) as u16 + 1;
        let [top, bottom] =
            Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
        list::draw(frame, state, top, RowHeight::One);
        draw_details(frame, state, now, Page::new(bottom, Borders::TOP));
    }
}

fn draw_details(frame: &mut Frame, state: &mut State, now: &Time, mut page: Page) {
    let Some(item) = state.selected_item() else {
        page.text("Waiting for the daemon…", Style::new());
        page.draw(frame, &mut 0);
        return;
    };
    let doubts = state.selected().map_or(&[][..], |row| &row.doubts);
    details::write_rule(&mut page, item, doubts);
    let ranges = threads::write(&mut page, &item.threads, &item.reach, state.zoom);
    details::write_background(&mut page, item, now);
    threads::select(&mut page, &ranges, state);
    page.draw(frame, &mut state.scroll);
}

fn why_no_rows(state: &State) -> String {
    if state.all_rows().next().is_some() {
        "Nothing matches. esc clears the search and the filter.".to_owned()
    } else if state.tab != Tab::Inbox {
        "No rules yet. Approve something in the inbox, or write one with n.".to_owned()
    } else if state.decided > 0 {
        format!(
            "Nothing waits for you any more.\n\nYou decided {}, and connected agents get the \
             approved rules from now on.",
            count(state.decided, "item")
        )
    } else {
        "Nothing waits for you. New reviews show up here as they are synced.".to_owned()
    }
}

fn write_status(page: &mut Page, status: &DaemonStatus, now: &Time) {
    let column = |label| format!("{label:LABEL_WIDTH$}").into();
    for row in status::rows(status, now) {
        match row {
            StatusRow::Heading(text) => {
                page.gap();
                page.line(text.bold());
            }
            StatusRow::Fact { label, text } => page.hanging(column(label), &[text.into()]),
            StatusRow::Problem { label, text } => page.hanging(column(label), &[text.red()]),
        }
    }
}

/// Unlike the command, this lists every rule.
fn write_report(page: &mut Page, report: Option<&proto::Result<ImpactReport>>) {
    match report {
        None => page.text("Counting…", Style::new()),
        Some(Ok(report)) => {
            for (text, emphasis) in plain::lines(report, page.inner().width.into(), usize::MAX) {
                page.line(match emphasis {
                    Emphasis::Strong => text.bold().underlined(),
                    Emphasis::Plain => text.into(),
                    Emphasis::Faint => text.dim(),
                });
            }
        }
        Some(Err(error)) => {
            page.text(&error.to_string(), Style::new().red());
            page.text("4 tries again.", Style::new());
        }
    }
}
