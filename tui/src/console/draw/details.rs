//! One item, with all that a decision needs first: the rule, its reach, and what would change.

use proto::{
    Time,
    calls::{CodeCount, Doubt, ItemView, MatchedLine, Patch, Reach, Relative, Row},
    vocabulary::Status,
};
use ratatui::{
    style::{Style, Stylize},
    text::Span,
};
use similar::{ChangeTag, TextDiff};

use super::{
    markdown,
    page::{Page, shortened},
};
use crate::{
    present::{count, relative_time, scope, tally, words},
    sanitize::one_line,
};

const MAX_HISTORY_ENTRIES: usize = 10;

const PLAIN: Style = Style::new();

pub fn write_rule(page: &mut Page, item: &ItemView, doubts: &[Doubt]) {
    write_summary(page, item);
    write_repeats(page, &item.reach);
    write_warnings(page, item, doubts);
    write_code(page, &item.code);
    if let Some(patch) = &item.row.change {
        write_change(page, item, patch);
    }
    if item
        .row
        .change
        .as_ref()
        .is_none_or(|it| it.detail.is_none())
    {
        write_reason(page, item);
    }
    write_triggers(page, &item.reach);
    // Only a rule in force can make this one needless, so the others wait until the end.
    for other in similar_rules(item).filter(|other| other.status == Status::Active) {
        page.text(
            &format!("Similar active rule: {}", one_line(&other.rule)),
            PLAIN.dim(),
        );
    }
}

/// What follows the threads.
pub fn write_background(page: &mut Page, item: &ItemView, now: &Time) {
    let others: Vec<_> = similar_rules(item)
        .filter(|other| other.status != Status::Active)
        .collect();
    if !others.is_empty() {
        page.heading("Similar rules that are not in force");
    }
    for other in others {
        page.hanging(
            format!("{}: ", other.status).dim(),
            &[other.rule.as_str().into()],
        );
    }
    write_history(page, item, now);
}

fn write_reason(page: &mut Page, item: &ItemView) {
    if !item.row.reason().trim().is_empty() {
        page.gap();
        page.spans(&[], &[], &markdown::verbatim(item.row.reason(), PLAIN));
    }
    if let Some((_, example)) = &item.row.reason_and_example {
        page.prefixed("  ", &example.content, markdown::CODE);
    }
}

fn write_summary(page: &mut Page, item: &ItemView) {
    let rule = &item.row.current;
    page.spans(&[], &[], &markdown::verbatim(&rule.rule, PLAIN.bold()));
    let mut facts = format!(
        "{} · {} · {} · {}",
        item.row.kind,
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
    if let Some(requests) = requests(&item.row) {
        page.text(&requests, PLAIN.dim());
    }
    if let Some(source) = &item.row.imported_from {
        page.prefixed("imported from: ", &source.to_string(), PLAIN.dim());
        for link in &source.evidence_links {
            page.prefixed("asked for in: ", link, PLAIN.dim());
        }
    }
}

/// Gives "asked in 3 PRs, 2023-01-05 to 2024-11-19".
pub fn requests(row: &Row) -> Option<String> {
    let asked = row.asked.as_ref()?;
    let mut days = vec![asked.start().day(), asked.end().day()];
    days.dedup();
    let pull_requests = count(row.pull_requests, "PR");
    Some(format!("asked in {pull_requests}, {}", days.join(" to ")))
}

fn write_code(page: &mut Page, counts: &[CodeCount]) {
    let mut text = Vec::new();
    for CodeCount {
        code, then, now, ..
    } in counts
    {
        let uses = match then {
            Some(then) => format!(" {then} → {now}"),
            None => format!(" ? → {now}"),
        };
        let before = if text.is_empty() {
            "Uses when last asked → now: "
        } else {
            ", "
        };
        text.extend([
            before.dim(),
            Span::styled(code, markdown::CODE),
            uses.into(),
        ]);
    }
    if !text.is_empty() {
        page.spans(&[], &[], &text);
    }
}

fn write_warnings(page: &mut Page, item: &ItemView, doubts: &[Doubt]) {
    if doubts.contains(&Doubt::ThinEvidence) {
        page.warning("It has not been asked for a second time.");
    }
    if doubts.contains(&Doubt::OldEvidence) {
        page.warning("Reviews went on for 18 months without anybody asking for it again.");
    }
    for warning in &item.warnings {
        page.warning(warning);
    }
    for other in item.relatives.iter().filter(|other| other.contradicts) {
        let warning = format!("It contradicts this {} rule: {}", other.status, other.rule);
        page.warning(&warning);
    }
}

fn write_change(page: &mut Page, item: &ItemView, patch: &Patch) {
    let old = &item.row.current;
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
            &old.triggers.join("\n"),
            &triggers.join("\n"),
        );
    }
    if let Some(detail) = &patch.detail {
        write_diff(page, "Reason", &old.detail, detail);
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

fn similar_rules(item: &ItemView) -> impl Iterator<Item = &Relative> {
    item.relatives.iter().filter(|other| !other.contradicts)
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

pub fn write_repeats(page: &mut Page, reach: &Reach) {
    let Some(repeats) = reach.repeats else { return };
    let mut covered = count(repeats.count, "later thread");
    if repeats.in_scope < repeats.count {
        covered = format!("{} of {covered}", repeats.in_scope);
    }
    let first = repeats.first_pull_request;
    let sentence = format!("Approved after #{first}, it would have covered {covered}.");
    page.text(&sentence, Style::new().green());
}

pub fn write_triggers(page: &mut Page, reach: &Reach) {
    for found in &reach.triggers {
        let mut text = vec![
            "Trigger ".dim(),
            Span::styled(&found.trigger, markdown::CODE),
        ];
        text.push(match &found.problem {
            Some(problem) => format!(" is ignored: {problem}").red(),
            None if reach.own_hunks == 0 => format!(
                " matches {} of {} in its scope",
                found.other_count,
                count(reach.other_hunks, "reviewed hunk"),
            )
            .into(),
            None => format!(
                " matches {} of its {}, and {} of {}",
                found.own.len(),
                count(reach.own_hunks, "hunk"),
                found.other_count,
                count(reach.other_hunks, "other"),
            )
            .into(),
        });
        page.spans(&[], &[], &text);
        if let Some(line) = found.own.first() {
            write_example(page, "own", line);
        }
        for line in &found.other_examples {
            write_example(page, "other", line);
        }
    }
}

fn write_example(page: &mut Page, whose: &str, line: &MatchedLine) {
    let label = format!("  {whose:5} #{} ", line.pr_number);
    let width = usize::from(page.inner().width).saturating_sub(label.len());
    page.line(vec![label.dim(), shortened(&line.text, width).into()]);
}
