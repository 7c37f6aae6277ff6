//! One item in full: the rule, what would change, and the comments behind it.

use proto::{
    Time,
    calls::{ItemView, Patch, ThreadView},
};
use ratatui::{
    style::{Style, Stylize},
    text::{Line, Span},
};
use similar::{ChangeTag, TextDiff};

use crate::{
    commands::{decide::scope, list::tally},
    terminal::{count, harmless, one_line, relative},
};

const HUNK_LINES: usize = 8;
const HISTORY_ENTRIES: usize = 10;

/// Wrapped here rather than by the widget, so that each line can keep its prefix.
pub fn wrapped(text: &str, style: Style, prefix: &str, width: u16) -> Vec<Line<'static>> {
    let (text, options) = (
        harmless(text.trim_end()),
        textwrap::Options::new(width.into())
            .initial_indent(prefix)
            .subsequent_indent(prefix),
    );
    textwrap::wrap(&text, options)
        .into_iter()
        .map(|line| Span::styled(line.into_owned(), style).into())
        .collect()
}

struct Page {
    lines: Vec<Line<'static>>,
    width: u16,
}

impl Page {
    fn text(&mut self, text: &str, style: Style) {
        self.quote(text, style, "");
    }

    fn quote(&mut self, text: &str, style: Style, prefix: &str) {
        self.lines.extend(wrapped(text, style, prefix, self.width));
    }

    fn heading(&mut self, text: &str) {
        self.lines.push(Line::default());
        self.text(text, Style::new().bold().underlined());
    }
}

pub fn lines(item: &ItemView, now: &Time, width: u16) -> Vec<Line<'static>> {
    let (rule, plain, mut page) = (
        &item.current,
        Style::new(),
        Page {
            lines: Vec::new(),
            width,
        },
    );
    page.text(&rule.rule, plain.bold());
    let coverage = item
        .coverage
        .map(|found| format!(" ({} of {})", found.matching, count(found.files, "file")))
        .unwrap_or_default();
    page.text(
        &format!(
            "{} · {} · {}{coverage}",
            rule.severity,
            rule.category,
            scope(&rule.scope)
        ),
        plain.dim(),
    );
    item.warnings
        .iter()
        .for_each(|warning| page.quote(warning, plain.red(), "! "));
    for opposed in item
        .relatives
        .iter()
        .filter(|relative| relative.contradicts)
    {
        page.quote(
            &format!(
                "It contradicts this {} rule: {}",
                opposed.status, opposed.rule
            ),
            plain.red(),
            "! ",
        );
    }
    if let Some(patch) = &item.change {
        change(&mut page, item, patch);
    }
    if item
        .change
        .as_ref()
        .is_none_or(|patch| patch.detail.is_none())
    {
        page.lines.push(Line::default());
        page.text(&rule.detail, plain);
    }
    let similar: Vec<_> = item
        .relatives
        .iter()
        .filter(|relative| !relative.contradicts)
        .collect();
    if !similar.is_empty() {
        page.heading("Similar rules");
        similar.iter().for_each(|relative| {
            page.text(
                &format!("{}: {}", relative.status, one_line(&relative.rule)),
                plain,
            )
        });
    }
    item.threads.iter().for_each(|view| thread(&mut page, view));
    if !item.history.is_empty() {
        page.heading("Outcomes and history");
        page.text(&format!("Outcomes: {}", tally(&item.outcomes)), plain);
        for entry in item.history.iter().take(HISTORY_ENTRIES) {
            page.text(
                &format!("{} {}", entry.action, relative(&entry.at, now)).replace('_', " "),
                plain.dim(),
            );
        }
    }
    page.lines
}

fn change(page: &mut Page, item: &ItemView, patch: &Patch) {
    let old = &item.current;
    let fields = [
        (
            "Rule",
            old.rule.to_string(),
            patch.rule.as_ref().map(ToString::to_string),
        ),
        (
            "Severity",
            old.severity.to_string(),
            patch.severity.map(|severity| severity.to_string()),
        ),
        (
            "Category",
            old.category.to_string(),
            patch.category.map(|category| category.to_string()),
        ),
        (
            "Scope",
            scope(&old.scope),
            patch.scope.as_deref().map(scope),
        ),
        (
            "Explanation",
            old.detail.to_string(),
            patch.detail.as_ref().map(ToString::to_string),
        ),
    ];
    for (name, old, new) in fields
        .into_iter()
        .filter_map(|(name, old, new)| Some((name, old + "\n", new? + "\n")))
    {
        page.heading(&format!("{name}, old against new"));
        for line in TextDiff::from_lines(&old, &new).iter_all_changes() {
            match line.tag() {
                ChangeTag::Delete => page.quote(line.value(), Style::new().red(), "- "),
                ChangeTag::Insert => page.quote(line.value(), Style::new().green(), "+ "),
                ChangeTag::Equal => page.quote(line.value(), Style::new(), "  "),
            }
        }
    }
}

fn thread(page: &mut Page, thread: &ThreadView) {
    let withdrawn = if thread.withdrawn { " (withdrawn)" } else { "" };
    page.heading(&format!(
        "#{} {}{withdrawn}",
        thread.pr_number,
        thread.path.as_deref().unwrap_or("review summary")
    ));
    for comment in &thread.comments {
        let author = one_line(comment.login.as_deref().unwrap_or("a deleted account"));
        page.lines.push(Line::from(vec![
            author.cyan(),
            format!(" {}, trust: {}", comment.source, comment.trust).dim(),
        ]));
        page.quote(
            &comment.body,
            if comment.cited {
                Style::new()
            } else {
                Style::new().dim()
            },
            "│ ",
        );
    }
    thread
        .url
        .iter()
        .for_each(|url| page.text(url, Style::new().dim()));
    // A hunk ends at the commented line. Code is cut off, not wrapped.
    let hunk = harmless(thread.diff_hunk.as_deref().unwrap_or_default());
    for line in hunk
        .lines()
        .skip(hunk.lines().count().saturating_sub(HUNK_LINES))
        .map(str::to_owned)
    {
        page.lines.push(Line::from(match line.chars().next() {
            Some('+') => line.green(),
            Some('-') => line.red(),
            _ => line.dim(),
        }));
    }
}
