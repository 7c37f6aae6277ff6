//! Serves the suggestions that `rk_core::learning::suggestions` finds, and remembers them between calls.
//!
//! Both cached steps are keyed by everything that they were computed from. Nothing has to
//! invalidate them, and they are right in any transaction, even one that is later rolled back.

use std::sync::Arc;

use proto::{
    RepoName, Result,
    ids::ThreadId,
    vocabulary::{EvidenceStatus, JobState, SkipReason},
};
use rk_core::{
    learning::suggestions::{self, Cluster, ThreadQuotes},
    model::{
        config::{Config, Ingest, TrustPolicy},
        kv::Dismissal,
        rule::RuleFile,
        thread::Thread,
    },
};

use crate::{
    adapters::os::memo::Memo,
    repos::{Repo, gate},
    store::Ledger,
};

/// Clustering compares every pair of threads, and nobody reads further than this.
const MAX_THREADS: usize = 600;

#[derive(Default)]
pub struct Suggester {
    /// The threads that have something to quote, best first.
    threads: Memo<RepoName, ThreadsStamp, Arc<[ThreadId]>>,
    clusters: Memo<RepoName, ClustersStamp, Arc<[Cluster]>>,
}

/// The pull requests' snapshots, and the settings that say whose comments count.
type ThreadsStamp = (Vec<String>, TrustPolicy, Ingest);
/// The numbers are the positions of the threads that were clustered.
type ClustersStamp = (ThreadsStamp, Vec<usize>, Vec<Dismissal>);

impl Suggester {
    /// There are none once a model has learned from the history and may go on. The unread threads
    /// then wait for it, since it makes far better rules of them.
    pub fn for_inbox(&self, repo: &Repo, ledger: Ledger) -> Result<Arc<[Cluster]>> {
        let catalog = repo.store.catalog();
        let mut rules = catalog.entries().iter();
        if gate::learning_route(repo).is_some() && rules.any(|entry| is_from_batches(&entry.file)) {
            return Ok(Arc::default());
        }
        self.clusters(repo, ledger)
    }

    /// The repository's suggestions as `ledger` has them, best first.
    pub fn clusters(&self, repo: &Repo, ledger: Ledger) -> Result<Arc<[Cluster]>> {
        let config = repo.config();
        let stamp = (
            ledger.snapshot_ids()?,
            config.trust.clone(),
            config.ingest.clone(),
        );
        let read = |_: &_| rank_threads(ledger, config);
        let threads = self.threads.get_or_make(&repo.name, stamp.clone(), read)?;
        let mut unhandled = Vec::new();
        for (position, thread) in threads.iter().enumerate() {
            if unhandled.len() < MAX_THREADS && !is_handled(ledger, thread)? {
                unhandled.push(position);
            }
        }
        let stamp = (stamp, unhandled, ledger.records()?.into_values().collect());
        self.clusters
            .get_or_make(&repo.name, stamp, |(_, unhandled, dismissals)| {
                let mut quotes = Vec::new();
                for position in unhandled {
                    if let Some(thread) = ledger.thread(&threads[*position])? {
                        quotes.extend(quotes_of(ledger, config, &thread)?);
                    }
                }
                Ok(suggestions::clusters(&Vec::from_iter(&quotes), dismissals).into())
            })
    }
}

/// Every version of the survey's prompt is named so.
fn is_from_batches(file: &RuleFile) -> bool {
    let origin = file.front().origin.as_ref();
    let version = origin.and_then(|origin| origin.prompt_version.as_ref());
    version.is_some_and(|version| version.starts_with("conventions-"))
}

fn rank_threads(ledger: Ledger, config: &Config) -> Result<Arc<[ThreadId]>> {
    let mut scored = Vec::new();
    ledger.for_each_thread(|thread| {
        let quotes = quotes_of(ledger, config, &thread)?;
        scored.extend(quotes.map(|quotes| (quotes.best().score, thread.id)));
        Ok(())
    })?;
    scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    Ok(scored.into_iter().map(|(_, id)| id).collect())
}

fn quotes_of(ledger: Ledger, config: &Config, thread: &Thread) -> Result<Option<ThreadQuotes>> {
    let stored = ledger.pull_request(thread.pr_number)?;
    let pull_request = stored.as_ref().map(|stored| &stored.pull_request);
    Ok(ThreadQuotes::of(thread, pull_request, config))
}

/// Whether a model has judged the thread, or it already supports a rule.
fn is_handled(ledger: Ledger, thread: &ThreadId) -> Result<bool> {
    let has_verdict = ledger.latest_job(thread)?.is_some_and(|job| {
        let is_skipped = job
            .skip_reason
            .is_some_and(|reason| reason != SkipReason::InsufficientContext);
        job.state == JobState::Done || is_skipped || !job.candidates.is_empty()
    });
    if has_verdict {
        return Ok(true);
    }
    let evidence = ledger.evidence_from(thread)?;
    Ok(evidence
        .iter()
        .any(|evidence| evidence.status == EvidenceStatus::Active))
}
