//! One rule, the threads behind it, and a change to it.

use console::style;
use proto::calls::{CommentView, ItemView, Patch, Row, RuleDocument, ThreadView};

use super::{scope, tally, words};
use crate::{
    sanitize::{indented, one_line},
    wrapping,
};

/// More would push the rule itself far out of sight.
const MAX_THREADS: usize = 20;

/// The rule with its threads, as a person sees it before deciding about it.
pub fn details(view: &ItemView, document: &RuleDocument) -> String {
    let rule = &document.frontmatter;
    let mut text = format!(
        "{}\n{}\n{} · {} · {} · {}\n",
        style(one_line(&rule.rule)).bold(),
        style(format!("{} in {}", rule.id, view.repo)).dim(),
        rule.status,
        rule.severity,
        rule.category,
        scope(&rule.scope),
    );
    for trigger in &rule.triggers {
        text += &format!("trigger: {}\n", one_line(trigger));
    }
    if let Some(source) = rule.imported_from() {
        text += &format!("imported from: {}\n", one_line(&source.to_string()));
        for link in &source.evidence_links {
            text += &format!("asked for in: {}\n", one_line(link));
        }
    }
    text += &warnings(&view.warnings);
    text += "\n";
    text += &indented(&document.body, "");
    for evidence in view.threads.iter().take(MAX_THREADS) {
        text += "\n";
        text += &thread(evidence);
    }
    text
}

pub fn details_with_history(view: &ItemView, document: &RuleDocument) -> String {
    let mut text = details(view, document);
    text += &format!("\nOutcomes: {}\nHistory:\n", tally(&view.outcomes));
    for entry in &view.history {
        text += &format!("  {} {}\n", entry.at.day(), words(entry.action));
    }
    text
}

/// Rules that are decided on together, under their scopes.
pub fn page(rows: &[Row], width: usize) -> String {
    let mut rules = Vec::from_iter(rows.iter().map(|row| &row.current));
    rules.sort_by_key(|rule| (&rule.scope, rule.severity));
    let mut text = String::new();
    for same_scope in rules.chunk_by(|a, b| a.scope == b.scope) {
        text += &format!("{}\n", style(scope(&same_scope[0].scope)).bold());
        for rule in same_scope {
            let sentence = format!("[{}] {}", rule.severity, one_line(&rule.rule));
            text += &(wrapping::fill_indented(&sentence, width, "  ", "    ") + "\n");
            let detail = indented(&rule.detail, "    ");
            for line in detail.lines().filter(|line| !line.trim().is_empty()) {
                text += &format!("{}\n", style(line).dim());
            }
            for trigger in &rule.triggers {
                text += &format!(
                    "    {}\n",
                    style(format!("trigger: {}", one_line(trigger))).dim()
                );
            }
        }
    }
    text
}

/// The thread's place and the comments that the rule cites.
pub fn thread(thread: &ThreadView) -> String {
    let url = one_line(thread.url.as_deref().unwrap_or_default());
    let mut text = format!("{}  {}\n", thread_title(thread), style(url).dim());
    for comment in thread.comments.iter().filter(|comment| comment.cited) {
        text += &format!("  {} ({})\n", author(comment), comment.trust);
        text += &indented(&comment.body, "  > ");
    }
    text
}

/// Gives "#7 src/a.rs".
pub fn thread_title(thread: &ThreadView) -> String {
    let place = one_line(thread.path.as_deref().unwrap_or("review summary"));
    let withdrawn = if thread.withdrawn { " (withdrawn)" } else { "" };
    format!("#{} {place}{withdrawn}", thread.pr_number)
}

pub fn author(comment: &CommentView) -> String {
    one_line(comment.login.as_deref().unwrap_or("a deleted account"))
}

/// One line for each warning.
pub fn warnings(warnings: &[String]) -> String {
    let line = |warning: &String| format!("{}\n", style(one_line(warning)).yellow());
    warnings.iter().map(line).collect()
}

/// The fields that `patch` sets, under `title`.
pub fn patch(title: &str, patch: &Patch) -> String {
    let mut text = format!("{}\n", style(title).bold());
    let mut add_field = |name: &str, value: &str| text += &format!("  {name:9} {value}\n");
    if let Some(rule) = &patch.rule {
        add_field("rule", &one_line(rule));
    }
    if let Some(severity) = patch.severity {
        add_field("severity", severity.into());
    }
    if let Some(category) = patch.category {
        add_field("category", category.into());
    }
    if let Some(globs) = &patch.scope {
        add_field("scope", &scope(globs));
    }
    if patch.triggers.as_ref().is_some_and(Vec::is_empty) {
        add_field("triggers", "none");
    }
    for trigger in patch.triggers.iter().flatten() {
        add_field("trigger", &one_line(trigger));
    }
    if let Some(detail) = &patch.detail {
        add_field("detail", indented(detail, "            ").trim());
    }
    text
}
