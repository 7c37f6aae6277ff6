//! A pane of wrapped text that scrolls.

use ratatui::{
    Frame,
    layout::Rect,
    style::Style,
    text::{Line, Span},
    widgets::{Block, Borders, Padding, Paragraph},
};

use crate::sanitize;

/// Text is wrapped as it is added, not by the widget, so that each line can keep a prefix.
pub struct Page {
    area: Rect,
    block: Block<'static>,
    lines: Vec<Line<'static>>,
}

impl Page {
    pub fn new(area: Rect, borders: Borders) -> Self {
        Self {
            area,
            block: dim_block(borders).padding(Padding::horizontal(1)),
            lines: Vec::new(),
        }
    }

    /// Adds a line as it is. The caller has sanitized it, and what does not fit is cut off.
    pub fn line(&mut self, line: impl Into<Line<'static>>) {
        self.lines.push(line.into());
    }

    /// Adds a blank line, except at the top.
    pub fn gap(&mut self) {
        if !self.lines.is_empty() {
            self.lines.push(Line::default());
        }
    }

    pub fn heading(&mut self, text: &str) {
        self.gap();
        self.text(text, Style::new().bold().underlined());
    }

    pub fn text(&mut self, text: &str, style: Style) {
        self.prefixed("", text, style);
    }

    /// Adds text with `prefix` before each of its lines.
    pub fn prefixed(&mut self, prefix: &str, text: &str, style: Style) {
        for line in self.wrap(text, textwrap::core::display_width(prefix)) {
            self.line(Span::styled(format!("{prefix}{line}"), style));
        }
    }

    /// Adds text in a column to the right of `label`.
    pub fn labelled(&mut self, label: &str, label_width: usize, text: &str, style: Style) {
        for (index, line) in self.wrap(text, label_width).into_iter().enumerate() {
            let label = if index == 0 { label } else { "" };
            self.line(vec![
                format!("{label:label_width$}").into(),
                Span::styled(line, style),
            ]);
        }
    }

    fn wrap(&self, text: &str, indent: usize) -> Vec<String> {
        let width = usize::from(self.block.inner(self.area).width).saturating_sub(indent);
        textwrap::wrap(&sanitize::multiline(text.trim_end()), width)
            .into_iter()
            .map(String::from)
            .collect()
    }

    /// Draws the page, after bringing `scroll` back within the text.
    pub fn draw(self, frame: &mut Frame, scroll: &mut u16) {
        let length = u16::try_from(self.lines.len()).unwrap_or(u16::MAX);
        let max_scroll = length.saturating_sub(self.block.inner(self.area).height);
        *scroll = max_scroll.min(*scroll);
        let mut block = self.block;
        if *scroll < max_scroll {
            block = block.title(Line::from(" J scrolls ↓ ").right_aligned());
        }
        let paragraph = Paragraph::new(self.lines).scroll((*scroll, 0)).block(block);
        frame.render_widget(paragraph, self.area);
    }
}

pub fn dim_block(borders: Borders) -> Block<'static> {
    Block::new()
        .borders(borders)
        .border_style(Style::new().dim())
}
