//! Starting the work that is due.
//!
//! Every ten seconds a tick compares the wall clock with the stored times, because a repeating
//! timer would not survive a laptop's sleep. It resumes deferred syncs, starts scheduled ones, and
//! then starts distillation.

use std::{collections::HashMap, sync::Arc, time::Duration};

use chrono::{DateTime, Local, TimeZone};
use croner::Cron;
use proto::{
    RepoName, Result, Time,
    calls::{SetPaused, Target},
    vocabulary::LlmMode,
};
use tokio::time::sleep;

use crate::{
    config_file::ConfigFile,
    distill::Distiller,
    model::{config::Schedule, sync_record::SyncRecord, waiting},
    os::blocking,
    repos::{Repo, Repos},
    state::{DeferredSync, StateFile},
    sync::Syncer,
};

const TICK: Duration = Duration::from_secs(10);
/// A daemon that was started to answer one question should not begin by using the network.
const WARM_UP: Duration = Duration::from_mins(1);

pub struct Scheduler {
    pub started_at: Time,
    pub config: Arc<ConfigFile>,
    pub state: Arc<StateFile>,
    pub repos: Arc<Repos>,
    pub syncer: Arc<Syncer>,
    pub distiller: Arc<Distiller>,
}

impl Scheduler {
    pub async fn run(self: Arc<Self>) {
        let mut errors = ErrorLog::default();
        loop {
            sleep(TICK).await;
            self.tick(&Time::now(), &mut errors).await;
        }
    }

    async fn tick(&self, now: &Time, errors: &mut ErrorLog) {
        let state = self.state.get();
        if state.paused || *now < self.warm_at() {
            return;
        }
        for deferred in state.deferred_syncs {
            if !waiting::holds(&deferred.at, now) {
                let name = deferred.repo.clone();
                errors.record(Task::Resume, name, self.resume(deferred).await);
            }
        }
        let config = self.config.current().config;
        for name in config.followed_repos() {
            let outcome = self.sync_if_due(&name, now).await;
            errors.record(Task::Sync, name, outcome);
        }
        if config.llm.mode != LlmMode::Disabled {
            for name in self.repos.known_names().unwrap_or_default() {
                let outcome = self.distill_if_due(&name).await;
                errors.record(Task::Distill, name, outcome);
            }
        }
    }

    async fn resume(&self, deferred: DeferredSync) -> Result<()> {
        let target = Target::named(deferred.repo.clone());
        let request = self.syncer.request(target, deferred.since).await?;
        if self.syncer.progress(&request.repo).is_some() {
            return Ok(());
        }
        self.state
            .update_async(|state| state.cancel_deferred_syncs(&[deferred.repo]))
            .await?;
        self.syncer.start_in_background(request).await
    }

    async fn sync_if_due(&self, name: &RepoName, now: &Time) -> Result<()> {
        let request = self
            .syncer
            .request(Target::named(name.clone()), None)
            .await?;
        let repo = request.repo.clone();
        let record = blocking(move || repo.sync_record()).await?;
        let next = self.next_sync(&request.repo, &record);
        if next.is_some_and(|next| next <= *now) && !self.syncer.is_rate_limited(name.host()) {
            self.syncer.start_in_background(request).await?;
        }
        Ok(())
    }

    async fn distill_if_due(&self, name: &RepoName) -> Result<()> {
        let repo = self.repos.find(Target::named(name.clone())).await?;
        // A survey during a sync would count repeats in half of the history.
        if self.syncer.progress(&repo).is_none() {
            self.distiller.start_if_due(repo);
        }
        Ok(())
    }

    /// When the daemon will next sync `repo` by itself, if ever.
    pub fn next_sync(&self, repo: &Repo, record: &SyncRecord) -> Option<Time> {
        let state = self.state.get();
        let mut deferred = state.deferred_syncs.into_iter();
        let deferred = deferred.find(|deferred| repo.names.contains(&deferred.repo));
        let is_followed = repo.config().follows(&repo.names);
        let timetable = Timetable {
            is_paused: state.paused,
            warm_at: self.warm_at(),
            deferred_to: deferred.map(|deferred| deferred.at),
            schedule: if is_followed {
                repo.config().sync.schedule()
            } else {
                None
            },
        };
        timetable.next_sync(record, &Time::now())
    }

    /// Whether work is running, or a deferred sync would be missed if the daemon stopped.
    pub fn has_work(&self) -> bool {
        let state = self.state.get();
        let will_resume = !state.paused && !state.deferred_syncs.is_empty();
        will_resume || self.syncer.any_running() || self.distiller.any_running()
    }

    fn warm_at(&self) -> Time {
        self.started_at.plus(WARM_UP)
    }
}

pub async fn set_paused(
    scheduler: Arc<Scheduler>,
    _: Target,
    input: SetPaused,
) -> Result<SetPaused> {
    let paused = input.paused;
    scheduler
        .state
        .update_async(move |state| state.paused = paused)
        .await?;
    if paused {
        scheduler.syncer.stop_background();
        scheduler.distiller.stop_all();
        tracing::info!("background work is paused");
    } else {
        tracing::info!("background work is resumed");
    }
    Ok(input)
}

/// Everything but its own history that decides when a repository is synced.
struct Timetable<'a> {
    is_paused: bool,
    /// Nothing starts before this.
    warm_at: Time,
    deferred_to: Option<Time>,
    /// `None` if the repository is not followed or scheduled syncs are off.
    schedule: Option<Schedule<'a>>,
}

