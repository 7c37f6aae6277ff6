//! Turns the CommonMark parser's events into blocks.

use std::mem;

use pulldown_cmark::{
    BlockQuoteKind, CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd,
    TextMergeWithOffset,
};

use super::{
    Block, boilerplate,
    html::{Html, Piece},
    inline_code, links,
};

const GITHUB_FLAVOUR: Options = Options::ENABLE_GFM
    .union(Options::ENABLE_TABLES)
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS);

pub fn read(comment: &str, opens_folds: bool) -> Vec<Block> {
    let mut reader = Reader {
        opens_folds,
        html: Html::of(comment),
        ..Reader::default()
    };
    let events = Parser::new_ext(comment, GITHUB_FLAVOUR).into_offset_iter();
    for (event, range) in TextMergeWithOffset::new(events) {
        reader.take(event, comment.get(range).unwrap_or_default());
    }
    reader.end_paragraph();
    reader.blocks
}

#[derive(Default)]
struct Reader<'a> {
    html: Html<'a>,
    blocks: Vec<Block>,
    /// The paragraph so far, with its line breaks.
    paragraph: String,
    /// The text so far of the code block or HTML block that is open.
    verbatim: Option<String>,
    language: String,
    open_quotes: usize,
    /// Whether `<details>` are read, unless their title shows that they hold no finding.
    opens_folds: bool,
    /// How many `<details>` are being read. Their code is left out, since it is mostly logs.
    opened_folds: usize,
    /// How many `<details>` are being skipped, inside those.
    skipped_folds: usize,
    /// How many images and struck-out spans are open. Their text is not something that was said.
    open_omissions: usize,
    /// The level of the heading that opened a bot's summary, which lasts until the next as high.
    summary: Option<HeadingLevel>,
}

impl Reader<'_> {
    /// `source` is the part of the comment that the event stands for.
    fn take(&mut self, event: Event, source: &str) {
        match event {
            Event::Start(tag) => self.start(tag, source),
            Event::End(tag) => self.end(tag, source),
            Event::Text(text) | Event::Html(text) => match &mut self.verbatim {
                Some(verbatim) => verbatim.push_str(&text),
                None => self.write(&links::shortened(&text)),
            },
            Event::Code(code) => self.write(&inline_code(&code)),
            Event::InlineHtml(html) => self.take_html(&html),
            Event::SoftBreak | Event::HardBreak => self.write("\n"),
            Event::Rule => self.end_paragraph(),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag, source: &str) {
        match tag {
            Tag::Image { .. } | Tag::Strikethrough => self.open_omissions += 1,
            Tag::Strong if is_dunder(source) => self.write("__"),
            Tag::Strong | Tag::Emphasis | Tag::Link { .. } => {}
            Tag::TableCell if self.paragraph.is_empty() => {}
            Tag::TableCell => self.write(" | "),
            block => {
                self.end_paragraph();
                self.start_block(block);
            }
        }
    }

    fn start_block(&mut self, tag: Tag) {
        match tag {
            Tag::BlockQuote(alert) if is_quotation(alert) => self.open_quotes += 1,
            Tag::HtmlBlock => self.verbatim = Some(String::new()),
            Tag::CodeBlock(kind) => {
                self.verbatim = Some(String::new());
                if let CodeBlockKind::Fenced(info) = kind {
                    let mut words = info.split([' ', '\t', ':', ',', '`']);
                    self.language = words.next().unwrap_or_default().to_owned();
                }
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd, source: &str) {
        match tag {
            TagEnd::Image | TagEnd::Strikethrough => self.open_omissions -= 1,
            TagEnd::Strong if is_dunder(source) => self.write("__"),
            TagEnd::Strong | TagEnd::Emphasis | TagEnd::Link | TagEnd::TableCell => {}
            TagEnd::CodeBlock => self.end_code(),
            TagEnd::Heading(level) => self.end_heading(level),
            TagEnd::HtmlBlock => {
                let html = self.verbatim.take().unwrap_or_default();
                self.take_html(&html);
                self.end_paragraph();
            }
            TagEnd::BlockQuote(alert) if is_quotation(alert) => {
                self.end_paragraph();
                self.open_quotes -= 1;
            }
            _ => self.end_paragraph(),
        }
    }

    fn take_html(&mut self, html: &str) {
        for piece in self.html.pieces(html) {
            match piece {
                Piece::Text(text) => self.write(&links::shortened(&text)),
                Piece::Boundary => self.end_paragraph(),
                Piece::DetailsStart => {
                    self.end_paragraph();
                    if self.opens_folds && self.skipped_folds == 0 {
                        self.opened_folds += 1;
                    } else {
                        self.skipped_folds += 1;
                    }
                }
                Piece::TitleEnd => self.end_title(),
                Piece::DetailsEnd if self.skipped_folds > 0 => self.skipped_folds -= 1,
                Piece::DetailsEnd => self.opened_folds = self.opened_folds.saturating_sub(1),
            }
        }
    }

    fn write(&mut self, text: &str) {
        if self.skipped_folds == 0 && self.open_omissions == 0 {
            self.paragraph.push_str(text);
        }
    }

    fn end_title(&mut self) {
        if self.opened_folds > 0 && self.skipped_folds == 0 {
            if boilerplate::folds_no_finding(&self.paragraph) {
                self.paragraph.clear();
                self.opened_folds -= 1;
                self.skipped_folds = 1;
            } else {
                // Copilot folds findings away at the end of its summary.
                self.summary = None;
            }
        }
        self.end_paragraph();
    }

    fn end_heading(&mut self, level: HeadingLevel) {
        if self.skipped_folds == 0 && self.summary.is_none_or(|opened| level <= opened) {
            self.summary = boilerplate::opens_summary(&self.paragraph).then_some(level);
        }
        self.end_paragraph();
    }

    fn end_paragraph(&mut self) {
        let paragraph = mem::take(&mut self.paragraph);
        if paragraph.is_empty() || self.summary.is_some() {
            return;
        }
        let text = boilerplate::stripped(&paragraph);
        if text.is_empty() {
            return;
        }
        self.blocks.push(if self.open_quotes > 0 {
            Block::Quote(text)
        } else {
            Block::Prose(text)
        });
    }

    fn end_code(&mut self) {
        let language = mem::take(&mut self.language);
        let code = self.verbatim.take().unwrap_or_default();
        if self.opened_folds + self.skipped_folds > 0 || self.summary.is_some() {
            return;
        }
        let text = code.trim_end().to_owned();
        if language == "suggestion" {
            self.blocks.push(Block::Suggestion(text));
        } else if !text.is_empty() {
            self.blocks.push(Block::Code { language, text });
        }
    }
}

/// An alert such as `> [!NOTE]` is written like a quote, but holds the reviewer's own words.
fn is_quotation(alert: Option<BlockQuoteKind>) -> bool {
    alert.is_none()
}

/// Whether bold text is really a name such as `__init__`, typed without backticks.
pub fn is_dunder(source: &str) -> bool {
    let Some(name) = source.strip_prefix("__") else {
        return false;
    };
    !name.starts_with('_')
        && name
            .bytes()
            .take(40)
            .all(|c| c.is_ascii_lowercase() || c == b'_')
}
