//! What waits for a person, best first, and all that helps to judge one item.

use std::{cmp::Reverse, sync::Arc, time::Duration};

use proto::{
    Result,
    calls::{
        AwaitChange, Coverage, GetInbox, Inbox, ItemView, Kind, Relative, Row, ShowItem, Target,
        ThreadView, Version,
    },
    ids::KnowledgeId,
    vocabulary::{EvidenceStatus, Status},
};

use super::{
    Reviewer,
    item::{InboxSnapshot, Item},
    view,
};
use crate::{
    distill::similar,
    model::{kv::Contradiction, rule::RuleDraft, scope},
    os::blocking,
    repos::{Repo, Repos},
    store::{Entry, Ledger},
    text::terms::TermCounts,
};

const LONG_POLL: Duration = Duration::from_secs(20);
const MAX_RELATIVES: usize = 5;
const MAX_THREADS: usize = 10;
/// Higher than for a model, since a person reads every line.
const WORTH_SHOWING: f32 = 0.18;

pub async fn inbox(reviewer: Arc<Reviewer>, target: Target, _: GetInbox) -> Result<Inbox> {
    let repo = reviewer.repos.find(target).await?;
    let version = version_of(&repo);
    with_snapshot(&reviewer, repo, move |snapshot| {
        let mut waiting: Vec<Row> = Vec::new();
        let mut rules = Vec::new();
        for entry in snapshot.catalog.entries() {
            let row = Item::Rule(Arc::clone(entry)).row();
            waiting.extend(entry.file.status().awaits_review().then(|| row.clone()));
            waiting.extend(snapshot.recheck(entry)?.as_ref().map(Item::row));
            rules.push(Row {
                repeats: repeats(snapshot.ledger, entry)?,
                ..row
            });
        }
        waiting.extend(
            snapshot
                .ledger
                .pending_proposals()?
                .into_iter()
                .filter_map(|proposal| snapshot.revision(proposal))
                .map(|item| item.row()),
        );
        // What is served and may be wrong comes first, then what most threads have asked for.
        waiting.sort_by_key(|row| {
            (
                row.kind != Kind::Recheck,
                row.kind == Kind::Stale,
                Reverse(row.counts.evidence_count),
                row.severity,
            )
        });
        waiting.extend(
            snapshot
                .suggester
                .clusters(snapshot.repo, snapshot.ledger)?
                .iter()
                .cloned()
                .map(|cluster| Item::Suggestion(cluster).row()),
        );
        rules.sort_by_key(|row| {
            (
                row.kind != Kind::Active,
                row.kind,
                Reverse(row.repeats),
                row.severity,
            )
        });
        Ok(Inbox {
            repo: snapshot.repo.name.clone(),
            version,
            waiting,
            rules,
        })
    })
    .await
}

pub async fn show(
    reviewer: Arc<Reviewer>,
    target: Target,
    ShowItem(key): ShowItem,
) -> Result<ItemView> {
    with_snapshot(
        &reviewer,
        reviewer.repos.find(target).await?,
        move |snapshot| {
            let item = snapshot.find(&key)?;
            let (current, change, threads) =
                (item.draft()?, item.change(), threads(snapshot, &item)?);
            let scope = change
                .as_ref()
                .and_then(|patch| patch.scope.as_ref())
                .unwrap_or(&current.scope);
            let own = item.entry();
            let relatives = relatives(snapshot, own.map(|entry| entry.file.id()), &current)?;

            let mut warnings = if let Item::Recheck(_, open) = &item {
                open.iter().map(|concern| concern.describe()).collect()
            } else {
                Vec::new()
            };
            let row = Row {
                repeats: own.map_or(Ok(0), |entry| repeats(snapshot.ledger, entry))?,
                ..item.row()
            };
            let matcher = scope::Matcher::new(scope);
            let missed = threads
                .iter()
                .filter_map(|thread| thread.path.as_ref())
                .find(|path| row.kind == Kind::Candidate && !matcher.covers(path));
            warnings
                .extend(missed.map(|path| format!("Its scope misses {path}, where it was said.")));
            warnings.extend((row.kind == Kind::Stale).then(|| {
                "The review comments behind it are gone, so it is not served.".to_owned()
            }));
            warnings.extend((row.repeats > 0).then(|| {
                format!(
                    "Reviewers asked for it in {} more threads after it was approved.",
                    row.repeats
                )
            }));
            let coverage = snapshot.tree.map(|tree| Coverage {
                matching: tree.count_in(scope),
                files: tree.files.len(),
            });
            if row.kind != Kind::Recheck && coverage.is_some_and(|coverage| coverage.matching == 0)
            {
                warnings.push("Its scope covers no file of the checkout.".to_owned());
            }
            Ok(ItemView {
                coverage,
                outcomes: own.map(|entry| entry.outcomes.clone()).unwrap_or_default(),
                history: own
                    .map(|entry| snapshot.ledger.history(entry.file.id()))
                    .transpose()?
                    .unwrap_or_default(),
                row,
                current: current.into(),
                change,
                warnings,
                threads,
                relatives,
            })
        },
    )
    .await
}

