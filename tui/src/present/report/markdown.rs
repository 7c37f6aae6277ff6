//! The report as Markdown, to paste into an issue or a chat.

use proto::calls::ImpactReport;
use pulldown_cmark::{Event, Parser};

use super::{Block, CHART_LEGEND, Listed};
use crate::sanitize::one_line;

const MAX_RULES: usize = 20;
const CHART_WIDTH: usize = 72;

pub fn text(report: &ImpactReport) -> String {
    let mut parts = vec![format!("## Review rules of `{}`", report.repo)];
    parts.extend(super::blocks(report, MAX_RULES).into_iter().map(block));
    parts.join("\n\n")
}

fn block(block: Block) -> String {
    let lines: Vec<String> = match block {
        Block::Heading(text) => vec![format!("### {text}")],
        Block::Text(text) => vec![text],
        Block::Note(text) => vec![format!("_{text}_")],
        Block::Figures(figures) => figures
            .iter()
            .map(|(number, text)| format!("- **{number}** {text}"))
            .collect(),
        Block::Chart(months) => {
            let chart = super::chart(months, CHART_WIDTH).join("\n");
            vec![format!("{CHART_LEGEND}\n\n```text\n{chart}\n```")]
        }
        Block::Table { columns, rows } => {
            let mut lines = vec![
                format!("| {} | Rule |", columns.join(" | ")),
                format!("|{} --- |", " ---: |".repeat(columns.len())),
            ];
            for (cells, sentence) in rows {
                // A table ends a cell at a bar even within code.
                let sentence = literal(sentence).replace('|', r"\|");
                lines.push(format!("| {} | {sentence} |", cells.join(" | ")));
            }
            lines
        }
        Block::List(rules) => rules.iter().map(list_item).collect(),
    };
    lines.join("\n")
}

/// The id is left out, because it means something only in the home that it came from.
fn list_item(rule: &Listed) -> String {
    let sentence = literal(rule.sentence);
    match &rule.remark {
        Some(remark) => format!("- {sentence} ({remark})"),
        None => format!("- {sentence}"),
    }
}

/// A sentence that keeps its code spans, and otherwise shows every character and does nothing.
fn literal(sentence: &str) -> String {
    let sentence = one_line(sentence);
    let mut markdown = String::new();
    let mut copied = 0;
    for (event, range) in Parser::new(&sentence).into_offset_iter() {
        if let Event::Code(_) = event {
            markdown += &escaped(&sentence[copied..range.start]);
            copied = range.end;
            markdown += &sentence[range];
        }
    }
    markdown + &escaped(&sentence[copied..])
}

fn escaped(prose: &str) -> String {
    let mut markdown = String::new();
    for character in prose.chars() {
        if r"\`*_~[]<>&#$".contains(character) {
            markdown.push('\\');
        }
        markdown.push(character);
        // GitHub notifies `@name` and links `#12` even behind a backslash. A word joiner stops it.
        if matches!(character, '@' | '#') {
            markdown += "&#8288;";
        }
    }
    markdown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_stays_text_and_keeps_its_code() {
        for (sentence, expected) in [
            ("Use `a_b<T>`, not a_b.", r"Use `a_b<T>`, not a\_b."),
            ("![x](u) <img src=u>", r"!\[x\](u) \<img src=u\>"),
            ("Ask @ann, see #1.", r"Ask @&#8288;ann, see \#&#8288;1."),
            ("A ` stray\n# line", r"A \` stray \#&#8288; line"),
            ("\x1b[2J", r"\[invisible\]\[2J"),
        ] {
            assert_eq!(literal(sentence), expected);
        }
    }
}
