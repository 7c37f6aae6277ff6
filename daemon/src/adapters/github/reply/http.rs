//! GitHub's HTTP answer as `gh` prints it: a status line, headers, an empty line and the body.

use rk_core::text::says_any;
use std::{sync::LazyLock, time::Duration};

use proto::{Code, Time};
use regex::Regex;
use rk_core::text::pattern;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::{Budget, shortened};
use crate::adapters::github::fault::{self, Cause, Failure, Login};

static STATUS_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"HTTP/[0-9.]+ ([0-9]{3})"));
static UNKNOWN_FIELD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^Field '(\w+)' doesn't exist on type '(\w+)'"));
/// A rate limit that is counted for an address, and not for a user.
static ANONYMOUS_LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)exceeded for [0-9a-f]*[.:][0-9a-f.:]+|authenticated requests get a higher")
});

const CAN_PUSH: &str = "authorCanPushToRepository";
/// How GitHub words a query that took too long. The last also comes when nothing but luck was
/// missing, and then a smaller request does no harm.
const TOO_SLOW: &[&str] = &[
    "timeout",
    "timedout",
    "timed out",
    "your request in time",
    "something went wrong while executing",
];
const TOO_LARGE: &[&str] = &[
    "RESOURCE_LIMITS_EXCEEDED",
    "MAX_NODE_LIMIT_EXCEEDED",
    "ARGUMENT_LIMIT",
];

pub struct Http<'a> {
    status: u16,
    head: &'a str,
    /// This is empty if the body is not JSON.
    body: Body<'a>,
}

#[derive(Default, Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    errors: Option<Vec<GraphqlError>>,
    message: Option<String>,
}

#[derive(Deserialize)]
struct GraphqlError {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(default)]
    message: String,
    path: Option<Vec<serde_json::Value>>,
}

impl<'a> Http<'a> {
    /// Finds the answer in `text`, where a wrapper around `gh` may have printed before and after it.
    pub fn find(text: &'a str) -> Option<Self> {
        let status = STATUS_LINE.captures(text)?.get(1)?;
        let rest = &text[status.end()..];
        let (head, body) = rest
            .split_once("\n\r\n")
            .or_else(|| rest.split_once("\n\n"))
            .unwrap_or((rest, ""));
        let body = Body::deserialize(&mut serde_json::Deserializer::from_str(body));
        Some(Self {
            status: status.as_str().parse().ok()?,
            head,
            body: body.unwrap_or_default(),
        })
    }

    pub fn budget(&self) -> Option<Budget> {
        let reset = i64::try_from(self.number("x-ratelimit-reset")?).ok()?;
        Some(Budget {
            limit: self.number("x-ratelimit-limit")?,
            remaining: self.number("x-ratelimit-remaining")?,
            resets_at: Time::from_millis(reset.saturating_mul(1000)),
        })
    }

    pub fn verdict<T: DeserializeOwned>(&self, login: Login, now: &Time) -> Result<T, Failure> {
        if self.status != 200 || !self.errors().is_empty() {
            return Err(self.fault(login, now));
        }
        let Some(data) = self.body.data else {
            return Err(Cause::Transient.with(fault::invalid("it is cut short or not JSON")));
        };
        let mut data = serde_json::Deserializer::from_str(data.get());
        // The error names only the place, because serde's own message can quote review text.
        serde_path_to_error::deserialize(&mut data).map_err(|error| {
            let place = error.path();
            Cause::Rejected.with(fault::invalid(&format!("`{place}` is not as expected")))
        })
    }

    fn fault(&self, login: Login, now: &Time) -> Failure {
        let message = self.message();
        let link = self.single_sign_on_link();
        let answered = format!("GitHub answered: {message}");

        if self.status == 401 || ANONYMOUS_LIMIT.is_match(&message) {
            return login.lost();
        }
        if link.is_some() {
            return Cause::Broken.with(fault::denied(&message, link));
        }
        // These two come before the wording is looked at, because their messages quote names.
        if self.has_error(&["NOT_FOUND"]) {
            return Cause::NotFound.with(Code::GithubGraphqlError.because(answered));
        }
        if let Some(found) = UNKNOWN_FIELD.captures(&message) {
            return fault::unknown_field(&found[1], &found[2]);
        }
        if let Some(limited) = self.rate_limit(&message, now) {
            return limited;
        }
        if self.status == 403 {
            return Cause::Broken.with(fault::denied(&message, None));
        }
        // A token that may not know who can push can still read the reviews.
        if self.has_error_at(CAN_PUSH) && !self.has_error(TOO_LARGE) {
            return fault::unknown_field(CAN_PUSH, "PullRequestReview");
        }
        if self.has_error(&["FORBIDDEN", "INSUFFICIENT_SCOPES"]) {
            return Cause::Rejected.with(fault::denied(&message, None));
        }
        // GitHub ends a query after ten seconds with either status, and the body may be any HTML.
        if matches!(self.status, 502 | 504)
            || says_any(&message, TOO_SLOW)
            || self.has_error(TOO_LARGE)
        {
            return Cause::TooHeavy.with(fault::unavailable(answered));
        }
        if matches!(self.status, 408 | 500..) || self.has_error(&["SERVICE_UNAVAILABLE"]) {
            return Cause::Transient.with(fault::unavailable(answered));
        }
        let error = Code::GithubGraphqlError.because(answered);
        Cause::Rejected.with(error.hint(fault::TRY_LATER))
    }

    fn rate_limit(&self, message: &str, now: &Time) -> Option<Failure> {
        let retry_after = self
            .number("retry-after")
            .map(|seconds| now.plus(Duration::from_secs(seconds)));
        let is_primary =
            self.has_error(&["RATE_LIMITED", "RATE_LIMIT"]) && !says_any(message, &["secondary"]);
        let is_limited = is_primary
            || self.status == 429
            || says_any(message, &["rate limit"])
            || (self.status == 403 && retry_after.is_some());
        if !is_limited {
            return None;
        }
        let reset = self
            .budget()
            .filter(|budget| is_primary || budget.remaining == 0)
            .map(|budget| budget.resets_at);
        let error = Code::GithubRateLimited.because("GitHub's rate limit was reached");
        Some(Cause::RateLimited(retry_after.or(reset)).with(error))
    }

    /// The header reads `required; url=…`.
    fn single_sign_on_link(&self) -> Option<&str> {
        let (_, link) = self.header("x-github-sso")?.split_once("url=")?;
        link.split([';', ' ']).next()
    }

    fn message(&self) -> String {
        let first_error = self.errors().first().map(|error| &error.message);
        match first_error.or(self.body.message.as_ref()) {
            Some(message) => shortened(message),
            None => format!("HTTP {}", self.status),
        }
    }

    fn errors(&self) -> &[GraphqlError] {
        self.body.errors.as_deref().unwrap_or_default()
    }

    fn has_error(&self, kinds: &[&str]) -> bool {
        let mut given = self
            .errors()
            .iter()
            .filter_map(|error| error.kind.as_deref());
        given.any(|kind| kinds.contains(&kind))
    }

    fn has_error_at(&self, field: &str) -> bool {
        let mut places = self
            .errors()
            .iter()
            .filter_map(|error| error.path.as_ref()?.last());
        places.any(|place| place == field)
    }

    fn header(&self, wanted: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(':'));
        let (_, value) = headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
        Some(value.trim())
    }

    fn number(&self, header: &str) -> Option<u64> {
        self.header(header)?.parse().ok()
    }
}
