//! `stats`: counts of rules, evidence, outcomes and jobs, in total or by day.

use std::ops::Range;

use proto::{
    Code, Error, Result, Time,
    calls::{
        Bucket, DayBucket, EvidenceStats, GetStats, JobStats, KnowledgeStats, Operations,
        OutcomeStats, Stats, SyncStats, Window,
    },
    ids::{EvidenceId, Hex},
    vocabulary::{EvidenceStatus, JobState, Source, tally},
};
use rk_core::model::{outcome::RecordedOutcome, sync_record::SyncRecord};
use serde::{Deserialize, Serialize};

use crate::repos::Repo;

const DAY_MILLIS: i64 = 86_400_000;
const MAX_DAYS: i64 = 366;

/// What is counted of a piece of evidence. Its other fields change only together with these.
#[derive(Serialize, Deserialize)]
struct Evidence {
    evidence_id: EvidenceId,
    status: EvidenceStatus,
    eligible_for_count: bool,
    sources: Vec<Source>,
    observed_at: Time,
}

pub fn stats(repo: &Repo, input: GetStats) -> Result<Stats> {
    let window = input.since.as_ref().map_or(i64::MIN, Time::millis)
        ..input.until.as_ref().map_or(i64::MAX, Time::millis);
    let days = days(&input, &window)?;
    let catalog = repo.store.catalog();
    let fronts = || catalog.entries().iter().map(|entry| entry.file.front());
    repo.store.read(|ledger| {
        let mut evidence = ledger.all_evidence::<Evidence>()?;
        let mut outcomes = ledger.all_outcomes()?;
        let jobs = ledger.jobs_by_state()?;
        let checkpoint = ledger.singleton::<SyncRecord>()?.checkpoint;
        let etags: Vec<_> = catalog
            .entries()
            .iter()
            .map(|entry| &entry.file.etag)
            .collect();
        let content = (
            etags,
            &evidence,
            &outcomes,
            &jobs,
            ledger.pending_proposals()?,
            ledger.snapshot_ids()?,
        );
        let canonical_digest = Hex::of(serde_json::to_vec(&content).map_err(Error::internal)?);

        evidence.retain(|item| window.contains(&item.observed_at.millis()));
        outcomes.retain(|item| window.contains(&item.at.millis()));
        let in_utc =
            |time: &Option<Time>| time.as_ref().map(|time| Time::from_millis(time.millis()));
        Ok(Stats {
            repo: repo.name.clone(),
            stats_schema_version: 1,
            canonical_digest,
            window: Window {
                bucket: input.bucket,
                since: in_utc(&input.since),
                until: in_utc(&input.until),
                timezone: "UTC".to_owned(),
            },
            knowledge: KnowledgeStats {
                total: catalog.entries().len() as u64,
                by_status: tally(fronts().map(|front| (front.status, 1))),
                by_category: tally(fronts().map(|front| (front.category, 1))),
                by_severity: tally(fronts().map(|front| (front.severity, 1))),
            },
            evidence: evidence_stats(&evidence),
            outcomes: OutcomeStats {
                total: outcomes.len() as u64,
                by_type: tally(outcomes.iter().map(|item| (item.outcome, 1))),
            },
            operations: Operations {
                pending_jobs: jobs[&JobState::Pending],
                failed_jobs: jobs[&JobState::Failed],
                last_sync_checkpoint_at: checkpoint
                    .as_ref()
                    .map(|checkpoint| checkpoint.updated_at.clone()),
            },
            jobs: JobStats {
                total: jobs.values().sum(),
                by_state: jobs,
            },
            sync: SyncStats {
                last_checkpoint: checkpoint,
            },
            buckets: days.map(|days| days.map(|day| bucket(day, &evidence, &outcomes)).collect()),
        })
    })
}

fn evidence_stats(evidence: &[Evidence]) -> EvidenceStats {
    EvidenceStats {
        total: evidence.len() as u64,
        eligible_for_count: evidence
            .iter()
            .filter(|item| item.eligible_for_count)
            .count() as u64,
        by_status: tally(evidence.iter().map(|item| (item.status, 1))),
        by_source: tally(
            evidence
                .iter()
                .flat_map(|item| &item.sources)
                .map(|source| (*source, 1)),
        ),
    }
}

fn day_of(millis: i64) -> i64 {
    millis.div_euclid(DAY_MILLIS)
}

/// The UTC days that the window touches, if days are asked for.
fn days(input: &GetStats, window: &Range<i64>) -> Result<Option<Range<i64>>> {
    if window.is_empty() {
        return Err(Code::InvalidStatsWindow
            .because("`since` is not before `until`")
            .hint("Swap or widen them."));
    }
    if input.bucket == Bucket::Total {
        return Ok(None);
    }
    if input.since.is_none() || input.until.is_none() {
        return Err(Code::StatsWindowRequired
            .because("counting by day needs both `since` and `until`")
            .hint("Give both."));
    }
    let days = day_of(window.start)..day_of(window.end - 1) + 1;
    if days.end - days.start > MAX_DAYS {
        return Err(Code::StatsWindowTooLarge
            .because(format!("the window touches more than {MAX_DAYS} days"))
            .hint("Narrow it."));
    }
    Ok(Some(days))
}

fn bucket(day: i64, evidence: &[Evidence], outcomes: &[RecordedOutcome]) -> DayBucket {
    let outcome_by_type = tally(
        outcomes
            .iter()
            .filter(|item| day_of(item.at.millis()) == day)
            .map(|item| (item.outcome, 1)),
    );
    DayBucket {
        day: Time::from_millis(day * DAY_MILLIS).day(),
        evidence_total: evidence
            .iter()
            .filter(|item| day_of(item.observed_at.millis()) == day)
            .count() as u64,
        outcome_total: outcome_by_type.values().sum(),
        outcome_by_type,
    }
}
