//! What a hook puts in front of an agent: the few rules that fit, each once in a conversation.

mod message;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use proto::{
    Result, Time,
    calls::{Compacted, Deliver, Deliveries, Delivery, Done, Target},
    ids::KnowledgeId,
    vocabulary::Agent,
};

use self::message::Offer;
use crate::{
    model::kv::Conversation,
    ranking::select,
    repos::{Repo, Repos},
    rules::serve,
    store::{Ledger, LedgerChange, Store},
};

const CONVERSATION_LIFE: Duration = Duration::from_hours(14 * 24);
const CONVERSATIONS_IN_MEMORY: usize = 500;

/// In front of the ledger, which is written a moment later: agents run several hooks at once.
#[derive(Default)]
pub struct Conversations(Mutex<HashMap<String, BTreeSet<KnowledgeId>>>);

pub fn deliver(repo: &Repo, input: Deliver) -> Result<Delivery> {
    let catalog = repo.store.catalog();
    let paths = serve::paths_of(repo, &input.question)?;
    let question = serve::question(&input.question, &paths);
    let ranked = catalog.index().rank(&question);
    let mut offers = Vec::new();
    for chosen in select::for_hook(&ranked, &question) {
        let rule = &catalog.entry_of(chosen.doc).file.rule;
        offers.push(Offer {
            id: &rule.front.id,
            severity: rule.front.severity,
            rule: &rule.front.rule,
            detail: &rule.body,
        });
    }
    if offers.is_empty() {
        return Ok(Delivery { context: None });
    }

    let mut conversations = repo.store.conversations.0.lock();
    let mut told = match &input.conversation {
        Some(key) if conversations.contains_key(key) => conversations[key].clone(),
        Some(key) => repo
            .store
            .read(|ledger| ledger.record::<Conversation>(key))?
            .map(|stored| stored.rules)
            .unwrap_or_default(),
        None => BTreeSet::new(),
    };
    let Some(message) = message::compose(&offers, |id| told.contains(id)) else {
        return Ok(Delivery { context: None });
    };
    if Time::now() > input.deadline {
        return Ok(Delivery { context: None });
    }
    let given = message.given.len();
    told.extend(message.given);
    if let Some(key) = input.conversation {
        if conversations.len() > CONVERSATIONS_IN_MEMORY {
            conversations.clear();
        }
        conversations.insert(key.clone(), told.clone());
        remember(&repo.store, key, told);
    }
    repo.store
        .write_soon(move |ledger| count(ledger, input.agent, given as u64));
    Ok(Delivery {
        context: Some(message.text),
    })
}

pub async fn compacted(repos: Arc<Repos>, target: Target, input: Compacted) -> Result<Done> {
    // Opens this checkout's store; the conversation may have strayed into others too.
    let _ = repos.find(target).await;
    for store in crate::os::blocking(move || Ok(repos.open_stores())).await? {
        store
            .conversations
            .0
            .lock()
            .insert(input.conversation.clone(), BTreeSet::new());
        remember(&store, input.conversation.clone(), BTreeSet::new());
    }
    Ok(Done {})
}

fn remember(store: &Arc<Store>, key: String, rules: BTreeSet<KnowledgeId>) {
    store.write_soon(move |ledger| {
        let at = Time::now();
        ledger.remove_conversations_before(&at.minus(CONVERSATION_LIFE))?;
        ledger.put_record(&key, &Conversation { at, rules })
    });
}

/// A delivery is no outcome: nobody has seen whether the rule was followed.
fn count(ledger: LedgerChange, agent: Agent, rules: u64) -> Result<()> {
    let (count, earlier) = ledger
        .record::<Deliveries>(agent.into())?
        .map_or((0, 0), |so_far| (so_far.count, so_far.rules));
    ledger.put_record(
        agent.into(),
        &Deliveries {
            last_at: Time::now(),
            count: count + 1,
            rules: earlier + rules,
        },
    )
}

pub fn counts(ledger: Ledger) -> Result<BTreeMap<Agent, Deliveries>> {
    Ok(ledger
        .records()?
        .into_iter()
        .filter_map(|(agent, deliveries)| Some((agent.parse().ok()?, deliveries)))
        .collect())
}
