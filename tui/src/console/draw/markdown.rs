//! Draws Markdown. The page sanitizes what the parser gives, because an entity such as `&#27;` is
//! harmless in the source and a control character afterwards.

use pulldown_cmark::{Event, Parser, Tag};
use ratatui::{
    style::{Modifier, Style},
    text::Span,
};
use tui_markdown::{Options, StyleSheet};

use super::page::Page;

pub const CODE: Style = Style::new().cyan();

/// A rule's own text with its code coloured. No character is left out, because an agent gets them
/// all.
pub fn verbatim(source: &str, style: Style) -> Vec<Span<'_>> {
    let mut spans = Vec::new();
    let mut position = 0;
    for (event, range) in Parser::new(source).into_offset_iter() {
        if matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))) {
            spans.push(Span::styled(&source[position..range.start], style));
            position = range.end;
            spans.push(Span::styled(&source[range], style.patch(CODE)));
        }
    }
    spans.push(Span::styled(&source[position..], style));
    spans
}

/// Adds a review comment, with `margin` before each line.
pub fn write(page: &mut Page, margin: Span<'static>, source: &str, style: Style) {
    let options = Options::new(OwnColours).table_width(page.inner().width.saturating_sub(2));
    let margin = [margin];
    for line in tui_markdown::from_str_with_options(source, &options) {
        let mut spans = Vec::new();
        for mut span in line.spans {
            span.style = style.patch(line.style).patch(span.style);
            // Not every terminal can strike text out, and it must not be read as said.
            if span.style.add_modifier.contains(Modifier::CROSSED_OUT) {
                span.content = format!("~~{}~~", span.content).into();
            }
            spans.push(span);
        }
        page.spans(&margin, &margin, &spans);
    }
}

/// The default styles paint backgrounds, which suit only a dark terminal.
#[derive(Clone)]
struct OwnColours;

impl StyleSheet for OwnColours {
    fn heading(&self, _level: u8) -> Style {
        Style::new().bold()
    }

    fn code(&self) -> Style {
        CODE
    }

    fn blockquote(&self) -> Style {
        Style::new().dim()
    }
}
