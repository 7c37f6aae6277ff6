//! Reads when a usage limit ends from the sentence that a client prints for people.

use std::{sync::LazyLock, time::Duration};

use jiff::{Timestamp, civil::Date, fmt::strtime, tz::Offset};
use proto::Time;
use regex::{Captures, Regex};

const MINUTE: Duration = Duration::from_mins(1);
const DAY: Duration = Duration::from_hours(24);
/// No limit lasts longer than a month, so a later time has been misread.
const LONGEST_LIMIT: Duration = Duration::from_hours(32 * 24);

/// Matches "resets 10pm (UTC)" and "try again at Jan 3rd, 2027 1:05 AM", and what lies between.
static RESET: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?ix)
        (?: resets | try\ again\ at ) \s
        (?: (?<month> [a-z]{3} ) \s (?<day> \d\d? ) [a-z]* ,? \s (?: \d{4} ,? \s )? (?: at \s )? )?
        (?<hour> \d\d? ) (?: : (?<minute> \d\d ) )? \s? (?<half> [ap]m )
        (?: \s \( (?<zone> [^)]+ ) \) )?";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The first moment after `now` that fits the time in `sentence`. Clients are run in UTC.
pub fn read(sentence: &str, now: &Time) -> Option<Time> {
    let found = RESET.captures(sentence)?;
    if found
        .name("zone")
        .is_some_and(|zone| zone.as_str() != "UTC")
    {
        return None;
    }
    let minute = found.name("minute").map_or("00", |minute| minute.as_str());
    let clock = format!("{}:{minute} {}", &found["hour"], &found["half"]);
    let clock = strtime::parse("%I:%M %p", clock).ok()?.to_time().ok()?;

    for date in possible_dates(&found, now)? {
        let start = Offset::UTC.to_timestamp(date.to_datetime(clock)).ok()?;
        // The seconds are not printed, so the limit may last until the end of that minute.
        let end = Time::from_millis(start.as_millisecond()).plus(MINUTE);
        if end.millis() > now.millis() && end.since(now) <= LONGEST_LIMIT {
            return Some(end);
        }
    }
    None
}

/// Today and tomorrow, or the named day in this year and the next.
fn possible_dates(found: &Captures, now: &Time) -> Option<Vec<Date>> {
    let today = date_of(now)?;
    let Some(month) = found.name("month") else {
        return Some(vec![today, date_of(&now.plus(DAY))?]);
    };
    let dates = [today.year(), today.year() + 1].map(|year| {
        let date = format!("{year} {} {}", month.as_str(), &found["day"]);
        Date::strptime("%Y %b %d", date)
    });
    Some(dates.into_iter().flatten().collect())
}

fn date_of(time: &Time) -> Option<Date> {
    let timestamp = Timestamp::from_millisecond(time.millis()).ok()?;
    Some(Offset::UTC.to_datetime(timestamp).date())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_of_a_limit_is_the_next_time_that_fits() {
        let now: Time = "2026-12-25T17:05:30Z".parse().unwrap();
        for (sentence, expected) in [
            ("limit · resets 7:05pm (UTC)", Some("2026-12-25T19:06")),
            ("limit · resets 5:05pm (UTC)", Some("2026-12-25T17:06")),
            ("limit · resets 12am (UTC)", Some("2026-12-26T00:01")),
            ("resets Dec 28 at 10pm (UTC)", Some("2026-12-28T22:01")),
            ("resets Jan 1, 2027, 9am (UTC)", Some("2027-01-01T09:01")),
            ("or try again at 8:20 PM.", Some("2026-12-25T20:21")),
            (
                "Try again at Jan 3rd, 2027 1:05 AM.",
                Some("2027-01-03T01:06"),
            ),
            ("resets 10pm (Asia/Tokyo)", None),
            ("resets Dec 24, 10pm (UTC)", None),
            ("resets 77pm", None),
            ("You're out of extra usage", None),
        ] {
            let end = read(sentence, &now);
            let minute = end.as_ref().map(|end| &end.as_str()[..16]);
            assert_eq!(minute, expected, "{sentence}");
        }
    }
}
