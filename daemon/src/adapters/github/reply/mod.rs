//! What the output of `gh api --include` means. `gh` exits 1 for nearly everything, so the verdict
//! comes from the HTTP answer that it prints, or else from its complaint.

mod http;
#[cfg(test)]
mod tests;

use proto::Time;
use rk_core::model::gist::one_line;
use rk_core::text::says_any;
use serde::de::DeserializeOwned;

use self::http::Http;
use super::fault::{self, Cause, Failure, Login};
use crate::adapters::os::process::Output;

/// How much of a message from `gh` or GitHub is passed on, in characters.
const MAX_MESSAGE: usize = 300;

/// What Go's networking says when no connection was made.
const NO_CONNECTION: &[&str] = &[
    "error connecting",
    "dial ",
    "no such host",
    "unreachable",
    "connection refused",
    "proxyconnect",
    "tls",
];
/// What it says when a connection ended early.
const LOST_CONNECTION: &[&str] = &[
    "eof",
    "connection reset",
    "connection lost",
    "closed network connection",
    "closed idle connection",
    "broken pipe",
    "timeout",
    "timed out",
    "deadline exceeded",
    "stream error",
    "goaway",
];

/// The primary rate limit as of one answer. Enterprise hosts may have none.
#[derive(Debug, Clone)]
pub struct Budget {
    pub limit: u64,
    pub remaining: u64,
    pub resets_at: Time,
}

pub struct Reply<T> {
    pub budget: Option<Budget>,
    pub result: Result<T, Failure>,
}

pub fn read<T: DeserializeOwned>(output: &Output, login: Login, now: &Time) -> Reply<T> {
    let text = String::from_utf8_lossy(&output.stdout);
    let Some(http) = Http::find(&text) else {
        return Reply {
            budget: None,
            result: Err(without_answer(output, login)),
        };
    };
    let result = http.verdict(login, now);
    // Without a login, the headers are about an address and not about the user.
    let is_anonymous = matches!(&result, Err(failure) if failure.cause == Cause::LoggedOut);
    Reply {
        budget: if is_anonymous { None } else { http.budget() },
        result,
    }
}

fn without_answer(output: &Output, login: Login) -> Failure {
    // A wrapper around `gh` may print lines of its own, so each line is looked at.
    let line_with = |phrases: &[&str]| {
        let mut lines = output.stderr.lines();
        lines.find(|line| says_any(line, phrases)).map(shortened)
    };
    if output.exit_code == Some(4) || line_with(&["gh auth login"]).is_some() {
        return login.lost();
    }
    if let Some(line) = line_with(&["x509"]) {
        return Cause::BadCertificate.with(fault::unreachable(login.host, &line));
    }
    if let Some(line) = line_with(NO_CONNECTION) {
        return Cause::Unreachable.with(fault::unreachable(login.host, &line));
    }
    if let Some(line) = line_with(LOST_CONNECTION) {
        return Cause::Transient.with(fault::unavailable(format!("the connection broke: {line}")));
    }
    match output.exit_code {
        None => Cause::Transient.with(fault::unavailable("gh was ended by a signal".to_owned())),
        Some(0) => Cause::Broken.with(fault::invalid("it is no HTTP answer")),
        Some(code) if output.stderr.trim().is_empty() => {
            Cause::Broken.with(fault::broken(&format!("it ended with status {code}")))
        }
        Some(_) => Cause::Broken.with(fault::broken(&shortened(&output.stderr))),
    }
}

fn shortened(message: &str) -> String {
    one_line(message, MAX_MESSAGE)
}
