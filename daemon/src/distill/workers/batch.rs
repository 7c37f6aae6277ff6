//! The ledger's side of one batch. Each step checks that the job is still ours and still current,
//! because a model's answer comes long after the question.

use std::{collections::VecDeque, time::Duration};

use proto::{
    Code, Error, Result,
    calls::{CandidateMatches, Extraction, MergeDecision, NumberedCandidate},
    ids::JobId,
    vocabulary::JobState,
};

use super::plan::{self, Step};
use crate::{
    distill::{
        caller::{self, MergeCase},
        candidates::{self, Verdict},
        commit::{self, Author},
        questions::AskedThread,
        queue, twins,
    },
    gate::{self, Pass},
    model::{
        job::{self, Holder, Job, LEASE_LENGTH, Subject},
        thread::Thread,
    },
    repos::Repo,
    store::Change,
    text::terms::TermCounts,
};

const MAX_INVALID_ANSWERS: u32 = 2;
const MAX_FAILURES: u32 = 4;
const FIRST_BACKOFF: Duration = Duration::from_mins(2);
/// A rule this like a candidate, that appeared since the model was asked, is worth asking again.
const STRIKING_LIKENESS: f32 = 0.35;

pub struct Batch {
    pub holder: Holder,
    pub queue: VecDeque<JobId>,
    pub to_extract: Vec<(JobId, AskedThread)>,
    pub to_merge: Vec<JobId>,
    pub finished: u32,
    pub created_rules: u32,
    pub error: Option<Error>,
}

impl Batch {
    pub fn new(holder: Holder, queue: VecDeque<JobId>) -> Self {
        Self {
            holder,
            queue,
            to_extract: Vec::new(),
            to_merge: Vec::new(),
            finished: 0,
            created_rules: 0,
            error: None,
        }
    }

    /// Leases the next jobs, and settles those that need no model.
    pub fn lease(&mut self, change: &mut Change, repo: &Repo) -> Result<()> {
        let pass = Pass::for_route(repo, gate::open_route(repo)?)?;
        for (mut job, step) in plan::next_batch(change.ledger(), repo, &pass, &mut self.queue)? {
            let thread = match step {
                Step::Extract(thread, asked) => {
                    self.to_extract.push((job.id.clone(), asked));
                    thread
                }
                Step::Merge(thread) => {
                    self.to_merge.push(job.id.clone());
                    thread
                }
                Step::Chatter(thread, reason) => {
                    commit::skip(change, job, &thread, reason)?;
                    self.finished += 1;
                    continue;
                }
                // It stays pending: editing the comment on GitHub replaces it with a new job.
                Step::Withheld(error) => {
                    self.error = Some(
                        error
                            .code
                            .because(format!("{} was not sent: {}", job.thread_id, error.message)),
                    );
                    continue;
                }
                Step::Retire => {
                    queue::retire(change, &job.thread_id)?;
                    continue;
                }
            };
            job.aim_at(Subject::of(
                &thread,
                &thread.eligible_comments(repo.config()),
                repo.config(),
            ));
            job.lease_to(self.holder.clone(), &change.now);
            change.put_job(&job)?;
        }
        Ok(())
    }

    pub fn record_extractions(
        &mut self,
        change: &mut Change,
        repo: &Repo,
        answers: Vec<Result<Extraction>>,
    ) -> Result<()> {
        for ((id, _), answer) in std::mem::take(&mut self.to_extract)
            .into_iter()
            .zip(answers)
        {
            let Some((mut job, thread)) = self.still_ours(change, repo, &id)? else {
                continue;
            };
            match answer.and_then(|extraction| {
                candidates::check(extraction, &thread.eligible_comments(repo.config()))
            }) {
                Ok(Verdict::Skip(reason)) => {
                    commit::skip(change, job, &thread, reason)?;
                    self.finished += 1;
                }
                Ok(Verdict::Candidates(candidates)) => {
                    job.await_merge(candidates, &change.now);
                    change.put_job(&job)?;
                    self.to_merge.push(id);
                }
                Err(error) => self.fail(change, job, error)?,
            }
        }
        Ok(())
    }

