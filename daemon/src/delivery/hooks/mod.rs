//! What a hook puts in front of an agent: the likely rules, each once in a conversation.
//!
//! `ranking::select` chooses the rules and [`message`] words them. This module adds what needs a
//! store, a disk and a clock: which rules a conversation has had, which the agent loads from an
//! export, and whether the hook is still waiting.

mod contexts;
pub mod exported;
mod message;
mod reminder;

use std::{collections::BTreeMap, sync::Arc};

use proto::{
    Home, Result, Time,
    calls::{Deliver, Deliveries, Delivery, NewContext, Target},
    ids::KnowledgeId,
    vocabulary::Agent,
};
use rk_core::{
    check::moment::calls_for_review,
    model::kv::{Given, RuleDeliveries},
    ranking::{
        MatchKind, Question, Ranked,
        select::{self, Moment},
    },
    text::diff::{self, Diff, FileDiff},
};
use tokio::task::block_in_place;

use self::{contexts::Contexts, exported::Exported, message::Offer};
use super::tools::paths;
use crate::{
    adapters::{git, os::blocking},
    repos::{Repo, Repos},
    store::{Catalog, Entry, Ledger, Store},
};

pub struct Deliverer {
    repos: Arc<Repos>,
    contexts: Contexts,
}

pub async fn deliver(
    deliverer: Arc<Deliverer>,
    target: Target,
    mut input: Deliver,
) -> Result<Delivery> {
    let repo = deliverer.repos.find(target.clone()).await?;
    let edits = std::mem::take(&mut input.edits);
    let mut diff = None;
    if !edits.files.is_empty() {
        diff = Some(deliverer.new_lines(&repo, &target, edits).await);
    }
    blocking(move || {
        let rules = deliverer.context_for(&repo, &input, diff.as_ref());
        let texts = rules
            .into_iter()
            .chain(deliverer.review_suggestion(&repo, &input));
        Ok(Delivery {
            context: texts.reduce(|rules, more| format!("{rules}\n{more}")),
        })
    })
    .await
}

/// This also opens and indexes the checkout's store, so that the next hook does not have to wait.
pub fn new_context(repo: &Repo, input: NewContext) -> Result<Delivery> {
    let catalog = repo.store.catalog();
    tokio::task::spawn_blocking(move || catalog.index().prepare());
    let mut context = None;
    if input.is_new_conversation {
        context = reminder::take(repo, &input.deadline)?;
    }
    Ok(Delivery { context })
}

/// How much each agent has been given.
pub fn counts(ledger: Ledger) -> Result<BTreeMap<Agent, Deliveries>> {
    let mut counts = BTreeMap::new();
    for (agent, deliveries) in ledger.records()? {
        // A newer version may have recorded an agent that this one does not know.
        if let Ok(agent) = agent.parse() {
            counts.insert(agent, deliveries);
        }
    }
    Ok(counts)
}

impl Deliverer {
    pub fn new(home: Home, repos: Arc<Repos>) -> Self {
        Self {
            repos,
            contexts: Contexts::new(home),
        }
    }

    /// The edits of the repository's files, in which only new lines are added ones.
    async fn new_lines(&self, repo: &Repo, target: &Target, mut edits: Diff) -> Diff {
        edits.files.retain_mut(|file| {
            file.new_path = paths::those_inside(repo, file.path().into_iter()).pop();
            file.new_path.is_some()
        });
        // What a file held before it was overwritten is gone, so its last commit stands in. Git is
        // asked only if a line would be blamed.
        let mut committed = Diff::default();
        let catalog = repo.store.catalog();
        for file in edits.files.iter().filter(|file| file.old_path.is_none()) {
            if block_in_place(|| catalog.index().is_tripped_by(file))
                && let Some(checkout) = self.repos.callers_checkout(target)
                && let Some(path) = file.path()
                && let Some(text) = git::committed_text(&checkout.root, "HEAD", path).await
            {
                committed.files.push(FileDiff::new_file(path, &text));
            }
        }
        diff::keep_new_lines(edits, &committed)
    }

    /// Forgets the conversations that have long been silent.
    pub fn prune(&self) {
        self.contexts.remove_old();
    }

