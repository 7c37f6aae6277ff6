//! One batch: planning it from the ledger, and storing its answer.
//!
//! Surveys come first, until no thread waits, so that a convention is written up with all of its
//! threads in view. What an agent is working on is passed over while there is other work, so that
//! several can share a history.

mod conventions;
mod known;
pub mod survey;
pub mod waiting;
pub mod write_up;

use std::{
    collections::{BTreeSet, HashSet},
    time::Duration,
};

use proto::{
    Error, Result, Time,
    bounded::Count,
    calls::Route,
    ids::{JobId, KnowledgeId, ThreadId},
};
use rk_core::{
    learning::{
        self, InvalidAnswer, Prompt,
        digest::Discussion,
        excerpt::{self, Hunks, Screened},
        survey::Surveyed,
        write_up::WrittenUp,
    },
    model::{
        config::Config,
        convention::{AgentBatch, Batch, SurveyBatch},
        thread::{Comment, Thread},
    },
};

use self::{conventions::Conventions, known::KnownList, waiting::Waiting};
use super::commit::Author;
use crate::{
    adapters::os::random,
    repos::Repo,
    store::{Catalog, Ledger},
};

/// For so long after an agent was handed a batch, it is taken to be working on it.
const HELD_FOR: Duration = Duration::from_mins(30);

/// What is derived from a convention or a rule is kept from batch to batch for so many of them.
const REMEMBERED: usize = 8192;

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
    const BYTES_PER_WRITE_UP: usize = 1_500;

    /// Clients cut or file away a long tool result. The rest of it, and JSON's escapes, need room too.
    pub fn of_agent(max_characters: Option<Count>) -> Self {
        let limit = max_characters.map_or(48_000, |limit| limit.as_usize());
        Self::clamped(limit * 94 / 100)
    }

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

    /// The room for the known conventions, and that for threads. The former get what they need, up
    /// to one part in `parts`.
    fn share(self, instructions: &str, known: &KnownList, parts: usize) -> (usize, usize) {
        let room = self.bytes.saturating_sub(instructions.len());
        let for_known = known.bytes().min(room / parts);
        (for_known, room - for_known)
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
    ledger: Ledger<'a>,
    config: &'a Config,
    hunks: Hunks,
    budget: Budget,
    now: Time,
    conventions: Conventions,
    known: KnownList,
    rule_count: usize,
}

impl<'a> Planner<'a> {
    pub fn new(
        ledger: Ledger<'a>,
        catalog: &Catalog,
        config: &'a Config,
        hunks: Hunks,
        budget: Budget,
    ) -> Result<Self> {
        let conventions = Conventions::read(ledger)?;
        Ok(Self {
            ledger,
            config,
            hunks,
            budget,
            now: Time::now(),
            known: KnownList::of(catalog, &conventions),
            conventions,
            rule_count: catalog.entries().len(),
        })
    }

    /// The jobs and the conventions that agents are working on.
    fn held(&self) -> Result<(BTreeSet<JobId>, HashSet<KnowledgeId>)> {
        let (mut jobs, mut conventions) = (BTreeSet::new(), HashSet::new());
        for open in self.ledger.records::<AgentBatch>()?.into_values() {
            match open.batch {
                _ if self.now.since(&open.at) > HELD_FOR => {}
                Batch::Survey(batch) => jobs.extend(batch.jobs.into_iter().map(|job| job.id)),
                Batch::WriteUp(batch) => conventions.extend(batch.conventions),
            }
        }
        Ok((jobs, conventions))
    }

    /// If the request is "same here", adds the reviewer's last one before it, and says which thread
    /// that is.
    fn add_antecedent(
        &self,
        thread: &Thread,
        discussion: &mut Discussion,
    ) -> Result<Option<ThreadId>> {
        let Some(own) = thread.comments.first().filter(|_| discussion.refers_back()) else {
            return Ok(None);
        };
        // The comments of one review may share a time. Their addresses count upwards.
        let moment = |comment: &Comment| (comment.created_at.millis(), comment.url.clone());
        let mut earlier = self.ledger.threads_of(thread.pr_number)?;
        earlier.retain(|other| {
            let first = other.comments.first().filter(|_| other.path.is_some());
            first.is_some_and(|it| it.actor.login == own.actor.login && moment(it) < moment(own))
        });
        earlier.sort_by_cached_key(|other| other.comments.first().map(moment));
        for other in earlier.into_iter().rev() {
            let Screened::Shown(excerpt) = self.screen(&other)? else {
                break;
            };
            let said = Discussion::of(other.pr_number, &excerpt);
            if !said.refers_back() {
                discussion.refer_to(&said);
                return Ok(Some(other.id));
            }
        }
        Ok(None)
    }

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
        let planner = Planner::new(ledger, &catalog, repo.config(), hunks, budget)?;
        let (held_jobs, held_conventions) = planner.held()?;
        let mut free_jobs = Waiting::read(&planner, selection)?;
        let mut held_jobs = free_jobs.split_off(&planner, held_jobs)?;
        let due = write_up::due(&planner, selection);
        let (held_due, free_due): (Vec<_>, Vec<_>) =
            due.iter().partition(|it| held_conventions.contains(&it.id));

        let mut next = Next::default();
        // The agent that holds a batch may be gone, so that is handed out again in the end.
        for (jobs, due) in [(&mut free_jobs, free_due), (&mut held_jobs, held_due)] {
            let survey = survey::plan(&planner, jobs)?;
            needless.extend(survey.needless);
            next.withheld.extend(survey.withheld);
            next.waiting_since = survey.waiting_since;
            next.threads_left = survey.asked;
            next.planned = match survey.planned {
                Some(planned) => Some(planned),
                None => write_up::plan(&planner, &due)?,
            };
            if next.planned.is_some() {
                break;
            }
        }
        next.threads_left += free_jobs.count() + held_jobs.count();
        next.conventions_left = if next.planned.is_some() { due.len() } else { 0 };
        Ok(next)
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
    WriteUp(WrittenUp),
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
                let written = learning::write_up::read(json, batch, random::new_id)?;
                Ok(Self::WriteUp(written))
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
            Self::WriteUp(written) => repo
                .store
                .write(|change| write_up::store(change, repo.config(), written, author)),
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