    /// Finishes one job with `decisions` about what was `asked`. Returns what has to be asked instead,
    /// if anything. One job to a change, so that each sees the rules that the one before it made.
    pub fn merge(
        &mut self,
        change: &mut Change,
        repo: &Repo,
        id: &JobId,
        answer: &Answer,
        by: &Author,
    ) -> Result<Option<MergeCase>> {
        let Some((job, thread)) = self.still_ours(change, repo, id)? else {
            return Ok(None);
        };
        let matches =
            twins::possible_matches(change.catalog, change.ledger(), &thread.id, &job.candidates)?;
        let decisions = match answer.cases.iter().find(|case| case.thread_id == thread.id) {
            None if matches
                .iter()
                .all(|offer| offer.possible_matches.is_empty()) =>
            {
                matches.iter().map(caller::different).collect()
            }
            Some(asked)
                if answer.is_last
                    || !has_striking_newcomer(change, &job.candidates, &asked.matches) =>
            {
                let own = answer.decisions.iter().filter(|decision| {
                    asked
                        .matches
                        .iter()
                        .any(|offer| offer.candidate_id == decision.candidate_id)
                });
                let decisions: Vec<_> = own.cloned().collect();
                let is_gone = decisions
                    .iter()
                    .flat_map(|decision| &decision.target_id)
                    .any(|target| change.rule(target).is_none());
                match candidates::check_decisions(
                    &decisions,
                    &asked.matches,
                    Code::MergeDecisionsInvalid,
                ) {
                    Ok(()) if is_gone => return release(change, job).map(|()| None),
                    Ok(()) => decisions,
                    Err(error) => return self.fail(change, job, error).map(|()| None),
                }
            }
            _ => {
                return Ok(Some(MergeCase {
                    thread_id: thread.id,
                    candidates: job.candidates,
                    matches,
                }));
            }
        };
        let done = commit::finalize(change, repo.config(), job, &thread, &decisions, by)?;
        self.finished += 1;
        self.created_rules += (done.created_proposed.len() + done.created_active.len()) as u32;
        Ok(None)
    }

    /// After a call that failed as a whole.
    pub fn fail_all(
        &mut self,
        change: &Change,
        repo: &Repo,
        ids: &[JobId],
        error: &Error,
    ) -> Result<()> {
        for id in ids {
            if let Some((job, _)) = self.still_ours(change, repo, id)? {
                self.fail(change, job, error.clone())?;
            }
        }
        Ok(())
    }

    /// A wrong answer is put to the model once more, with what was wrong. A failed request backs off.
    fn fail(&mut self, change: &Change, mut job: Job, error: Error) -> Result<()> {
        let was_answered = error.code != Code::ProviderRequestFailed;
        job.failures += 1;
        job.invalid_answers += u32::from(was_answered);
        job.last_error = Some(format!("{}: {}", error.code, error.message));
        if job.invalid_answers >= MAX_INVALID_ANSWERS || job.failures >= MAX_FAILURES {
            job.finish(JobState::Failed, &change.now);
        } else {
            job.release(&change.now);
            match was_answered {
                true => self.queue.push_back(job.id.clone()),
                false => {
                    job.retry_at = Some(change.now.plus(FIRST_BACKOFF * 4u32.pow(job.failures - 1)))
                }
            }
        }
        self.error =
            Some(error.hint("`repo-knowledge redistill --failed` queues failed jobs again."));
        change.put_job(&job)
    }

    fn still_ours(
        &self,
        change: &Change,
        repo: &Repo,
        id: &JobId,
    ) -> Result<Option<(Job, Thread)>> {
        let Some(job) = change.job(id)?.filter(|job| job.is_held_by(&self.holder)) else {
            return Ok(None);
        };
        let is_current = |thread: &Thread| {
            job.subject.as_ref().is_some_and(|then| {
                then.content == thread.content_fingerprint()
                    && then.context == job::context(repo.config())
            })
        };
        match change.thread(&job.thread_id)?.filter(is_current) {
            Some(thread) => Ok(Some((job, thread))),
            None => release(change, job).map(|()| None),
        }
    }
}

/// What the model said about merging, and what it was asked.
#[derive(Default)]
pub struct Answer {
    pub cases: Vec<MergeCase>,
    pub decisions: Vec<MergeDecision>,
    /// No further call will be made.
    pub is_last: bool,
}

fn has_striking_newcomer(
    change: &Change,
    candidates: &[NumberedCandidate],
    asked: &[CandidateMatches],
) -> bool {
    candidates
        .iter()
        .zip(asked)
        .any(|(NumberedCandidate { candidate, .. }, offer)| {
            let alike = twins::resembling(
                change.catalog,
                &TermCounts::of_rule(&candidate.rule, &candidate.detail),
            );
            alike.first().is_some_and(|(entry, likeness)| {
                *likeness >= STRIKING_LIKENESS
                    && offer
                        .possible_matches
                        .iter()
                        .all(|rule| rule.knowledge_id != *entry.file.id())
            })
        })
}

fn release(change: &Change, mut job: Job) -> Result<()> {
    job.release(&change.now);
    change.put_job(&job)
}

/// Extends the leases of a holder that lives, and ends those of holders that do not.
pub fn tend_leases(ledger: crate::store::LedgerChange) -> Result<()> {
    let now = proto::Time::now();
    for mut job in ledger.leased_jobs()? {
        match &mut job.lease {
            Some(lease) if lease.holder.is_live_worker() => {
                lease.expires_at = now.plus(LEASE_LENGTH)
            }
            Some(lease) if matches!(lease.holder, Holder::Worker { .. }) => job.release(&now),
            _ => continue,
        }
        ledger.put_job(&job)?;
    }
    Ok(())
}
