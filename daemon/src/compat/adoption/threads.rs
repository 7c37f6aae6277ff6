//! The pull requests and threads of each one's latest snapshot.

use std::collections::HashMap;

use proto::{
    Result, Time,
    calls::{Problem, PullRequestState},
    ids::{Digest, ThreadId},
};
use rk_core::model::thread::{PullRequest, StoredPullRequest, Thread};

use super::records::{PullRequestRecord, Records, ThreadRecord};
use crate::store::Change;

pub type Adopted = HashMap<ThreadId, AdoptedThread>;

pub struct AdoptedThread {
    pub thread: Thread,
    /// The fingerprint that the logs have for the thread's present content.
    pub fingerprint: Digest,
}

pub fn adopt(
    change: &Change,
    records: &mut Records,
    set_aside: &mut Vec<Problem>,
) -> Result<Adopted> {
    for record in records.pull_requests.values() {
        change.put_pull_request(&pull_request(record))?;
    }
    let current: Vec<ThreadId> = records
        .threads
        .values()
        .filter(|thread| is_current(thread, records))
        .map(|thread| thread.thread_id.clone())
        .collect();
    let mut adopted = Adopted::new();
    for record in current.iter().filter_map(|id| records.threads.take(id)) {
        let comments: Vec<_> = record
            .comment_ids
            .iter()
            .filter_map(|id| records.comments.take(id))
            .collect();
        if comments.len() < record.comment_ids.len() {
            let message = format!(
                "a comment is missing from the logs; `repo-knowledge ingest {}` reads it again",
                record.pr_number
            );
            set_aside.push(Problem {
                path: record.thread_id.to_string(),
                line: None,
                message,
            });
        }
        let mut thread = Thread {
            id: record.thread_id,
            pr_number: record.pr_number,
            path: record.path,
            is_resolved: record.is_resolved,
            is_outdated: record.is_outdated,
            comments,
            observed_at: record.observed_at,
        };
        thread.sort_comments();
        change.put_thread(&thread)?;
        let fingerprint = record.content_fingerprint;
        adopted.insert(
            thread.id.clone(),
            AdoptedThread {
                thread,
                fingerprint,
            },
        );
    }
    Ok(adopted)
}

/// A thread whose snapshot was lost with a damaged line is kept: only a snapshot proves a deletion.
fn is_current(thread: &ThreadRecord, records: &Records) -> bool {
    let Some(latest) = records.pull_requests.get(&thread.pr_number) else {
        return true;
    };
    let Some(snapshot) = records.snapshots.get(&latest.snapshot_id) else {
        return true;
    };
    let mut summaries = snapshot.review_summary_ids.iter().map(ThreadId::of_review);
    latest.snapshot_id == thread.snapshot_id
        || snapshot.thread_ids.contains(&thread.thread_id)
        || summaries.any(|id| id == thread.thread_id)
}

fn pull_request(record: &PullRequestRecord) -> StoredPullRequest {
    StoredPullRequest {
        pull_request: PullRequest {
            id: record.pull_request_id.clone(),
            number: record.pr_number,
            title: record.title.clone(),
            author: None,
            state: if record.merged_at.is_some() {
                PullRequestState::Merged
            } else {
                PullRequestState::Unknown
            },
            closed_at: record.merged_at.clone(),
            updated_at: None,
        },
        snapshot_id: record.snapshot_id.clone(),
        read_at: Time::from_millis(record.observed_at.millis()),
        is_small: false,
    }
}
