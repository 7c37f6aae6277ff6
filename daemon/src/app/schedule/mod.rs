//! The work that the daemon starts by itself, and when each repository's next sync is due.
//!
//! That time follows from what is stored, so nothing is lost with the daemon's [`Jobs`].

mod jobs;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use chrono::{DateTime, Local, TimeZone};
use croner::Cron;
use proto::{
    RepoName, Result, Time,
    calls::{Launch, SetPaused, Target},
    vocabulary::LlmMode,
};
use rk_core::model::{
    config::{Config, Schedule},
    sync_record::SyncRecord,
    waiting,
};

pub use self::jobs::Jobs;
use crate::{
    adapters::{
        os::{blocking, memory},
        state::DeferredSync,
    },
    delivery::hooks::Deliverer,
    learning::{Distiller, sync::Syncer},
    repos::{Repo, Repos},
};

/// A daemon that was started to answer one question, or at login, should not begin by using the
/// network.
const WARM_UP: Duration = Duration::from_mins(1);
/// The timetable is worked out at least this often, for the changes that nothing announces: another
/// time zone, a restored backup, or a store that can be opened again.
const LONGEST_WAIT: Duration = Duration::from_mins(5);

pub struct Scheduler {
    /// Nothing that uses the network starts before this.
    pub warm_at: Instant,
    pub repos: Arc<Repos>,
    pub syncer: Arc<Syncer>,
    pub distiller: Arc<Distiller>,
    pub deliverer: Arc<Deliverer>,
}

/// What the times of the next syncs follow from. It is cheap to get, unlike those times.
struct Circumstances {
    config: Arc<Config>,
    is_paused: bool,
    deferred: Vec<DeferredSync>,
    ended_syncs: u64,
}

impl PartialEq for Circumstances {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.config, &other.config)
            && self.is_paused == other.is_paused
            && self.deferred == other.deferred
            && self.ended_syncs == other.ended_syncs
    }
}

/// When a daemon that starts now may use the network. Somebody who watches it need not wait.
pub fn end_of_warm_up(launch: Launch) -> Instant {
    match launch {
        Launch::Foreground => Instant::now(),
        Launch::OnDemand | Launch::Service => Instant::now() + WARM_UP,
    }
}

impl Scheduler {
    fn circumstances(&self) -> Circumstances {
        let state = self.repos.state.get();
        Circumstances {
            config: self.repos.settings().config,
            is_paused: state.paused,
            deferred: state.deferred_syncs,
            ended_syncs: self.syncer.ended_count(),
        }
    }

    /// Starts the syncs that are due, and returns when to look again.
    async fn start_syncs(&self) -> Time {
        // No store is opened during the warm-up either.
        if Instant::now() < self.warm_at {
            return self.earliest_start(&Time::now());
        }
        let mut names = self.repos.settings().config.followed_repos();
        let deferred = self.repos.state.get().deferred_syncs.into_iter();
        names.extend(deferred.map(|deferred| deferred.repo));
        let mut next_look = Time::now().plus(LONGEST_WAIT);
        for name in names {
            match self.sync_if_due(&name).await {
                Ok(Some(due)) => next_look = next_look.min(due),
                Ok(None) => {}
                Err(error) => tracing::warn!("{name}: {error}"),
            }
        }
        next_look
    }

    /// Returns when the sync is due, if that is yet to come. The end of one that runs is a change
    /// of [`Circumstances`].
    async fn sync_if_due(&self, name: &RepoName) -> Result<Option<Time>> {
        let target = Target::named(name.clone());
        let mut request = self.syncer.request(target, None).await?;
        if self.syncer.progress(&request.repo).is_some() {
            return Ok(None);
        }
        let repo = request.repo.clone();
        let record = blocking(move || repo.sync_record()).await?;
        let Some(due) = self.next_sync(&request.repo, &record) else {
            return Ok(None);
        };
        let now = Time::now();
        let due = due.max(
            self.syncer
                .limited_until(name.host())
                .unwrap_or(now.clone()),
        );
        if due > now {
            return Ok(Some(due));
        }
        if let Some(deferred) = self.deferred_sync(&request.repo) {
            request.since = deferred.since;
            self.repos
                .state
                .update_async(|state| state.cancel_deferred_syncs(&[deferred.repo]))
                .await?;
        }
        self.syncer.start_in_background(request).await?;
        Ok(None)
    }

    async fn start_learning(self: Arc<Self>) {
        let has_provider = self.repos.settings().config.llm.mode != LlmMode::Disabled;
        if !has_provider || self.repos.state.get().paused || Instant::now() < self.warm_at {
            return;
        }
        for name in self.repos.known_names().unwrap_or_default() {
            // `status` names a store that cannot be opened.
            let Ok(repo) = self.repos.find(Target::named(name)).await else {
                continue;
            };
            // A survey during a sync would count repeats in half of the history.
            if self.syncer.progress(&repo).is_none() {
                self.distiller.start_if_due(repo);
            }
        }
    }

