//! `status`.

use console::style;
use proto::{
    Result, Time,
    calls::{DaemonStatus, GetStatus, RepoStatus, Target},
    vocabulary::Status,
};

use super::list::tally;
use crate::{
    session::Session,
    terminal::{count, one_line, relative},
};

/// Starts no daemon.
pub fn read(session: &Session) -> Result<DaemonStatus> {
    Ok(session
        .call_if_running(&Target::default(), GetStatus {})?
        .unwrap_or_default())
}

/// For people it starts the daemon, since "not running" is rarely what they came to learn.
pub fn status(session: &Session) -> Result<()> {
    session.print(&session.call(&Target::default(), GetStatus {})?, |status| {
        let lines = describe(status, &Time::now())
            .into_iter()
            .map(|row| match row {
                Row::Heading(text) => format!("\n{}\n", style(text).bold()),
                Row::Fact(label, text) => format!("  {label:11}{text}\n"),
                Row::Trouble(label, text) => format!("  {label:11}{}\n", style(text).yellow()),
            });
        lines.collect::<String>().trim_start().to_owned()
    })
}

pub enum Row {
    Heading(String),
    Fact(&'static str, String),
    Trouble(&'static str, String),
}

pub fn describe(status: &DaemonStatus, now: &Time) -> Vec<Row> {
    let mut rows = vec![Row::Heading("Daemon".to_owned())];
    if let (Some(version), Some(pid), Some(launch), Some(started)) = (
        &status.version,
        status.pid,
        status.launch,
        &status.started_at,
    ) {
        rows.push(Row::Fact(
            "Running",
            format!(
                "version {version}, process {pid}, started {} ({launch})",
                relative(started, now)
            ),
        ));
    }
    let model = &status.model;
    rows.push(Row::Fact(
        "Model",
        format!(
            "{} of {} background calls today",
            model.background_calls_today, model.daily_call_limit
        ),
    ));
    rows.extend(status.paused.then(|| {
        Row::Trouble(
            "Paused",
            "`repo-knowledge ctl resume` takes background work up again".to_owned(),
        )
    }));
    rows.extend(
        model
            .parked
            .iter()
            .map(|error| Row::Trouble("Parked", one_line(&error.to_string()))),
    );
    rows.extend(
        status
            .config_error
            .iter()
            .map(|error| Row::Trouble("Config", one_line(&error.to_string()))),
    );
    if status.repos.is_empty() {
        rows.push(Row::Trouble(
            "Next",
            "no repository yet; run `repo-knowledge setup` in a checkout".to_owned(),
        ));
    }
    status
        .repos
        .iter()
        .for_each(|repo| describe_repo(repo, now, &mut rows));
    rows
}

fn describe_repo(repo: &RepoStatus, now: &Time, rows: &mut Vec<Row>) {
    let last = repo
        .last_sync
        .as_ref()
        .map_or("never".to_owned(), |last| relative(last, now));
    let next = match (&repo.syncing, &repo.next_sync) {
        (Some(progress), _) => {
            format!(
                "running now, {} of {} read",
                progress.read,
                progress.to_read.unwrap_or(progress.listed)
            )
        }
        (None, Some(next)) if next > now => format!("next {}", relative(next, now)),
        (None, Some(_)) => "next is due".to_owned(),
        (None, None) => "not scheduled".to_owned(),
    };
    rows.push(Row::Heading(repo.repo.to_string()));
    rows.push(Row::Fact("Synced", format!("{last}; {next}")));
    rows.extend(
        repo.last_error
            .iter()
            .map(|error| Row::Trouble("Error", one_line(&error.to_string()))),
    );
    rows.push(Row::Fact("Rules", tally(&repo.rules)));
    if repo.last_sync.is_some() && repo.rules.get(&Status::Active) == Some(&0) {
        rows.push(Row::Fact(
            "Next",
            "`repo-knowledge review` has suggestions, also without a model".to_owned(),
        ));
    }
    rows.push(Row::Fact(
        "Jobs",
        format!(
            "{}; {} today",
            tally(&repo.queue),
            count(repo.model_calls_today, "model call")
        ),
    ));
    for (agent, sent) in &repo.deliveries {
        let text = format!(
            "{} to {agent} in {}, last {}",
            count(sent.rules, "rule"),
            count(sent.count, "hook call"),
            relative(&sent.last_at, now)
        );
        rows.push(Row::Fact("Delivered", text));
    }
    rows.extend(
        repo.problems
            .iter()
            .map(|problem| Row::Trouble("Set aside", one_line(&problem.to_string()))),
    );
}
