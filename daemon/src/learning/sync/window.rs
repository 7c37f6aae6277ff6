//! Which of the listed pull requests a sync reads. This is decided from plain values.

use std::time::Duration;

use proto::Time;
use rk_core::model::sync_record::SyncRecord;

/// GitHub's order of updates can lag by days.
const LOOK_BACK: Duration = Duration::from_hours(7 * 24);

/// What a sync does with a listed pull request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Read,
    /// An earlier sync has passed it, so it is read only if it differs from what is stored.
    ReadIfChanged,
    Skip,
}

#[derive(Debug, Clone, Copy)]
pub struct Window {
    /// Every pull request after this position is read.
    new_after: (i64, u32),
    /// Those from this time on are compared with what is stored.
    look_back_to: i64,
}

impl Window {
    /// The window of the next sync. `record` takes in `since`, so that a listing that is cut short
    /// is finished by the sync after it.
    pub fn open(record: &mut SyncRecord, mut since: Option<Time>, is_asked_for: bool) -> Self {
        let mut look_back_to = i64::MAX;
        if let Some(checkpoint) = &record.checkpoint {
            look_back_to = checkpoint.last_updated_at.minus(LOOK_BACK).millis();
            if let (Some(floor), Some(since)) = (&mut record.floor, &since)
                && *since < *floor
            {
                *floor = since.clone();
            }
            since = since.into_iter().chain(record.unlisted_since.take()).min();
        } else {
            // The schedule never fetches more history than the user last asked for.
            if since.is_none() && !is_asked_for {
                since = record.floor.clone();
            }
            record.floor = since.clone();
        }
        if let Some(floor) = &record.floor {
            look_back_to = look_back_to.max(floor.millis() + 1);
        }
        let asked = since.as_ref().map(|since| (since.millis(), u32::MAX));
        record.unlisted_since = since;
        let new_after = asked.into_iter().chain(record.position()).min();
        Self {
            new_after: new_after.unwrap_or((i64::MIN, 0)),
            look_back_to,
        }
    }

    /// Whether the listing, which is newest first, has to go on after this time.
    pub fn reaches(&self, updated_at: &Time) -> bool {
        updated_at.millis() >= self.look_back_to.min(self.new_after.0)
    }

    pub fn verdict(&self, updated_at: &Time, number: u32) -> Verdict {
        if (updated_at.millis(), number) > self.new_after {
            Verdict::Read
        } else if updated_at.millis() >= self.look_back_to {
            Verdict::ReadIfChanged
        } else {
            Verdict::Skip
        }
    }
}

#[cfg(test)]
mod tests {
    use proto::calls::Checkpoint;

    use super::{Verdict::*, *};

    fn day(day: i64) -> Time {
        Time::from_millis(day * 86_400_000)
    }

    fn record(checkpoint: Option<i64>, floor: Option<i64>) -> SyncRecord {
        SyncRecord {
            checkpoint: checkpoint.map(|at| Checkpoint {
                last_pr_number: 5,
                last_updated_at: day(at),
                updated_at: day(at),
            }),
            floor: floor.map(day),
            ..SyncRecord::default()
        }
    }

    #[test]
    fn a_pull_request_is_read_by_where_it_lies_in_the_window() {
        // The columns are checkpoint, floor, since, whether somebody asked, and the day of update.
        let cases = [
            (None, None, None, true, 1, Read),
            (None, None, Some(50), true, 50, Skip),
            (None, None, Some(50), true, 51, Read),
            (None, Some(50), None, false, 40, Skip),
            (None, Some(50), None, true, 40, Read),
            (Some(100), None, None, false, 101, Read),
            (Some(100), None, None, false, 100, ReadIfChanged),
            (Some(100), None, None, false, 93, ReadIfChanged),
            (Some(100), None, None, false, 92, Skip),
            (Some(100), Some(98), None, false, 98, Skip),
            (Some(100), Some(98), Some(50), true, 60, Read),
        ];
        for case in cases {
            let (checkpoint, floor, since, is_asked_for, updated, expected) = case;
            let window = Window::open(&mut record(checkpoint, floor), since.map(day), is_asked_for);
            assert_eq!(window.verdict(&day(updated), 5), expected, "{case:?}");
        }
    }

    #[test]
    fn a_listing_that_was_cut_short_is_finished_by_the_next_sync() {
        let mut record = record(Some(100), Some(90));
        Window::open(&mut record, Some(day(50)), true);
        assert_eq!(record.floor, Some(day(50)));
        let next = Window::open(&mut record, None, false);
        assert!(next.reaches(&day(60)));
        assert!(!next.reaches(&day(49)));
    }
}
