//! What the report needs from one state of the ledger.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use proto::{
    Result, Time,
    calls::{Advice, CodeCount, Symptom},
    ids::{KnowledgeId, ThreadId},
    vocabulary::Status,
};
use rk_core::{
    model::{
        config::Config,
        kv::{Catch, RuleDeliveries},
        rule::RuleFile,
        sync_record::SyncRecord,
        thread::Thread,
    },
    report::{DatedThread, Reviews},
};

use crate::{
    inbox::{approval, usage},
    repos::Repo,
    store::{Catalog, Ledger},
};

pub struct Records {
    pub reviews: Reviews,
    /// The active and the proposed rules.
    pub rules: Vec<RuleRecord>,
    /// The findings in work in hand, by their keys.
    pub catches: Vec<(String, Catch)>,
    /// When the stored history begins, if the user has limited it.
    pub synced_from: Option<Time>,
}

pub struct RuleRecord {
    pub file: Arc<RuleFile>,
    /// The threads that ask for it.
    pub threads: Vec<ThreadId>,
    /// A proposed rule has none.
    pub active_since: Option<Time>,
    pub deliveries: u64,
    pub lines_caught: u64,
    /// The code that it names and that the default branch no longer has.
    pub names_gone: Vec<String>,
}

impl RuleRecord {
    pub fn sentence(&self) -> &str {
        &self.file.front().rule
    }

    pub fn advice(&self, symptom: Symptom) -> Advice {
        Advice {
            id: self.file.id().clone(),
            rule: self.sentence().to_owned(),
            symptom,
        }
    }
}

impl Records {
    pub fn read(repo: &Repo) -> Result<Self> {
        let catalog = repo.store.catalog();
        repo.store.read(|ledger| {
            let mut catches = Vec::from_iter(ledger.records::<Catch>()?);
            catches.retain(|(_, catch)| !catch.is_audit);
            let rules = rules(&catalog, ledger, &catches)?;
            let cited: HashSet<&ThreadId> = rules.iter().flat_map(|rule| &rule.threads).collect();
            let unread = ledger.unread_threads()?;
            let authors = ledger.pull_request_authors()?;

            let mut threads = Vec::new();
            ledger.for_each_thread(|thread| {
                let author = authors.get(&thread.pr_number);
                if cited.contains(&thread.id) || has_a_reviewer(&thread, author, repo.config()) {
                    threads.extend(DatedThread::of(&thread, unread.contains(&thread.id)));
                }
                Ok(())
            })?;
            Ok(Self {
                reviews: Reviews::new(threads),
                rules,
                catches,
                synced_from: ledger.singleton::<SyncRecord>()?.floor,
            })
        })
    }
}

/// Whether somebody whom the user learns from wrote in it, other than the pull request's author.
fn has_a_reviewer(thread: &Thread, author: Option<&String>, config: &Config) -> bool {
    let comments = thread.eligible_comments(config);
    let mut logins = comments.iter().map(|comment| comment.actor.login.as_ref());
    logins.any(|login| author.is_none() || login != author)
}

fn rules(
    catalog: &Catalog,
    ledger: Ledger,
    catches: &[(String, Catch)],
) -> Result<Vec<RuleRecord>> {
    let recorded = ledger.records::<RuleDeliveries>()?;
    let mut caught: HashMap<&KnowledgeId, u64> = HashMap::new();
    for (_, catch) in catches {
        if let Some(rule) = catch.rule.as_ref().filter(|_| !catch.is_dismissed) {
            *caught.entry(rule).or_default() += 1;
        }
    }

    let mut rules = Vec::new();
    for entry in catalog.entries() {
        let id = entry.file.id();
        let active_since = match entry.file.status() {
            Status::Active => Some(approval::active_since(ledger, entry)?),
            Status::Proposed => None,
            Status::Stale | Status::Deprecated | Status::Rejected => continue,
        };
        let requests = entry.requests(ledger)?;
        let gone = usage::of(ledger, entry)?
            .into_iter()
            .filter(CodeCount::is_gone);
        rules.push(RuleRecord {
            file: Arc::clone(&entry.file),
            threads: requests
                .iter()
                .map(|it| it.source.thread_id.clone())
                .collect(),
            active_since,
            deliveries: recorded.get(id.as_str()).map_or(0, |record| record.count),
            lines_caught: caught.get(id).copied().unwrap_or(0),
            names_gone: gone.map(|count| count.code).collect(),
        });
    }
    Ok(rules)
}
