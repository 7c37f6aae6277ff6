//! What a hook puts in front of an agent: the few rules that fit, each once in a conversation.
//!
//! `ranking::select` chooses the rules and [`message`] words them. This module adds what needs a
//! store and a clock: which rules a conversation has had, and whether the hook is still waiting.

mod contexts;
mod conversations;
mod message;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use proto::{
    Home, Result, Time,
    calls::{Compacted, Deliver, Deliveries, Delivery, Done, Target},
    vocabulary::Agent,
};

use self::{
    conversations::{Conversations, GivenRules, Key},
    message::{Message, Offer},
};
use crate::{
    model::kv::Conversation,
    os::blocking,
    ranking::select,
    repos::{Repo, Repos},
    rules::{paths, serve},
    store::{Entry, Ledger, Store},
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
        let catalog = repo.store.catalog();
        let named = input.question.file_paths.iter().map(|path| &**path);
        let paths = paths::those_inside(repo, named);
        let question = serve::question(&input.question, &paths);
        let ranked = catalog.index().rank(&question);
        let mut chosen = select::for_commit(&ranked, &question, input.prepares_commit);
        if !paths.is_empty() || question.task.is_some() {
            let mut others = select::for_hook(&ranked, &question);
            others.retain(|other| !chosen.iter().any(|rule| rule.doc.id == other.doc.id));
            chosen.extend(others);
        }
        let offers: Vec<Offer> = chosen
            .iter()
            .map(|chosen| offer(catalog.entry_of(chosen.doc)))
            .collect();
        if offers.is_empty() {
            return Ok(None);
        }
        let message = match &input.conversation {
            Some(conversation) => {
                self.give_once(&repo.store, conversation, &offers, &input.deadline)?
            }
            None => compose_in_time(&offers, &GivenRules::new(), &input.deadline),
        };
        let Some(message) = message else {
            return Ok(None);
        };
        count_soon(&repo.store, input.agent, message.given.len() as u64);
        Ok(Some(message.text))
    }

    /// Composes a message of the offers that are new to the conversation, and marks them as given.
    fn give_once(
        &self,
        store: &Arc<Store>,
        conversation: &str,
        offers: &[Offer],
        deadline: &Time,
    ) -> Result<Option<Message>> {
        let key = key(store, &contexts::present(&self.home, conversation));
        let known = self.load(store, &key)?;
        let mut conversations = self.conversations.lock();
        let given = conversations.get_or_insert(&key, known);
        let Some(message) = compose_in_time(offers, given, deadline) else {
            return Ok(None);
        };
        given.extend(message.given.iter().cloned());
        // The write is queued under the lock, so that the ledger gets the changes in their order.
        save_soon(store, key.conversation, given.clone());
        Ok(Some(message))
    }

    fn load(&self, store: &Store, key: &Key) -> Result<GivenRules> {
        let cached = self.conversations.lock().get(key).cloned();
        if let Some(rules) = cached {
            return Ok(rules);
        }
        let stored = store.read(|ledger| ledger.record::<Conversation>(&key.conversation))?;
        Ok(stored.map(|stored| stored.rules).unwrap_or_default())
    }
}

/// After the deadline the hook has given up, and rules that nobody saw must not count as given.
fn compose_in_time(offers: &[Offer], given: &GivenRules, deadline: &Time) -> Option<Message> {
    let message = message::compose(offers, |id| given.contains(id))?;
    if Time::now() > *deadline {
        return None;
    }
    Some(message)
}

fn key(store: &Store, conversation: &str) -> Key {
    Key {
        repo: store.repo_id().clone(),
        conversation: conversation.to_owned(),
    }
}

fn offer(entry: &Entry) -> Offer<'_> {
    let rule = &entry.file.rule;
    Offer {
        id: &rule.front.id,
        severity: rule.front.severity,
        rule: &rule.front.rule,
        detail: &rule.body,
    }
}

fn save_soon(store: &Arc<Store>, conversation: String, rules: GivenRules) {
    store.write_soon(move |ledger| {
        let at = Time::now();
        ledger.remove_records_before::<Conversation>(&at.minus(CONVERSATION_RETENTION))?;
        ledger.put_record(&conversation, &Conversation { at, rules })
    });
}

/// A delivery is counted, but it is not an outcome: nobody has seen whether a rule was followed.
fn count_soon(store: &Arc<Store>, agent: Agent, rules: u64) {
    store.write_soon(move |ledger| {
        let mut total = Deliveries {
            last_at: Time::now(),
            count: 1,
            rules,
        };
        if let Some(earlier) = ledger.record::<Deliveries>(agent.into())? {
            total.count += earlier.count;
            total.rules += earlier.rules;
        }
        ledger.put_record(agent.into(), &total)
    });
}
