//! Turns the CommonMark parser's events into a tree of the blocks that a reader sees.

use std::{iter::Peekable, ops::Range, sync::LazyLock, vec};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeWithOffset};
use regex::{Captures, Regex};

use super::Include;
use crate::{
    learning::suggestions::sentences,
    text::{markdown, pattern},
};

const FLAVOUR: Options = Options::ENABLE_GFM
    .union(Options::ENABLE_TABLES)
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS);

/// Blocks that are nested more deeply are left out, which bounds the recursion.
const MAX_DEPTH: usize = 12;

/// A line that is shorter than this was not broken by wrapping.
const WRAPPED_BYTES: usize = 50;

/// A comment, or a tag at either end of a line, as in the `<rules>` that people wrap lists in.
static WRAPPING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?s:<!--.*?(-->|\z))|(?m)^[ \t]*(</?[A-Za-z][^<>\n]*>)+|(</[A-Za-z][^<>\n]*>)+[ \t]*$",
    )
});
static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:^|[^A-Za-z0-9_/.@-])@([^\s@]+\.(?:markdown|mdc|mdx|md))(?-u:\b)")
});

pub struct Outline {
    pub nodes: Vec<Node>,
    pub includes: Vec<Include>,
}

/// A quotation is no node of its own, because people use it only to make a passage stand out.
#[derive(Debug)]
pub enum Node {
    Heading(usize, Text),
    Paragraph(Text),
    List(List),
    /// The line of a code block, and the block in its fence.
    Code(usize, String),
    /// The rows of a table, of which the first is its head.
    Table(Vec<Vec<Text>>),
}

/// Inline content with its line breaks, code spans and links, but without emphasis or comments.
#[derive(Debug, Default)]
pub struct Text {
    pub text: String,
    pub line: usize,
    pub is_all_bold: bool,
}

impl Text {
    pub fn one_line(&self) -> String {
        joined(self.text.lines())
    }

    /// Each sentence with its line. A short line before a capital or a mark is one too.
    pub fn sentences(&self) -> Vec<(String, usize)> {
        let continues = |line: &&str, next: &&str| {
            let is_unfinished = line.len() >= WRAPPED_BYTES || line.ends_with([',', '、']);
            !next.starts_with(['✅', '❌'])
                && (is_unfinished || !next.starts_with(char::is_uppercase))
        };
        let lines: Vec<&str> = self.text.lines().map(str::trim).collect();
        // Joining changes only spaces, so the other characters tell which line a sentence is on.
        let length = |text: &str| text.split_whitespace().map(str::len).sum::<usize>();
        let (mut found, mut passed, mut position) = (Vec::new(), 0, 0);
        for run in lines.chunk_by(continues) {
            for sentence in sentences::split(&joined(run.iter().copied())) {
                while position + 1 < lines.len() && passed >= length(lines[position]) {
                    passed -= length(lines[position]);
                    position += 1;
                }
                found.push((sentence.to_owned(), self.line + position));
                passed += length(sentence);
            }
        }
        found
    }
}

/// Japanese has no space at a line break.
pub fn joined<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let is_wide = |c: char| ('\u{3000}'..='\u{9fff}').contains(&c);
    let mut text = String::new();
    for line in lines.map(str::trim) {
        let is_japanese = text.ends_with(is_wide) && line.starts_with(is_wide);
        if !text.is_empty() && !is_japanese {
            text.push(' ');
        }
        text.push_str(line);
    }
    text
}

#[derive(Debug)]
pub struct List {
    pub is_numbered: bool,
    pub items: Vec<Item>,
}

#[derive(Debug)]
pub struct Item {
    pub nodes: Vec<Node>,
}

pub fn of(markdown: &str, first_line: usize) -> Outline {
    let mut builder = Builder::new(markdown, first_line);
    Outline {
        nodes: builder.blocks(0),
        includes: builder.includes,
    }
}

/// The nodes as Markdown again.
pub fn render(nodes: &[Node]) -> String {
    let mut blocks = Vec::new();
    for node in nodes {
        blocks.push(match node {
            Node::Heading(_, text) | Node::Paragraph(text) => text.text.clone(),
            Node::Code(_, fenced) => fenced.clone(),
            Node::List(list) => render_list(list),
            Node::Table(rows) => render_table(rows),
        });
    }
    blocks.join("\n\n")
}

