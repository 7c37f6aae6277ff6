//! One thing that a person can judge, whatever its kind.

use std::{collections::BTreeSet, sync::Arc};

use proto::{
    Code, Error, Result,
    calls::{Counts, ItemKey, Kind, Patch, Proposal, Row, RuleDraft},
    ids::KnowledgeId,
    vocabulary::{Category, ProposalStatus, Severity, Status},
};
use rk_core::{
    learning::suggestions::Cluster,
    model::{kv::Confirmation, thread::Thread},
    text::canonical,
};

use super::{
    concerns::{self, Concern},
    places, view,
};
use crate::{
    learning::suggestions::Suggester,
    repos::{Repo, tree::Tree},
    store::{Catalog, Entry, Ledger, evidence},
};

pub enum Item {
    Rule(Arc<Entry>),
    Revision(Arc<Entry>, Proposal),
    Recheck(Arc<Entry>, Vec<Concern>),
    Suggestion(Cluster),
}

/// What items are made from, all read at one moment.
pub struct InboxSnapshot<'a> {
    pub repo: &'a Repo,
    pub suggester: &'a Suggester,
    pub catalog: &'a Catalog,
    pub ledger: Ledger<'a>,
    pub tree: Option<&'a Tree>,
}

impl InboxSnapshot<'_> {
    pub fn read<T>(
        repo: &Repo,
        suggester: &Suggester,
        tree: Option<&Tree>,
        work: impl FnOnce(&InboxSnapshot) -> Result<T>,
    ) -> Result<T> {
        let catalog = repo.store.catalog();
        repo.store.read(|ledger| {
            work(&InboxSnapshot {
                repo,
                suggester,
                catalog: &catalog,
                ledger,
                tree,
            })
        })
    }

    pub fn find(&self, key: &ItemKey) -> Result<Item> {
        let entry = |id: &KnowledgeId| {
            self.catalog
                .get(id)
                .ok_or_else(|| self.catalog.not_found(id))
        };
        let item = match key {
            ItemKey::Rule(id) => Some(Item::Rule(Arc::clone(entry(id)?))),
            ItemKey::Revision(id) => {
                let proposal = self
                    .ledger
                    .proposal(id)?
                    .ok_or_else(|| view::no_proposal(id))?;
                if proposal.status != ProposalStatus::Pending {
                    return Err(Code::RevisionProposalNotPending
                        .because(format!("{id} is already {}", proposal.status))
                        .hint("`repo-knowledge list` shows the pending ones."));
                }
                let rule = entry(&proposal.knowledge_id)?;
                let closed = Error::wrong_status(rule.file.id(), rule.file.status());
                Some(self.revision(proposal).ok_or(closed)?)
            }
            ItemKey::Recheck(id) => self.recheck(entry(id)?)?,
            ItemKey::Suggestion(id) => self
                .suggester
                .clusters(self.repo, self.ledger)?
                .iter()
                .find(|cluster| cluster.id == *id)
                .cloned()
                .map(Item::Suggestion),
        };
        item.ok_or_else(changed)
    }

    /// The item's row, with how many pull requests were asked for it and where.
    pub fn row(&self, item: &Item) -> Result<Row> {
        let requests: Vec<(u32, Option<String>)> = match item {
            Item::Suggestion(cluster) => cluster
                .quotes
                .iter()
                .map(|quote| (quote.source.pr_number, quote.path.clone()))
                .collect(),
            Item::Rule(entry) | Item::Revision(entry, _) | Item::Recheck(entry, _) => {
                evidence::active_for(self.ledger, entry.file.id())?
                    .into_iter()
                    .map(|evidence| (evidence.pr_number, evidence.path))
                    .collect()
            }
        };
        let numbers: BTreeSet<u32> = requests.iter().map(|(number, _)| *number).collect();
        Ok(Row {
            pull_requests: numbers.len() as u32,
            newest_pull_request: numbers.last().copied(),
            asked_in: places::of(requests.iter().filter_map(|(_, path)| path.as_deref())),
            ..item.row()
        })
    }

    /// The stored threads that ask for the item.
    pub fn threads_of(&self, item: &Item) -> Result<Vec<Thread>> {
        let mut threads = Vec::new();
        match item {
            Item::Suggestion(cluster) => {
                for quote in &cluster.quotes {
                    threads.extend(self.ledger.thread(&quote.source.thread_id)?);
                }
            }
            Item::Rule(entry) | Item::Revision(entry, _) | Item::Recheck(entry, _) => {
                for evidence in evidence::active_for(self.ledger, entry.file.id())? {
                    threads.extend(self.ledger.thread(&evidence.thread_id)?);
                }
            }
        }
        Ok(threads)
    }

    /// Returns the item for a proposal that is pending and whose rule is still open.
    pub fn revision(&self, proposal: Proposal) -> Option<Item> {
        let entry = self.catalog.get(&proposal.knowledge_id)?;
        if proposal.status != ProposalStatus::Pending || !entry.file.status().is_open() {
            return None;
        }
        Some(Item::Revision(Arc::clone(entry), proposal))
    }

    /// Returns the item for an active rule with concerns that no person has seen yet.
    pub fn recheck(&self, entry: &Arc<Entry>) -> Result<Option<Item>> {
        if entry.file.status() != Status::Active {
            return Ok(None);
        }
        let mut open = concerns::about(entry, self.tree);
        if !open.is_empty() {
            let Confirmation(seen) = self
                .ledger
                .record(entry.file.id().as_str())?
                .unwrap_or_default();
            open.retain(|concern| !seen.contains(&concern.key()));
        }
        if open.is_empty() {
            return Ok(None);
        }
        Ok(Some(Item::Recheck(Arc::clone(entry), open)))
    }
}

