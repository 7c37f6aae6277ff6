//! `list` and `stats`.

use std::fmt::{Display, Write};

use console::style;
use proto::{
    Result,
    calls::{GetStats, ListKnowledge, Listing, Stats, Target},
    vocabulary::{Status, Tally},
};

use crate::{session::Session, terminal::one_line};

pub fn list(session: &Session, target: &Target, status: Option<Status>) -> Result<()> {
    session.print(
        &session.call(target, ListKnowledge { status })?,
        describe_listing,
    )
}

fn describe_listing(listing: &Listing) -> String {
    let mut text = String::new();
    if listing.knowledge.is_empty() {
        let _ = writeln!(
            text,
            "No such rules in {}. `repo-knowledge review` shows what could become one.",
            listing.repo
        );
    }
    for rule in &listing.knowledge {
        let _ = writeln!(
            text,
            "{}  {:10} {:8}  {}",
            style(&rule.id).dim(),
            rule.status,
            rule.severity,
            one_line(&rule.rule)
        );
    }
    for proposal in &listing.revision_proposals {
        let _ = writeln!(
            text,
            "{}  would revise {}",
            style(&proposal.proposal_id).dim(),
            proposal.knowledge_id
        );
    }
    for problem in &listing.problems {
        let _ = writeln!(
            text,
            "{} {}",
            style("Set aside:").yellow(),
            one_line(&problem.to_string())
        );
    }
    text
}

pub fn stats(session: &Session, target: &Target, input: GetStats) -> Result<()> {
    session.print(&session.call(target, input)?, describe_stats)
}

fn describe_stats(stats: &Stats) -> String {
    let checkpoint = stats.sync.last_checkpoint.as_ref();
    let mut text = format!(
        "{}\n  Rules     {}\n  Evidence  {}\n  Outcomes  {}\n  Jobs      {}\n  Synced    {}\n",
        style(&stats.repo).bold(),
        tally(&stats.knowledge.by_status),
        tally(&stats.evidence.by_status),
        tally(&stats.outcomes.by_type),
        tally(&stats.jobs.by_state),
        checkpoint.map_or("never".to_owned(), |at| format!(
            "up to #{}, updated {}",
            at.last_pr_number, at.last_updated_at
        )),
    );
    for day in stats.buckets.iter().flatten() {
        let _ = writeln!(
            text,
            "  {}  evidence {}, outcomes {}",
            day.day,
            day.evidence_total,
            tally(&day.outcome_by_type)
        );
    }
    text
}

/// Like "3 active, 1 stale".
pub fn tally<K: Display>(counts: &Tally<K>) -> String {
    let parts: Vec<_> = counts
        .iter()
        .filter(|(_, count)| **count > 0)
        .map(|(word, count)| format!("{count} {word}").replace('_', " "))
        .collect();
    if parts.is_empty() {
        "none".to_owned()
    } else {
        parts.join(", ")
    }
}