impl Timetable<'_> {
    fn next_sync(self, record: &SyncRecord, now: &Time) -> Option<Time> {
        if self.is_paused {
            return None;
        }
        if let Some(at) = self.deferred_to {
            return Some(at.max(self.warm_at));
        }
        let schedule = self.schedule?;
        // An attempt in the future was made while the clock was ahead, and counts as none.
        let last_attempt = record.last_attempt.as_ref().filter(|last| *last <= now);
        let due = match (last_attempt, schedule) {
            (None, _) => return Some(self.warm_at),
            (Some(_), Schedule::Every(interval)) => record.due(interval)?,
            (Some(last), Schedule::Cron(cron)) => next_occurrence(cron, last, &Local)?,
        };
        Some(due.max(self.warm_at))
    }
}

/// The first time after `after` that the expression names. It is `None` for a date like 30 February.
fn next_occurrence(cron: &Cron, after: &Time, zone: &impl TimeZone) -> Option<Time> {
    let after = DateTime::from_timestamp(after.millis() / 1000, 0)?.with_timezone(zone);
    let next = cron.find_next_occurrence(&after, false).ok()?;
    Some(Time::from_millis(next.timestamp_millis()))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Task {
    Resume,
    Sync,
    Distill,
}

/// Logs an error when it begins, since a broken store fails in the same way at every tick.
#[derive(Default)]
struct ErrorLog {
    lasting: HashMap<(Task, RepoName), String>,
}

impl ErrorLog {
    fn record(&mut self, task: Task, name: RepoName, outcome: Result<()>) {
        if let Some(line) = self.new_error(task, name, outcome) {
            tracing::warn!("{line}");
        }
    }

    fn new_error(&mut self, task: Task, name: RepoName, outcome: Result<()>) -> Option<String> {
        let Err(error) = outcome else {
            self.lasting.remove(&(task, name));
            return None;
        };
        let line = format!("{name}: {error}");
        let previous = self.lasting.insert((task, name), line.clone());
        (previous.as_ref() != Some(&line)).then_some(line)
    }
}

#[cfg(test)]
mod tests {
    use proto::Error;

    use super::*;

    fn minute(minute: i64) -> Time {
        Time::from_millis(minute * 60_000)
    }

    #[test]
    fn the_next_sync_follows_pause_deferral_interval_and_warm_up_in_that_order() {
        // The daemon is warm at minute 100. Each row has: paused, deferred to, interval, last
        // attempt, and the expected next sync.
        let cases = [
            ("never synced", false, None, Some(15), None, Some(100)),
            ("synced lately", false, None, Some(15), Some(95), Some(110)),
            ("overdue", false, None, Some(15), Some(10), Some(100)),
            (
                "clock was ahead",
                false,
                None,
                Some(9),
                Some(900),
                Some(100),
            ),
            ("not followed", false, None, None, Some(95), None),
            ("deferred", false, Some(160), Some(15), Some(95), Some(160)),
            ("deferred only", false, Some(160), None, None, Some(160)),
            ("deferral over", false, Some(20), None, None, Some(100)),
            ("paused", true, Some(160), Some(15), Some(95), None),
        ];
        for (case, is_paused, deferred_to, interval, last_attempt, expected) in cases {
            let timetable = Timetable {
                is_paused,
                warm_at: minute(100),
                deferred_to: deferred_to.map(minute),
                schedule: interval.map(Duration::from_mins).map(Schedule::Every),
            };
            let record = SyncRecord {
                last_attempt: last_attempt.map(minute),
                ..SyncRecord::default()
            };
            let next = timetable.next_sync(&record, &minute(100));
            assert_eq!(next, expected.map(minute), "{case}");
        }
    }

    #[test]
    fn a_cron_expression_is_read_as_crontab_reads_it() {
        let tokyo = chrono::FixedOffset::east_opt(9 * 3600).unwrap();
        // This is a Friday, at half past nine in Tokyo.
        let last: Time = "2026-01-02T00:30:00.500Z".parse().unwrap();
        for (expression, expected) in [
            ("*/15 * * * *", "2026-01-02T00:45:00.000Z"),
            ("30 9 * * 1-5", "2026-01-05T00:30:00.000Z"),
            ("0 6 * * sun", "2026-01-03T21:00:00.000Z"),
            ("@daily", "2026-01-02T15:00:00.000Z"),
        ] {
            let next = next_occurrence(&expression.parse().unwrap(), &last, &tokyo);
            assert_eq!(next.unwrap().as_str(), expected, "{expression}");
        }
    }

    #[test]
    fn an_error_is_logged_once_and_again_when_it_returns_after_a_recovery() {
        let fails = |cause: &str| Err(Error::internal(cause));
        let steps = [
            (Task::Sync, fails("locked"), true),
            (Task::Distill, Ok(()), false),
            (Task::Sync, fails("locked"), false),
            (Task::Sync, Ok(()), false),
            (Task::Sync, fails("locked"), true),
            (Task::Sync, fails("damaged"), true),
        ];
        let mut log = ErrorLog::default();
        for (step, (task, outcome, is_logged)) in steps.into_iter().enumerate() {
            let line = log.new_error(task, "acme/app".parse().unwrap(), outcome);
            assert_eq!(line.is_some(), is_logged, "step {step}");
        }
    }
}
