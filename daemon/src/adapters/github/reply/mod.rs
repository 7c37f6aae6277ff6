//! What the output of `gh api --include` means. `gh` exits 1 for nearly everything, so the verdict
//! comes from the HTTP answer that it prints, or else from its complaint.

mod http;
#[cfg(test)]
mod tests;

use proto::Time;
use serde::de::DeserializeOwned;

use self::http::Http;
use super::fault::{self, Cause, Fault, Login};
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
    pub result: Result<T, Fault>,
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
    let is_anonymous =
        matches!(&result, Err(Fault::Fatal(failure)) if failure.cause == Cause::LoggedOut);
    Reply {
        budget: if is_anonymous { None } else { http.budget() },
        result,
    }
}

fn without_answer(output: &Output, login: Login) -> Fault {
    // A wrapper around `gh` may print lines of its own, so each line is looked at.
    let line_with = |phrases: &[&str]| {
        let mut lines = output.stderr.lines();
        lines.find(|line| says(line, phrases)).map(shortened)
    };
    if output.exit_code == Some(4) || line_with(&["gh auth login"]).is_some() {
        return Fault::fatal(Cause::LoggedOut, login.lost());
    }
    if let Some(line) = line_with(&["x509"]) {
        return Fault::fatal(Cause::Unreachable, fault::unreachable(login.host, &line));
    }
    if let Some(line) = line_with(NO_CONNECTION) {
        return Fault::Unreachable(fault::unreachable(login.host, &line));
    }
    if let Some(line) = line_with(LOST_CONNECTION) {
        return Fault::Transient(fault::unavailable(format!("the connection broke: {line}")));
    }
    match output.exit_code {
        None => Fault::Transient(fault::unavailable("gh was ended by a signal".to_owned())),
        Some(0) => Fault::fatal(Cause::Other, fault::invalid("it is no HTTP answer")),
        Some(code) if output.stderr.trim().is_empty() => Fault::fatal(
            Cause::Other,
            fault::broken(&format!("it ended with status {code}")),
        ),
        Some(_) => Fault::fatal(Cause::Other, fault::broken(&shortened(&output.stderr))),
    }
}

fn says(message: &str, phrases: &[&str]) -> bool {
    let message = message.to_lowercase();
    phrases.iter().any(|phrase| message.contains(phrase))
}

fn shortened(message: &str) -> String {
    let words: Vec<_> = message.split_whitespace().collect();
    words.join(" ").chars().take(MAX_MESSAGE).collect()
}
