//! One run of the daemon's provider: batch after batch, until none is left or none can be sent.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use proto::{
    Code, Error, Result, Time,
    calls::{DistillProgress, DistillStage, Distilled, Target},
    vocabulary::JobState,
};
use rk_core::{
    learning::excerpt::Hunks,
    model::{consent::Recipient, convention::Batch, job::Setback},
};

use super::{
    batch::{self, Answer, Budget, Next, Planned, Selection},
    caller::{Caller, Priority},
    commit::{Author, PromptIdentity},
    jev, quality,
};
use crate::{
    adapters::{
        os::blocking,
        providers::{self, Failure},
    },
    repos::{Repo, gate::CallError},
};

/// After so many failed calls in a row, the rest would only fail too.
const MAX_CONSECUTIVE_FAILURES: u32 = 2;
/// The background gathers threads until there are this many or the oldest has waited this long,
/// because each call also pays for the instructions and the known conventions.
const GATHER_THREADS: usize = 25;
const GATHER_FOR: Duration = Duration::from_hours(48);
const REQUEUE: &str = "`repo-knowledge redistill --failed` queues what has failed again.";

/// Why a run ended before its work was done.
#[derive(Debug, Clone)]
pub enum Stop {
    /// The provider cannot be used for now. `until` is when that ends, if it is known.
    Unusable { error: Error, until: Option<Time> },
    /// Consent was withdrawn, the day's calls are used up, or the store failed.
    Refused(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

pub struct Run<'a> {
    caller: Caller,
    selection: Selection,
    progress: &'a Mutex<DistillProgress>,
    /// A smaller budget than the route's, after a prompt proved too long.
    reduced_budget: Option<Budget>,
    consecutive_failures: u32,
    summary: Distilled,
}

impl<'a> Run<'a> {
    pub fn new(caller: Caller, selection: Selection, progress: &'a Mutex<DistillProgress>) -> Self {
        Self {
            caller,
            selection,
            progress,
            reduced_budget: None,
            consecutive_failures: 0,
            summary: Distilled::default(),
        }
    }

    /// What the run has done so far.
    pub fn summary(&self) -> Distilled {
        Distilled {
            model_calls: self.caller.calls,
            ..self.summary.clone()
        }
    }

    pub async fn work(&mut self) -> Result<(), Stop> {
        *self.progress.lock() = DistillProgress::default();
        loop {
            let gate = self.caller.gate(Recipient::Provider).await?;
            let repo = gate.repo().clone();
            let budget = self
                .reduced_budget
                .unwrap_or_else(|| Budget::of_provider(gate.route(), repo.config()));
            let next = self.plan(&repo, gate.hunks(Hunks::First), budget).await?;
            if self.should_gather(&repo, &next).await? {
                return Ok(());
            }
            let Some(planned) = next.planned else {
                return Ok(self.mention_failed_write_ups(repo).await?);
            };
            match self
                .caller
                .ask(planned.threads.clone(), &planned.prompt)
                .await
            {
                Ok(answer) => self.store(&repo, planned, answer).await?,
                Err(CallError::NotSent(error)) => return Err(Stop::Refused(error)),
                Err(CallError::Failed(failure)) => {
                    self.handle_failure(&repo, planned, budget, failure).await?
                }
            }
        }
    }

    async fn plan(&mut self, repo: &Repo, hunks: Hunks, budget: Budget) -> Result<Next> {
        let repo = repo.clone();
        let selection = self.selection.clone();
        let next = blocking(move || batch::next(&repo, hunks, budget, &selection)).await?;
        self.summary.distilled += next.skipped;
        if let Some((thread, error)) = next.withheld.first() {
            let message = format!("{thread} was not sent: {}", error.message);
            self.summary.error.get_or_insert_with(|| {
                error
                    .code
                    .clone()
                    .because(message)
                    .hint("Remove it from the comment on GitHub, and revoke it if it is real.")
            });
        }
        advance(&mut self.progress.lock(), &next);
        Ok(next)
    }

    async fn mention_failed_write_ups(&mut self, repo: Repo) -> Result<()> {
        let failed = blocking(move || repo.store.read(batch::write_up::count_failed)).await?;
        if failed > 0 && self.summary.error.is_none() {
            let message = format!("conventions whose write-up has failed too often: {failed}");
            self.summary.error = Some(Code::ProviderRequestFailed.because(message).hint(REQUEUE));
        }
        Ok(())
    }

    /// Whether the background should wait for more threads before it makes its first call.
    async fn should_gather(&self, repo: &Repo, next: &Next) -> Result<bool> {
        if self.caller.priority != Priority::Background || self.caller.calls > 0 {
            return Ok(false);
        }
        let Some(since) = &next.waiting_since else {
            return Ok(false);
        };
        if next.threads_left >= GATHER_THREADS || Time::now().since(since) >= GATHER_FOR {
            return Ok(false);
        }
        // Until a first convention is found, a repository is surveyed at once, however small it is.
        let store = Arc::clone(&repo.store);
        let jobs = blocking(move || store.read(|ledger| ledger.jobs_by_state())).await?;
        Ok(jobs[&JobState::Done] > 0)
    }

