//! The pull requests and threads of each one's latest snapshot.

use std::collections::HashMap;

use proto::{
    Result, Time,
    calls::{Problem, PullRequestState},
    ids::{Digest, ThreadId},
};

use super::records::{CommentRecord, PullRequestRecord, Records, ThreadRecord};
use crate::{
    model::thread::{Comment, PullRequest, StoredPullRequest, Thread},
    store::Change,
};

/// Each thread with the fingerprint that the logs have for its present content.
pub type Adopted = HashMap<ThreadId, (Thread, Digest)>;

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
            .map(comment)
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
        adopted.insert(thread.id.clone(), (thread, record.content_fingerprint));
    }
    Ok(adopted)
}

/// A thread whose snapshot was lost with a damaged line is kept: only a snapshot proves a deletion.
fn is_current(thread: &ThreadRecord, records: &Records) -> bool {
    let latest = records
        .pull_requests
        .get(&thread.pr_number)
        .map(|record| &record.snapshot_id);
    latest
        .filter(|id| **id != thread.snapshot_id)
        .and_then(|id| records.snapshots.get(id))
        .is_none_or(|snapshot| {
            snapshot.thread_ids.contains(&thread.thread_id)
                || snapshot
                    .review_summary_ids
                    .iter()
                    .any(|review| ThreadId::of_review(review) == thread.thread_id)
        })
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

fn comment(record: CommentRecord) -> Comment {
    let CommentRecord {
        comment_id: id,
        body,
        diff_hunk,
        url,
        created_at,
        updated_at,
        actor,
    } = record;
    Comment {
        id,
        body,
        diff_hunk,
        url,
        created_at,
        updated_at,
        actor,
        is_hidden: false,
    }
}
