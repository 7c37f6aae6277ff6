//! The windows that are drawn over the body: help, the editor and the pickers.

use ratatui::{
    Frame,
    layout::{Constraint, Rect},
    style::Stylize,
    text::{Line, Text},
    widgets::{Block, BorderType, Clear, Padding},
};

use crate::{
    console::{keys::HELP, picker::Picker, state::Overlay},
    sanitize::one_line,
};

const EDITOR_TITLE: &str =
    " Edit: one scope line for each glob; an empty scope is the whole repository ";

pub fn draw(frame: &mut Frame, overlay: &Overlay, body: Rect) {
    match overlay {
        // The search is typed in the notice line.
        Overlay::Search => {}
        Overlay::Help => draw_help(frame, body),
        Overlay::Editor(editor) => {
            let inner = draw_window(frame, EDITOR_TITLE, body);
            frame.render_widget(&editor.area, inner);
        }
        Overlay::Picker(picker) => draw_picker(frame, picker, body),
    }
}

fn draw_help(frame: &mut Frame, body: Rect) {
    let height_with_borders = HELP.len() as u16 + 2;
    let area = body.centered(Constraint::Max(72), Constraint::Max(height_with_borders));
    let inner = draw_window(frame, " Keys ", area);
    let mut text = Text::default();
    for (keys, meaning) in HELP {
        text.push_line(vec![format!("{keys:12}").bold().cyan(), meaning.into()]);
    }
    frame.render_widget(text, inner);
}

fn draw_picker(frame: &mut Frame, picker: &Picker, body: Rect) {
    let title = format!(" {}: {}▏", picker.title, one_line(&picker.query));
    let area = body.centered(Constraint::Max(100), Constraint::Max(14));
    let inner = draw_window(frame, &title, area);
    let height = usize::from(inner.height);
    let first = (picker.cursor + 1).saturating_sub(height);
    let mut text = Text::default();
    for (position, entry) in picker.matching().enumerate().skip(first).take(height) {
        let label = entry.label.as_str();
        if position == picker.cursor {
            text.push_line(label.reversed());
        } else {
            text.push_line(Line::from(label));
        }
    }
    frame.render_widget(text, inner);
}

/// Draws an empty window and returns the area inside it.
fn draw_window(frame: &mut Frame, title: &str, area: Rect) -> Rect {
    let block = Block::bordered()
        .border_type(BorderType::Rounded)
        .title(title)
        .padding(Padding::horizontal(1));
    frame.render_widget(Clear, area);
    frame.render_widget(&block, area);
    block.inner(area)
}
