//! The records in the logs, folded to the latest state of each thing.

use rk_core::model::thread::Comment;
use std::collections::{BTreeMap, HashMap, HashSet};

use proto::{
    Time,
    calls::{Evidence, NumberedCandidate, Phase, Proposal},
    ids::{
        CommentId, Digest, EventId, EvidenceId, JobId, ProposalId, PullRequestId, SnapshotId,
        ThreadId,
    },
    vocabulary::{JobState, SkipReason},
};
use rk_core::model::outcome::RecordedOutcome;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

#[derive(Deserialize)]
struct Line<'a> {
    record_id: String,
    record_type: String,
    recorded_at: Time,
    #[serde(borrow)]
    payload: &'a RawValue,
}

#[derive(Deserialize)]
pub struct PullRequestRecord {
    pub pr_number: u32,
    pub pull_request_id: PullRequestId,
    pub title: String,
    pub merged_at: Option<Time>,
    pub snapshot_id: SnapshotId,
    pub observed_at: Time,
}

#[derive(Deserialize)]
pub struct SnapshotRecord {
    snapshot_id: SnapshotId,
    observed_at: Time,
    pub thread_ids: Vec<ThreadId>,
    pub review_summary_ids: Vec<CommentId>,
}

#[derive(Deserialize)]
pub struct ThreadRecord {
    pub thread_id: ThreadId,
    pub pr_number: u32,
    pub snapshot_id: SnapshotId,
    pub path: Option<String>,
    pub comment_ids: Vec<CommentId>,
    pub is_resolved: bool,
    pub is_outdated: bool,
    pub content_fingerprint: Digest,
    pub observed_at: Time,
}

/// The fields of every kind of job event together.
#[derive(Deserialize)]
pub struct JobPayload {
    job_id: JobId,
    pub thread_id: Option<ThreadId>,
    pub lease_generation: Option<u32>,
    pub state: Option<JobState>,
    #[serde(default, with = "serde_with::As::<serde_with::DefaultOnError>")]
    pub skip_reason: Option<SkipReason>,
    pub last_error: Option<String>,
    pub next_retry_at: Option<Time>,
}

pub struct JobEvent {
    /// The record type after `DistillationJob`.
    pub kind: String,
    pub at: Time,
    pub payload: JobPayload,
}

#[derive(Deserialize)]
pub struct ReceiptRecord {
    pub job_id: JobId,
    pub submission_id: String,
    pub phase: Phase,
    pub stable_response: StableResponse,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum StableResponse {
    Final(proto::calls::Submitted),
    Extracted { candidates: Vec<NumberedCandidate> },
}

/// Keeps for each key the value with the latest time. On a tie, the later line wins.
pub struct Latest<K, V>(BTreeMap<K, (i64, V)>);

impl<K, V> Default for Latest<K, V> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord, V> Latest<K, V> {
    fn offer(&mut self, key: K, millis: i64, value: V) {
        if self.0.get(&key).is_none_or(|(held, _)| *held <= millis) {
            self.0.insert(key, (millis, value));
        }
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.0.get(key).map(|(_, value)| value)
    }

    pub fn take(&mut self, key: &K) -> Option<V> {
        self.0.remove(key).map(|(_, value)| value)
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.0.values().map(|(_, value)| value)
    }
}

#[derive(Default)]
pub struct Records {
    seen: HashSet<String>,
    pub pull_requests: Latest<u32, PullRequestRecord>,
    pub snapshots: Latest<SnapshotId, SnapshotRecord>,
    pub threads: Latest<ThreadId, ThreadRecord>,
    /// Each thread's content fingerprints, with the times at which they were recorded.
    pub contents: HashMap<ThreadId, Vec<(i64, Digest)>>,
    pub comments: Latest<CommentId, Comment>,
    pub evidence: Latest<EvidenceId, Evidence>,
    pub proposals: Latest<ProposalId, Proposal>,
    pub outcomes: Vec<(EventId, RecordedOutcome)>,
    pub jobs: BTreeMap<JobId, Vec<JobEvent>>,
    pub receipts: Vec<ReceiptRecord>,
}

impl Records {
    /// Ignores a record that it has had before, and one of a type that it does not know.
    pub fn add(&mut self, line: &[u8]) -> serde_json::Result<()> {
        let line: Line = serde_json::from_slice(line)?;
        if !self.seen.contains(&line.record_id) {
            self.fold(&line)?;
            self.seen.insert(line.record_id);
        }
        Ok(())
    }

