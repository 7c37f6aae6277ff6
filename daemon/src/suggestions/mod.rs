//! Suggestions: the team's own sentences that sound like conventions, found without a model.

mod cues;
mod lead;

use std::{collections::BTreeSet, sync::Arc};

use parking_lot::Mutex;
use proto::{
    Result,
    calls::{ListSuggestions, Suggestion, Suggestions},
    ids::{Glob, Hex, ThreadId},
    vocabulary::{EvidenceStatus, JobState},
};

pub use self::lead::{Lead, lead};
use crate::{
    model::{config::Config, kv::Dismissal, scope},
    ranking::{Query, TfIdfIndex},
    repos::Repo,
    store::Ledger,
    text::{canonical, terms::TermCounts},
};

const DEFAULT_LIMIT: usize = 20;
const WEAKEST_LEAD: f32 = 1.5;
const MAX_LEADS: usize = 600;
/// Two quotes at least this alike say the same thing.
const SAME_THING: f32 = 0.6;

/// Threads that say the same thing, the best first.
#[derive(Debug, Clone)]
pub struct Cluster {
    pub id: String,
    pub score: f32,
    pub leads: Vec<Lead>,
}

/// The leads of all threads, until a thread or the configuration changes.
#[derive(Default)]
pub struct Cache(Mutex<Option<Cached>>);

struct Cached {
    threads: Hex,
    config: Arc<Config>,
    leads: Arc<Vec<Lead>>,
}

pub fn list(repo: &Repo, input: ListSuggestions) -> Result<Suggestions> {
    let clusters = repo.store.read(|ledger| clusters(repo, ledger))?;
    let best = clusters
        .iter()
        .take(input.limit.map_or(DEFAULT_LIMIT, |limit| limit.as_usize()))
        .map(|cluster| Suggestion {
            id: cluster.id.clone(),
            text: cluster.quote().to_owned(),
            score: (f64::from(cluster.score) * 100.0).round() / 100.0,
            scope: cluster.scope(),
            evidence: cluster
                .leads
                .iter()
                .map(|lead| lead.source.clone())
                .collect(),
        });
    Ok(Suggestions {
        repo: repo.name.clone(),
        suggestions: best.collect(),
    })
}

/// Best first.
pub fn clusters(repo: &Repo, ledger: Ledger) -> Result<Vec<Cluster>> {
    let dismissals: Vec<Dismissal> = ledger.records()?.into_values().collect();
    let (all, mut open) = (all_leads(repo, ledger)?, Vec::new());
    for lead in all.iter() {
        let thread = &lead.source.thread_id;
        if open.len() < MAX_LEADS
            && dismissals
                .iter()
                .all(|dismissal| !dismissal.threads.contains(thread))
            && is_unhandled(ledger, thread)?
        {
            open.push(lead);
        }
    }
    Ok(gather(&open, &dismissals))
}

fn is_unhandled(ledger: Ledger, thread: &ThreadId) -> Result<bool> {
    let has_verdict = ledger.latest_job(thread)?.is_some_and(|job| {
        job.state == JobState::Done || job.skip_reason.is_some() || !job.candidates.is_empty()
    });
    Ok(!has_verdict
        && ledger
            .evidence_from(thread)?
            .iter()
            .all(|evidence| evidence.status != EvidenceStatus::Active))
}

fn all_leads(repo: &Repo, ledger: Ledger) -> Result<Arc<Vec<Lead>>> {
    let (threads, config) = (
        canonical::hex(&ledger.snapshot_ids()?),
        &repo.settings.config,
    );
    let mut cache = repo.store.leads.0.lock();
    if let Some(cached) = cache
        .as_ref()
        .filter(|cached| cached.threads == threads && Arc::ptr_eq(&cached.config, config))
    {
        return Ok(Arc::clone(&cached.leads));
    }
    let mut leads = Vec::new();
    ledger.for_each_thread(|thread| {
        lead(ledger, config, &thread)
            .map(|lead| leads.extend(lead.filter(|lead| lead.score >= WEAKEST_LEAD)))
    })?;
    leads.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(Arc::clone(
        &cache
            .insert(Cached {
                threads,
                config: Arc::clone(config),
                leads: Arc::new(leads),
            })
            .leads,
    ))
}

fn gather(leads: &[&Lead], dismissals: &[Dismissal]) -> Vec<Cluster> {
    let bags: Vec<TermCounts> = leads
        .iter()
        .map(|lead| TermCounts::of([lead.quote.as_str()]))
        .collect();
    let index = TfIdfIndex::new(&bags.iter().collect::<Vec<_>>());
    let mut is_taken = vec![false; leads.len()];
    let mut take_alike = |bag: &TermCounts, own: Option<usize>| -> Vec<Lead> {
        let likenesses = index
            .similarities(&Query::from(bag))
            .into_iter()
            .enumerate();
        let alike = likenesses.filter(|(at, likeness)| *likeness >= SAME_THING || Some(*at) == own);
        match own.is_some_and(|own| is_taken[own]) {
            true => Vec::new(),
            false => alike
                .filter(|(at, _)| !std::mem::replace(&mut is_taken[*at], true))
                .map(|(at, _)| leads[at].clone())
                .collect(),
        }
    };
    dismissals.iter().for_each(|dismissal| {
        drop(take_alike(
            &TermCounts::of([dismissal.quote.as_str()]),
            None,
        ))
    });
    let mut clusters: Vec<_> = bags
        .iter()
        .enumerate()
        .filter_map(|(at, bag)| Cluster::of(take_alike(bag, Some(at))))
        .collect();
    clusters.sort_by(|a, b| b.score.total_cmp(&a.score));
    clusters
}

impl Cluster {
    fn of(leads: Vec<Lead>) -> Option<Self> {
        let best = leads.first()?;
        let pull_requests = leads
            .iter()
            .map(|lead| lead.source.pr_number)
            .collect::<BTreeSet<_>>()
            .len();
        let id = format!(
            "sug_{}",
            &proto::sha256_hex(best.source.thread_id.as_str())[..20]
        );
        Some(Self {
            id,
            score: best.score + (pull_requests as f32).ln().min(2.0),
            leads,
        })
    }

    pub fn quote(&self) -> &str {
        &self.leads[0].quote
    }

    pub fn scope(&self) -> Vec<Glob> {
        match self
            .leads
            .iter()
            .map(|lead| lead.path.as_deref())
            .collect::<Option<Vec<_>>>()
            .as_deref()
        {
            // Said of a whole pull request even once, it is about no file in particular.
            None => Vec::new(),
            // One remark tells the kind of file, but not that the convention ends at its folder.
            Some([only]) => scope::around(&[only.rsplit('/').next().unwrap_or(only)]),
            Some(paths) => scope::around(paths),
        }
    }
}
