//! A pane of wrapped text that scrolls.

use std::ops::Range;

use ratatui::{
    Frame,
    layout::Rect,
    style::{Style, Stylize},
    text::{Line, Span},
    widgets::{Block, Borders, Padding, Paragraph},
};

use crate::{
    console::mouse::{Spot, Spots},
    sanitize, wrapping,
};

/// Text is wrapped as it is added, not by the widget, so that each line can keep a prefix.
pub struct Page {
    area: Rect,
    block: Block<'static>,
    lines: Vec<Line<'static>>,
    /// What the border says while there is more below.
    pub scroll_hint: &'static str,
}

impl Page {
    pub fn new(area: Rect, borders: Borders) -> Self {
        Self {
            area,
            block: dim_block(borders).padding(Padding::horizontal(1)),
            lines: Vec::new(),
            scroll_hint: if borders.is_empty() {
                ""
            } else {
                " J scrolls ↓ "
            },
        }
    }

    /// The caller has sanitized the title.
    pub fn titled(mut self, title: String) -> Self {
        self.block = self.block.title(title.bold().not_dim());
        self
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
        let prefix = [Span::styled(prefix.to_owned(), style)];
        self.spans(&prefix, &prefix, &[Span::styled(text, style)]);
    }

    pub fn warning(&mut self, text: &str) {
        self.hanging("! ".red(), &[text.red()]);
    }

    /// Adds text after `label`, with its further lines indented as far.
    pub fn hanging(&mut self, label: Span<'static>, text: &[Span]) {
        let indent = Span::raw(" ".repeat(label.width()));
        self.spans(&[label], &[indent], text);
    }

    /// Adds styled text, with `first` before its first line and `rest` before the others. The two
    /// are equally wide, and are our own text.
    pub fn spans(&mut self, first: &[Span<'static>], rest: &[Span<'static>], text: &[Span]) {
        let indent: usize = first.iter().map(Span::width).sum();
        let width = usize::from(self.inner().width).saturating_sub(indent);
        for (index, line) in wrap(text, width).into_iter().enumerate() {
            let prefix = if index == 0 { first } else { rest };
            self.line([prefix, &line].concat());
        }
    }

    /// How many lines there are, which is the number that the next one gets.
    pub fn height(&self) -> u16 {
        u16::try_from(self.lines.len()).unwrap_or(u16::MAX)
    }

    /// Where the text goes.
    pub fn inner(&self) -> Rect {
        self.block.inner(self.area)
    }

    pub fn max_scroll(&self) -> u16 {
        self.height().saturating_sub(self.inner().height)
    }

    /// Puts `prefix` in place of the one that a line has.
    pub fn replace_prefix(&mut self, line: u16, prefix: Span<'static>) {
        let line = self.lines.get_mut(usize::from(line));
        if let Some(old) = line.and_then(|line| line.spans.first_mut()) {
            *old = prefix;
        }
    }

    /// Notes for the mouse where each of these parts is. Returns the positions of those in view.
    pub fn place(
        &self,
        parts: &[Range<u16>],
        scroll: u16,
        spots: &mut Spots,
        spot: fn(usize) -> Spot,
    ) -> Vec<usize> {
        let inner = self.inner();
        let mut in_view = Vec::new();
        for (position, lines) in parts.iter().enumerate() {
            let top = lines.start.saturating_sub(scroll);
            let bottom = lines.end.saturating_sub(scroll).min(inner.height);
            if top < bottom {
                let area = Rect::new(inner.x, inner.y + top, inner.width, bottom - top);
                spots.add(area, spot(position));
                in_view.push(position);
            }
        }
        in_view
    }

    /// Draws the page, after bringing `scroll` back within the text.
    pub fn draw(self, frame: &mut Frame, scroll: &mut u16) {
        let max_scroll = self.max_scroll();
        *scroll = max_scroll.min(*scroll);
        let mut block = self.block;
        if *scroll < max_scroll && !self.scroll_hint.is_empty() {
            block = block.title(Line::from(self.scroll_hint).right_aligned());
        }
        let paragraph = Paragraph::new(self.lines).scroll((*scroll, 0)).block(block);
        frame.render_widget(paragraph, self.area);
    }
}

/// Sanitizes styled text and breaks it into lines. The text is wrapped as a whole, and each line
/// then takes the styles of the spans that it came from.
pub fn wrap(text: &[Span], width: usize) -> Vec<Vec<Span<'static>>> {
    let mut whole = String::new();
    let mut styles = Vec::new();
    for span in text {
        let start = whole.len();
        whole += &sanitize::multiline(&span.content);
        styles.push((start..whole.len(), span.style));
    }
    let options = wrapping::options(&whole, width);
    let mut lines = Vec::new();
    let mut end = 0;
    for line in textwrap::wrap(whole.trim_end(), options) {
        let start = end + whole[end..].find(line.as_ref()).unwrap_or(0);
        end = start + line.len();
        let parts = styles.iter().filter_map(|(range, style)| {
            let part = whole.get(range.start.max(start)..range.end.min(end))?;
            Some(Span::styled(part.to_owned(), *style))
        });
        lines.push(parts.collect());
    }
    lines
}

/// Text on one line of at most `width` columns. An ellipsis shows that there is more.
pub fn shortened(text: &str, width: usize) -> String {
    console::truncate_str(&sanitize::one_line(text), width, "…").into_owned()
}

pub fn dim_block(borders: Borders) -> Block<'static> {
    Block::new()
        .borders(borders)
        .border_style(Style::new().dim())
}
