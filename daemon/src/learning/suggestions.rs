//! Serves the suggestions that `extract::suggest` finds, and remembers them between calls.
//!
//! Both cached steps are keyed by everything that they were computed from. Nothing has to
//! invalidate them, and they are right in any transaction, even one that is later rolled back.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use proto::{
    Result,
    calls::{ListSuggestions, Suggestion, Suggestions, Target},
    ids::{RepoId, ThreadId},
    vocabulary::{EvidenceStatus, JobState, SkipReason},
};
use rk_core::{
    learning::suggestions::{self, Cluster, ThreadQuotes},
    model::{config::Config, kv::Dismissal},
};

use crate::{
    adapters::os::blocking,
    repos::{Repo, Repos},
    store::{Ledger, Store},
};

const DEFAULT_LIMIT: usize = 20;
/// Clustering compares every pair of threads, and nobody reads further than this.
const MAX_THREADS: usize = 600;

pub struct Suggester {
    repos: Arc<Repos>,
    caches: Mutex<HashMap<RepoId, Slot>>,
}

struct Slot {
    /// The cache is dropped once its repository has been forgotten.
    store: Weak<Store>,
    cache: Arc<Mutex<Cache>>,
}

#[derive(Default)]
struct Cache {
    /// These two are what `threads` was computed from.
    snapshot_ids: Vec<String>,
    config: Option<Arc<Config>>,
    /// Best first.
    threads: Vec<ThreadQuotes>,
    /// These two are what `clusters` was computed from. The first holds positions in `threads`.
    unhandled: Vec<usize>,
    dismissals: Vec<Dismissal>,
    clusters: Arc<[Cluster]>,
}

pub async fn list(
    suggester: Arc<Suggester>,
    target: Target,
    input: ListSuggestions,
) -> Result<Suggestions> {
    let repo = suggester.repos.find(target).await?;
    let limit = input.limit.map_or(DEFAULT_LIMIT, |limit| limit.as_usize());
    blocking(move || {
        let clusters = repo
            .store
            .read(|ledger| suggester.clusters(&repo, ledger))?;
        Ok(Suggestions {
            repo: repo.name,
            suggestions: clusters.iter().take(limit).map(suggestion).collect(),
        })
    })
    .await
}

fn suggestion(cluster: &Cluster) -> Suggestion {
    Suggestion {
        id: cluster.id.clone(),
        text: cluster.text().to_owned(),
        detail: cluster.detail(),
        score: (f64::from(cluster.score) * 100.0).round() / 100.0,
        scope: cluster.scope(),
        evidence: cluster
            .quotes
            .iter()
            .map(|quote| quote.source.clone())
            .collect(),
    }
}

impl Suggester {
    pub fn new(repos: Arc<Repos>) -> Self {
        Self {
            repos,
            caches: Mutex::default(),
        }
    }

    /// The repository's suggestions as `ledger` has them, best first.
    pub fn clusters(&self, repo: &Repo, ledger: Ledger) -> Result<Arc<[Cluster]>> {
        self.cache_of(&repo.store)
            .lock()
            .clusters(ledger, &repo.settings.config)
    }

    fn cache_of(&self, store: &Arc<Store>) -> Arc<Mutex<Cache>> {
        let mut caches = self.caches.lock();
        caches.retain(|_, slot| slot.store.strong_count() > 0);
        let slot = caches
            .entry(store.repo_id().clone())
            .or_insert_with(|| Slot {
                store: Arc::downgrade(store),
                cache: Arc::default(),
            });
        Arc::clone(&slot.cache)
    }
}

impl Cache {
    fn clusters(&mut self, ledger: Ledger, config: &Arc<Config>) -> Result<Arc<[Cluster]>> {
        let snapshot_ids = ledger.snapshot_ids()?;
        let has_same_config = self
            .config
            .as_ref()
            .is_some_and(|known| Arc::ptr_eq(known, config));
        if !has_same_config || self.snapshot_ids != snapshot_ids {
            *self = Self {
                snapshot_ids,
                config: Some(Arc::clone(config)),
                threads: read_threads(ledger, config)?,
                ..Self::default()
            };
        }

        let mut unhandled = Vec::new();
        for (position, thread) in self.threads.iter().enumerate() {
            if unhandled.len() < MAX_THREADS && !is_handled(ledger, thread.thread_id())? {
                unhandled.push(position);
            }
        }
        let dismissals: Vec<Dismissal> = ledger.records()?.into_values().collect();
        if self.unhandled != unhandled || self.dismissals != dismissals {
            let threads: Vec<_> = unhandled
                .iter()
                .map(|position| &self.threads[*position])
                .collect();
            self.clusters = suggestions::clusters(&threads, &dismissals).into();
            self.unhandled = unhandled;
            self.dismissals = dismissals;
        }
        Ok(Arc::clone(&self.clusters))
    }
}

fn read_threads(ledger: Ledger, config: &Config) -> Result<Vec<ThreadQuotes>> {
    let mut threads = Vec::new();
    ledger.for_each_thread(|thread| {
        let stored = ledger.pull_request(thread.pr_number)?;
        let pull_request = stored.as_ref().map(|stored| &stored.pull_request);
        threads.extend(ThreadQuotes::of(&thread, pull_request, config));
        Ok(())
    })?;
    threads.sort_by(|a, b| b.best().score.total_cmp(&a.best().score));
    Ok(threads)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clusters_are_computed_again_only_when_their_inputs_change() {
        let directory = tempfile::tempdir().unwrap();
        let store = Store::open(directory.path(), "repo".parse().unwrap(), |_| Ok(())).unwrap();
        let config = Arc::new(Config::default());
        let mut cache = Cache::default();
        let mut clusters = || {
            store
                .read(|ledger| cache.clusters(ledger, &config))
                .unwrap()
        };

        let before = clusters();
        let dismissal = Dismissal {
            quote: "Never.".to_owned(),
            threads: [].into(),
        };
        store
            .write_ledger(|change| change.put_record("id", &dismissal))
            .unwrap();
        let after = clusters();
        assert!(!Arc::ptr_eq(&before, &after));
        assert!(Arc::ptr_eq(&after, &clusters()));
    }
}
