//! All that helps a person to judge one item.

use proto::vocabulary::ActorKind;
use std::{cmp::Reverse, slice, sync::Arc};

use proto::{
    Result,
    calls::{
        CommentView, Coverage, ItemView, Kind, Reach, Relative, RuleDraft, ShowItem, Target,
        ThreadView,
    },
    ids::{CommentId, KnowledgeId},
    vocabulary::EvidenceStatus,
};
use rk_core::{
    model::{config::Config, scope, thread::Thread, trust},
    text::{markdown, terms::TermCounts},
};

use super::{Checkout, Reviewer, Snapshot, doubts, item::Item, reach, usage};
use crate::{adapters::os::blocking, learning::similar};

const MAX_RELATIVES: usize = 5;
const MAX_THREADS: usize = 100;
/// This is higher than for a model, since a person reads every line.
const MIN_SIMILARITY: f32 = 0.18;

pub async fn show(reviewer: Arc<Reviewer>, target: Target, input: ShowItem) -> Result<ItemView> {
    let view = move |snapshot: &Snapshot| {
        let item = snapshot.find(&input.key)?;
        let mut view = details(snapshot, &item)?;
        if input.with_advice {
            add_advice(&mut view, snapshot, &item)?;
        }
        Ok(view)
    };
    if input.with_advice {
        return reviewer.read(&target, view).await;
    }
    let repo = reviewer.repos.find(target).await?;
    blocking(move || {
        // A command may follow a hand edit at once, where the console waits for the watcher.
        repo.store.rescan_if_idle();
        reviewer.read_with(&repo, &Checkout::default(), view)
    })
    .await
}

fn details(snapshot: &Snapshot, item: &Item) -> Result<ItemView> {
    let row = snapshot.row(item)?;
    let mut view = ItemView {
        repo: snapshot.repo.name.clone(),
        document: None,
        code: Vec::new(),
        row,
        threads: threads(snapshot, item)?,
        outcomes: Default::default(),
        history: Vec::new(),
        reach: Reach::default(),
        relatives: Vec::new(),
        coverage: None,
        warnings: Vec::new(),
    };
    if let Some(entry) = item.entry() {
        view.document = Some(entry.file.document());
        view.outcomes = entry.outcomes.clone();
        view.history = snapshot.ledger.history(entry.file.id())?;
        view.code = usage::of(snapshot.ledger, entry)?;
    }
    if let Item::Doubted(_, concerns) = item {
        view.warnings = concerns.iter().map(|it| it.describe()).collect();
    }
    Ok(view)
}

fn add_advice(view: &mut ItemView, snapshot: &Snapshot, item: &Item) -> Result<()> {
    let rule = view.row.approved();
    let own = snapshot.requests(item)?;
    view.reach = reach::of(snapshot, &own, &rule.scope, &rule.triggers)?;
    let own_id = item.entry().map(|entry| entry.file.id());
    view.relatives = relatives(snapshot, own_id, &view.row.current)?;
    view.coverage = snapshot.checkout.tree.as_ref().map(|tree| Coverage {
        matching: tree.count_in(&rule.scope),
        files: tree.files.len(),
    });
    view.warnings.extend(warnings(view));
    Ok(())
}

fn warnings(view: &ItemView) -> Vec<String> {
    let mut warnings = Vec::new();
    let kind = view.row.kind;
    if kind == Kind::Candidate {
        let matcher = scope::Matcher::new(&view.row.current.scope);
        let mut paths = view
            .threads
            .iter()
            .filter_map(|thread| thread.path.as_ref());
        if let Some(path) = paths.find(|path| !matcher.covers(path)) {
            warnings.push(format!("Its scope misses {path}, where it was said."));
        }
    }
    if kind == Kind::Stale {
        warnings.push("The review comments behind it are gone, so it is not served.".to_owned());
    }
    if view.row.repeats > 0 {
        let repeats = view.row.repeats;
        warnings.push(format!(
            "Reviewers asked for it in {repeats} more pull requests after it was approved."
        ));
    }
    for wording in view.row.asked_again.iter().rev().take(MAX_RELATIVES) {
        warnings.push(format!("An agent proposed it again: \"{wording}\""));
    }
    if kind != Kind::Recheck && view.coverage.is_some_and(|coverage| coverage.matching == 0) {
        warnings.push("Its scope covers no file of the checkout.".to_owned());
    }
    if let Some(stated) = &view.row.stated_in {
        let asked = match stated.still_asked {
            0 => String::new(),
            1 => " Reviewers still asked for it in 1 pull request.".to_owned(),
            count => format!(" Reviewers still asked for it in {count} pull requests."),
        };
        warnings.push(format!("{stated} already says: \"{}\"{asked}", stated.text));
    }
    warnings
}

