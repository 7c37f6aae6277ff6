//! One thing that a person can judge, whatever its kind.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use proto::{
    Code, Error, Result,
    calls::{Doubt, ItemKey, Kind, Patch, Proposal, Row, RuleDraft, Seen, StatedIn},
    ids::{KnowledgeId, ProposalId},
    vocabulary::{Category, ProposalStatus, Severity, Status},
};
use rk_core::{
    learning::suggestions::Cluster,
    model::{
        example,
        kv::{AskedAgain, Confirmation},
    },
    text::canonical,
};

use super::{
    Snapshot, approval,
    concerns::{self, Concern},
};
use crate::store::{Entry, evidence::Request};

/// This many of its threads are enough to say which files a candidate is about.
const MAX_PATHS: usize = 10;

pub enum Item {
    Rule(Arc<Entry>),
    Revision(Arc<Entry>, Proposal),
    /// A rule with concerns that no person has seen yet. If it is active, this is its recheck.
    Doubted(Arc<Entry>, Vec<Concern>),
    Suggestion(Cluster),
}

impl Snapshot<'_> {
    pub fn find(&self, key: &ItemKey) -> Result<Item> {
        let entry = |id: &KnowledgeId| {
            self.catalog
                .get(id)
                .ok_or_else(|| self.catalog.not_found(id))
        };
        let item = match key {
            ItemKey::Rule(id) => Some(self.rule(entry(id)?)?),
            ItemKey::Revision(id) => {
                let proposal = self.ledger.proposal(id)?.ok_or_else(|| no_proposal(id))?;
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
                .clusters()?
                .iter()
                .find(|cluster| cluster.id == *id)
                .cloned()
                .map(Item::Suggestion),
        };
        item.ok_or_else(changed)
    }

    pub fn clusters(&self) -> Result<Arc<[Cluster]>> {
        self.reviewer.suggester.for_inbox(self.repo, self.ledger)
    }

    /// The threads that ask for the item.
    pub fn requests(&self, item: &Item) -> Result<Arc<[Request]>> {
        let cluster = match item {
            Item::Rule(entry) | Item::Revision(entry, _) | Item::Doubted(entry, _) => {
                return entry.requests(self.ledger);
            }
            Item::Suggestion(cluster) => cluster,
        };
        let mut requests = Vec::new();
        for quote in &cluster.quotes {
            let written = self.ledger.thread_date(&quote.source.thread_id)?;
            requests.extend(written.map(|at| Request {
                source: quote.source.clone(),
                path: quote.path.clone(),
                at,
            }));
        }
        Ok(requests.into())
    }

    /// The item's row, which still lacks its `evidence`.
    pub fn row(&self, item: &Item) -> Result<Row> {
        let requests = self.requests(item)?;
        let numbers: BTreeSet<_> = requests.iter().map(|it| it.source.pr_number).collect();
        let paths = requests.iter().filter_map(|it| it.path.as_deref());
        let dates = || requests.iter().map(|request| &request.at);
        let period = dates().min().zip(dates().max());
        let Seen { key, stamp } = item.seen();
        let current = item.draft()?;
        let (reason, example) = example::split(&current.detail);
        let reason_and_example = example.map(|example| (reason.to_owned(), example));
        let mut row = Row {
            key,
            stamp,
            kind: item.kind(),
            current,
            reason_and_example,
            change: item.change(),
            score: 0.0,
            evidence: Vec::new(),
            pull_requests: numbers.len() as u32,
            asked: period.map(|(first, last)| first.clone()..=last.clone()),
            asked_in: places(paths.clone()),
            repeats: 0,
            asked_again: Vec::new(),
            stated_in: None,
            imported_from: None,
            doubts: Vec::new(),
        };
        match item {
            Item::Rule(entry) | Item::Revision(entry, _) | Item::Doubted(entry, _) => {
                row.repeats = approval::repeats(self.ledger, entry)?;
                row.imported_from = entry.file.front().imported_from();
                let AskedAgain(again) = self
                    .ledger
                    .record(entry.file.id().as_str())?
                    .unwrap_or_default();
                row.asked_again = again.into_iter().map(|wording| wording.rule).collect();
            }
            Item::Suggestion(cluster) => row.score = cluster.score.into(),
        }
        if let Item::Doubted(_, concerns) = item
            && row.kind == Kind::Candidate
        {
            row.doubts
                .extend(concerns.iter().map(|concern| match concern {
                    Concern::InstructionGone(_) => Doubt::InstructionChanged,
                    _ => Doubt::DroppedCode,
                }));
            row.doubts.dedup();
        }
        row.stated_in = self.stated_in(&row, paths);
        Ok(row)
    }

    /// Where the team's instruction files say already what a candidate says.
    fn stated_in<'a>(&self, row: &Row, paths: impl Iterator<Item = &'a str>) -> Option<StatedIn> {
        // That an imported proposal stands in its file is news only once reviewers ask for it
        // anyway. The threads that an export brought along are no such news.
        let is_only_imported = row
            .imported_from
            .as_ref()
            .is_some_and(|source| row.pull_requests == 0 || !source.evidence_links.is_empty());
        if is_only_imported || !matches!(row.kind, Kind::Candidate | Kind::Suggestion) {
            return None;
        }
        let paths: Vec<_> = paths.take(MAX_PATHS).map(str::to_owned).collect();
        let statement = self
            .checkout
            .statements
            .stating(&row.current.rule, &paths)?;
        Some(StatedIn {
            place: statement.place(),
            text: statement.instruction.rule(),
            still_asked: row.pull_requests,
        })
    }

    /// Returns the item for a proposal that is pending and whose rule is still open.
    pub fn revision(&self, proposal: Proposal) -> Option<Item> {
        let entry = self.catalog.get(&proposal.knowledge_id)?;
        if proposal.status != ProposalStatus::Pending || !entry.file.status().is_open() {
            return None;
        }
        Some(Item::Revision(Arc::clone(entry), proposal))
    }

    /// The item that stands for the rule's own file.
    pub fn rule(&self, entry: &Arc<Entry>) -> Result<Item> {
        let mut doubted = None;
        if entry.file.status().awaits_review() {
            doubted = self.doubted(entry, concerns::about_code(self.ledger, entry)?)?;
        }
        Ok(doubted.unwrap_or_else(|| Item::Rule(Arc::clone(entry))))
    }

    pub fn recheck(&self, entry: &Arc<Entry>) -> Result<Option<Item>> {
        if entry.file.status() != Status::Active {
            return Ok(None);
        }
        let tree = self.checkout.tree.as_deref();
        self.doubted(entry, concerns::about(self.ledger, entry, tree)?)
    }

    fn doubted(&self, entry: &Arc<Entry>, mut open: Vec<Concern>) -> Result<Option<Item>> {
        if !open.is_empty() {
            let confirmed = self.ledger.record(entry.file.id().as_str())?;
            let Confirmation(seen) = confirmed.unwrap_or_default();
            open.retain(|concern| !seen.contains(&concern.key()));
        }
        Ok((!open.is_empty()).then(|| Item::Doubted(Arc::clone(entry), open)))
    }
}

