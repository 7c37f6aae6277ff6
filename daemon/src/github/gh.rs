//! One request through `gh`, and what its output means. `gh` exits 1 for nearly everything,
//! so the verdict comes from the HTTP answer that it prints.

use std::time::Duration;

use proto::{Code, Error, Time};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use tokio::process::Command;

use crate::os::process::{self, Failure, Limits, Output};

const LIMITS: Limits = Limits {
    deadline: Duration::from_secs(30),
    output_bytes: 16 << 20,
};

/// What to do about a request that failed.
#[derive(Debug)]
pub enum Fault {
    /// The same request may work in a moment.
    Transient(Error),
    /// A smaller request may work.
    TooHeavy(Error),
    /// Nothing may be sent until then, if GitHub said when.
    RateLimited(Option<Time>),
    NotFound,
    /// This request will not work, but others may.
    Rejected(Error),
    /// No request will work.
    Fatal(Error),
}

/// The primary rate limit as of one answer. Enterprise hosts may have none.
#[derive(Debug, Clone)]
pub struct Budget {
    pub limit: u64,
    pub remaining: u64,
    pub resets_at: Time,
}

pub struct Reply<T> {
    pub budget: Option<Budget>,
    pub result: Result<T, Fault>,
}

pub fn command() -> Command {
    let mut gh = process::tool("gh");
    // The first two colour even piped JSON; the others put request logs among it.
    for variable in ["CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_DEBUG", "DEBUG"] {
        gh.env_remove(variable);
    }
    gh.envs([
        ("NO_COLOR", "1"),
        ("GH_PROMPT_DISABLED", "1"),
        ("GH_NO_UPDATE_NOTIFIER", "1"),
    ]);
    gh
}

pub async fn request<T: DeserializeOwned>(host: &str, body: &[u8]) -> Reply<T> {
    let mut gh = command();
    gh.args([
        "api",
        "graphql",
        "--hostname",
        host,
        "--include",
        "--input",
        "-",
    ]);
    let fault = match process::run(gh, body, LIMITS).await {
        Ok(output) => return interpret(host, &output, &Time::now()),
        Err(Failure::NotInstalled) => Fault::Fatal(not_installed()),
        Err(Failure::TimedOut) => Fault::TooHeavy(
            Code::GhTimeout
                .because("gh gave no answer within 30 s")
                .hint(TRY_LATER),
        ),
        Err(Failure::TooMuchOutput) => Fault::TooHeavy(invalid("it is larger than 16 MiB")),
        Err(Failure::Io(error)) => Fault::Fatal(broken(&error.to_string())),
    };
    Reply {
        budget: None,
        result: Err(fault),
    }
}

const TRY_LATER: &str = "Try again later; what was read so far is kept.";

pub fn not_installed() -> Error {
    Code::GhNotFound.because("the GitHub CLI, gh, is not on the daemon's PATH").hint(
        "Install it from https://cli.github.com and run `gh auth login`. If it is installed, run `repo-knowledge ctl stop` and try again.",
    )
}

fn broken(cause: &str) -> Error {
    Code::GhExecutionFailed
        .because(format!("gh failed: {cause}"))
        .hint("Check that `gh api user` works.")
}

fn invalid(cause: &str) -> Error {
    Code::GithubResponseInvalid
        .because(format!("the answer from gh cannot be read: {cause}"))
        .hint("Check that `gh api user` prints plain JSON, and that no proxy rewrites it.")
}

fn not_logged_in(host: &str) -> Fault {
    let hint = format!("Run `gh auth login --hostname {host}`.");
    Fault::Fatal(
        Code::GhNotLoggedIn
            .because(format!(
                "gh is not logged in to {host}, or its login has expired"
            ))
            .hint(hint),
    )
}

fn denied(message: &str) -> Error {
    Code::GithubAccessDenied
        .because(format!("GitHub refused access: {message}"))
        .hint("Check with `gh auth status` that the account may read the repository, single sign-on included.")
}

fn interpret<T: DeserializeOwned>(host: &str, output: &Output, now: &Time) -> Reply<T> {
    let text = String::from_utf8_lossy(&output.stdout);
    match Http::parse(&text) {
        Some(http) => Reply {
            budget: http.budget(),
            result: http.verdict(host, now),
        },
        None => Reply {
            budget: None,
            result: Err(without_answer(host, output)),
        },
    }
}