fn render_list(list: &List) -> String {
    let mut lines = Vec::new();
    for (number, item) in (1..).zip(&list.items) {
        let marker = if list.is_numbered {
            format!("{number}. ")
        } else {
            "- ".to_owned()
        };
        let indent = " ".repeat(marker.len());
        for (position, line) in render(&item.nodes).lines().enumerate() {
            let start = if position == 0 { &marker } else { &indent };
            lines.push(format!("{start}{line}").trim_end().to_owned());
        }
    }
    lines.join("\n")
}

fn render_table(rows: &[Vec<Text>]) -> String {
    let mut lines = Vec::new();
    for row in rows {
        let cells: Vec<_> = row
            .iter()
            .map(|cell| cell.text.replace('|', r"\|"))
            .collect();
        lines.push(format!("| {} |", cells.join(" | ")));
        if lines.len() == 1 {
            lines.push(format!("|{}", " --- |".repeat(cells.len())));
        }
    }
    lines.join("\n")
}

struct Builder<'a> {
    source: &'a str,
    events: Peekable<vec::IntoIter<(Event<'a>, Range<usize>)>>,
    first_line: usize,
    line_ends: Vec<usize>,
    includes: Vec<Include>,
}

impl<'a> Builder<'a> {
    fn new(source: &'a str, first_line: usize) -> Self {
        let events = TextMergeWithOffset::new(Parser::new_ext(source, FLAVOUR).into_offset_iter());
        Self {
            source,
            events: Vec::from_iter(events).into_iter().peekable(),
            first_line,
            line_ends: source.match_indices('\n').map(|(at, _)| at).collect(),
            includes: Vec::new(),
        }
    }

    fn line_at(&self, offset: usize) -> usize {
        self.first_line + self.line_ends.partition_point(|end| *end < offset)
    }

    /// Reads blocks up to and including the end of the one that holds them.
    fn blocks(&mut self, depth: usize) -> Vec<Node> {
        let mut nodes = Vec::new();
        loop {
            // The text of a tight list's item stands in no paragraph.
            if self
                .events
                .peek()
                .is_some_and(|(event, _)| is_inline(event))
            {
                nodes.extend(paragraph(self.inline()));
            }
            match self.events.next() {
                Some((Event::Start(_), _)) if depth > MAX_DEPTH => drop(self.verbatim()),
                Some((Event::Start(tag), range)) => nodes.extend(self.block(tag, range, depth)),
                Some((Event::End(_), _)) | None => return nodes,
                Some(_) => {}
            }
        }
    }

    fn block(&mut self, tag: Tag, range: Range<usize>, depth: usize) -> Vec<Node> {
        let node = match tag {
            Tag::Paragraph => return paragraph(self.leaf()).into_iter().collect(),
            Tag::Heading { level, .. } => Node::Heading(level as usize, self.leaf()),
            Tag::List(first_number) => Node::List(List {
                is_numbered: first_number.is_some(),
                items: self.items(depth),
            }),
            Tag::CodeBlock(kind) => {
                let language = match &kind {
                    CodeBlockKind::Fenced(info) => info.split([' ', ',', ':', '`']).next(),
                    CodeBlockKind::Indented => None,
                };
                let code = self.verbatim();
                let fenced = markdown::fenced(language.unwrap_or(""), code.trim_end());
                Node::Code(self.line_at(range.start), fenced)
            }
            Tag::Table(_) => Node::Table(self.rows()),
            Tag::HtmlBlock => return self.inside_html(self.line_at(range.start), depth),
            _ => return self.blocks(depth + 1),
        };
        vec![node]
    }

    fn items(&mut self, depth: usize) -> Vec<Item> {
        let mut items = Vec::new();
        while let Some((Event::Start(Tag::Item), _)) = self.events.next() {
            items.push(Item {
                nodes: self.blocks(depth + 1),
            });
        }
        items
    }

    fn rows(&mut self) -> Vec<Vec<Text>> {
        let mut rows = Vec::new();
        while let Some((Event::Start(_), _)) = self.events.next() {
            let mut cells = Vec::new();
            while let Some((Event::Start(Tag::TableCell), range)) = self.events.next() {
                cells.push(Text {
                    line: self.line_at(range.start),
                    ..self.leaf()
                });
            }
            rows.push(cells);
        }
        rows
    }