/// The error for a judgement of something that is no longer as it was shown.
pub fn changed() -> Error {
    Code::ReviewItemChanged
        .because("the item changed since it was shown, and nothing was written")
        .hint("Look at it again.")
}

pub fn no_proposal(id: &ProposalId) -> Error {
    Code::RevisionProposalNotFound
        .because(format!("there is no proposal {id}"))
        .hint("`repo-knowledge list` shows the pending ones.")
}

impl Item {
    pub fn entry(&self) -> Option<&Arc<Entry>> {
        match self {
            Self::Rule(entry) | Self::Revision(entry, _) | Self::Doubted(entry, _) => Some(entry),
            Self::Suggestion(_) => None,
        }
    }

    fn kind(&self) -> Kind {
        match self {
            Self::Doubted(entry, _) if entry.file.status() == Status::Active => Kind::Recheck,
            Self::Rule(entry) | Self::Doubted(entry, _) => entry.file.status().into(),
            Self::Revision(..) => Kind::Revision,
            Self::Suggestion(_) => Kind::Suggestion,
        }
    }

    /// The item's key, with the hash of all that a judgement of it rests on.
    pub fn seen(&self) -> Seen {
        let (key, stamp) = match self {
            Self::Rule(entry) => (
                ItemKey::Rule(entry.file.id().clone()),
                entry.file.etag.clone(),
            ),
            Self::Revision(entry, proposal) => (
                ItemKey::Revision(proposal.proposal_id.clone()),
                canonical::hex(&(&entry.file.etag, proposal)),
            ),
            Self::Doubted(entry, open) => (
                match self.kind() {
                    Kind::Recheck => ItemKey::Recheck(entry.file.id().clone()),
                    _ => ItemKey::Rule(entry.file.id().clone()),
                },
                canonical::hex(&(&entry.file.etag, open)),
            ),
            Self::Suggestion(cluster) => (
                ItemKey::Suggestion(cluster.id.clone()),
                canonical::hex(&(cluster.text(), cluster.detail(), cluster.scope())),
            ),
        };
        Seen { key, stamp }
    }

    /// The rule as it is, or as accepting a suggestion would write it.
    pub fn draft(&self) -> Result<RuleDraft> {
        Ok(match self {
            Self::Rule(entry) | Self::Revision(entry, _) | Self::Doubted(entry, _) => {
                let front = entry.file.front();
                RuleDraft {
                    rule: front.rule.clone(),
                    detail: entry.file.rule.body.clone(),
                    category: front.category,
                    severity: front.severity,
                    scope: front.scope.clone(),
                    triggers: front.triggers.clone(),
                    related_ids: front.related_ids.clone().unwrap_or_default(),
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
            Self::Doubted(_, open) => open.iter().find_map(|concern| match concern {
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

/// For each top folder, the file or the deepest folder that holds all of its `paths`. A folder ends
/// in a slash, and the place with most paths comes first.
fn places<'a>(paths: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut by_top_folder: BTreeMap<&str, (&str, usize)> = BTreeMap::new();
    for path in paths {
        let top_folder = path.split('/').next().unwrap_or(path);
        let (place, count) = by_top_folder.entry(top_folder).or_insert((path, 0));
        *place = common_start(place, path);
        *count += 1;
    }
    let mut places: Vec<_> = by_top_folder.into_values().collect();
    places.sort_by_key(|(_, count)| Reverse(*count));
    places
        .into_iter()
        .map(|(place, _)| place.to_owned())
        .collect()
}

/// The leading parts of `place` that `path` has too.
fn common_start<'a>(place: &'a str, path: &str) -> &'a str {
    let length = place
        .split_inclusive('/')
        .zip(path.split_inclusive('/'))
        .take_while(|(ours, theirs)| ours == theirs)
        .map(|(part, _)| part.len())
        .sum();
    &place[..length]
}

#[cfg(test)]
mod tests {
    #[test]
    fn paths_are_summed_up_by_their_top_folder() {
        for (paths, expected) in [
            ("", ""),
            ("src/a.rs src/a.rs", "src/a.rs"),
            ("src/db/a.rs src/db/pool/b.rs", "src/db/"),
            ("src/db/a.rs src/dbx/a.rs", "src/"),
            ("README.md web/a.ts web/b.ts", "web/ README.md"),
        ] {
            assert_eq!(super::places(paths.split_whitespace()).join(" "), expected);
        }
    }
}
