//! What an import found, and what to do next.

use console::style;
use proto::calls::{ImportSummary, ImportedRule};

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
    for file in &summary.files {
        let instructions = count(file.instructions, "instruction");
        let unread = unread(&file.unread_lines);
        text += &format!("{}: {instructions}{unread}\n", one_line(&file.path));
    }
    for problem in summary.skipped.iter().chain(&summary.problems) {
        let line = format!("Left out: {}", one_line(&problem.to_string()));
        text += &format!("{}\n", style(line).yellow());
    }
    if summary.files.is_empty() {
        return text
            + "No instructions were read. import looks for AGENTS.md, CLAUDE.md, .claude/rules,\n\
               .cursor/rules and Copilot's instructions; name any other file to import it.";
    }
    if summary
        .files
        .iter()
        .any(|file| !file.unread_lines.is_empty())
    {
        text += "What was not read may hold rules too. --all proposes prose and tables as well.\n";
    }
    text + "\n" + &outcome(summary)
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