fn without_answer(host: &str, output: &Output) -> Fault {
    let said = output.stderr.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
    let first_line: String = output
        .stderr
        .lines()
        .next()
        .unwrap_or("it said nothing")
        .chars()
        .take(300)
        .collect();
    if output.exit_code == Some(4) || says(&["gh auth login"]) {
        not_logged_in(host)
    } else if says(&[
        "error connecting",
        "dial ",
        "no such host",
        "unreachable",
        "connection refused",
        "x509",
        "tls",
    ]) {
        let error = Code::GithubUnreachable.because(format!("cannot reach {host}: {first_line}"));
        Fault::Fatal(
            error.hint("Check the network, VPN and proxy; stored rules are served meanwhile."),
        )
    } else if output.exit_code.is_none()
        || says(&[
            "eof",
            "connection reset",
            "broken pipe",
            "timeout",
            "stream error",
        ])
    {
        Fault::Transient(
            Code::GithubUnavailable
                .because(format!("the connection broke: {first_line}"))
                .hint(TRY_LATER),
        )
    } else if output.succeeded() {
        Fault::Fatal(invalid("it is no HTTP answer"))
    } else {
        Fault::Fatal(broken(&first_line))
    }
}

struct Http<'a> {
    status: u16,
    head: &'a str,
    body: &'a str,
}

#[derive(Deserialize)]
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
}

