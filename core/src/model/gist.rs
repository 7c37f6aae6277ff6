//! As much of a rule's body as an agent needs to act on the rule.

use proto::text::visible;

use super::example;
use crate::text::{
    markdown::{self, Block},
    secrets, shortened,
};

const MAX_REASON_CHARACTERS: usize = 240;
const MAX_EXAMPLE_CHARACTERS: usize = 500;

#[derive(Debug, Default, PartialEq)]
pub struct Gist {
    /// The beginning of the body's prose, on one line.
    pub reason: Option<String>,
    /// The generated example, or else the body's first block of code, in its fence.
    pub example: Option<String>,
}

impl Gist {
    pub fn of(body: &str) -> Self {
        // This comes before any shortening, which could leave half a credential unrecognised.
        let body = secrets::mask(body);
        let (detail, generated) = example::split(&body);
        let example = match generated {
            Some(example) => Some(fenced(&example.language.to_string(), &example.content)),
            None => first_code_block(detail),
        };
        Self {
            reason: reason(detail),
            example,
        }
    }
}

/// The first paragraph that is not a heading, unless code comes before it.
fn reason(detail: &str) -> Option<String> {
    let lines: Vec<&str> = detail
        .lines()
        .map(str::trim)
        .skip_while(|line| line.is_empty() || line.starts_with('#'))
        .take_while(|line| !line.is_empty() && !line.starts_with("```") && !line.starts_with("~~~"))
        .collect();
    if lines.is_empty() {
        return None;
    }
    Some(one_line(&lines.join(" "), MAX_REASON_CHARACTERS))
}

fn first_code_block(detail: &str) -> Option<String> {
    for block in markdown::blocks(detail) {
        if let Block::Code { language, text } = block {
            return Some(fenced(&one_line(&language, 20), &text));
        }
    }
    None
}

fn fenced(language: &str, code: &str) -> String {
    let code = shortened(visible(code).into_owned(), MAX_EXAMPLE_CHARACTERS);
    markdown::fenced(language, &code)
}

/// Invisible characters are replaced first, so that they cannot push words past the limit.
pub fn one_line(text: &str, max_characters: usize) -> String {
    let text = visible(text);
    let words: Vec<&str> = text.split_whitespace().collect();
    shortened(words.join(" "), max_characters)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gist_is_the_first_paragraph_and_one_example() {
        const GENERATED: &str = "Not:\n\n```\nbad\n```\n\n\
            <!-- generated_example: true; evidence_comment_ids: A -->\n\n```go\ngood\n```";
        let long = format!("{0}\n\n```\n{0}{0}{0}\n```", "é".repeat(241));
        let cut_reason = format!("{}…", "é".repeat(240));
        let cut_example = format!("```\n{}…\n```", "é".repeat(500));
        for (body, reason, example) in [
            ("", None, None),
            ("\nOne\r\nreason.\r\n\r\nMore.", Some("One reason."), None),
            ("## Why\n\nIt leaks.", Some("It leaks."), None),
            (
                "So:\n~~~c\n\tf();\n~~~",
                Some("So:"),
                Some("```c\n\tf();\n```"),
            ),
            ("```\nf();\n```", None, Some("```\nf();\n```")),
            (GENERATED, Some("Not:"), Some("```go\ngood\n```")),
            (&long, Some(&cut_reason), Some(&cut_example)),
        ] {
            let gist = Gist::of(body);
            assert_eq!(gist.reason.as_deref(), reason, "{body}");
            assert_eq!(gist.example.as_deref(), example, "{body}");
        }
    }
}
