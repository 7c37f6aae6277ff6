//! The daemon's timed work, as jobs of `tokio-cron-scheduler`.
//!
//! | When | Job |
//! | --- | --- |
//! | Every second | The question whether the daemon is still needed |
//! | Every 5 seconds | Upkeep of stores and memory, background learning, and a new alarm if the timetable has changed |
//! | At the alarm | The syncs that are due, and the next alarm |
//! | Every 10 minutes | Pruning old conversations, and the indexes that nobody has asked for half an hour |
//!
//! The library compares with the wall clock, so a job that was due while a laptop slept runs once
//! when it wakes. Its jobs with an interval would make up for every missed turn, so the regular ones
//! are cron jobs.
//!
//! `sync.schedule` is not handed to it, because it reads a crontab line otherwise than crontab: it
//! wants seconds, it joins the day of the month and the weekday with "and", and it keeps the offset
//! from UTC that held when the job was made. Each alarm is a one-shot job instead.

use std::{pin::Pin, sync::Arc, time::Duration};

use proto::{Error, Result, Time};
use tokio::{
    sync::{Mutex, Notify},
    time::timeout,
};
use tokio_cron_scheduler::{Job, JobScheduler, JobSchedulerError};

use super::{Circumstances, Scheduler};

/// When no job has run for this long, the clock was set back, and they all wait for it to catch up.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

pub struct Jobs {
    scheduler: Arc<Scheduler>,
    running: JobScheduler,
    second: Arc<Notify>,
}

/// The one job that starts syncs.
struct Alarm {
    scheduler: Arc<Scheduler>,
    jobs: JobScheduler,
    /// The job, with what its time was worked out from.
    set: Mutex<Option<(Job, Circumstances)>>,
}

impl Jobs {
    pub async fn start(scheduler: Arc<Scheduler>) -> Result<Self> {
        let second = Arc::default();
        let running = start_all(&scheduler, &second).await;
        Ok(Self {
            running: running.map_err(Error::internal)?,
            scheduler,
            second,
        })
    }

    /// Returns once a second.
    pub async fn next_second(&mut self) -> Result<()> {
        let second = timeout(LONGEST_SILENCE, self.second.notified());
        if second.await.is_err() {
            tracing::warn!("the clock seems to have been set back, so timed work starts anew");
            self.running.shutdown().await.map_err(Error::internal)?;
            *self = Self::start(Arc::clone(&self.scheduler)).await?;
        }
        Ok(())
    }
}

async fn start_all(
    scheduler: &Arc<Scheduler>,
    second: &Arc<Notify>,
) -> Result<JobScheduler, JobSchedulerError> {
    let jobs = JobScheduler::new().await?;
    let alarm = Arc::new(Alarm {
        scheduler: Arc::clone(scheduler),
        jobs: jobs.clone(),
        set: Mutex::default(),
    });
    for job in [
        regularly("* * * * * *", second, announce)?,
        regularly("*/5 * * * * *", scheduler, Scheduler::keep_up)?,
        regularly("*/5 * * * * *", scheduler, Scheduler::start_learning)?,
        regularly("*/5 * * * * *", &alarm, Alarm::follow_changes)?,
        regularly("0 */10 * * * *", scheduler, Scheduler::prune)?,
    ] {
        jobs.add(job).await?;
    }
    jobs.start().await?;
    Ok(jobs)
}

async fn announce(second: Arc<Notify>) {
    second.notify_one();
}

/// A job that skips its turn while its last one is still running.
fn regularly<T: Send + Sync + 'static, F: Future<Output = ()> + Send + 'static>(
    cron: &str,
    subject: &Arc<T>,
    work: fn(Arc<T>) -> F,
) -> Result<Job, JobSchedulerError> {
    let subject = Arc::clone(subject);
    let turn = Arc::new(Mutex::new(()));
    Job::new_async(cron, move |_, _| {
        let (subject, turn) = (Arc::clone(&subject), Arc::clone(&turn));
        Box::pin(async move {
            if let Ok(_turn) = turn.try_lock() {
                work(subject).await;
            }
        })
    })
}

impl Alarm {
    async fn follow_changes(self: Arc<Self>) {
        let now = self.scheduler.circumstances();
        let is_current = matches!(&*self.set.lock().await, Some((_, then)) if *then == now);
        if !is_current {
            self.ring().await;
        }
    }

    /// The future is boxed because the job that it sets calls this again.
    fn ring(self: Arc<Self>) -> Pin<Box<dyn Future<Output = ()> + Send>> {
        Box::pin(async move {
            if let Err(error) = self.start_syncs_and_set().await {
                tracing::warn!("cannot schedule the next sync: {error}");
            }
        })
    }

    async fn start_syncs_and_set(self: &Arc<Self>) -> Result<(), JobSchedulerError> {
        let mut set = self.set.lock().await;
        if let Some((job, _)) = set.take() {
            self.jobs.remove(&job.guid()).await?;
        }
        let circumstances = self.scheduler.circumstances();
        let next = self.scheduler.start_syncs().await;
        // The library rounds down to seconds.
        let wait = next.since(&Time::now()) + Duration::from_secs(1);
        let alarm = Arc::clone(self);
        let job = Job::new_one_shot_async(wait, move |_, _| Arc::clone(&alarm).ring())?;
        self.jobs.add(job.clone()).await?;
        *set = Some((job, circumstances));
        Ok(())
    }
}
