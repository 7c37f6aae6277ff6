//! What `check` found: the lines under their rules, the rules to think about, and a summary.

use std::collections::HashSet;

use console::style;
use proto::calls::{CheckedChange, CheckedRule, LineFinding, ModelCheck, Problem};

use super::count;
use crate::{sanitize::one_line, wrapping};

const INDENT: &str = "    ";
const ONLY_PATTERNS: &str = "Only patterns were tried, which foresee little of a review. For one, ask your \
    agent, or add --model or --brief.";
const MAX_SKIPPED_NAMES: usize = 5;
const MAX_NAMED_PROBLEMS: usize = 10;

pub fn dismissed(places: &[(String, u32)]) -> String {
    let line = |(path, line): &(String, u32)| format!("Dismissed {}:{line}.\n\n", one_line(path));
    places.iter().map(line).collect()
}

pub fn report(checked: &CheckedChange, width: usize) -> String {
    let mut findings: Vec<&LineFinding> = checked.findings.iter().collect();
    findings.sort_by_key(|finding| finding.group());

    let mut text = String::new();
    for of_one_rule in findings.chunk_by(|a, b| a.rule == b.rule) {
        for finding in of_one_rule {
            text += &line(finding, width);
        }
        text.extend(of_one_rule[0].rule.iter().map(|it| rule(it, width)));
        text += "\n";
    }
    if !checked.also_consider.is_empty() && checked.model.is_none() {
        text += &format!("{}\n", style("No trigger can judge these:").bold());
        for rule in &checked.also_consider {
            text += &wrapped(&sentence(rule), width, "  - ");
        }
        text += "\n";
    }
    text += &problems(&checked.problems);
    text + &wrapping::fill(&summary(checked), width) + "\n"
}

/// What follows the report: what else was left out, and what the user can do next.
pub fn notes(checked: &CheckedChange, width: usize) -> String {
    let mut notes = Vec::new();
    notes.extend(skipped_files(checked));
    notes.extend(rules_without_files(checked));
    if !checked.findings.is_empty() {
        notes.push(match checked.repo {
            Some(_) => "If one is wrong, add --dismiss PATH:LINE.".to_owned(),
            None => "If one is wrong, end its line with the comment `repo-knowledge: ignore`."
                .to_owned(),
        });
    }
    if !checked.muted_rules.is_empty() {
        let rules = count(checked.muted_rules.len(), "rule");
        notes.push(format!(
            "The triggers of {rules} were mostly dismissed, and wait in `repo-knowledge review`."
        ));
    }
    match &checked.model {
        Some(model) => notes.extend(judgement(model)),
        None if checked.changed_file_count > 0 && checked.repo.is_some() => {
            notes.push(ONLY_PATTERNS.to_owned())
        }
        None => {}
    }
    let mut text = String::new();
    for note in notes {
        text += &format!("{}\n", wrapping::fill(&note, width));
    }
    text
}

/// The place stands first and whole, so that terminals and editors can open it.
fn line(finding: &LineFinding, width: usize) -> String {
    let place = format!("{}:{}", one_line(&finding.path), finding.line);
    let room = width.saturating_sub(console::measure_text_width(&place) + 2);
    let code = one_line(&finding.text);
    let code = console::truncate_str(&code, room.max(20), "…");
    let mut text = format!("{}: {code}\n", style(place).bold());
    if let Some((reason, confidence)) = finding.reason.as_ref().zip(finding.confidence) {
        text += &wrapped(
            &format!("{} ({confidence} confidence)", one_line(reason)),
            width,
            INDENT,
        );
    }
    text
}

fn rule(rule: &CheckedRule, width: usize) -> String {
    let mut text = wrapped(&sentence(rule), width, INDENT);
    if let Some(url) = &rule.url {
        text += &format!("{INDENT}Asked before: {}\n", one_line(url));
    }
    text + &format!("{INDENT}{}\n", style(&rule.rule_id).dim())
}