    /// It comes once in a conversation, when a review is near.
    fn review_suggestion(&self, repo: &Repo, input: &Deliver) -> Option<String> {
        let conversation = input.conversation.as_deref()?;
        let is_due = input.nears_review || input.prompt.as_deref().is_some_and(calls_for_review);
        if !is_due || repo.store.catalog().active().is_empty() || Time::now() > input.deadline {
            return None;
        }
        let tell = |given: &mut Given| std::mem::replace(&mut given.was_told_of_review, true);
        let was_told = self
            .contexts
            .update(conversation, repo.store.repo_id(), tell);
        (!was_told).then(|| message::REVIEW_SUGGESTION.to_owned())
    }

    fn context_for(&self, repo: &Repo, input: &Deliver, diff: Option<&Diff>) -> Option<String> {
        let store = &repo.store;
        let catalog = store.catalog();
        let paths = paths::those_inside(repo, input.file_paths.iter().map(|path| &**path));
        let question = Question::new(&paths, input.prompt.as_deref(), diff);
        let ranked = catalog.index().rank(&question);

        let conversation = input
            .conversation
            .as_deref()
            .filter(|_| repo.is_registered());
        let known = conversation.map(|name| self.contexts.given(name, store.repo_id()));
        let known = known.unwrap_or_default();
        let file_kinds = select::file_kinds(&question);
        let moment = Moment {
            is_first_touch: file_kinds
                .iter()
                .any(|kind| !known.file_kinds.contains(kind)),
            prepares_commit: input.prepares_commit,
        };
        let chosen = select::for_hook(&ranked, &question, moment);
        if chosen.is_empty() {
            return None;
        }
        let offers = offers(&catalog, &chosen, &known, input);
        // Another hook may have given some of the offers since `known` was read.
        let give = |given: &mut Given| {
            // After the deadline the hook has given up, and rules that nobody saw must not count.
            if Time::now() > input.deadline {
                return None;
            }
            let message = message::compose(&offers, given);
            // Where rules found no room, or several kinds shared it, the next touch is a first one too.
            let is_complete = message.as_ref().is_none_or(|message| message.is_complete);
            if is_complete && file_kinds.len() == 1 {
                given.file_kinds.extend(file_kinds);
            }
            message
        };
        let message = match conversation {
            Some(name) => self.contexts.update(name, store.repo_id(), give),
            None => give(&mut Given::default()),
        }?;
        count_soon(store, input.agent, message.new_rules);
        Some(message.text)
    }
}

/// The chosen rules that the agent has neither been given nor loads from an export.
fn offers<'a>(
    catalog: &'a Catalog,
    chosen: &[&'a Ranked],
    known: &Given,
    input: &Deliver,
) -> Vec<Offer<'a>> {
    let mut exported = None;
    let mut offers = Vec::new();
    for ranked in chosen {
        let entry = catalog.entry_at(ranked);
        let offer = offer(entry, ranked);
        if !offer.is_news(known) {
            continue;
        }
        if let Some(checkout) = &input.own_checkout {
            let exported = exported
                .get_or_insert_with(|| Exported::find(input.agent, checkout, known.since.clone()));
            // A prompt that points to a rule is about work that will be within its scope.
            let is_within_scope = ranked.applies() || ranked.match_kind == MatchKind::ByWords;
            if exported.has(&entry.file.rule, is_within_scope) {
                continue;
            }
        }
        offers.push(offer);
    }
    offers
}

fn offer<'a>(entry: &'a Entry, ranked: &'a Ranked) -> Offer<'a> {
    let front = entry.file.front();
    Offer {
        id: &front.id,
        severity: front.severity,
        rule: &front.rule,
        gist: select::is_urgent(ranked).then(|| entry.gist()),
        tripped_by: ranked.tripped_by.as_deref(),
    }
}

/// A delivery is counted, but it is not an outcome: nobody has seen whether a rule was followed.
fn count_soon(store: &Arc<Store>, agent: Agent, rules: Vec<KnowledgeId>) {
    store.write_soon(move |ledger| {
        for id in &rules {
            let mut deliveries: RuleDeliveries = ledger.record(id.as_str())?.unwrap_or_default();
            deliveries.count += 1;
            ledger.put_record(id.as_str(), &deliveries)?;
        }
        let mut total = Deliveries {
            last_at: Time::now(),
            count: 1,
            rules: rules.len() as u64,
        };
        if let Some(earlier) = ledger.record::<Deliveries>(agent.into())? {
            total.count += earlier.count;
            total.rules += earlier.rules;
        }
        ledger.put_record(agent.into(), &total)
    });
}
