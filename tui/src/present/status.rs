//! The daemon's status, as rows that the `status` command and the console each lay out.

use std::fmt::Display;

use console::style;
use proto::{
    Time,
    calls::{DaemonStatus, RepoStatus},
};

use super::{count, relative_time, tally};
use crate::sanitize::one_line;

/// The width of the column of labels.
pub const LABEL_WIDTH: usize = 11;

pub enum StatusRow {
    Heading(String),
    Fact { label: &'static str, text: String },
    Problem { label: &'static str, text: String },
}

fn fact(label: &'static str, text: impl Display) -> StatusRow {
    let text = one_line(&text.to_string());
    StatusRow::Fact { label, text }
}

fn problem(label: &'static str, text: impl Display) -> StatusRow {
    let text = one_line(&text.to_string());
    StatusRow::Problem { label, text }
}

/// The rows as the `status` command prints them.
pub fn summary(status: &DaemonStatus, now: &Time) -> String {
    let mut output = String::new();
    for row in rows(status, now) {
        output += &match row {
            StatusRow::Heading(text) => format!("\n{}\n", style(text).bold()),
            StatusRow::Fact { label, text } => format!("  {label:LABEL_WIDTH$}{text}\n"),
            StatusRow::Problem { label, text } => {
                format!("  {label:LABEL_WIDTH$}{}\n", style(text).yellow())
            }
        };
    }
    output.trim_start().to_owned()
}

pub fn rows(status: &DaemonStatus, now: &Time) -> Vec<StatusRow> {
    let mut rows = daemon_rows(status, now);
    for repo in &status.repos {
        rows.extend(repo_rows(repo, now));
    }
    rows
}

fn daemon_rows(status: &DaemonStatus, now: &Time) -> Vec<StatusRow> {
    let mut rows = vec![StatusRow::Heading("Daemon".to_owned())];
    if let Some(process) = process(status, now) {
        rows.push(fact("Running", process));
    }
    let calls = format!(
        "{} of {} background calls today",
        status.model.background_calls_today, status.model.daily_call_limit
    );
    rows.push(fact("Model", calls));
    if status.paused {
        let remedy = "`repo-knowledge ctl resume` takes background work up again";
        rows.push(problem("Paused", remedy));
    }
    if let Some(error) = &status.model.parked {
        rows.push(problem("Parked", error));
    }
    if let Some(error) = &status.config_error {
        rows.push(problem("Config", error));
    }
    rows
}

/// Returns `None` when no daemon is running.
fn process(status: &DaemonStatus, now: &Time) -> Option<String> {
    Some(format!(
        "version {}, process {}, started {} ({})",
        status.version.as_ref()?,
        status.pid?,
        relative_time(status.started_at.as_ref()?, now),
        status.launch?
    ))
}

fn repo_rows(repo: &RepoStatus, now: &Time) -> Vec<StatusRow> {
    let last_sync = match &repo.last_sync {
        Some(time) => relative_time(time, now),
        None => "never".to_owned(),
    };
    let mut rows = vec![
        StatusRow::Heading(repo.repo.to_string()),
        fact("Synced", format!("{last_sync}; {}", next_sync(repo, now))),
    ];
    if let Some(error) = &repo.last_error {
        rows.push(problem("Error", error));
    }
    rows.push(fact("Rules", tally(&repo.rules)));
    let calls = count(repo.model_calls_today, "model call");
    rows.push(fact(
        "Jobs",
        format!("{}; {calls} today", tally(&repo.queue)),
    ));
    if repo.failed_write_ups > 0 {
        let failed = count(repo.failed_write_ups, "write-up");
        let text = format!("{failed}; `repo-knowledge redistill --failed` tries again");
        rows.push(problem("Failed", text));
    }
    for (agent, deliveries) in &repo.deliveries {
        let text = format!(
            "{} to {agent} in {}, last {}",
            count(deliveries.rules, "rule"),
            count(deliveries.count, "hook call"),
            relative_time(&deliveries.last_at, now)
        );
        rows.push(fact("Delivered", text));
    }
    for unreadable in &repo.problems {
        rows.push(problem("Set aside", unreadable));
    }
    rows
}

fn next_sync(repo: &RepoStatus, now: &Time) -> String {
    if let Some(progress) = &repo.syncing {
        let total = progress.to_read.unwrap_or(progress.listed);
        return format!("running now, {} of {total} read", progress.read);
    }
    match &repo.next_sync {
        Some(next) if next > now => format!("next {}", relative_time(next, now)),
        Some(_) => "next is due".to_owned(),
        None => "not scheduled".to_owned(),
    }
}