impl<'a> Http<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let status = text
            .strip_prefix("HTTP/")?
            .split_whitespace()
            .nth(1)?
            .parse()
            .ok()?;
        let (head, body) = text
            .split_once("\n\r\n")
            .or_else(|| text.split_once("\n\n"))
            .unwrap_or((text, ""));
        Some(Self { status, head, body })
    }

    fn number(&self, header: &str) -> Option<u64> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(':'));
        headers
            .find(|(name, _)| name.eq_ignore_ascii_case(header))?
            .1
            .trim()
            .parse()
            .ok()
    }

    fn budget(&self) -> Option<Budget> {
        let reset = i64::try_from(self.number("x-ratelimit-reset")?).ok()?;
        Some(Budget {
            limit: self.number("x-ratelimit-limit")?,
            remaining: self.number("x-ratelimit-remaining")?,
            resets_at: Time::from_millis(reset.saturating_mul(1000)),
        })
    }

    fn verdict<T: DeserializeOwned>(&self, host: &str, now: &Time) -> Result<T, Fault> {
        let body = serde_json::from_str::<Body>(self.body).ok();
        let errors = body
            .as_ref()
            .and_then(|body| body.errors.as_deref())
            .unwrap_or_default();
        let message = errors
            .first()
            .map(|first| &first.message)
            .or(body.as_ref().and_then(|body| body.message.as_ref()));
        let message: String = message.map_or_else(
            || format!("HTTP {}", self.status),
            |text| text.chars().take(300).collect(),
        );
        let has = |kinds: &[&str]| {
            errors.iter().any(|each| {
                each.kind
                    .as_deref()
                    .is_some_and(|kind| kinds.contains(&kind))
            })
        };
        let says = |phrase| message.to_lowercase().contains(phrase);
        let unavailable = || {
            Code::GithubUnavailable
                .because(format!("GitHub answered: {message}"))
                .hint(TRY_LATER)
        };

        let retry_after = self
            .number("retry-after")
            .map(|seconds| now.plus(Duration::from_secs(seconds)));
        let is_primary = has(&["RATE_LIMITED", "RATE_LIMIT"]) && !says("secondary");
        if is_primary
            || self.status == 429
            || says("rate limit")
            || (self.status == 403 && retry_after.is_some())
        {
            let reset = self
                .budget()
                .filter(|budget| is_primary || budget.remaining == 0)
                .map(|budget| budget.resets_at);
            return Err(Fault::RateLimited(retry_after.or(reset)));
        }
        match self.status {
            401 => Err(not_logged_in(host)),
            403 => Err(Fault::Fatal(denied(&message))),
            200 if has(&["NOT_FOUND"]) => Err(Fault::NotFound),
            _ if self.status == 504
                || says("timeout")
                || has(&[
                    "RESOURCE_LIMITS_EXCEEDED",
                    "MAX_NODE_LIMIT_EXCEEDED",
                    "ARGUMENT_LIMIT",
                ]) =>
            {
                Err(Fault::TooHeavy(unavailable()))
            }
            500.. => Err(Fault::Transient(unavailable())),
            200 if has(&["FORBIDDEN", "INSUFFICIENT_SCOPES"]) => {
                Err(Fault::Rejected(denied(&message)))
            }
            200 if errors.is_empty() => {
                let data = body
                    .and_then(|body| body.data)
                    .ok_or_else(|| Fault::Transient(invalid("it is cut short or not JSON")))?;
                // Only where it fails, because serde's message can quote review text.
                serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(
                    data.get(),
                ))
                .map_err(|error| {
                    Fault::Rejected(invalid(&format!("`{}` is not as expected", error.path())))
                })
            }
            _ => Err(Fault::Rejected(
                Code::GithubGraphqlError
                    .because(format!("GitHub answered: {message}"))
                    .hint(TRY_LATER),
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{github::wire::Many, testing::seeded};

    fn outcome(exit_code: i32, stdout: &str, stderr: &str) -> String {
        let output = Output {
            exit_code: Some(exit_code),
            stdout: stdout.into(),
            stderr: stderr.to_owned(),
        };
        match interpret::<Many<u32>>("github.com", &output, &Time::from_millis(0)).result {
            Ok(many) => format!("{:?}", many.nodes),
            Err(Fault::Transient(error)) => format!("passing {}", error.code),
            Err(Fault::TooHeavy(_)) => "too heavy".to_owned(),
            Err(Fault::RateLimited(until)) => {
                format!("limited {:?}", until.map(|at| at.millis() / 1000))
            }
            Err(Fault::NotFound) => "not found".to_owned(),
            Err(Fault::Rejected(error)) => format!("rejected {}", error.code),
            Err(Fault::Fatal(error)) => format!("fatal {}", error.code),
        }
    }

    fn http(status: u16, extra: &str, body: &str) -> String {
        let budget =
            "X-Ratelimit-Limit: 5000\r\nX-Ratelimit-Remaining: 7\r\nX-Ratelimit-Reset: 900\r\n";
        format!("HTTP/2.0 {status} Whatever\n{budget}{extra}\r\n{body}")
    }

    #[test]
    fn every_answer_has_its_verdict() {
        for (status, extra, body, expected) in [
            (200, "", r#"{"data":{"nodes":[1]}}"#, "[1]"),
            (
                200,
                "",
                r#"{"data":{"nod"#,
                "passing GITHUB_RESPONSE_INVALID",
            ),
            (
                200,
                "",
                r#"{"data":{"nodes":[null]}}"#,
                "rejected GITHUB_RESPONSE_INVALID",
            ),
            (
                200,
                "",
                r#"{"data":{"nodes":[1]},"errors":[{"message":"odd"}]}"#,
                "rejected GITHUB_GRAPHQL_ERROR",
            ),
            (
                200,
                "",
                r#"{"errors":[{"type":"RATE_LIMIT","message":"x"}]}"#,
                "limited Some(900)",
            ),
            (
                200,
                "",
                r#"{"errors":[{"type":"RESOURCE_LIMITS_EXCEEDED","message":"x"}]}"#,
                "too heavy",
            ),
            (
                200,
                "",
                r#"{"errors":[{"type":"NOT_FOUND","message":"x"}]}"#,
                "not found",
            ),
            (
                200,
                "",
                r#"{"errors":[{"type":"NOT_FOUND","message":"No Repository 'a/timeout'."}]}"#,
                "not found",
            ),
            (
                403,
                "Retry-After: 30\r\n",
                r#"{"message":"secondary rate limit"}"#,
                "limited Some(30)",
            ),
            (
                403,
                "",
                r#"{"message":"secondary rate limit"}"#,
                "limited None",
            ),
            (
                403,
                "",
                r#"{"message":"SAML enforcement"}"#,
                "fatal GITHUB_ACCESS_DENIED",
            ),
            (401, "", "{}", "fatal GH_NOT_LOGGED_IN"),
            (502, "", "<html>", "passing GITHUB_UNAVAILABLE"),
            (
                502,
                "",
                r#"{"errors":[{"message":"may be the result of a timeout"}]}"#,
                "too heavy",
            ),
        ] {
            assert_eq!(
                outcome(1, &http(status, extra, body), ""),
                expected,
                "{body}"
            );
        }
    }

    #[test]
    fn no_answer_is_never_an_empty_answer() {
        assert_eq!(outcome(0, "", ""), "fatal GITHUB_RESPONSE_INVALID");
        assert_eq!(outcome(4, "", ""), "fatal GH_NOT_LOGGED_IN");
        assert_eq!(
            outcome(1, "", "error connecting to api.github.com"),
            "fatal GITHUB_UNREACHABLE"
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn an_answer_cut_anywhere_is_a_fault(kept in 0.0..1.0, junk in "[^}]{0,3}") {
            let whole = http(200, "", r#"{"data":{"nodes":[1,2]}}"#);
            let cut = format!("{}{junk}", &whole[..(whole.len() as f64 * kept) as usize]);
            prop_assert!(!outcome(0, &cut, "").starts_with('['));
        }
    }
}
