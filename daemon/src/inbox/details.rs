//! All that helps a person to judge one item.

use std::{cmp::Reverse, slice, sync::Arc};

use proto::{
    Result,
    calls::{Coverage, ItemView, Kind, Reach, Relative, RuleDraft, ShowItem, Target, ThreadView},
    ids::KnowledgeId,
};
use rk_core::{
    model::{example, kv::Contradiction, scope},
    text::{markdown, terms::TermCounts},
};

use super::{
    Reviewer, approval,
    item::{InboxSnapshot, Item},
    reach::{self, CodeCache},
    stated, view,
};
use crate::{adapters::os::blocking, learning::similar, store::Ledger};

const MAX_RELATIVES: usize = 5;
const MAX_THREADS: usize = 100;
/// This is higher than for a model, since a person reads every line.
const MIN_SIMILARITY: f32 = 0.18;

pub async fn show(reviewer: Arc<Reviewer>, target: Target, input: ShowItem) -> Result<ItemView> {
    let repo = reviewer.repos.find(target).await?;
    if !input.with_advice {
        return blocking(move || {
            // A command may follow a hand edit at once, where the console waits for the watcher.
            repo.store.rescan_if_idle();
            InboxSnapshot::read(&repo, &reviewer.suggester, None, |snapshot| {
                details(snapshot, &snapshot.find(&input.key)?)
            })
        })
        .await;
    }
    let statements = reviewer.written.statements(&repo).await?;
    let code = Arc::clone(&reviewer.code);
    reviewer
        .read(repo, move |snapshot| {
            let item = snapshot.find(&input.key)?;
            let mut view = details(snapshot, &item)?;
            let threads = view.threads.iter().map(|thread| &thread.thread_id);
            stated::mark(&mut view.row, threads, &statements, snapshot.ledger)?;
            add_advice(&mut view, snapshot, &code, &item)?;
            Ok(view)
        })
        .await
}

fn details(snapshot: &InboxSnapshot, item: &Item) -> Result<ItemView> {
    let draft = item.draft()?;
    let (reason, example) = example::split(&draft.detail);
    let mut view = ItemView {
        repo: snapshot.repo.name.clone(),
        row: snapshot.row(item)?,
        document: None,
        reason: reason.to_owned(),
        example,
        current: draft,
        change: item.change(),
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
        view.row.repeats = approval::repeats(snapshot.ledger, entry)?;
        view.outcomes = entry.outcomes.clone();
        view.history = snapshot.ledger.history(entry.file.id())?;
    }
    Ok(view)
}

fn add_advice(
    view: &mut ItemView,
    snapshot: &InboxSnapshot,
    code: &CodeCache,
    item: &Item,
) -> Result<()> {
    let scope = &view.row.scope;
    let new_triggers = view
        .change
        .as_ref()
        .and_then(|patch| patch.triggers.as_ref());
    let triggers = new_triggers.unwrap_or(&view.current.triggers);
    let own_threads = snapshot.threads_of(item)?;
    view.reach = reach::of(snapshot.ledger, code, &own_threads, scope, triggers)?;
    let own_id = item.entry().map(|entry| entry.file.id());
    view.relatives = relatives(snapshot, own_id, &view.current)?;
    view.coverage = snapshot.tree.map(|tree| Coverage {
        matching: tree.count_in(scope),
        files: tree.files.len(),
    });
    view.warnings = warnings(item, view);
    Ok(())
}

fn warnings(item: &Item, view: &ItemView) -> Vec<String> {
    let mut warnings = Vec::new();
    if let Item::Recheck(_, concerns) = item {
        warnings.extend(concerns.iter().map(|concern| concern.describe()));
    }
    let kind = view.row.kind;
    if kind == Kind::Candidate {
        let matcher = scope::Matcher::new(&view.row.scope);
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
    if kind != Kind::Recheck && view.coverage.is_some_and(|coverage| coverage.matching == 0) {
        warnings.push("Its scope covers no file of the checkout.".to_owned());
    }
    warnings.extend(view.row.stated_in.as_ref().map(stated::warning));
    warnings
}

/// A rule's newest pull request comes first, and what was withdrawn comes last.
fn threads(snapshot: &InboxSnapshot, item: &Item) -> Result<Vec<ThreadView>> {
    let config = snapshot.repo.config();
    let mut views = Vec::new();
    match item {
        Item::Rule(entry) | Item::Revision(entry, _) | Item::Recheck(entry, _) => {
            views = view::evidence_threads(snapshot.ledger, config, entry.file.id(), MAX_THREADS)?;
            views.sort_by_key(|view| (view.withdrawn, Reverse(view.pr_number)));
        }
        // These keep their order, because the first is the one that the suggestion quotes.
        Item::Suggestion(cluster) => {
            for quote in cluster.quotes.iter().take(MAX_THREADS) {
                if let Some(thread) = snapshot.ledger.thread(&quote.source.thread_id)? {
                    let cited = slice::from_ref(&quote.comment_id);
                    views.push(view::thread_view(&thread, config, cited));
                }
            }
        }
    }
    for comment in views.iter_mut().flat_map(|view| &mut view.comments) {
        comment.body = markdown::without_html(&comment.body);
    }
    Ok(views)
}

/// The rules that it contradicts or that contradict it, those that it names as related, and those
/// that resemble it.
fn relatives(
    snapshot: &InboxSnapshot,
    own: Option<&KnowledgeId>,
    rule: &RuleDraft,
) -> Result<Vec<Relative>> {
    let opposed = match own {
        Some(id) => opposed_to(snapshot.ledger, id)?,
        None => Vec::new(),
    };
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

fn opposed_to(ledger: Ledger, rule: &KnowledgeId) -> Result<Vec<KnowledgeId>> {
    let mut opposed = Vec::new();
    for (later, Contradiction { rule: earlier }) in ledger.records()? {
        if later == rule.as_str() {
            opposed.push(earlier);
        } else if earlier == *rule {
            opposed.extend(later.parse::<KnowledgeId>());
        }
    }
    Ok(opposed)
}
