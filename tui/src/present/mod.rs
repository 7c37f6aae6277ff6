//! Turns the daemon's answers into text for people. Nothing here reads or prints anything, and
//! all text from outside is sanitized on its way through.

pub mod check;
pub mod ci;
pub mod export;
pub mod import;
pub mod report;
pub mod rule;
pub mod status;

use std::{fmt::Display, path::Path, time::Duration};

pub use proto::text::count;
use proto::{Time, ids::Glob, vocabulary::Tally};

use crate::sanitize::one_line;

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// Gives "a, b and 3 more".
pub fn first_few(items: &[impl Display], most: usize) -> String {
    let named: Vec<String> = items.iter().take(most).map(ToString::to_string).collect();
    match items.len() - named.len() {
        0 => named.join(", "),
        others => format!("{} and {others} more", named.join(", ")),
    }
}

/// Gives "edited by hand" for `edited_by_hand`.
pub fn words(name: impl Display) -> String {
    name.to_string().replace('_', " ")
}

/// Gives "3 active, 1 stale", or "none".
pub fn tally<K: Display>(counts: &Tally<K>) -> String {
    let parts: Vec<String> = counts
        .iter()
        .filter(|(_, number)| **number > 0)
        .map(|(name, number)| format!("{number} {}", words(name)))
        .collect();
    if parts.is_empty() {
        return "none".to_owned();
    }
    parts.join(", ")
}

/// Gives "src/**, docs/*.md", or "whole repository".
pub fn scope(globs: &[Glob]) -> String {
    if globs.is_empty() {
        return "whole repository".to_owned();
    }
    let globs: Vec<&str> = globs.iter().map(Glob::as_str).collect();
    one_line(&globs.join(", "))
}

pub fn path(path: &Path) -> String {
    one_line(&path.to_string_lossy())
}

/// Gives "3 minutes ago" or "in 2 hours".
pub fn relative_time(time: &Time, now: &Time) -> String {
    if time > now {
        format!("in {}", rounded(time.since(now)))
    } else {
        format!("{} ago", rounded(now.since(time)))
    }
}

/// Uses the largest unit of which the span holds at least one and a half.
fn rounded(span: Duration) -> String {
    let seconds = span.as_secs();
    for (unit, name) in [(DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")] {
        if seconds >= unit + unit / 2 {
            return count((seconds + unit / 2) / unit, name);
        }
    }
    count(seconds, "second")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_is_rounded_to_one_unit() {
        for (seconds, expected) in [
            (1, "1 second"),
            (89, "89 seconds"),
            (90, "2 minutes"),
            (90 * MINUTE - 1, "90 minutes"),
            (90 * MINUTE, "2 hours"),
            (36 * HOUR, "2 days"),
        ] {
            assert_eq!(rounded(Duration::from_secs(seconds)), expected);
        }
    }
}