    /// Builds the indexes in use that a change has outdated, so that no call has to. Asking for the
    /// open stores also closes those that another program has replaced.
    async fn keep_up(self: Arc<Self>) {
        tidy_up(move || {
            for store in self.repos.open_stores() {
                store.catalog().index().keep_up();
            }
        })
        .await;
        memory::release();
    }

    async fn prune(self: Arc<Self>) {
        tidy_up(move || {
            self.deliverer.prune();
            for store in self.repos.open_stores() {
                if let Err(error) = store.age_index() {
                    tracing::warn!("{error}");
                }
            }
        })
        .await;
    }

    /// When the daemon will next sync `repo` by itself, if ever.
    pub fn next_sync(&self, repo: &Repo, record: &SyncRecord) -> Option<Time> {
        let now = Time::now();
        let is_followed = repo.config().follows(&repo.names);
        let timetable = Timetable {
            is_paused: self.repos.state.get().paused,
            warm_at: self.earliest_start(&now),
            deferred_to: self.deferred_sync(repo).map(|deferred| deferred.at),
            schedule: if is_followed {
                repo.config().sync.schedule()
            } else {
                None
            },
        };
        timetable.next_sync(record, &now)
    }

    /// Whether work is running, or a deferred sync would be missed if the daemon stopped.
    pub fn has_work(&self) -> bool {
        let state = self.repos.state.get();
        let will_resume = !state.paused && !state.deferred_syncs.is_empty();
        will_resume || self.syncer.any_running() || self.distiller.any_running()
    }

    fn deferred_sync(&self, repo: &Repo) -> Option<DeferredSync> {
        let mut all = self.repos.state.get().deferred_syncs.into_iter();
        all.find(|deferred| repo.names.contains(&deferred.repo))
    }

    fn earliest_start(&self, now: &Time) -> Time {
        now.plus(self.warm_at.saturating_duration_since(Instant::now()))
    }
}

async fn tidy_up(work: impl FnOnce() + Send + 'static) {
    if let Err(error) = tokio::task::spawn_blocking(work).await {
        tracing::warn!("{error}");
    }
}

pub async fn set_paused(
    scheduler: Arc<Scheduler>,
    _: Target,
    input: SetPaused,
) -> Result<SetPaused> {
    let paused = input.paused;
    scheduler
        .repos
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
            let at = Some(at).filter(|at| waiting::holds(at, now));
            return at.max(Some(self.warm_at));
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

#[cfg(test)]
mod tests {
    use chrono_tz::{Asia::Tokyo, Europe::Berlin, Tz};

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
            (
                "deferred by a wrong clock",
                false,
                Some(9_000),
                None,
                None,
                Some(100),
            ),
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

    /// The next three times of `expression`, as the clocks of `zone` show them.
    fn occurrences(expression: &str, after: &str, zone: Tz) -> [String; 3] {
        let cron = expression.parse().unwrap();
        let mut time: Time = after.parse().unwrap();
        std::array::from_fn(|_| {
            time = next_occurrence(&cron, &time, &zone).unwrap();
            let local = zone.timestamp_millis_opt(time.millis()).unwrap();
            local.format("%a %-d, %H:%M").to_string()
        })
    }

    #[test]
    fn a_schedule_has_the_five_fields_of_crontab_or_a_word() {
        // This is a Friday, at half past nine in Tokyo.
        let last = "2026-01-02T00:30:00.500Z";
        for (expression, expected) in [
            ("*/15 * * * *", "Fri 2, 09:45"),
            ("30 9 * * 1-5", "Mon 5, 09:30"),
            ("0 6 * * sun", "Sun 4, 06:00"),
            ("@daily", "Sat 3, 00:00"),
        ] {
            assert_eq!(occurrences(expression, last, Tokyo)[0], expected);
        }
    }

    #[test]
    fn a_day_of_the_month_and_a_weekday_are_alternatives() {
        assert_eq!(
            occurrences("0 9 7 * mon", "2026-01-02T00:00:00Z", Tokyo),
            ["Mon 5, 09:00", "Wed 7, 09:00", "Mon 12, 09:00"]
        );
    }

    #[test]
    fn a_schedule_keeps_its_hour_when_summer_time_begins() {
        assert_eq!(
            occurrences("0 9 * * *", "2026-03-28T00:00:00Z", Berlin),
            ["Sat 28, 09:00", "Sun 29, 09:00", "Mon 30, 09:00"]
        );
    }
}