    /// To CommonMark, all that follows a tag or a comment up to an empty line is HTML. Agents read
    /// it as the Markdown that it was meant to be.
    fn inside_html(&mut self, line: usize, depth: usize) -> Vec<Node> {
        let html = self.verbatim();
        let keep_lines = |found: &Captures| "\n".repeat(found[0].matches('\n').count());
        let inside = WRAPPING.replace_all(&html, keep_lines);
        if inside == html {
            return Vec::new();
        }
        let inside = without_common_indent(&inside);
        let mut builder = Builder::new(&inside, line);
        let nodes = builder.blocks(depth + 1);
        self.includes.append(&mut builder.includes);
        nodes
    }

    /// The text up to the end of the open element, whatever is nested in it.
    fn verbatim(&mut self) -> String {
        let mut content = String::new();
        let mut open = 1;
        while open > 0 {
            match self.events.next() {
                Some((Event::Start(_), _)) => open += 1,
                Some((Event::End(_), _)) | None => open -= 1,
                Some((Event::Text(text) | Event::Html(text), _)) => content += &text,
                Some(_) => {}
            }
        }
        content
    }

    /// The content of the open paragraph, heading or cell.
    fn leaf(&mut self) -> Text {
        let text = self.inline();
        self.events.next();
        text
    }

    fn inline(&mut self) -> Text {
        let start = self.events.peek().map_or(0, |(_, range)| range.start);
        let mut text = String::new();
        let mut links = Vec::new();
        let mut longest_bold = 0;
        let mut bold_start = 0;
        while let Some((event, range)) = self.events.next_if(|(event, _)| is_inline(event)) {
            match event {
                Event::Text(words) => {
                    self.note_includes(&words, range.start);
                    text += &words;
                }
                Event::Code(code) => text += &markdown::inline_code(&code),
                Event::SoftBreak | Event::HardBreak => text += "\n",
                // What looks like a tag is mostly a placeholder or a type, as in `Vec<T>`.
                Event::InlineHtml(html) if html.starts_with("<br") => text += " ",
                Event::InlineHtml(html) if !html.starts_with("<!--") => text += &html,
                Event::Start(Tag::Image { .. } | Tag::Strikethrough) => drop(self.verbatim()),
                Event::Start(Tag::Link { dest_url, .. }) => links.push((text.len(), dest_url)),
                Event::End(TagEnd::Link) => {
                    if let Some((start, address)) = links.pop() {
                        let address = address.trim_start_matches("mdc:");
                        if !address.starts_with('#') && !text[start..].contains(address) {
                            text += &format!(" ({address})");
                        }
                    }
                }
                Event::Start(Tag::Strong) => {
                    text += self.literal_mark(range, 2);
                    bold_start = text.len();
                }
                Event::End(TagEnd::Strong) => {
                    longest_bold = longest_bold.max(text.len() - bold_start);
                    text += self.literal_mark(range, 2);
                }
                Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => {
                    text += self.literal_mark(range, 1);
                }
                _ => {}
            }
        }
        let text = text.trim().to_owned();
        Text {
            is_all_bold: longest_bold >= text.trim_end_matches([':', '：']).len(),
            line: self.line_at(start),
            text,
        }
    }

    /// The mark of an emphasis that is really part of a name or a glob, typed without backticks.
    fn literal_mark(&self, emphasis: Range<usize>, length: usize) -> &'a str {
        let before = self.source.get(..emphasis.start).unwrap_or_default();
        let source = self.source.get(emphasis).unwrap_or_default();
        let (mark, rest) = source.split_at_checked(length).unwrap_or_default();
        let is_glob = before.ends_with('/') || rest.starts_with('/') || rest.starts_with('.');
        if is_glob || markdown::is_dunder(source) {
            mark
        } else {
            ""
        }
    }

    fn note_includes(&mut self, words: &str, offset: usize) {
        for found in INCLUDE.captures_iter(words) {
            self.includes.push(Include {
                path: found[1].to_owned(),
                line: self.line_at(offset),
            });
        }
    }
}

fn paragraph(text: Text) -> Option<Node> {
    (!text.text.is_empty()).then_some(Node::Paragraph(text))
}

fn is_inline(event: &Event) -> bool {
    let end = match event {
        Event::Start(tag) => tag.to_end(),
        Event::End(end) => *end,
        Event::Rule | Event::Html(_) => return false,
        _ => return true,
    };
    matches!(
        end,
        TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image
    )
}

/// Removes the spaces that all lines with text begin with.
pub fn without_common_indent(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let with_text = text.lines().filter(|line| !line.trim().is_empty());
    let common = with_text.map(indent).min().unwrap_or(0);
    let lines: Vec<&str> = text
        .lines()
        .map(|line| &line[common.min(indent(line))..])
        .collect();
    lines.join("\n")
}
