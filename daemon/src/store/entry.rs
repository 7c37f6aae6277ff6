//! One rule of the catalog, and how it is derived from the ledger.

use std::{
    cmp::Reverse,
    sync::{Arc, OnceLock},
};

use proto::{
    Error, Result, Time,
    calls::{Counts, Evidence, Origin},
    ids::ThreadId,
    vocabulary::{EvidenceStatus, Outcome, Source, Status, Tally},
};
use rk_core::{
    export::SharedRule,
    model::{
        convention::GeneralPractice,
        gist::Gist,
        kv::Muted,
        rule::{Rule, RuleFile},
        thread::Thread,
    },
    ranking::{ReadThreads, Request, RuleDoc, RuleInputs, ThreadTerms},
    text::sorted_set,
};

use super::{Ledger, Readers, catches, evidence};

/// Only this many of a rule's newest threads are indexed.
const INDEXED_THREADS: usize = 20;

/// A rule's file with what the ledger adds to it.
#[derive(Debug)]
pub struct Entry {
    pub file: Arc<RuleFile>,
    pub counts: Counts,
    pub outcomes: Tally<Outcome>,
    pub sources: Vec<Source>,
    pub example_url: Option<String>,
    /// Whether all the evidence that it had is withdrawn.
    pub has_lost_its_evidence: bool,
    /// While this is set, `doc` has no triggers.
    pub muted: Option<Muted>,
    /// The rule as ranking sees it.
    pub doc: Arc<RuleDoc>,
    gist: OnceLock<Gist>,
    requests: OnceLock<Arc<[evidence::Request]>>,
}

impl Entry {
    pub(super) fn derive(
        file: &Arc<RuleFile>,
        ledger: Ledger,
        readers: &Arc<Readers>,
    ) -> Result<Self> {
        let front = file.front();
        let mut evidence = ledger.evidence_for(&front.id)?;
        let had_evidence = !evidence.is_empty();
        evidence.retain(|item| item.status == EvidenceStatus::Active);
        let outcomes = ledger.outcomes_of(&front.id)?;
        let muted = catches::muted(ledger, file)?;
        let general_practice = ledger.record::<GeneralPractice>(front.id.as_str())?;

        let reports = |outcome| outcomes.get(&outcome).copied().unwrap_or(0) as u32;
        let counted = evidence.iter().filter(|item| item.eligible_for_count);
        let counts = Counts {
            evidence_count: counted.count() as u32,
            applied_count: reports(Outcome::Applied),
            violation_count: reports(Outcome::Violated),
        };
        let requests = evidence.iter().map(|item| Request {
            pull_request: item.pr_number,
            path: item.path.clone(),
        });
        let doc = RuleDoc::new(RuleInputs {
            id: &front.id,
            rule: &front.rule,
            detail: &file.rule.body,
            category: front.category,
            severity: front.severity,
            scope: &front.scope,
            triggers: if muted.is_some() {
                &[]
            } else {
                &front.triggers
            },
            outcomes: &outcomes,
            evidence_count: counts.evidence_count,
            is_general_practice: general_practice.is_some(),
            requests: requests.collect(),
            read_threads: newest_threads(&evidence, Arc::clone(readers)),
        });
        let sources = evidence.iter().flat_map(|item| &item.sources);
        Ok(Self {
            file: Arc::clone(file),
            counts,
            outcomes,
            sources: sorted_set(sources.copied().collect()),
            example_url: evidence.iter().find_map(|item| item.url.clone()),
            has_lost_its_evidence: had_evidence && evidence.is_empty(),
            muted,
            doc: Arc::new(doc),
            gist: OnceLock::new(),
            requests: OnceLock::new(),
        })
    }

    /// A rule that is in no store, and so has no evidence but what its file says.
    pub(super) fn committed(path: String, shared: SharedRule) -> Result<Self> {
        let draft = shared
            .draft()
            .ok_or_else(|| Error::internal("a rule has no sentence"))?;
        let repo_id = "committed".parse().map_err(Error::internal)?;
        let mut rule = Rule::proposed(shared.id, draft, Origin::manual(), repo_id, &Time::now());
        rule.front.status = Status::Active;
        let front = &rule.front;
        let mut doc = RuleDoc::new(RuleInputs {
            id: &front.id,
            rule: &front.rule,
            detail: &rule.body,
            category: front.category,
            severity: front.severity,
            scope: &front.scope,
            triggers: &front.triggers,
            outcomes: &Tally::new(),
            evidence_count: shared.pull_requests as u32,
            is_general_practice: false,
            requests: Vec::new(),
            read_threads: Box::new(ThreadTerms::default),
        });
        doc.pull_request_count = shared.pull_requests;
        Ok(Self {
            file: Arc::new(RuleFile::unstored(path, rule)),
            counts: Counts::default(),
            outcomes: Tally::new(),
            sources: Vec::new(),
            example_url: shared.links.last().cloned(),
            has_lost_its_evidence: false,
            muted: None,
            doc: Arc::new(doc),
            gist: OnceLock::new(),
            requests: OnceLock::new(),
        })
    }

    /// The threads that ask for the rule. They are read once, since a change to any of them makes a
    /// new entry.
    pub fn requests(&self, ledger: Ledger) -> Result<Arc<[evidence::Request]>> {
        if let Some(known) = self.requests.get() {
            return Ok(Arc::clone(known));
        }
        let read = evidence::requests_for(ledger, self.file.id())?;
        Ok(Arc::clone(self.requests.get_or_init(|| read)))
    }

    pub fn gist(&self) -> &Gist {
        self.gist.get_or_init(|| Gist::of(&self.file.rule.body))
    }
}

fn newest_threads(evidence: &[Evidence], readers: Arc<Readers>) -> ReadThreads {
    // One sync observes many threads at once, so their pull requests tell their age.
    let mut newest: Vec<&Evidence> = evidence.iter().collect();
    newest.sort_by_key(|item| Reverse(item.pr_number));
    newest.truncate(INDEXED_THREADS);
    let ids: Vec<_> = newest.iter().map(|item| item.thread_id.clone()).collect();
    Box::new(move || {
        let terms = readers.read(|ledger| thread_terms(ledger, &ids));
        terms.unwrap_or_else(|error| {
            tracing::warn!("a rule is ranked without its threads: {error}");
            ThreadTerms::default()
        })
    })
}

fn thread_terms(ledger: Ledger, ids: &[ThreadId]) -> Result<ThreadTerms> {
    let mut threads = Vec::new();
    for id in ids {
        threads.extend(ledger.thread(id)?);
    }
    let comments = threads.iter().flat_map(|thread| &thread.comments);
    let shown = comments.filter(|comment| !comment.is_hidden);
    let bodies: Vec<_> = shown.map(|comment| comment.body.as_str()).collect();
    let hunks: Vec<_> = threads.iter().filter_map(Thread::diff_hunk).collect();
    Ok(ThreadTerms::of(&bodies, &hunks))
}
