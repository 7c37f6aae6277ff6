//! What `check` found: the lines under their rules, the rules to think about, and a summary.

use std::collections::HashSet;

use console::style;
use proto::calls::{CheckedChange, CheckedRule, FoundBy, LineFinding, ModelCheck, Problem};

use super::count;
use crate::{sanitize::one_line, wrapping};

const INDENT: &str = "    ";
const MAX_SKIPPED_NAMES: usize = 5;
const MAX_NAMED_PROBLEMS: usize = 10;

pub fn report(checked: &CheckedChange, width: usize) -> String {
    let mut findings: Vec<&LineFinding> = checked.findings.iter().collect();
    findings.sort_by_key(|finding| (finding.rule.severity, &finding.rule.rule_id));

    let mut text = String::new();
    for of_one_rule in findings.chunk_by(|a, b| a.rule.rule_id == b.rule.rule_id) {
        for finding in of_one_rule {
            text += &line(finding, width);
        }
        text += &rule(&of_one_rule[0].rule, width);
        text += "\n";
    }
    if !checked.also_consider.is_empty() {
        text += &format!("{}\n", style("No trigger can judge these:").bold());
        for rule in &checked.also_consider {
            text += &wrapped(&sentence(rule), width, "  - ");
        }
        text += "\n";
    }
    text += &problems(&checked.problems);
    let mut notes = vec![summary(checked)];
    notes.extend(binary_files(checked));
    notes.extend(checked.model.iter().flat_map(judgement));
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
    if let Some(reason) = &finding.reason {
        let label = match finding.found_by {
            FoundBy::Model => "Model",
            FoundBy::Trigger => "Model agrees",
        };
        text += &wrapped(&format!("{label}: {}", one_line(reason)), width, INDENT);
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

fn summary(checked: &CheckedChange) -> String {
    if checked.findings.is_empty() && !checked.is_complete() {
        return "The check is incomplete, so the change may break a rule.".to_owned();
    }
    if checked.active_rule_count == 0 {
        return "There is no active rule to check against yet; see `repo-knowledge review`."
            .to_owned();
    }
    if checked.changed_file_count == 0 {
        return "There is no change to check. To check commits, use `--diff REV`.".to_owned();
    }
    if checked.added_line_count == 0 {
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
        (0, _) => format!("No findings in {change}."),
        (_, 0) => format!("{} in {change}.", count(listed, "finding")),
        (_, omitted) => format!("{listed} findings in {change}, and {omitted} more not shown."),
    }
}

/// These are not wrapped, which would break a long path.
fn problems(problems: &[Problem]) -> String {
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

fn binary_files(checked: &CheckedChange) -> Option<String> {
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
    Some(one_line(&format!("Binary, and so not read: {names}")))
}

fn judgement(judgement: &ModelCheck) -> Vec<String> {
    let mut notes = Vec::new();
    if !judgement.judged_files.is_empty() {
        let files = count(judgement.judged_files.len(), "file");
        notes.push(format!("Sent {files} to {}.", judgement.recipient));
    } else if judgement.error.is_none() {
        notes.push("The model was not asked: no file with a rule was left to send.".to_owned());
    }
    for (files, why) in [
        (
            &judgement.withheld_files,
            "for what looks like a credential",
        ),
        (&judgement.oversized_files, "for lack of room in one call"),
    ] {
        if !files.is_empty() {
            notes.push(format!("Not sent, {why}: {}", files.join(", ")));
        }
    }
    if judgement.discarded_count > 0 {
        notes.push(format!(
            "Left out {} of the model's that fit no added line or no rule.",
            count(judgement.discarded_count, "finding")
        ));
    }
    notes.iter().map(|note| one_line(note)).collect()
}
