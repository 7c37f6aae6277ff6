//! Working through a repository's jobs, a batch at a time.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use proto::{
    Code, Error, Result,
    calls::{DistillProgress, Distilled},
    ids::JobId,
};

use super::{
    batch::{self, Answer, Batch},
    plan::{self, Selection},
};
use crate::{
    distill::{caller::Caller, commit::Author, quality},
    model::job::Worker,
    os::blocking,
    providers,
    repos::Repo,
    store::{Change, Store},
};

const HEARTBEAT: Duration = Duration::from_mins(1);
/// After the first merge call, rules made from the same batch may call for a second.
const MERGE_CALLS: usize = 2;
/// So many failed calls in a row, and the rest would only fail too.
const HOPELESS: u32 = 2;

/// Ends early, with the reason as the outer error, when no call can be made at all.
pub async fn run(
    mut caller: Caller,
    selection: Selection,
    progress: &Mutex<DistillProgress>,
) -> Result<(Distilled, Result<()>)> {
    let repo = caller.repo().await?;
    let leases = Leases {
        worker: Some(Worker::start()),
        store: Arc::clone(&repo.store),
    };
    let queue = blocking(move || plan::queue(&repo, selection)).await?;
    let total = queue.len() as u32;
    let batch = Arc::new(Mutex::new(Batch::new(
        leases
            .worker
            .as_ref()
            .map(Worker::holder)
            .ok_or_else(|| Error::internal("no worker"))?,
        queue,
    )));

    let mut run = Run {
        caller: &mut caller,
        batch: Arc::clone(&batch),
        failed_calls: 0,
    };
    let work = async {
        while !batch.lock().queue.is_empty() && run.failed_calls < HOPELESS {
            *progress.lock() = DistillProgress {
                done: total.saturating_sub(batch.lock().queue.len() as u32),
                total,
            };
            run.write(Batch::lease).await?;
            run.extract().await?;
            run.merge().await?;
        }
        Ok(())
    };
    let ending = tokio::select! {
        ending = work => ending,
        ending = leases.keep_alive() => ending,
    };
    leases.end().await?;
    let batch = batch.lock();
    let summary = Distilled {
        distilled: batch.finished,
        model_calls: caller.calls,
        created_rules: batch.created_rules,
        error: batch.error.clone(),
        ..Distilled::default()
    };
    Ok((summary, ending))
}

struct Run<'a> {
    caller: &'a mut Caller,
    batch: Arc<Mutex<Batch>>,
    failed_calls: u32,
}

impl Run<'_> {
    async fn extract(&mut self) -> Result<()> {
        let (ids, threads): (Vec<_>, Vec<_>) = self.batch.lock().to_extract.iter().cloned().unzip();
        if ids.is_empty() {
            return Ok(());
        }
        let answers = self.caller.extract(&threads).await;
        match self.unless_failed(answers, ids).await? {
            Some(answers) => {
                self.write(|batch, change, repo| batch.record_extractions(change, repo, answers))
                    .await
            }
            None => {
                self.batch.lock().to_extract.clear();
                Ok(())
            }
        }
    }

    async fn merge(&mut self) -> Result<()> {
        let (mut ids, mut answer) = (
            std::mem::take(&mut self.batch.lock().to_merge),
            Arc::new(Answer::default()),
        );
        for calls in 1.. {
            let mut open = Vec::new();
            for id in ids {
                let (answer, job, distiller, model) = (
                    Arc::clone(&answer),
                    id.clone(),
                    Arc::clone(&self.caller.distiller),
                    self.caller.model.clone(),
                );
                let merge = move |batch: &mut Batch, change: &mut Change, repo: &Repo| {
                    let llm = &repo.config().llm;
                    let model = model
                        .as_deref()
                        .or(providers::model_of(llm).ok())
                        .unwrap_or_default();
                    let by = Author {
                        provider: llm.mode.into(),
                        model,
                        is_proven: quality::shortfall(&distiller.state.get(), repo.config())
                            .is_none(),
                    };
                    batch.merge(change, repo, &job, &answer, &by)
                };
                open.extend(self.write(merge).await?.map(|case| (id, case)));
            }
            let cases: Vec<_>;
            (ids, cases) = open.into_iter().unzip();
            if ids.is_empty() {
                break;
            }
            let decisions = self.caller.decide_merges(&cases).await;
            let Some(decisions) = self.unless_failed(decisions, ids.clone()).await? else {
                break;
            };
            answer = Arc::new(Answer {
                cases,
                decisions,
                is_last: calls >= MERGE_CALLS,
            });
        }
        Ok(())
    }

    /// A call that went wrong counts against its jobs. One that could not be made, for want of a
    /// login, consent or budget, counts against nothing and ends the run.
    async fn unless_failed<T>(&mut self, outcome: Result<T>, ids: Vec<JobId>) -> Result<Option<T>> {
        use Code::{ProviderRequestFailed, ProviderResponseInvalid, ProviderResponseTruncated};
        match outcome {
            Ok(answer) => {
                self.failed_calls = 0;
                Ok(Some(answer))
            }
            Err(error)
                if matches!(
                    error.code,
                    ProviderRequestFailed | ProviderResponseInvalid | ProviderResponseTruncated
                ) =>
            {
                self.failed_calls += 1;
                self.write(move |batch, change, repo| batch.fail_all(change, repo, &ids, &error))
                    .await
                    .map(|()| None)
            }
            Err(error) => Err(error),
        }
    }

    async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Batch, &mut Change, &Repo) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (repo, batch) = (self.caller.repo().await?, Arc::clone(&self.batch));
        blocking(move || {
            repo.store
                .write(|change| work(&mut batch.lock(), change, &repo))
        })
        .await
    }
}

/// The run's leases, which end with it however it ends.
struct Leases {
    worker: Option<Worker>,
    store: Arc<Store>,
}

impl Leases {
    async fn keep_alive(&self) -> Result<()> {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            self.store.write_soon(batch::tend_leases);
        }
    }

    async fn end(mut self) -> Result<()> {
        self.worker = None;
        let store = Arc::clone(&self.store);
        blocking(move || store.write_ledger(batch::tend_leases)).await
    }
}

impl Drop for Leases {
    fn drop(&mut self) {
        if self.worker.take().is_some() {
            self.store.write_soon(batch::tend_leases);
        }
    }
}
