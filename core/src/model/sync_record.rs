//! What the ledger remembers about syncing: how far it got, how it went, and when it is next due.

use std::time::Duration;

use proto::{
    Error, Time,
    calls::{Checkpoint, SyncCursor},
    ids::{PullRequestId, RepoId},
};
use serde::{Deserialize, Serialize};

const LONGEST_BACKOFF: Duration = Duration::from_hours(6);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SyncRecord {
    pub checkpoint: Option<Checkpoint>,
    /// The user did not want history from before this, so looking back stops here.
    pub floor: Option<Time>,
    /// A `--since` whose listing was cut short, which the next sync has to finish.
    pub unlisted_since: Option<Time>,
    pub last_attempt: Option<Time>,
    pub last_success: Option<Time>,
    pub last_error: Option<Error>,
    pub failures_in_a_row: u32,
}

/// A pull request that waits to be read.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Queued {
    pub id: PullRequestId,
    pub number: u32,
    /// As the listing gave it, which is what the checkpoint may advance to.
    pub updated_at: Time,
    /// Read only in case something changed unannounced, so not counted unless it did.
    pub is_recheck: bool,
    /// In how many syncs it could not be read.
    pub failures: u32,
}

/// The stored `updated_at` of an entry that no listing gave. It sorts before all the others.
const UNLISTED_MILLIS: i64 = 0;

impl Queued {
    /// A recheck that is due by the clock, of a pull request that no listing named.
    pub fn unlisted(id: PullRequestId, number: u32) -> Self {
        Self {
            id,
            number,
            updated_at: Time::from_millis(UNLISTED_MILLIS),
            is_recheck: true,
            failures: 0,
        }
    }

    /// Only an entry from a listing may move the checkpoint.
    pub fn was_listed(&self) -> bool {
        self.updated_at.millis() != UNLISTED_MILLIS
    }

    /// Its place in the queue, which is ordered by time and then by number.
    pub fn position(&self) -> (i64, u32) {
        (self.updated_at.millis(), self.number)
    }
}

impl SyncRecord {
    /// Comparable with [`Queued::position`].
    pub fn position(&self) -> Option<(i64, u32)> {
        self.checkpoint.as_ref().map(|checkpoint| {
            (
                checkpoint.last_updated_at.millis(),
                checkpoint.last_pr_number,
            )
        })
    }

    pub fn advance(&mut self, stored: &Queued, now: &Time) {
        if Some(stored.position()) > self.position() {
            let last_updated_at = stored.updated_at.clone();
            self.checkpoint = Some(Checkpoint {
                last_pr_number: stored.number,
                last_updated_at,
                updated_at: now.clone(),
            });
        }
    }

    pub fn cursor(&self, repo_id: &RepoId) -> Option<SyncCursor> {
        self.checkpoint.clone().map(|checkpoint| SyncCursor {
            last_pr_number: checkpoint.last_pr_number,
            last_updated_at: checkpoint.last_updated_at,
            repo_id: repo_id.clone(),
            version: 1,
        })
    }

    pub fn note_ending(&mut self, error: Option<Error>, now: &Time) {
        self.last_attempt = Some(now.clone());
        self.failures_in_a_row = if error.is_some() {
            self.failures_in_a_row + 1
        } else {
            0
        };
        if error.is_none() {
            self.last_success = Some(now.clone());
        }
        self.last_error = error.map(|mut error| {
            // The details only serve the call that failed.
            error.details = None;
            error
        });
    }

    /// Counted from the last attempt, so that any number of missed turns makes one catch-up.
    /// `None` if there never was an attempt.
    pub fn due(&self, interval: Duration) -> Option<Time> {
        // One unreadable pull request is no reason to hear of all the others less often.
        let is_partial = self
            .last_error
            .as_ref()
            .is_some_and(|error| error.code == proto::Code::SyncPartialFailure);
        let doublings = if is_partial {
            0
        } else {
            self.failures_in_a_row.saturating_sub(1).min(16)
        };
        let wait = interval
            .saturating_mul(1 << doublings)
            .min(LONGEST_BACKOFF.max(interval));
        self.last_attempt.as_ref().map(|last| last.plus(wait))
    }

    /// The error that an agent should be told of. A single failure after a success is not one.
    pub fn lasting_error(&self) -> Option<&Error> {
        if self.failures_in_a_row < 2 && self.last_success.is_some() {
            return None;
        }
        self.last_error.as_ref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_double_the_wait_up_to_six_hours_and_a_success_resets_it() {
        let mut record = SyncRecord::default();
        let mut minutes_after = |error: Option<Error>| {
            record.note_ending(error, &Time::from_millis(0));
            record.due(Duration::from_mins(15)).unwrap().millis() / 60_000
        };
        let waits: Vec<_> = (0..7)
            .map(|_| minutes_after(Some(Error::internal("no"))))
            .collect();
        assert_eq!(waits, [15, 30, 60, 120, 240, 360, 360]);
        assert_eq!(minutes_after(None), 15);
    }
}