/// A rule's newest pull request comes first, and what was withdrawn comes last.
fn threads(snapshot: &Snapshot, item: &Item) -> Result<Vec<ThreadView>> {
    let config = snapshot.repo.config();
    let mut views = Vec::new();
    match item {
        Item::Rule(entry) | Item::Revision(entry, _) | Item::Doubted(entry, _) => {
            let mut evidence = snapshot.ledger.evidence_for(entry.file.id())?;
            evidence.retain(|evidence| evidence.status != EvidenceStatus::Superseded);
            for evidence in evidence.iter().take(MAX_THREADS) {
                let stored = snapshot.ledger.thread(&evidence.thread_id)?;
                let thread = stored.unwrap_or_else(|| Thread::emptied(evidence));
                let mut view = thread_view(&thread, config, &evidence.comment_ids);
                view.url = view.url.or(evidence.url.clone());
                view.withdrawn = evidence.status == EvidenceStatus::Withdrawn;
                views.push(view);
            }
            views.sort_by_key(|view| (view.withdrawn, Reverse(view.pr_number)));
        }
        // These keep their order, because the first is the one that the suggestion quotes.
        Item::Suggestion(cluster) => {
            for quote in cluster.quotes.iter().take(MAX_THREADS) {
                if let Some(thread) = snapshot.ledger.thread(&quote.source.thread_id)? {
                    let cited = slice::from_ref(&quote.comment_id);
                    views.push(thread_view(&thread, config, cited));
                }
            }
        }
    }
    Ok(views)
}

fn thread_view(thread: &Thread, config: &Config, cited: &[CommentId]) -> ThreadView {
    let comments = thread.non_noise_comments().map(|comment| {
        let actor = trust::label(&comment.actor, &config.trust);
        CommentView {
            login: actor.login,
            source: actor.provider,
            trust: actor.trust,
            cited: cited.contains(&comment.id),
            body: match actor.actor_kind {
                // What a rule was learned from may be in a fold.
                ActorKind::Bot if comment.body.contains("<details") => {
                    markdown::cleaned(ActorKind::Bot, &comment.body)
                }
                _ => markdown::without_html(&comment.body),
            },
        }
    });
    ThreadView {
        thread_id: thread.id.clone(),
        pr_number: thread.pr_number,
        url: thread.url().map(str::to_owned),
        path: thread.path.clone(),
        diff_hunk: thread.diff_hunk().map(str::to_owned),
        withdrawn: false,
        comments: comments.collect(),
    }
}

/// The rules that it contradicts or that contradict it, those that it names as related, and those
/// that resemble it.
fn relatives(
    snapshot: &Snapshot,
    own: Option<&KnowledgeId>,
    rule: &RuleDraft,
) -> Result<Vec<Relative>> {
    let pairs = doubts::contradictions(snapshot.ledger)?.into_iter();
    let opposed =
        Vec::from_iter(pairs.filter_map(|(it, other)| (Some(&it) == own).then_some(other)));
    // A suggestion's detail is mostly the same words as every other's.
    let detail = if own.is_some() { &rule.detail } else { "" };
    let similar = similar::rules(snapshot.catalog, &TermCounts::of_rule(&rule.rule, detail));
    let similar_ids = similar
        .iter()
        .filter(|(_, similarity)| *similarity >= MIN_SIMILARITY)
        .map(|(entry, _)| entry.file.id());

    let mut relatives: Vec<Relative> = Vec::new();
    for id in opposed.iter().chain(&rule.related_ids).chain(similar_ids) {
        let is_new = Some(id) != own && relatives.iter().all(|relative| relative.id != *id);
        if is_new && let Some(entry) = snapshot.catalog.get(id) {
            relatives.push(Relative {
                id: id.clone(),
                rule: entry.file.front().rule.to_string(),
                status: entry.file.status(),
                contradicts: opposed.contains(id),
            });
        }
        if relatives.len() == MAX_RELATIVES {
            break;
        }
    }
    Ok(relatives)
}
