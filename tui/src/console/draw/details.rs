//! One item in full: the rule, what would change, and the comments behind it.

use proto::{
    Time,
    calls::{ItemView, Patch, ThreadView},
};
use ratatui::style::{Style, Stylize};
use similar::{ChangeTag, TextDiff};

use super::page::Page;
use crate::{
    present::{self, count, relative_time, scope, tally, words},
    sanitize::{self, one_line},
};

const MAX_HUNK_LINES: usize = 8;
const MAX_HISTORY_ENTRIES: usize = 10;

const PLAIN: Style = Style::new();

pub fn write(page: &mut Page, item: &ItemView, now: &Time) {
    write_summary(page, item);
    write_warnings(page, item);
    if let Some(patch) = &item.change {
        write_change(page, item, patch);
    }
    let is_detail_in_diff = item
        .change
        .as_ref()
        .is_some_and(|patch| patch.detail.is_some());
    if !is_detail_in_diff {
        page.gap();
        page.text(&item.current.detail, PLAIN);
    }
    write_similar_rules(page, item);
    for thread in &item.threads {
        write_thread(page, thread);
    }
    write_history(page, item, now);
}

fn write_summary(page: &mut Page, item: &ItemView) {
    let rule = &item.current;
    page.text(&rule.rule, PLAIN.bold());
    let mut facts = format!(
        "{} · {} · {}",
        rule.severity,
        rule.category,
        scope(&rule.scope)
    );
    if let Some(coverage) = item.coverage {
        facts += &format!(
            " ({} of {})",
            coverage.matching,
            count(coverage.files, "file")
        );
    }
    page.text(&facts, PLAIN.dim());
    for trigger in &item.triggers {
        page.prefixed("trigger: ", trigger, PLAIN.dim());
    }
    if let Some(source) = &item.row.imported_from {
        page.prefixed("imported from: ", &source.to_string(), PLAIN.dim());
        for link in &source.evidence_links {
            page.prefixed("asked for in: ", link, PLAIN.dim());
        }
    }
}

fn write_warnings(page: &mut Page, item: &ItemView) {
    for warning in &item.warnings {
        page.prefixed("! ", warning, PLAIN.red());
    }
    for other in item.relatives.iter().filter(|other| other.contradicts) {
        let warning = format!("It contradicts this {} rule: {}", other.status, other.rule);
        page.prefixed("! ", &warning, PLAIN.red());
    }
}

fn write_change(page: &mut Page, item: &ItemView, patch: &Patch) {
    let old = &item.current;
    if let Some(rule) = &patch.rule {
        write_diff(page, "Rule", &old.rule, rule);
    }
    if let Some(severity) = patch.severity {
        write_diff(page, "Severity", old.severity.into(), severity.into());
    }
    if let Some(category) = patch.category {
        write_diff(page, "Category", old.category.into(), category.into());
    }
    if let Some(globs) = &patch.scope {
        write_diff(page, "Scope", &scope(&old.scope), &scope(globs));
    }
    if let Some(triggers) = &patch.triggers {
        write_diff(
            page,
            "Triggers",
            &item.triggers.join("\n"),
            &triggers.join("\n"),
        );
    }
    if let Some(detail) = &patch.detail {
        write_diff(page, "Explanation", &old.detail, detail);
    }
}

fn write_diff(page: &mut Page, field: &str, old: &str, new: &str) {
    page.heading(&format!("{field}, old against new"));
    // Without its newline, a last line would differ from the same line with more after it.
    let old = format!("{old}\n");
    let new = format!("{new}\n");
    for line in TextDiff::from_lines(&old, &new).iter_all_changes() {
        match line.tag() {
            ChangeTag::Delete => page.prefixed("- ", line.value(), PLAIN.red()),
            ChangeTag::Insert => page.prefixed("+ ", line.value(), PLAIN.green()),
            ChangeTag::Equal => page.prefixed("  ", line.value(), PLAIN),
        }
    }
}

fn write_similar_rules(page: &mut Page, item: &ItemView) {
    let similar: Vec<_> = item
        .relatives
        .iter()
        .filter(|other| !other.contradicts)
        .collect();
    if similar.is_empty() {
        return;
    }
    page.heading("Similar rules");
    for other in similar {
        page.text(
            &format!("{}: {}", other.status, one_line(&other.rule)),
            PLAIN,
        );
    }
}

fn write_thread(page: &mut Page, thread: &ThreadView) {
    page.heading(&present::rule::thread_title(thread));
    for comment in &thread.comments {
        page.line(vec![
            present::rule::author(comment).cyan(),
            format!(" {}, trust: {}", comment.source, comment.trust).dim(),
        ]);
        let style = if comment.cited { PLAIN } else { PLAIN.dim() };
        page.prefixed("│ ", &comment.body, style);
    }
    if let Some(url) = &thread.url {
        page.text(url, PLAIN.dim());
    }
    if let Some(hunk) = &thread.diff_hunk {
        write_hunk(page, hunk);
    }
}

/// Only the end is shown, because a hunk ends at the commented line. Code is cut off, not wrapped.
fn write_hunk(page: &mut Page, hunk: &str) {
    let hunk = sanitize::multiline(hunk);
    let skipped = hunk.lines().count().saturating_sub(MAX_HUNK_LINES);
    for line in hunk.lines().skip(skipped).map(str::to_owned) {
        page.line(match line.chars().next() {
            Some('+') => line.green(),
            Some('-') => line.red(),
            _ => line.dim(),
        });
    }
}

fn write_history(page: &mut Page, item: &ItemView, now: &Time) {
    if item.history.is_empty() {
        return;
    }
    page.heading("Outcomes and history");
    page.text(&format!("Outcomes: {}", tally(&item.outcomes)), PLAIN);
    for entry in item.history.iter().take(MAX_HISTORY_ENTRIES) {
        let event = format!("{} {}", words(entry.action), relative_time(&entry.at, now));
        page.text(&event, PLAIN.dim());
    }
}