/// The error for a judgement of something that is no longer as it was shown.
pub fn changed() -> Error {
    Code::ReviewItemChanged
        .because("the item changed since it was shown, and nothing was written")
        .hint("Look at it again.")
}

impl Item {
    pub fn entry(&self) -> Option<&Arc<Entry>> {
        match self {
            Self::Rule(entry) | Self::Revision(entry, _) | Self::Recheck(entry, _) => Some(entry),
            Self::Suggestion(_) => None,
        }
    }

    pub fn row(&self) -> Row {
        let of_rule = |entry: &Entry, key, kind, stamp| {
            let front = entry.file.front();
            let change = self.change().unwrap_or_default();
            Row {
                key,
                stamp,
                kind,
                title: front.rule.to_string(),
                new_title: change.rule.map(|rule| rule.to_string()),
                scope: change.scope.unwrap_or_else(|| front.scope.clone()),
                evidence: Vec::new(),
                severity: front.severity,
                counts: entry.counts,
                pull_requests: 0,
                newest_pull_request: None,
                asked_in: Vec::new(),
                repeats: 0,
                stated_in: None,
                imported_from: front.imported_from(),
            }
        };
        match self {
            Self::Rule(entry) => of_rule(
                entry,
                ItemKey::Rule(entry.file.id().clone()),
                entry.file.status().into(),
                entry.file.etag.clone(),
            ),
            Self::Revision(entry, proposal) => of_rule(
                entry,
                ItemKey::Revision(proposal.proposal_id.clone()),
                Kind::Revision,
                canonical::hex(&(&entry.file.etag, proposal)),
            ),
            Self::Recheck(entry, open) => of_rule(
                entry,
                ItemKey::Recheck(entry.file.id().clone()),
                Kind::Recheck,
                canonical::hex(&(&entry.file.etag, open)),
            ),
            Self::Suggestion(cluster) => {
                let scope = cluster.scope();
                Row {
                    key: ItemKey::Suggestion(cluster.id.clone()),
                    stamp: canonical::hex(&(cluster.text(), cluster.detail(), &scope)),
                    kind: Kind::Suggestion,
                    title: cluster.text().to_owned(),
                    new_title: None,
                    scope,
                    evidence: cluster
                        .quotes
                        .iter()
                        .map(|quote| quote.source.clone())
                        .collect(),
                    severity: Severity::Should,
                    counts: Counts {
                        evidence_count: cluster.quotes.len() as u32,
                        ..Counts::default()
                    },
                    pull_requests: cluster.pull_request_count() as u32,
                    newest_pull_request: None,
                    asked_in: Vec::new(),
                    repeats: 0,
                    stated_in: None,
                    imported_from: None,
                }
            }
        }
    }

    /// The rule as it is, or as accepting a suggestion would write it.
    pub fn draft(&self) -> Result<RuleDraft> {
        Ok(match self {
            Self::Rule(entry) | Self::Revision(entry, _) | Self::Recheck(entry, _) => {
                let front = entry.file.front().clone();
                RuleDraft {
                    rule: front.rule,
                    detail: entry.file.rule.body.clone(),
                    category: front.category,
                    severity: front.severity,
                    scope: front.scope,
                    triggers: front.triggers,
                    related_ids: front.related_ids.unwrap_or_default(),
                }
            }
            Self::Suggestion(cluster) => RuleDraft {
                rule: cluster.text().parse().map_err(Error::internal)?,
                detail: cluster.detail(),
                category: Category::Other,
                severity: Severity::Should,
                scope: cluster.scope(),
                triggers: Vec::new(),
                related_ids: Vec::new(),
            },
        })
    }

    /// What approving would change in the rule.
    pub fn change(&self) -> Option<Patch> {
        match self {
            Self::Revision(_, proposal) => Some(proposal.patch.clone()),
            Self::Recheck(_, open) => open.iter().find_map(|concern| match concern {
                Concern::FilesMoved(scope) => Some(Patch {
                    scope: Some(scope.clone()),
                    ..Patch::default()
                }),
                _ => None,
            }),
            Self::Rule(_) | Self::Suggestion(_) => None,
        }
    }
}
