//! Points in time that remember how they were written.

use std::{borrow::Cow, cmp::Ordering, fmt, str::FromStr, time::Duration};

use jiff::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_with::{DeserializeFromStr, SerializeDisplay};

/// An ISO 8601 time. Times from GitHub or a caller keep their spelling, because fingerprints and
/// replays depend on it; times made here are UTC with milliseconds.
///
/// Times compare by their instant, however they are spelled.
#[derive(Debug, Clone, SerializeDisplay, DeserializeFromStr)]
pub struct Time {
    millis: i64,
    text: Box<str>,
}

impl Time {
    pub fn now() -> Self {
        Self::from_millis(Timestamp::now().as_millisecond())
    }

    /// From milliseconds since 1970, clamped to the years 0000 to 9999.
    pub fn from_millis(millis: i64) -> Self {
        const YEAR_ZERO: i64 = -62_167_219_200_000;
        let at = Timestamp::from_millisecond(millis.max(YEAR_ZERO)).unwrap_or(Timestamp::MAX);
        Self {
            millis: at.as_millisecond(),
            text: format!("{at:.3}").into(),
        }
    }

    /// Milliseconds since 1970.
    pub fn millis(&self) -> i64 {
        self.millis
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn plus(&self, span: Duration) -> Self {
        Self::from_millis(self.millis.saturating_add(span_millis(span)))
    }

    pub fn minus(&self, span: Duration) -> Self {
        Self::from_millis(self.millis.saturating_sub(span_millis(span)))
    }

    /// How long after `earlier` this is; zero if it is not later.
    pub fn since(&self, earlier: &Self) -> Duration {
        Duration::from_millis(u64::try_from(self.millis - earlier.millis).unwrap_or(0))
    }

    /// The UTC date, as `YYYY-MM-DD`.
    pub fn day(&self) -> String {
        Self::from_millis(self.millis).text[..10].to_owned()
    }

    /// Also reads what people type: a plain date, a space for the `T`, no zone (meaning UTC).
    pub fn parse_loosely(text: &str) -> Result<Self, String> {
        let text = text.trim();
        text.parse().or_else(|_| {
            let at = text.parse::<Timestamp>().or_else(|_| {
                let civil: jiff::civil::DateTime = text.replace('/', "-").parse()?;
                jiff::tz::Offset::UTC.to_timestamp(civil)
            });
            at.map(|at| Self::from_millis(at.as_millisecond()))
                .map_err(|_| {
                    format!("`{text}` is not a date; write 2026-01-31 or 2026-01-31T09:00:00+09:00")
                })
        })
    }
}

impl PartialEq for Time {
    fn eq(&self, other: &Self) -> bool {
        self.millis == other.millis
    }
}

impl Eq for Time {}

impl PartialOrd for Time {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Time {
    fn cmp(&self, other: &Self) -> Ordering {
        self.millis.cmp(&other.millis)
    }
}

fn span_millis(span: Duration) -> i64 {
    i64::try_from(span.as_millis()).unwrap_or(i64::MAX)
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let well_shaped = matches!(
            text.as_bytes(),
            [.., b'Z'] | [.., b'+' | b'-', _, _, b':', _, _]
        ) && matches!(
            text.as_bytes(),
            [_, _, _, _, b'-', _, _, b'-', _, _, b'T', _, _, b':', ..]
        );
        match text.parse::<Timestamp>() {
            Ok(at) if well_shaped => Ok(Self {
                millis: at.as_millisecond(),
                text: text.into(),
            }),
            _ => Err(format!("`{text}` is not a time like 2026-01-31T09:00:00Z")),
        }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl JsonSchema for Time {
    fn schema_name() -> Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        // Not `format: date-time`, which would forbid times without seconds.
        json_schema!({"type": "string", "pattern": r"^\d{4}-\d\d-\d\dT.+(Z|[+-]\d\d:\d\d)$"})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_needs_a_zone_and_keeps_its_spelling() {
        let tokyo: Time = "2026-01-02T09:00+09:00".parse().unwrap();
        assert_eq!(tokyo.to_string(), "2026-01-02T09:00+09:00");
        assert_eq!(
            Time::from_millis(tokyo.millis()).as_str(),
            "2026-01-02T00:00:00.000Z"
        );
        for refused in [
            "2026-01-02",
            "2026-01-02T09:00:00",
            "2026-01-02T09:00:00+0900",
            "2026-02-30T00:00Z",
        ] {
            assert!(refused.parse::<Time>().is_err(), "{refused}");
        }
    }

    #[test]
    fn times_compare_by_instant_and_not_by_spelling() {
        let cases = [
            ("2026-01-02T09:00+09:00", Ordering::Equal),
            ("2026-01-02T00:00:00.000Z", Ordering::Equal),
            ("2026-01-02T08:00+09:00", Ordering::Less),
            ("2026-01-01T23:00-02:00", Ordering::Greater),
        ];
        let midnight: Time = "2026-01-02T00:00:00Z".parse().unwrap();
        for (text, expected) in cases {
            let time: Time = text.parse().unwrap();
            assert_eq!(time.cmp(&midnight), expected, "{text}");
            assert_eq!(time == midnight, expected.is_eq(), "{text}");
        }
    }

    #[test]
    fn people_may_type_less() {
        for typed in [
            "2026-01-02",
            "2026/01/02",
            "2026-01-02 00:00",
            "2026-01-02T09:00:00+0900",
        ] {
            assert_eq!(
                Time::parse_loosely(typed).unwrap().as_str(),
                "2026-01-02T00:00:00.000Z"
            );
        }
        assert!(Time::parse_loosely("01/02/2026").is_err());
    }
}
