//! Reads a review comment as the Markdown that it is, and keeps what the reviewer said.
//!
//! Decoration goes: emphasis marks, images, HTML, most `<details>`, struck-out text, labels such
//! as `nit:` and the boilerplate of review bots. The comment is parsed once and each piece is then
//! visited a fixed number of times, so the time taken is linear in the comment's length.

mod boilerplate;
mod html;
mod links;
mod reader;
#[cfg(test)]
mod tests;

use proto::vocabulary::ActorKind;

pub use self::{boilerplate::without_labels, html::without_html, reader::is_dunder};

/// One part of a comment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Block {
    /// A paragraph, heading, list item or table row on one line, with inline code in backticks.
    Prose(String),
    /// A paragraph that the reviewer quotes from someone else, in the same form.
    Quote(String),
    /// Fenced or indented code. The language is empty when none was given.
    Code { language: String, text: String },
    /// What a suggested change puts in place of the commented lines. It is empty for a deletion.
    Suggestion(String),
}

/// The parts of a comment, in order.
pub fn blocks(comment: &str) -> Vec<Block> {
    reader::read(comment, false)
}

/// The parts of a comment by such an author. People fold logs away, but bots fold findings too.
pub fn blocks_by(author: ActorKind, comment: &str) -> Vec<Block> {
    reader::read(comment, author == ActorKind::Bot)
}

/// The comment as compact Markdown, for somebody who reads it whole.
pub fn cleaned(author: ActorKind, comment: &str) -> String {
    let mut markdown = String::new();
    for block in blocks_by(author, comment) {
        match block {
            Block::Prose(text) => {
                if text.starts_with('>') || text.starts_with("~~~") {
                    markdown.push('\\');
                }
                markdown.push_str(&text);
            }
            // The blank line keeps the next paragraph out of the quote.
            Block::Quote(text) => markdown.push_str(&format!("> {text}\n")),
            Block::Code { language, text } => markdown.push_str(&fenced(&language, &text)),
            Block::Suggestion(text) => markdown.push_str(&fenced("suggestion", &text)),
        }
        markdown.push('\n');
    }
    markdown.truncate(markdown.trim_end().len());
    markdown
}

/// Code in a fence that nothing inside it can close.
pub fn fenced(language: &str, code: &str) -> String {
    let fence = "`".repeat((longest_backtick_run(code) + 1).max(3));
    if code.is_empty() {
        return format!("{fence}{language}\n{fence}");
    }
    format!("{fence}{language}\n{code}\n{fence}")
}

/// Code in a span that nothing inside it can close.
pub fn inline_code(code: &str) -> String {
    match longest_backtick_run(code) {
        0 => format!("`{code}`"),
        longest => {
            let mark = "`".repeat(longest + 1);
            format!("{mark} {code} {mark}")
        }
    }
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