pub async fn await_change(
    repos: Arc<Repos>,
    target: Target,
    AwaitChange(seen): AwaitChange,
) -> Result<Version> {
    let repo = repos.find(target).await?;
    let mut changes = repo.store.version();
    if version_of(&repo) == seen {
        let _ = tokio::time::timeout(LONG_POLL, changes.changed()).await;
    }
    Ok(version_of(&repo))
}

fn version_of(repo: &Repo) -> Version {
    Version {
        daemon: std::process::id(),
        changes: *repo.store.version().borrow(),
    }
}

async fn with_snapshot<T: Send + 'static>(
    reviewer: &Reviewer,
    repo: Repo,
    work: impl FnOnce(&InboxSnapshot) -> Result<T> + Send + 'static,
) -> Result<T> {
    let tree = reviewer.repos.trees.of(&repo).await;
    let suggester = Arc::clone(&reviewer.suggester);
    blocking(move || InboxSnapshot::read(&repo, &suggester, tree.as_deref(), work)).await
}

/// Threads that began after the rule became active: a sign that it does not reach whoever writes the code.
fn repeats(ledger: Ledger, entry: &Entry) -> Result<u32> {
    if entry.file.status() != Status::Active || entry.counts.evidence_count == 0 {
        return Ok(0);
    }
    let first_active = ledger
        .history(entry.file.id())?
        .into_iter()
        .rev()
        .find(|version| version.status == Status::Active);
    let updated = &entry.file.front().updated_at;
    // An adopted rule was approved before its history begins.
    let since = first_active.map_or(updated.clone(), |version| {
        if version.action == proto::calls::Action::Found {
            updated.clone()
        } else {
            version.at
        }
    });
    let mut count = 0;
    for evidence in ledger
        .evidence_for(entry.file.id())?
        .iter()
        .filter(|evidence| {
            evidence.status == EvidenceStatus::Active && evidence.observed_at > since
        })
    {
        let began = ledger
            .thread(&evidence.thread_id)?
            .and_then(|thread| thread.comments.into_iter().next())
            .map(|first| first.created_at);
        count += u32::from(began.is_some_and(|began| began > since));
    }
    Ok(count)
}

fn threads(snapshot: &InboxSnapshot, item: &Item) -> Result<Vec<ThreadView>> {
    match item {
        Item::Rule(entry) | Item::Revision(entry, _) | Item::Recheck(entry, _) => {
            view::evidence_threads(snapshot.ledger, snapshot.repo.config(), entry.file.id())
        }
        Item::Suggestion(cluster) => {
            let views = cluster.quotes.iter().take(MAX_THREADS).map(|quote| {
                let thread = snapshot.ledger.thread(&quote.source.thread_id)?;
                Ok(thread.map(|thread| {
                    view::thread_view(
                        &thread,
                        snapshot.repo.config(),
                        std::slice::from_ref(&quote.comment_id),
                    )
                }))
            });
            views.filter_map(Result::transpose).collect()
        }
    }
}

/// What it contradicts, what it names as related, and what resembles it.
fn relatives(
    snapshot: &InboxSnapshot,
    own: Option<&KnowledgeId>,
    rule: &RuleDraft,
) -> Result<Vec<Relative>> {
    let opposed = own
        .map(|id| snapshot.ledger.record::<Contradiction>(id.as_str()))
        .transpose()?
        .flatten()
        .map(|note| note.rule);
    let text = TermCounts::of_rule(&rule.rule, if own.is_some() { &rule.detail } else { "" });
    let alike = similar::rules(snapshot.catalog, &text)
        .into_iter()
        .filter(|(_, likeness)| *likeness >= WORTH_SHOWING)
        .map(|(entry, _)| entry.file.id());
    let mut relatives: Vec<Relative> = Vec::new();
    for entry in opposed
        .iter()
        .chain(&rule.related_ids)
        .chain(alike)
        .filter(|id| Some(*id) != own)
        .filter_map(|id| snapshot.catalog.get(id))
    {
        let front = entry.file.front();
        if relatives.len() < MAX_RELATIVES
            && relatives.iter().all(|relative| relative.id != front.id)
        {
            relatives.push(Relative {
                id: front.id.clone(),
                rule: front.rule.to_string(),
                status: front.status,
                contradicts: opposed.as_ref() == Some(&front.id),
            });
        }
    }
    Ok(relatives)
}
