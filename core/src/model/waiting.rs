//! Stored times that something waits for.

use std::time::Duration;

use proto::Time;

/// No rate limit, lease or pause lasts this long.
const LONGEST_WAIT: Duration = Duration::from_hours(24);

/// Whether a wait that ends at `end` still holds. An end that is further off than any wait was
/// stored while the clock was ahead, and is not waited for.
pub fn holds(end: &Time, now: &Time) -> bool {
    end > now && end.since(now) <= LONGEST_WAIT
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_from_a_wrong_clock_does_not_hold() {
        let hour = |hour: i64| Time::from_millis(hour * 3_600_000);
        let holding = [9, 10, 11, 10 + 365 * 24].map(|end| holds(&hour(end), &hour(10)));
        assert_eq!(holding, [false, false, true, false]);
    }
}
