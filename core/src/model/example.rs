//! The code example that may end a rule's body.

use crate::text::markdown;
use proto::{bounded::True, calls::CodeExample};

pub const MARKER: &str = "<!-- generated_example: true; evidence_comment_ids: ";

/// Returns `detail` followed by the example, in a fence that its content cannot close.
pub fn append(detail: &str, example: &CodeExample) -> String {
    let code = markdown::fenced(&example.language.to_string(), &example.content);
    let ids: Vec<&str> = example
        .evidence_comment_ids
        .iter()
        .map(|id| id.as_str())
        .collect();
    format!("{detail}\n\n{MARKER}{} -->\n\n{code}", ids.join(", "))
}

/// Splits a body into its detail and its example. A malformed example counts as detail.
pub fn split(body: &str) -> (&str, Option<CodeExample>) {
    let mut starts = body.rmatch_indices(MARKER).map(|(at, _)| at);
    if let Some(at) = starts.find(|at| *at == 0 || body[..*at].ends_with('\n'))
        && let Some(example) = parse(&body[at + MARKER.len()..])
    {
        return (body[..at].trim_end(), Some(example));
    }
    (body, None)
}

/// The body with its example as a plain block of code.
pub fn without_marker(body: &str) -> String {
    // An export of version 1.1 has the marker escaped.
    let is_marker = |line: &str| line.replacen("&lt;", "<", 1).starts_with(MARKER);
    let mut lines = Vec::new();
    let mut rest = body.lines().peekable();
    while let Some(line) = rest.next() {
        if is_marker(line) {
            rest.next_if_eq(&"");
        } else {
            lines.push(line);
        }
    }
    lines.join("\n")
}

fn parse(after_marker: &str) -> Option<CodeExample> {
    let (ids, rest) = after_marker.split_once('\n')?;
    let (opening, rest) = rest.trim().split_once('\n')?;
    let (content, closing) = rest.rsplit_once('\n')?;
    let is_fence = closing.len() >= 3 && closing.bytes().all(|byte| byte == b'`');
    if !is_fence {
        return None;
    }
    let language = opening.trim_end().strip_prefix(closing)?;
    let ids = ids
        .trim_end()
        .strip_suffix("-->")?
        .split(',')
        .map(|id| id.trim().parse().ok());
    Some(CodeExample {
        content: content.parse().ok()?,
        language: language.parse().ok()?,
        generated_example: True,
        evidence_comment_ids: ids.collect::<Option<_>>()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_example_with_a_fence_inside_comes_back_whole() {
        let example = CodeExample {
            content: "/// ```\nlet a = 1;".parse().unwrap(),
            language: "rust".parse().unwrap(),
            generated_example: True,
            evidence_comment_ids: vec!["A".parse().unwrap(), "B".parse().unwrap()],
        };
        let body = append("Why.", &example);
        assert_eq!(split(&format!("{body}\n")), ("Why.", Some(example)));
        assert_eq!(split(&format!("{body}\nMore.")).1, None);
        assert_eq!(split(&body[..body.len() - 1]).1, None);
    }
}
