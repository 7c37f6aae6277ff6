//! Reduces an exported document to what it says, leaving out all that a Markdown formatter may
//! change: line ends, blank lines, wrapping, escapes, and the choice of markers and quotes.
//!
//! Seals in people's repositories hold hashes of this text, so a change here needs a new kind of
//! seal beside the present ones.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// Two documents have the same fingerprint when they differ only in layout.
pub fn fingerprint(document: &str) -> String {
    let document = document.replace("\r\n", "\n");
    let (frontmatter, body) = document
        .strip_prefix("---\n")
        .and_then(|rest| rest.split_once("\n---\n"))
        .unwrap_or(("", &document));
    let mut content = without_whitespace(frontmatter).replace(['"', '\''], "");

    let mut is_in_code_block = false;
    for event in Parser::new_ext(body, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                is_in_code_block = true;
                if let CodeBlockKind::Fenced(language) = kind {
                    content += &language;
                }
            }
            Event::End(TagEnd::CodeBlock) => is_in_code_block = false,
            // Indentation has a meaning in code.
            Event::Text(code) if is_in_code_block => content += &code,
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => {
                content += &without_whitespace(&text);
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                content += &dest_url;
            }
            Event::Start(Tag::Item) => content += "\n-",
            Event::Start(Tag::Heading { .. }) => content += "\n#",
            Event::Start(Tag::Emphasis | Tag::Strong)
            | Event::End(TagEnd::Emphasis | TagEnd::Strong) => content += "*",
            _ => {}
        }
    }
    let lines: Vec<&str> = content.lines().map(str::trim_end).collect();
    lines.join("\n")
}

fn without_whitespace(text: &str) -> String {
    text.split_whitespace().collect()
}
