//! One batch: planning it from the ledger, and storing its answer.
//!
//! Surveys come first, until no thread waits, so that a convention is written up with all of its
//! threads in view.

mod known;
pub mod survey;
pub mod write_up;

use std::collections::BTreeSet;

use proto::{
    Error, Result, Time,
    calls::Route,
    ids::{JobId, ThreadId},
};
use rk_core::{
    learning::{
        self, InvalidAnswer, Prompt,
        excerpt::{self, Hunks, Screened},
        survey::Surveyed,
        write_up::Verdicts,
    },
    model::{
        config::Config,
        convention::{Batch, SurveyBatch},
        thread::Thread,
    },
};

use super::commit::Author;
use crate::{
    repos::Repo,
    store::{Catalog, Ledger},
};

/// How much one call may hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    pub bytes: usize,
}

impl Budget {
    /// A larger prompt would fit, but models overlook more threads the longer it is.
    const CLOUD: Self = Self { bytes: 96_000 };
    const SMALLEST: Self = Self { bytes: 6_000 };
    /// What a local model's context must keep free for the answer, or a quarter if that is less.
    const ANSWER_TOKENS: usize = 4_000;
    /// The answer to a write-up is long, so it limits the batch before the prompt does.
    const BYTES_PER_WRITE_UP: usize = 2_400;

    pub fn of_provider(route: Route, config: &Config) -> Self {
        if route != Route::Local {
            return Self::CLOUD;
        }
        let context = config.llm.context_tokens.as_usize();
        let tokens = context - Self::ANSWER_TOKENS.min(context / 4);
        // Code and Japanese come to about five bytes for two tokens.
        Self::clamped(tokens * 5 / 2)
    }

    pub fn clamped(bytes: usize) -> Self {
        Self {
            bytes: bytes.clamp(Self::SMALLEST.bytes, Self::CLOUD.bytes),
        }
    }

    /// The room for the known conventions.
    fn for_known(self) -> usize {
        self.bytes / 4
    }

    /// The room for threads. It does not grow when few conventions are known, so that a preview
    /// has as many calls as the run.
    fn for_threads(self, instructions: &str) -> usize {
        (self.bytes - self.for_known()).saturating_sub(instructions.len())
    }

    pub fn write_ups(self) -> usize {
        self.bytes / Self::BYTES_PER_WRITE_UP
    }
}

/// Which of the waiting work a run takes.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// Only these jobs, if any are named.
    pub jobs: Option<BTreeSet<JobId>>,
    /// Only this pull request's threads and conventions.
    pub pr_number: Option<u32>,
    /// Whether jobs that are pausing after a failed call are left alone. Somebody who asks for a
    /// run does not want to wait for that.
    pub heeds_backoff: bool,
}

/// What a batch is planned from, all of one moment.
pub struct Planner<'a> {
    pub ledger: Ledger<'a>,
    pub catalog: &'a Catalog,
    pub config: &'a Config,
    pub hunks: Hunks,
    pub budget: Budget,
    pub now: Time,
}

impl Planner<'_> {
    fn screen(&self, thread: &Thread) -> Result<Screened> {
        let stored = self.ledger.pull_request(thread.pr_number)?;
        let pull_request = stored.as_ref().map(|stored| &stored.pull_request);
        Ok(excerpt::of_thread(
            thread,
            pull_request,
            self.config,
            self.hunks,
        ))
    }
}

/// A batch that is ready to be sent.
pub struct Planned {
    pub batch: Batch,
    pub prompt: Prompt,
    /// The threads whose text is in the prompt.
    pub threads: Vec<ThreadId>,
}

/// The next batch, and how much work there is.
#[derive(Default)]
pub struct Next {
    pub planned: Option<Planned>,
    /// The threads that wait for a survey, those of this batch included.
    pub threads_left: usize,
    /// The conventions that are due for a write-up, those of this batch included.
    pub conventions_left: usize,
    /// Since when the oldest thread of this batch has waited.
    pub waiting_since: Option<Time>,
    /// How many jobs were just ended because they need no model.
    pub skipped: u32,
    /// The threads that were passed over because they hold a credential.
    pub withheld: Vec<(ThreadId, Error)>,
}

/// Plans the next batch, and ends the jobs on the way to it that need no model.
pub fn next(repo: &Repo, hunks: Hunks, budget: Budget, selection: &Selection) -> Result<Next> {
    let catalog = repo.store.catalog();
    let mut needless = Vec::new();
    let mut next = repo.store.read(|ledger| {
        let planner = Planner {
            ledger,
            catalog: &catalog,
            config: repo.config(),
            hunks,
            budget,
            now: Time::now(),
        };
        let mut queue = survey::queue(&planner, selection)?;
        let survey = survey::plan(&planner, &mut queue)?;
        let due = write_up::due(&planner, selection)?;
        needless = survey.needless;
        let in_batch = survey
            .planned
            .as_ref()
            .map_or(0, |planned| planned.threads.len());
        let planned = match survey.planned {
            Some(planned) => Some(planned),
            None => write_up::plan(&planner, &due)?,
        };
        Ok(Next {
            threads_left: queue.len() + in_batch,
            conventions_left: if planned.is_some() { due.len() } else { 0 },
            planned,
            waiting_since: survey.waiting_since,
            skipped: 0,
            withheld: survey.withheld,
        })
    })?;
    if !needless.is_empty() {
        next.skipped = repo
            .store
            .write(|change| survey::skip(change, repo.config(), &needless))?;
    }
    Ok(next)
}

/// A model's answer to a batch, read and checked but not yet stored.
pub enum Answer {
    Survey(SurveyBatch, Surveyed),
    WriteUp(Verdicts),
}

/// What storing an answer did.
#[derive(Debug, Default)]
pub struct Effects {
    /// How many jobs are now done or skipped.
    pub finished_jobs: u32,
    pub created_rules: u32,
    /// The entries that could not be used. What they were about is asked again.
    pub problems: Vec<InvalidAnswer>,
}

impl Answer {
    pub fn read(batch: &Batch, json: &str) -> Result<Self, InvalidAnswer> {
        match batch {
            Batch::Survey(batch) => {
                let surveyed = learning::survey::read(json, batch.jobs.len(), &batch.known)?;
                Ok(Self::Survey(batch.clone(), surveyed))
            }
            Batch::WriteUp(batch) => {
                let verdicts = learning::write_up::read(json, &batch.known, &batch.conventions)?;
                Ok(Self::WriteUp(verdicts))
            }
        }
    }

    /// Stores all of the answer or none of it. Storing it a second time changes nothing that was
    /// settled by the first.
    pub fn store(self, repo: &Repo, author: &Author) -> Result<Effects> {
        match self {
            Self::Survey(batch, surveyed) => repo
                .store
                .write(|change| survey::store(change, repo.config(), &batch, surveyed)),
            Self::WriteUp(verdicts) => {
                // Reading every hunk takes a while, so it is done before the write begins.
                let code = repo
                    .store
                    .read(|ledger| write_up::commented_code(ledger, &verdicts))?;
                repo.store
                    .write(|change| write_up::store(change, repo.config(), verdicts, &code, author))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_local_batch_follows_the_context_within_bounds() {
        for (context_tokens, bytes) in [
            (16_000, 30_000),
            (4_096, 7_680),
            (2_000, 6_000),
            (1_000_000, 96_000),
        ] {
            let settings = serde_json::json!({"llm": {"contextTokens": context_tokens}});
            let config: Config = serde_json::from_value(settings).unwrap();
            assert_eq!(Budget::of_provider(Route::Local, &config), Budget { bytes });
        }
    }
}
