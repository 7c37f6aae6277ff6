//! What was read from GitHub.

use proto::calls::{Ingested, SyncSummary};

use super::count;
use crate::sanitize::one_line;

pub fn summary(summary: &SyncSummary) -> String {
    if summary.discovered == 0 {
        return "Up to date.".to_owned();
    }
    let mut text = format!(
        "Read {}: {} new or changed, {} unchanged, {} failed. {} queued for distillation.\n",
        count(summary.discovered, "pull request"),
        summary.ingested,
        summary.unchanged,
        summary.failed,
        count(summary.jobs_created, "thread"),
    );
    for failure in &summary.failures {
        text += &format!("  #{}: {}\n", failure.pr_number, one_line(&failure.message));
    }
    text
}

/// What reading one pull request changed.
pub fn ingested(ingested: &Ingested) -> String {
    let mut text = format!(
        "Threads: {} new, {} changed, {} removed, {} unchanged; {} queued for distillation.\n",
        ingested.new_threads,
        ingested.changed_threads,
        ingested.removed_threads,
        ingested.unchanged,
        ingested.jobs_created,
    );
    for warning in &ingested.warnings {
        if let Some(login) = &warning.login {
            text += &format!(
                "The bot {} is not learnt from; add it to trust.aiReviewers to change that.\n",
                one_line(login)
            );
        }
    }
    text
}
