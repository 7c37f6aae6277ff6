//! One thing that a person can rule on, whatever its kind.

use std::sync::Arc;

use proto::{
    Code, Error, Result,
    calls::{AddKnowledge, Counts, ItemKey, Kind, Patch, Proposal, Row},
    vocabulary::{Category, ProposalStatus, Severity, Status},
};

use super::concerns::{self, Concern};
use crate::{
    extract::suggest::Cluster,
    model::kv::Confirmation,
    repos::{Repo, tree::Tree},
    store::{Catalog, Entry, Ledger},
    suggestions::Suggester,
    text::canonical,
};

pub enum Item {
    Rule(Arc<Entry>),
    Revision(Arc<Entry>, Proposal),
    Recheck(Arc<Entry>, Vec<Concern>),
    Suggestion(Cluster),
}

/// What items are made from, all of one moment.
pub struct Desk<'a> {
    pub repo: &'a Repo,
    pub suggester: &'a Suggester,
    pub catalog: &'a Catalog,
    pub ledger: Ledger<'a>,
    pub tree: Option<&'a Tree>,
}

impl Desk<'_> {
    pub fn find(&self, key: &ItemKey) -> Result<Item> {
        let item = match key {
            ItemKey::Rule(id) => self.catalog.get(id).cloned().map(Item::Rule),
            ItemKey::Revision(id) => self
                .ledger
                .proposal(id)?
                .and_then(|proposal| self.revision(proposal)),
            ItemKey::Recheck(id) => self
                .catalog
                .get(id)
                .map(|entry| self.recheck(entry))
                .transpose()?
                .flatten(),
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

    pub fn revision(&self, proposal: Proposal) -> Option<Item> {
        let entry = self
            .catalog
            .get(&proposal.knowledge_id)
            .filter(|entry| entry.file.status().is_open())?;
        (proposal.status == ProposalStatus::Pending)
            .then(|| Item::Revision(Arc::clone(entry), proposal))
    }

    pub fn recheck(&self, entry: &Arc<Entry>) -> Result<Option<Item>> {
        let mut open = if entry.file.status() == Status::Active {
            concerns::about(entry, self.tree)
        } else {
            Vec::new()
        };
        if !open.is_empty() {
            let Confirmation(seen) = self
                .ledger
                .record(entry.file.id().as_str())?
                .unwrap_or_default();
            open.retain(|concern| !seen.contains(&concern.key()));
        }
        Ok((!open.is_empty()).then(|| Item::Recheck(Arc::clone(entry), open)))
    }
}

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
            Row {
                key,
                stamp,
                kind,
                title: front.rule.to_string(),
                severity: front.severity,
                counts: entry.counts,
                repeats: 0,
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
            Self::Suggestion(cluster) => Row {
                key: ItemKey::Suggestion(cluster.id.clone()),
                stamp: canonical::hex(&(cluster.text(), cluster.detail(), cluster.scope())),
                kind: Kind::Suggestion,
                title: cluster.text().to_owned(),
                severity: Severity::Should,
                counts: Counts {
                    evidence_count: cluster.quotes.len() as u32,
                    ..Counts::default()
                },
                repeats: 0,
            },
        }
    }

    /// The rule as it is, or as accepting a suggestion would write it.
    pub fn current(&self) -> Result<AddKnowledge> {
        let text = |text: &str| {
            if text.trim().is_empty() { " " } else { text }
                .parse()
                .map_err(Error::internal)
        };
        Ok(match self {
            Self::Rule(entry) | Self::Revision(entry, _) | Self::Recheck(entry, _) => {
                let front = entry.file.front().clone();
                let (detail, related_ids) = (
                    text(&entry.file.rule.body)?,
                    front.related_ids.unwrap_or_default(),
                );
                AddKnowledge {
                    rule: front.rule,
                    detail,
                    category: front.category,
                    severity: front.severity,
                    scope: front.scope,
                    related_ids,
                }
            }
            Self::Suggestion(cluster) => AddKnowledge {
                rule: text(cluster.text())?,
                detail: text(&cluster.detail())?,
                category: Category::Other,
                severity: Severity::Should,
                scope: cluster.scope(),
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
