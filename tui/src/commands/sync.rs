//! `sync` and `ingest`.

use std::{fmt::Write, time::Duration};

use indicatif::{ProgressBar, ProgressStyle};
use proto::{
    Code, RepoName, Result,
    bounded::Count,
    calls::{Call, GetSyncProgress, IngestPr, RunSync, SyncSummary, Target},
};

use crate::{
    session::Session,
    terminal::{count, one_line},
};

const REFRESH: Duration = Duration::from_millis(150);

pub fn sync(session: &Session, target: &Target, input: RunSync) -> Result<()> {
    report(session, &with_progress(session, target, input)?)
}

/// Prints the summary, and then fails if a pull request did.
pub fn report(session: &Session, summary: &SyncSummary) -> Result<()> {
    session.print(summary, describe)?;
    summary.partial_failure().map_or(Ok(()), Err)
}

pub fn describe(summary: &SyncSummary) -> String {
    if summary.discovered == 0 {
        return "Up to date.".to_owned();
    }
    let mut text = format!(
        "Read {}: {} with news, {} unchanged, {} failed. {} queued for distillation.\n",
        count(summary.discovered, "pull request"),
        summary.ingested,
        summary.unchanged,
        summary.failed,
        count(summary.jobs_created, "thread"),
    );
    for failure in &summary.failures {
        let _ = writeln!(
            text,
            "  #{}: {}",
            failure.pr_number,
            one_line(&failure.message)
        );
    }
    text
}

pub fn with_progress(session: &Session, target: &Target, input: RunSync) -> Result<SyncSummary> {
    watched(session, target, input, async |bar| {
        let Ok(Some(Some(progress))) = session
            .client
            .call_if_running(target, GetSyncProgress {})
            .await
        else {
            return;
        };
        match progress.to_read {
            None => bar.set_message(format!("Listing pull requests: {}", progress.listed)),
            Some(total) => advance(bar, progress.read, total, "pull requests"),
        }
    })
}

/// Makes a long call, and on a terminal lets `refresh` update a progress bar meanwhile.
pub fn watched<C: Call>(
    session: &Session,
    target: &Target,
    input: C,
    refresh: impl AsyncFn(&ProgressBar),
) -> Result<C::Answer> {
    let bar = ProgressBar::new_spinner();
    let follow = async {
        while !bar.is_hidden() {
            tokio::time::sleep(REFRESH).await;
            refresh(&bar).await;
            bar.tick();
        }
        std::future::pending().await
    };
    let answer = session.runtime.block_on(async {
        tokio::select! {
            answer = session.client.call(target, input) => answer,
            never = follow => never,
        }
    });
    bar.finish_and_clear();
    answer
}

pub fn advance(bar: &ProgressBar, done: u32, total: u32, unit: &'static str) {
    if bar.length().is_none() {
        let style =
            ProgressStyle::with_template("{spinner} [{bar:30}] {pos}/{len} {msg}, {eta} left");
        bar.set_style(
            style
                .unwrap_or_else(|_| ProgressStyle::default_bar())
                .progress_chars("=> "),
        );
        bar.set_message(unit);
        bar.reset_eta();
    }
    bar.set_length(total.into());
    bar.set_position(done.into());
}

pub fn ingest(session: &Session, mut target: Target, pr: &str) -> Result<()> {
    let invalid = |message: String| {
        Code::CliArgumentInvalid
            .because(message)
            .hint("Give the pull request's number or URL.")
    };
    let pr_number = match RepoName::with_pull_request(pr) {
        Some((repo, _)) if target.repo.as_ref().is_some_and(|named| *named != repo) => {
            return Err(invalid(format!(
                "{pr} is not in the repository that was named"
            )));
        }
        Some((repo, number)) => {
            target.repo = Some(repo);
            Count::clamped(number)
        }
        None => pr
            .trim_start_matches('#')
            .parse()
            .map_err(|_| invalid(format!("`{pr}` is no pull request")))?,
    };
    session.print(&session.call(&target, IngestPr { pr_number })?, |read| {
        let mut text = format!(
            "Threads: {} new, {} changed, {} removed, {} unchanged; {} queued for distillation.\n",
            read.new_threads,
            read.changed_threads,
            read.removed_threads,
            read.unchanged,
            read.jobs_created,
        );
        for login in read
            .warnings
            .iter()
            .filter_map(|warning| warning.login.as_deref())
        {
            let _ = writeln!(
                text,
                "The bot {} is not learnt from; add it to trust.aiReviewers to change that.",
                one_line(login)
            );
        }
        text
    })
}