    async fn store(
        &mut self,
        repo: &Repo,
        planned: Planned,
        answer: providers::Answer,
    ) -> Result<(), Stop> {
        let mut read = match Answer::read(&planned.batch, &answer.json) {
            Ok(read) => read,
            Err(reason) => {
                let error = providers::invalid(reason.to_string());
                return self
                    .set_back(repo, planned.batch, Setback::InvalidAnswer, error)
                    .await;
            }
        };
        if let Answer::WriteUp(written) = &mut read {
            jev::revise(&mut self.caller, planned.threads, &mut written.verdicts).await;
        }

        // Trust may have changed during the call, so the answer is stored under today's settings.
        let distiller = &self.caller.distiller;
        let current = distiller
            .repos
            .find(Target::named(repo.name.clone()))
            .await?;
        let llm = &repo.config().llm;
        let state = distiller.state.get();
        let author = Author {
            provider: llm.mode.into(),
            model: answer
                .model
                .or(llm.model.as_deref().map(str::to_owned))
                .unwrap_or_else(|| "default".to_owned()),
            prompt: PromptIdentity::of_batches(),
            has_passed_eval: quality::shortfall(&state, repo.config()).is_none()
                && quality::shortfall(&state, current.config()).is_none(),
        };
        let stored = blocking(move || read.store(&current, &author)).await?;
        self.consecutive_failures = 0;
        self.summary.distilled += stored.finished_jobs;
        self.summary.created_rules += stored.created_rules;
        self.summary.error = stored
            .problems
            .first()
            .map(|problem| providers::invalid(problem.to_string()));
        Ok(())
    }

    async fn handle_failure(
        &mut self,
        repo: &Repo,
        planned: Planned,
        budget: Budget,
        failure: Failure,
    ) -> Result<(), Stop> {
        let (setback, error) = match failure {
            // These are no fault of the batch, so they spend none of its retries.
            Failure::LoggedOut(error) | Failure::Misconfigured(error) => {
                return Err(Stop::Unusable { error, until: None });
            }
            Failure::UsageLimit { until, error } => return Err(Stop::Unusable { error, until }),
            Failure::QuestionTooLong(error) | Failure::AnswerTooLong(error) => {
                let halved = Budget::clamped(budget.bytes.min(planned.prompt.bytes()) / 2);
                if halved != budget {
                    self.reduced_budget = Some(halved);
                    return Ok(());
                }
                (Setback::InvalidAnswer, error)
            }
            Failure::InvalidAnswer(error) => (Setback::InvalidAnswer, error),
            Failure::Transient(error) => (Setback::FailedCall, error),
        };
        self.set_back(repo, planned.batch, setback, error).await
    }

    /// Counts a failed call against what it was about, and ends the run if calls keep failing.
    async fn set_back(
        &mut self,
        repo: &Repo,
        failed: Batch,
        setback: Setback,
        error: Error,
    ) -> Result<(), Stop> {
        let repo = repo.clone();
        let cause = error.clone();
        blocking(move || {
            repo.store.write(|change| match &failed {
                Batch::Survey(batch) => {
                    batch::survey::set_back(change, repo.config(), batch, setback, &cause)
                }
                Batch::WriteUp(batch) => batch::write_up::set_back(change, batch, setback, &cause),
            })
        })
        .await?;

        self.consecutive_failures += 1;
        // Asking again at once helps with a bad answer, and seldom with a failed call.
        if setback == Setback::FailedCall {
            return Err(Stop::Unusable { error, until: None });
        }
        let remedy = error.hint.clone().unwrap_or_default();
        let error = error.hint(format!("{remedy} {REQUEUE}"));
        if self.consecutive_failures >= MAX_CONSECUTIVE_FAILURES {
            return Err(Stop::Unusable { error, until: None });
        }
        self.summary.error = Some(error);
        Ok(())
    }
}

/// Moves the progress on to what `next` says is left. Each stage counts from zero.
fn advance(progress: &mut DistillProgress, next: &Next) {
    let (stage, left) = match next.threads_left {
        0 => (DistillStage::WriteUp, next.conventions_left as u32),
        threads => (DistillStage::Survey, threads as u32),
    };
    if progress.stage != stage {
        *progress = DistillProgress {
            stage,
            done: 0,
            total: left,
        };
    }
    progress.total = progress.total.max(progress.done + left);
    progress.done = progress.total - left;
}

pub fn stopped() -> Error {
    Code::TransmissionNotAllowed
        .because("the run was stopped by `ctl pause` or `forget`")
        .hint("What was answered is kept, and `repo-knowledge distill` goes on from there.")
}
