//! What an import found, and what to do next.

use console::style;
use proto::calls::{ImportSummary, ImportedRule, Route};

use super::{count, scope};
use crate::sanitize::one_line;

const SHOWN_LINES: usize = 8;

pub fn summary(summary: &ImportSummary) -> String {
    let mut text = String::new();
    if summary.dry_run {
        for rule in summary.proposed.iter().chain(&summary.revisions) {
            text += &proposal(rule);
        }
    }
    if !summary.committed.is_empty() {
        text += &format!("{}\n", count(summary.committed.len(), "committed rule"));
    }
    // Those files come first, and each is one rule.
    for file in summary.files.iter().skip(summary.committed.len()) {
        let instructions = count(file.instructions, "instruction");
        let unread = if is_waiting(summary) && !summary.dry_run {
            " so far".to_owned()
        } else {
            unread(&file.unread_lines)
        };
        text += &format!("{}: {instructions}{unread}\n", one_line(&file.path));
    }
    text += &left_out(summary);
    if summary.files.is_empty() {
        return text
            + "No instructions were read. import looks for AGENTS.md, CLAUDE.md, .claude/rules,\n\
               .cursor/rules, and the files of Copilot and the review bots; name any other to import it.";
    }
    let has_unread = summary
        .files
        .iter()
        .any(|file| !file.unread_lines.is_empty());
    if has_unread && summary.model.is_none() {
        text += "What was not read may hold rules too. --all proposes prose and tables as well.\n";
    }
    for rule in &summary.rechecks {
        let (path, rule) = (one_line(&rule.source.path), one_line(&rule.rule));
        text += &format!("No longer in {path}, so look at it again: {rule}\n");
    }
    text + "\n" + &outcome(summary) + &waiting(summary)
}

pub fn left_out(summary: &ImportSummary) -> String {
    let mut text = String::new();
    for problem in summary.skipped.iter().chain(&summary.problems) {
        let line = format!("Left out: {}", one_line(&problem.to_string()));
        text += &format!("{}\n", style(line).yellow());
    }
    text
}

fn is_waiting(summary: &ImportSummary) -> bool {
    summary.model.is_some() && summary.waiting_passages > 0
}

fn waiting(summary: &ImportSummary) -> String {
    let passages = count(summary.waiting_passages, "passage");
    match summary.model {
        _ if !is_waiting(summary) => String::new(),
        _ if summary.dry_run => format!(
            "\nThat goes by structure alone. Without --dry-run, your model would read {passages} instead."
        ),
        Some(Route::HostAssisted) => format!(
            "\nYour agent has {passages} to read. In Claude Code, type /mcp__repo-knowledge__learn;\n\
             tell any other agent to run distill_reviews. Or import with --no-model."
        ),
        _ => format!("\nThe model has yet to read {passages}."),
    }
}

fn unread(lines: &[usize]) -> String {
    match lines {
        [] => String::new(),
        [only] => format!("; not read: line {only}"),
        _ => format!("; not read: lines {}", super::first_few(lines, SHOWN_LINES)),
    }
}

/// Tells of the instructions that a dry run found, if any are new.
pub fn tip(preview: &ImportSummary) -> Option<String> {
    let first = one_line(&preview.proposed.first()?.source.path);
    Some(format!(
        "`repo-knowledge import` would propose {} from files such as {first}.",
        count(preview.proposed.len(), "rule")
    ))
}

fn proposal(rule: &ImportedRule) -> String {
    let facts = format!(
        "{} · {} · {}",
        one_line(&rule.source.to_string()),
        rule.severity,
        scope(&rule.scope)
    );
    format!("{}\n  {}\n", one_line(&rule.rule), style(facts).dim())
}

fn outcome(summary: &ImportSummary) -> String {
    let known = match summary.known {
        0 => String::new(),
        known => format!("; {known} already known"),
    };
    let rules = count(summary.proposed.len(), "rule");
    let revisions = count(summary.revisions.len(), "revision");
    let proposals = match (summary.proposed.len(), summary.revisions.len()) {
        (0, 0) if is_waiting(summary) => {
            return format!("Nothing proposed yet for {}{known}.", summary.repo);
        }
        (0, 0) => return format!("Nothing new for {}{known}.", summary.repo),
        (_, 0) => rules,
        (0, _) => revisions,
        _ => format!("{rules} and {revisions}"),
    };
    if summary.dry_run {
        return format!("Would propose {proposals} for {}{known}.", summary.repo);
    }
    format!(
        "Proposed {proposals} for {}{known}.\n\
         Nothing is served until you approve it: repo-knowledge review",
        summary.repo
    )
}
