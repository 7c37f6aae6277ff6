//! The report as lines of a fixed width, for the command and for the console.

use console::{style, truncate_str};
use proto::calls::ImpactReport;

use super::{Block, CHART_LEGEND, Listed};
use crate::{sanitize::one_line, wrapping};

/// The command prints this many rules of each list, so that it stays within a few screens.
const PRINTED_RULES: usize = 5;
/// A rule's sentence is cut after this many lines.
const SENTENCE_LINES: usize = 2;
const INDENT: &str = "  ";
/// With less room than this beside a table's numbers, a sentence goes below them.
const MIN_SENTENCE_WIDTH: usize = 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Emphasis {
    Strong,
    Plain,
    Faint,
}

/// What the command prints.
pub fn text(report: &ImpactReport, width: usize) -> String {
    let mut text = format!("{}\n\n", style(&report.repo).bold());
    for (line, emphasis) in lines(report, width, PRINTED_RULES) {
        let styled = match emphasis {
            Emphasis::Strong => style(line).bold(),
            Emphasis::Plain => style(line),
            Emphasis::Faint => style(line).dim(),
        };
        text += &format!("{styled}\n");
    }
    text
}

/// No list has more than `max_rules` rules.
pub fn lines(report: &ImpactReport, width: usize, max_rules: usize) -> Vec<(String, Emphasis)> {
    let mut layout = Layout {
        width,
        lines: Vec::new(),
    };
    let mut follows_a_heading = true;
    for block in super::blocks(report, max_rules) {
        let begins_a_paragraph =
            matches!(block, Block::Heading(_) | Block::Text(_) | Block::Chart(_));
        if begins_a_paragraph && !follows_a_heading {
            layout.lines.push((String::new(), Emphasis::Plain));
        }
        follows_a_heading = matches!(block, Block::Heading(_));
        layout.block(block);
    }
    layout.lines
}

struct Layout {
    width: usize,
    lines: Vec<(String, Emphasis)>,
}

impl Layout {
    fn block(&mut self, block: Block) {
        match block {
            Block::Heading(text) => self.paragraph("", text, Emphasis::Strong),
            Block::Text(text) => self.paragraph("", &text, Emphasis::Plain),
            Block::Note(text) => self.paragraph("", &text, Emphasis::Faint),
            Block::Figures(figures) => {
                let digits = figures.iter().map(|(number, _)| number.to_string().len());
                let digits = digits.max().unwrap_or(0);
                for (number, text) in figures {
                    let label = format!("{INDENT}{number:digits$} ");
                    self.paragraph(&label, &text, Emphasis::Plain);
                }
            }
            Block::Chart(months) => {
                self.paragraph("", CHART_LEGEND, Emphasis::Plain);
                for line in super::chart(months, self.width.saturating_sub(INDENT.len())) {
                    self.lines
                        .push((format!("{INDENT}{line}"), Emphasis::Plain));
                }
            }
            Block::Table { columns, rows } => self.table(columns, &rows),
            Block::List(rules) => rules.iter().for_each(|rule| self.listed(rule)),
        }
    }

    fn table(&mut self, columns: &[&str], rows: &[(Vec<String>, &str)]) {
        let mut widths: Vec<usize> = columns.iter().map(|name| name.len()).collect();
        for (cells, _) in rows {
            for (width, cell) in widths.iter_mut().zip(cells) {
                *width = cell.len().max(*width);
            }
        }
        let aligned = |cells: Vec<&str>| {
            let mut line = INDENT.to_owned();
            for (cell, width) in cells.iter().zip(&widths) {
                line += &format!("{cell:>width$}  ");
            }
            line
        };
        let header = aligned(columns.to_vec());
        let has_room = header.len() + MIN_SENTENCE_WIDTH <= self.width;
        let header = if has_room { header + "Rule" } else { header };
        self.lines
            .push((header.trim_end().to_owned(), Emphasis::Faint));
        for (cells, sentence) in rows {
            let numbers = aligned(cells.iter().map(String::as_str).collect());
            if has_room {
                self.sentence(&numbers, sentence);
            } else {
                self.lines
                    .push((numbers.trim_end().to_owned(), Emphasis::Plain));
                self.sentence(&INDENT.repeat(2), sentence);
            }
        }
    }

    fn listed(&mut self, rule: &Listed) {
        self.sentence(&format!("{INDENT}- "), rule.sentence);
        let facts = match &rule.remark {
            Some(remark) => format!("{}, {remark}", rule.id),
            None => rule.id.to_string(),
        };
        self.paragraph(&INDENT.repeat(2), &facts, Emphasis::Faint);
    }

    fn sentence(&mut self, label: &str, sentence: &str) {
        let mut lines = self.wrapped(label, sentence);
        if lines.len() > SENTENCE_LINES {
            lines.truncate(SENTENCE_LINES);
            let last = &mut lines[SENTENCE_LINES - 1];
            *last = truncate_str(&format!("{last}…"), self.width, "…").into_owned();
        }
        let lines = lines.into_iter().map(|line| (line, Emphasis::Plain));
        self.lines.extend(lines);
    }

    fn paragraph(&mut self, label: &str, text: &str, emphasis: Emphasis) {
        let lines = self.wrapped(label, text).into_iter();
        self.lines.extend(lines.map(|line| (line, emphasis)));
    }

    /// The text in a column to the right of `label`.
    fn wrapped(&self, label: &str, text: &str) -> Vec<String> {
        let indent = " ".repeat(label.len());
        let text = one_line(text);
        let filled = wrapping::fill_indented(&text, self.width, label, &indent);
        filled.lines().map(String::from).collect()
    }
}
