//! What is drawn over the lists: help, the editor and the pickers.

use ratatui::{
    Frame,
    layout::{Constraint, Rect},
    style::Stylize,
    text::Line,
    widgets::{Block, BorderType, Clear, Padding, Paragraph},
};

use crate::{
    console::{keys::HELP, state::Overlay},
    terminal::one_line,
};

pub fn draw(frame: &mut Frame, overlay: &Overlay, body: Rect) {
    let mut window = |title: String, area: Rect| {
        let block = Block::bordered()
            .border_type(BorderType::Rounded)
            .title(title)
            .padding(Padding::horizontal(1));
        frame.render_widget(Clear, area);
        frame.render_widget(&block, area);
        block.inner(area)
    };
    let centred = |width, height| body.centered(Constraint::Max(width), Constraint::Max(height));
    match overlay {
        Overlay::Search => {}
        Overlay::Help => {
            let inner = window(" Keys ".to_owned(), centred(72, HELP.len() as u16 + 2));
            let lines = HELP.map(|(keys, what)| {
                Line::from(vec![format!("{keys:12}").bold().cyan(), what.into()])
            });
            frame.render_widget(Paragraph::new(lines.to_vec()), inner);
        }
        Overlay::Editor(editor) => {
            let inner = window(
                " Edit: one scope line for each glob; an empty scope is the whole repository "
                    .to_owned(),
                body,
            );
            frame.render_widget(&editor.area, inner);
        }
        Overlay::Picker(picker) => {
            let inner = window(
                format!(" {}: {}▏", picker.title, one_line(&picker.query)),
                centred(100, 14),
            );
            let first = picker
                .cursor
                .saturating_sub(usize::from(inner.height).saturating_sub(1));
            let choices = picker
                .matching()
                .enumerate()
                .skip(first)
                .take(inner.height.into());
            let lines = choices.map(|(position, (label, _))| {
                Line::from(if position == picker.cursor {
                    label.as_str().reversed()
                } else {
                    label.into()
                })
            });
            frame.render_widget(Paragraph::new(lines.collect::<Vec<_>>()), inner);
        }
    }
}
