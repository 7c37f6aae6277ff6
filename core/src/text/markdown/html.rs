//! Tells the HTML in a comment from code that only looks like it, such as `Vec<T>` or `<span>`.

use std::{borrow::Cow, collections::HashSet, sync::LazyLock};

use html_escape::decode_html_entities;
use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

use crate::text::pattern;

/// Elements that GitHub renders and that stand apart from the text around them.
const BLOCKS: &[&str] = &[
    "blockquote",
    "center",
    "dd",
    "div",
    "dl",
    "dt",
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
    "hr",
    "li",
    "ol",
    "p",
    "pre",
    "table",
    "tbody",
    "tfoot",
    "thead",
    "tr",
    "ul",
];
/// Elements that GitHub renders and that only decorate their text.
const DECORATIONS: &[&str] = &[
    "a", "b", "del", "em", "font", "i", "img", "ins", "mark", "picture", "s", "small", "source",
    "span", "strong", "sub", "sup", "u", "video",
];
/// Elements that are markup even when nothing closes them.
const SELF_SUFFICIENT: &[&str] = &["br", "details", "hr"];

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?s)<!--.*?(?:-->|$)|<(?<slash>/)?(?<name>[A-Za-z][A-Za-z0-9]*)(?<attributes>\s[^<>]*)?/?>",
    )
});
static END_TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"</[A-Za-z][A-Za-z0-9]*>"));

pub enum Piece<'a> {
    Text(Cow<'a, str>),
    /// The edge of a paragraph, row or other block.
    Boundary,
    DetailsStart,
    /// The end of the `<summary>` that shows while a fold is closed.
    TitleEnd,
    DetailsEnd,
}

/// The HTML of one comment.
#[derive(Default)]
pub struct Html<'a> {
    /// The names that have an end tag somewhere in the comment, which a generic never has.
    closed: HashSet<&'a str>,
}

impl<'a> Html<'a> {
    pub fn of(comment: &'a str) -> Self {
        let names = END_TAG
            .find_iter(comment)
            .map(|tag| tag.as_str().trim_matches(['<', '/', '>']));
        Self {
            closed: names.collect(),
        }
    }

    /// What a reader would see of a stretch of the comment's HTML.
    pub fn pieces<'h>(&self, html: &'h str) -> Vec<Piece<'h>> {
        let mut pieces = Vec::new();
        let mut position = 0;
        for token in TOKEN.captures_iter(html) {
            let whole = token.get_match();
            pieces.push(Piece::Text(decode_html_entities(
                &html[position..whole.start()],
            )));
            position = whole.end();
            let Some(name) = token.name("name").map(|name| name.as_str()) else {
                continue;
            };
            let attributes = token.name("attributes").map_or("", |found| found.as_str());
            let is_markup = self.closed.contains(name)
                || SELF_SUFFICIENT.contains(&name)
                || attributes.contains('=');
            let piece = match meaning(name, token.name("slash").is_some()) {
                Some(piece) if is_markup => piece,
                _ => Piece::Text(whole.as_str().into()),
            };
            pieces.push(piece);
        }
        pieces.push(Piece::Text(decode_html_entities(&html[position..])));
        pieces
    }
}

/// The comment with text in place of its HTML, for a reader that renders only Markdown. What is
/// folded into `<details>` is left out, and a note says so.
pub fn without_html(comment: &str) -> String {
    let html = Html::of(comment);
    let mut markdown = String::new();
    let mut position = 0;
    let mut open_details: usize = 0;
    for (event, range) in Parser::new(comment).into_offset_iter() {
        if !matches!(event, Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_)) {
            continue;
        }
        if open_details == 0 {
            markdown.push_str(comment.get(position..range.start).unwrap_or_default());
        }
        position = range.end;
        for piece in html.pieces(comment.get(range).unwrap_or_default()) {
            match piece {
                Piece::DetailsStart => {
                    if open_details == 0 {
                        markdown.push_str("\n\n*(folded details)*\n\n");
                    }
                    open_details += 1;
                }
                Piece::DetailsEnd => open_details = open_details.saturating_sub(1),
                _ if open_details > 0 => {}
                Piece::Text(text) => markdown.push_str(&text),
                Piece::Boundary | Piece::TitleEnd => markdown.push('\n'),
            }
        }
    }
    if open_details == 0 {
        markdown.push_str(comment.get(position..).unwrap_or_default());
    }
    markdown
}

/// What a tag stands for, or `None` when GitHub renders no such element.
fn meaning(name: &str, is_end_tag: bool) -> Option<Piece<'static>> {
    let text = match name.to_ascii_lowercase().as_str() {
        "details" if is_end_tag => return Some(Piece::DetailsEnd),
        "details" => return Some(Piece::DetailsStart),
        "summary" if is_end_tag => return Some(Piece::TitleEnd),
        "summary" => return Some(Piece::Boundary),
        name if BLOCKS.contains(&name) => return Some(Piece::Boundary),
        name if DECORATIONS.contains(&name) => "",
        "code" | "kbd" | "samp" | "tt" => "`",
        "td" | "th" => " ",
        "br" => "\n",
        _ => return None,
    };
    Some(Piece::Text(text.into()))
}