fn sentence(rule: &CheckedRule) -> String {
    format!("[{}] {}", rule.severity, one_line(&rule.rule))
}

fn wrapped(text: &str, width: usize, first_indent: &str) -> String {
    wrapping::fill_indented(text, width, first_indent, INDENT) + "\n"
}

pub(super) fn summary(checked: &CheckedChange) -> String {
    if checked.findings.is_empty() && !checked.is_complete() {
        return "The check is incomplete, so the change may break a rule.".to_owned();
    }
    if checked.active_rule_count == 0 && checked.model.is_none() {
        return "There is no active rule to check against yet; see `repo-knowledge review`."
            .to_owned();
    }
    if checked.changed_file_count == 0 {
        return "There is no change to check. To check commits, use `--diff REV`.".to_owned();
    }
    if checked.added_line_count == 0 && checked.model.is_none() {
        let files = count(checked.changed_file_count, "changed file");
        return format!("Nothing to check: no trigger applies to a new line of the {files}.");
    }
    let change = format!(
        "{} of {}",
        count(checked.added_line_count, "added line"),
        count(checked.changed_file_count, "changed file")
    );
    let listed = checked.findings.len();
    match (listed, checked.omitted_finding_count) {
        (0, _) if checked.model.is_none() => format!("No trigger matched in {change}."),
        (0, _) => format!("The model found nothing in {change}."),
        (_, 0) => format!("{} in {change}.", count(listed, "finding")),
        (_, omitted) => format!("{listed} findings in {change}, and {omitted} more not shown."),
    }
}

/// These are not wrapped, which would break a long path.
pub fn problems(problems: &[Problem]) -> String {
    if problems.is_empty() {
        return String::new();
    }
    let mut text = format!("{}\n", style("Not checked:").yellow().bold());
    let (named, others) = problems.split_at(problems.len().min(MAX_NAMED_PROBLEMS));
    for problem in named {
        text += &format!("  - {}\n", one_line(&problem.to_string()));
    }
    if !others.is_empty() {
        text += &format!("  - and {} more, which --json lists\n", others.len());
    }
    text + "\n"
}

pub(super) fn rules_without_files(checked: &CheckedChange) -> Option<String> {
    let files = Some(&checked.rules_without_files).filter(|files| !files.is_empty())?;
    let names = one_line(&super::first_few(files, MAX_SKIPPED_NAMES));
    Some(format!(
        "No file of the checkout is in the scope of {names}"
    ))
}

fn skipped_files(checked: &CheckedChange) -> Option<String> {
    let unread: HashSet<_> = checked
        .problems
        .iter()
        .map(|problem| &problem.path)
        .collect();
    let mut files = checked.skipped_files.clone();
    files.retain(|path| !unread.contains(path));
    if files.is_empty() {
        return None;
    }
    let names = super::first_few(&files, MAX_SKIPPED_NAMES);
    Some(one_line(&format!(
        "Binary or generated, and so not read: {names}"
    )))
}

fn judgement(judgement: &ModelCheck) -> Vec<String> {
    let mut notes = Vec::new();
    if !judgement.judged_files.is_empty() {
        let files = count(judgement.judged_files.len(), "file");
        notes.push(format!("Sent {files} to {}.", judgement.recipient));
    } else if judgement.error.is_none() {
        notes.push("The model was not asked: no changed line was left to send.".to_owned());
    }
    for (files, why) in [
        (
            &judgement.withheld_files,
            "for what looks like a credential",
        ),
        (
            &judgement.oversized_files,
            "because it does not fit or has a very long line",
        ),
    ] {
        if !files.is_empty() {
            notes.push(format!("Not sent, {why}: {}", files.join(", ")));
        }
    }
    if judgement.discarded_count > 0 {
        notes.push(format!(
            "Left out {} of the model's that fit no line of the change.",
            count(judgement.discarded_count, "finding")
        ));
    }
    notes.iter().map(|note| one_line(note)).collect()
}
