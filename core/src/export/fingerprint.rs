//! Reduces an exported document to what it says, leaving out all that a Markdown formatter may
//! change: line ends, blank lines, wrapping, escapes, and the choice of markers and quotes.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// Two documents have the same fingerprint when they differ only in layout.
pub fn fingerprint(document: &str) -> String {
    let document = document.replace("\r\n", "\n");
    let (frontmatter, body) = split_frontmatter(&document);
    let frontmatter = frontmatter.trim_matches(['-', '\n']);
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

/// The front matter with both of its fences, which may be absent, and the rest.
pub fn split_frontmatter(document: &str) -> (&str, &str) {
    const CLOSING: &str = "\n---\n";
    let closing = document
        .find(CLOSING)
        .filter(|_| document.starts_with("---\n"));
    document.split_at(closing.map_or(0, |at| at + CLOSING.len()))
}

fn without_whitespace(text: &str) -> String {
    text.split_whitespace().collect()
}