    fn fold(&mut self, line: &Line) -> serde_json::Result<()> {
        match line.record_type.as_str() {
            "PullRequestObservation" | "PullRequestObserved" => {
                let record: PullRequestRecord = line.payload()?;
                self.pull_requests
                    .offer(record.pr_number, record.observed_at.millis(), record);
            }
            "PullRequestSnapshot" | "PullRequestSnapshotCompleted" => {
                let record: SnapshotRecord = line.payload()?;
                self.snapshots.offer(
                    record.snapshot_id.clone(),
                    record.observed_at.millis(),
                    record,
                );
            }
            "ThreadObservation" | "ThreadObserved" => {
                let record: ThreadRecord = line.payload()?;
                let content = (
                    line.recorded_at.millis(),
                    record.content_fingerprint.clone(),
                );
                self.contents
                    .entry(record.thread_id.clone())
                    .or_default()
                    .push(content);
                self.threads.offer(
                    record.thread_id.clone(),
                    record.observed_at.millis(),
                    record,
                );
            }
            "CommentObservation" | "CommentObserved" => {
                let record: Comment = line.payload()?;
                self.comments
                    .offer(record.id.clone(), line.recorded_at.millis(), record);
            }
            "EvidenceCreated" | "EvidenceSuperseded" | "EvidenceWithdrawn"
            | "KnowledgeEvidence" => {
                let record: Evidence = line.payload()?;
                self.evidence.offer(
                    record.evidence_id.clone(),
                    record.observed_at.millis(),
                    record,
                );
            }
            "OutcomeRecorded" => {
                self.outcomes.push((
                    line.record_id.parse().map_err(serde::de::Error::custom)?,
                    line.payload()?,
                ));
            }
            "SubmissionReceipt" => self.receipts.push(line.payload()?),
            kind if matches!(
                kind.strip_prefix("KnowledgeRevisionProposal"),
                Some("" | "Edited" | "Approved" | "Rejected")
            ) =>
            {
                let record: Proposal = line.payload()?;
                self.proposals.offer(
                    record.proposal_id.clone(),
                    record.updated_at.millis(),
                    record,
                );
            }
            "DistillJob" => self.add_job_event("Created", line)?,
            other => {
                if let Some(kind) = other.strip_prefix("DistillationJob") {
                    self.add_job_event(kind, line)?;
                }
            }
        }
        Ok(())
    }

    fn add_job_event(&mut self, kind: &str, line: &Line) -> serde_json::Result<()> {
        let event = JobEvent {
            kind: kind.to_owned(),
            at: line.recorded_at.clone(),
            payload: line.payload()?,
        };
        let events = self.jobs.entry(event.payload.job_id.clone()).or_default();
        events.push(event);
        Ok(())
    }
}

impl Line<'_> {
    fn payload<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(self.payload.get())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use rk_core::testing::seeded;

    fn proposal(record: usize, second: u32, status: &str) -> String {
        format!(
            r#"{{"record_id":"r{record}","record_type":"KnowledgeRevisionProposal","recorded_at":"2026-01-01T00:00:00Z","payload":{{"proposal_id":"proposal_01ARZ3NDEKTSV4RRFFQ69G5FAV","knowledge_id":"kn_01ARZ3NDEKTSV4RRFFQ69G5FAV","patch":{{"rule":"{record}"}},"evidence_ids":[],"status":"{status}","created_at":"2026-01-01T00:00:00Z","updated_at":"2026-01-01T00:00:{second:02}Z"}}}}"#
        )
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_latest_time_wins_and_then_the_later_line(seconds in prop::collection::vec(0..3u32, 1..8)) {
            let mut records = Records::default();
            for (index, second) in seconds.iter().enumerate() {
                records.add(proposal(index, *second, "pending").as_bytes()).unwrap();
            }
            let winner = (0..seconds.len()).max_by_key(|&index| seconds[index]).unwrap();
            prop_assert_eq!(records.proposals.values().next().unwrap().patch.rule.as_deref(), Some(&*winner.to_string()));
        }

        #[test]
        fn a_torn_line_adds_nothing_and_does_not_shadow_its_whole_copy(kept in 0.0..1.0) {
            let (line, mut records) = (proposal(0, 0, "approved"), Records::default());
            prop_assert!(records.add(&line.as_bytes()[..(line.len() as f64 * kept) as usize]).is_err());
            records.add(line.as_bytes()).unwrap();
            prop_assert_eq!(records.proposals.values().count(), 1);
        }
    }
}
