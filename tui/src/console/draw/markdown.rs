//! Draws Markdown. The page sanitizes what the parser gives, because an entity such as `&#27;` is
//! harmless in the source and a control character afterwards.

use std::mem;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};
use ratatui::{
    style::{Style, Stylize},
    text::Span,
};

use super::page::Page;

pub const CODE: Style = Style::new().cyan();

const GITHUB_FLAVOUR: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS);
/// Quotes and lists that are nested deeper are indented no further.
const MAX_MARGINS: usize = 6;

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
    let mut writer = Writer {
        page,
        margins: vec![margin],
        bullet: None,
        lists: Vec::new(),
        styles: vec![style],
        link_hosts: Vec::new(),
        text: Vec::new(),
        follows_paragraph: false,
    };
    for event in Parser::new_ext(source, GITHUB_FLAVOUR) {
        writer.take(event);
    }
    writer.end_block();
}

struct Writer<'a> {
    page: &'a mut Page,
    /// What each open quote, list item and code block puts before a line.
    margins: Vec<Span<'static>>,
    /// What stands in place of the margin at this position, on the first line of a list item.
    bullet: Option<(usize, Span<'static>)>,
    /// The next number of each open list, or `None` for one with bullets.
    lists: Vec<Option<u64>>,
    /// The style within each open tag. The first is the comment's own.
    styles: Vec<Style>,
    /// Where each open link leads, unless its text says so.
    link_hosts: Vec<Option<String>>,
    /// The block so far.
    text: Vec<Span<'static>>,
    follows_paragraph: bool,
}

impl Writer<'_> {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.add(&text),
            Event::Code(code) => {
                let style = self.style().patch(CODE);
                self.text.push(Span::styled(code.to_string(), style));
            }
            // GitHub keeps the line ends of a comment.
            Event::SoftBreak | Event::HardBreak => self.add("\n"),
            Event::TaskListMarker(is_done) => self.add(if is_done { "[x] " } else { "[ ] " }),
            Event::Rule => {
                self.end_block();
                self.add("───");
                self.end_block();
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        let style = self.style();
        self.styles.push(match &tag {
            Tag::Emphasis => style.italic(),
            Tag::Strong | Tag::Heading { .. } | Tag::TableHead => style.bold(),
            Tag::Link { .. } => style.underlined(),
            Tag::BlockQuote(_) | Tag::Image { .. } => style.dim(),
            Tag::CodeBlock(kind) if is_suggestion(kind) => style.green(),
            Tag::CodeBlock(_) => style.patch(CODE),
            _ => style,
        });
        match tag {
            Tag::Emphasis | Tag::Strong => {}
            // Not every terminal can strike text out, and it must not be read as said.
            Tag::Strikethrough => self.add("~~"),
            Tag::Image { .. } => self.add("[image: "),
            Tag::Link {
                link_type,
                dest_url,
                ..
            } => {
                let host = dest_url.split('/').nth(2).map(str::to_owned);
                self.link_hosts
                    .push(host.filter(|_| link_type != LinkType::Autolink));
            }
            Tag::TableCell if self.text.is_empty() => {}
            Tag::TableCell => self.text.push(" │ ".dim()),
            block => self.start_block(block),
        }
    }

    fn start_block(&mut self, tag: Tag) {
        self.end_block();
        let follows_paragraph = mem::take(&mut self.follows_paragraph);
        match tag {
            Tag::Paragraph if follows_paragraph => self.write_lines(&[]),
            Tag::BlockQuote(_) => self.margins.push("> ".dim()),
            Tag::List(first_number) => self.lists.push(first_number),
            Tag::Item => {
                let bullet = match self.lists.last_mut() {
                    Some(Some(number)) => {
                        *number += 1;
                        format!("{}. ", *number - 1)
                    }
                    _ => "• ".to_owned(),
                };
                let bullet = Span::raw(bullet);
                self.margins.push(" ".repeat(bullet.width()).into());
                self.bullet = Some((self.margins.len() - 1, bullet));
            }
            Tag::CodeBlock(kind) if is_suggestion(&kind) => {
                self.write_lines(&["Suggested change:".dim()]);
                self.margins.push("+ ".green());
            }
            Tag::CodeBlock(_) => self.margins.push("  ".into()),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::TableCell => {}
            TagEnd::Strikethrough => self.add("~~"),
            TagEnd::Image => self.add("]"),
            TagEnd::Link => {
                if let Some(host) = self.link_hosts.pop().flatten() {
                    self.text.push(format!(" ({host})").dim());
                }
            }
            TagEnd::CodeBlock if self.text.is_empty() => {
                self.margins.pop();
                self.write_lines(&["  (no lines)".dim()]);
            }
            TagEnd::BlockQuote(_) | TagEnd::Item | TagEnd::CodeBlock => {
                self.end_block();
                self.margins.pop();
                self.bullet = None;
                self.follows_paragraph = false;
            }
            TagEnd::List(_) => {
                self.lists.pop();
            }
            _ => {
                self.end_block();
                self.follows_paragraph = tag == TagEnd::Paragraph;
            }
        }
        self.styles.pop();
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn add(&mut self, text: &str) {
        self.text.push(Span::styled(text.to_owned(), self.style()));
    }

    fn end_block(&mut self) {
        let text = mem::take(&mut self.text);
        if !text.is_empty() {
            self.write_lines(&text);
        }
    }

    fn write_lines(&mut self, text: &[Span]) {
        let rest = &self.margins[..self.margins.len().min(MAX_MARGINS)];
        let mut first = rest.to_vec();
        if let Some((position, bullet)) = self.bullet.take()
            && let Some(margin) = first.get_mut(position)
        {
            *margin = bullet;
        }
        self.page.spans(&first, rest, text);
    }
}

fn is_suggestion(kind: &CodeBlockKind) -> bool {
    matches!(kind, CodeBlockKind::Fenced(info) if info.starts_with("suggestion"))
}
