//! What an export did, and what it left undone.

use std::path::Path;

use proto::calls::PlannedExport;

use super::count;
use crate::sanitize::one_line;

const MAX_NAMED: usize = 20;

pub fn summary(planned: &PlannedExport, folder: &Path) -> String {
    let plan = &planned.plan;
    format!(
        "{} in {} under {}; {} changed, {} removed.\n{}{}",
        count(plan.rules, "rule"),
        count(plan.files.len(), "file"),
        super::path(folder),
        plan.files.values().flatten().count(),
        plan.removals.len(),
        about_kept(plan.kept),
        remarks(planned)
    )
}

pub fn about_kept(kept: usize) -> String {
    if kept == 0 {
        return String::new();
    }
    format!(
        "The export also keeps {} that you have not approved in that wording. \
         `repo-knowledge import` proposes any that you have not seen.\n",
        count(kept, "rule")
    )
}

/// Whatever an export lacks of the active rules.
pub fn remarks(PlannedExport { plan, held, .. }: &PlannedExport) -> String {
    let mut text = String::new();
    if plan.shortened > 0 {
        text += &format!(
            "So that its reader takes the whole file, the last {} went in without reason or example.\n",
            count(plan.shortened, "rule")
        );
    }
    text += &named("Left out, as the least requested:", &plan.left_out);
    text += &named(
        "Not exported, because others have changed or removed them. Take that change in \
         `repo-knowledge review` once it is on the default branch, or turn it down and `edit` the rule:",
        held,
    );
    if plan.is_too_long {
        text += "What others have put into the file is too long already, so its reader cuts it short.\n";
    }
    text
}

fn named(heading: &str, sentences: &[String]) -> String {
    if sentences.is_empty() {
        return String::new();
    }
    let mut text = format!("{heading}\n");
    for sentence in sentences.iter().take(MAX_NAMED) {
        text += &format!("  - {}\n", one_line(sentence));
    }
    if sentences.len() > MAX_NAMED {
        text += &format!(
            "  - and {} more, which --json lists\n",
            sentences.len() - MAX_NAMED
        );
    }
    text
}
