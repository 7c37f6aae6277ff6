//! A repository's counts.

use console::style;
use proto::calls::Stats;

use super::tally;

pub fn summary(stats: &Stats) -> String {
    let synced = match &stats.sync.last_checkpoint {
        Some(checkpoint) => format!(
            "up to #{}, updated {}",
            checkpoint.last_pr_number, checkpoint.last_updated_at
        ),
        None => "never".to_owned(),
    };
    let mut text = format!("{}\n", style(&stats.repo).bold());
    for (label, value) in [
        ("Rules", tally(&stats.knowledge.by_status)),
        ("Evidence", tally(&stats.evidence.by_status)),
        ("Outcomes", tally(&stats.outcomes.by_type)),
        ("Jobs", tally(&stats.jobs.by_state)),
        ("Synced", synced),
    ] {
        text += &format!("  {label:10}{value}\n");
    }
    for bucket in stats.buckets.iter().flatten() {
        text += &format!(
            "  {}  evidence {}, outcomes {}\n",
            bucket.day,
            bucket.evidence_total,
            tally(&bucket.outcome_by_type)
        );
    }
    text
}
