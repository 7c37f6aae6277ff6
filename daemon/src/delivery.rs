//! What a hook puts in front of an agent: the likely rules, each once in a conversation.
//!
//! `ranking::select` chooses the rules and [`message`] words them. This module adds what needs a
//! store, a disk and a clock: which rules a conversation has had, which the agent loads from an
//! export, and whether the hook is still waiting.

mod contexts;
mod conversations;
pub mod exported;
mod message;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use proto::{
    Home, Result, Time,
    calls::{Compacted, Deliver, Deliveries, Delivery, Done, Target},
    ids::KnowledgeId,
    vocabulary::Agent,
};

use self::{
    conversations::{Conversations, Key},
    exported::Exported,
    message::{Message, Offer},
};
use crate::{
    model::kv::{Conversation, Given, RuleDeliveries},
    os::blocking,
    ranking::{
        MatchKind, Ranked,
        select::{self, Moment},
    },
    repos::{Repo, Repos},
    rules::{paths, serve},
    store::{Catalog, Entry, Ledger, Store},
};

/// The ledger forgets a conversation that has had no delivery for this long.
const CONVERSATION_RETENTION: Duration = Duration::from_hours(14 * 24);

pub struct Deliverer {
    home: Home,
    repos: Arc<Repos>,
    /// Every hook takes this lock, so nothing waits for the disk while holding it.
    conversations: Mutex<Conversations>,
}

pub async fn deliver(
    deliverer: Arc<Deliverer>,
    target: Target,
    input: Deliver,
) -> Result<Delivery> {
    let repo = deliverer.repos.find(target).await?;
    let context = blocking(move || deliverer.context_for(&repo, input)).await?;
    Ok(Delivery { context })
}

/// Lets every rule be given again, because the agent has lost its context.
pub async fn compacted(
    deliverer: Arc<Deliverer>,
    target: Target,
    input: Compacted,
) -> Result<Done> {
    let home = deliverer.home.clone();
    blocking(move || {
        contexts::remove_old_marks(&home);
        home.mark_new_context(&input.conversation)
    })
    .await?;
    // This opens the checkout's store, so that the next hook does not have to wait for it.
    let _ = deliverer.repos.find(target).await;
    Ok(Done {})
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
            home,
            repos,
            conversations: Mutex::default(),
        }
    }

    fn context_for(&self, repo: &Repo, input: Deliver) -> Result<Option<String>> {
        let store = &repo.store;
        let catalog = store.catalog();
        let named = input.question.file_paths.iter().map(|path| &**path);
        let paths = paths::those_inside(repo, named);
        let diff = input.question.diff.as_deref().map(serve::parse);
        let question =
            crate::ranking::Question::new(&paths, input.question.task.as_deref(), diff.as_ref());
        let ranked = catalog.index().rank(&question);

        let conversation = input.conversation.as_deref();
        let key = conversation.map(|name| key(store, &contexts::present(&self.home, name)));
        let known = match &key {
            Some(key) => self.load(store, key)?,
            None => Given::default(),
        };
        let file_kinds = select::file_kinds(&question);
        let moment = Moment {
            is_first_touch: file_kinds
                .iter()
                .any(|kind| !known.file_kinds.contains(kind)),
            prepares_commit: input.prepares_commit,
        };
        let chosen = select::for_hook(&ranked, &question, moment);
        if chosen.is_empty() {
            return Ok(None);
        }
        let proposal = Proposal {
            offers: offers(&catalog, &chosen, &known, &input),
            file_kinds,
            deadline: &input.deadline,
        };
        let message = match key {
            Some(key) => self.give_once(store, key, known, proposal),
            None => proposal.give(&mut Given::default()),
        };
        let Some(message) = message else {
            return Ok(None);
        };
        count_soon(store, input.agent, message.new_rules);
        Ok(Some(message.text))
    }

    /// Another hook may have given some of the offers since `known` was read.
    fn give_once(
        &self,
        store: &Arc<Store>,
        key: Key,
        known: Given,
        proposal: Proposal,
    ) -> Option<Message> {
        let mut conversations = self.conversations.lock();
        let given = conversations.get_or_insert(&key, known);
        let message = proposal.give(given)?;
        // The write is queued under the lock, so that the ledger gets the changes in their order.
        save_soon(store, key.conversation, given.clone());
        Some(message)
    }

    fn load(&self, store: &Store, key: &Key) -> Result<Given> {
        let cached = self.conversations.lock().get(key).cloned();
        if let Some(given) = cached {
            return Ok(given);
        }
        let stored = store.read(|ledger| ledger.record::<Conversation>(&key.conversation))?;
        Ok(stored.map(|stored| stored.given).unwrap_or_default())
    }
}

/// What one hook would give.
struct Proposal<'a> {
    offers: Vec<Offer<'a>>,
    file_kinds: Vec<String>,
    deadline: &'a Time,
}

impl Proposal<'_> {
    /// Composes the message, and adds what it holds to `given`.
    fn give(self, given: &mut Given) -> Option<Message> {
        // After the deadline the hook has given up, and rules that nobody saw must not count.
        if Time::now() > *self.deadline {
            return None;
        }
        let message = message::compose(&self.offers, given);
        // Where rules found no room, or several kinds shared it, the next touch is a first one too.
        let is_complete = message.as_ref().is_none_or(|message| message.is_complete);
        if is_complete && self.file_kinds.len() == 1 {
            given.file_kinds.extend(self.file_kinds);
        }
        message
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
        let entry = catalog.entry_of(ranked.doc);
        let offer = offer(entry, ranked);
        if !offer.is_news(known) {
            continue;
        }
        if let Some(checkout) = &input.own_checkout {
            let exported = exported.get_or_insert_with(|| Exported::find(input.agent, checkout));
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

fn key(store: &Store, conversation: &str) -> Key {
    Key {
        repo: store.repo_id().clone(),
        conversation: conversation.to_owned(),
    }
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

fn save_soon(store: &Arc<Store>, conversation: String, given: Given) {
    store.write_soon(move |ledger| {
        let at = Time::now();
        ledger.remove_records_before::<Conversation>(&at.minus(CONVERSATION_RETENTION))?;
        ledger.put_record(&conversation, &Conversation { at, given })
    });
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
