//! What a hook puts in front of an agent: the few rules that fit, each once in a conversation.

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
    vocabulary::{Agent, Severity},
};

use crate::{
    Daemon,
    model::{example, kv::Conversation},
    ranking::rank::{self, Ranked, Standing},
    repos::Repo,
    rules::serve,
    store::{Ledger, LedgerChange, Store},
};

const MAX_TOKENS: usize = 1400;
/// Beyond so many, only `must` rules are worth interrupting for.
const BEST_FEW: usize = 6;
/// A rule that its scope does not call for must resemble the prompt or the change this much.
const CLEAR_RESEMBLANCE: f32 = 0.12;
/// More, if they share only one word, which may be "add".
const ONE_WORD_RESEMBLANCE: f32 = 0.25;
const MAX_DETAIL_CHARACTERS: usize = 200;
const MAX_RULE_CHARACTERS: usize = 600;
const CONVERSATION_LIFE: Duration = Duration::from_hours(14 * 24);
const CONVERSATIONS_IN_MEMORY: usize = 500;

/// Worded as facts: text that sounds like a command trips agents' defences against injection.
const HEADING: &str =
    "Reviewers of this repository have agreed on these conventions (from repo-knowledge):";

/// In front of the ledger, which is written a moment later: agents run several hooks at once.
#[derive(Default)]
pub struct Conversations(Mutex<HashMap<String, BTreeSet<KnowledgeId>>>);

pub fn deliver(repo: &Repo, input: Deliver) -> Result<Delivery> {
    let catalog = repo.store.catalog();
    let paths = serve::paths_of(repo, &input.question)?;
    let question = serve::question(&input.question, &paths);
    let mut fitting = rank::rank(catalog.active(), catalog.shelf(), &question);
    let words = &question.words;
    fitting.retain(|ranked| match ranked.standing {
        Standing::Global | Standing::InScope if !paths.is_empty() => true,
        Standing::Unmatched => false,
        _ => {
            let needed = if words.shared_with(&ranked.entry.terms.text) > 1 {
                CLEAR_RESEMBLANCE
            } else {
                ONE_WORD_RESEMBLANCE
            };
            ranked.is_hit && ranked.resemblance >= needed
        }
    });
    if fitting.is_empty() {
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
    let is_must = |ranked: &Ranked| ranked.entry.file.front().severity == Severity::Must;
    let worth_it = fitting
        .iter()
        .enumerate()
        .filter(|(position, ranked)| *position < BEST_FEW || is_must(ranked));
    let news: Vec<&Ranked> = worth_it
        .map(|(_, ranked)| ranked)
        .filter(|ranked| !told.contains(ranked.entry.file.id()))
        .collect();
    if news.is_empty() || Time::now() > input.deadline {
        return Ok(Delivery { context: None });
    }

    let (mut context, mut given) = (HEADING.to_owned(), 0);
    for ranked in &news {
        let line = line(ranked);
        if given > 0 && tokens(&context) + tokens(&line) > MAX_TOKENS {
            break;
        }
        context.push_str(&line);
        told.insert(ranked.entry.file.id().clone());
        given += 1;
    }
    match news[given..]
        .iter()
        .filter(|ranked| is_must(ranked))
        .count()
    {
        0 => {}
        left => context.push_str(&format!(
            "\n{left} more `must` rules apply; the get_rules tool lists them."
        )),
    }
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
        context: Some(context),
    })
}

pub async fn compacted(daemon: Arc<Daemon>, target: Target, input: Compacted) -> Result<Done> {
    // Opens this checkout's store; the conversation may have strayed into others too.
    let _ = daemon.repo(target).await;
    for store in crate::os::blocking(move || Ok(daemon.repos.open_stores())).await? {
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

fn line(ranked: &Ranked) -> String {
    let rule = &ranked.entry.file.rule;
    let shortened = |text: &str, limit: usize| {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        text.char_indices()
            .nth(limit)
            .map_or(text.clone(), |(at, _)| format!("{}…", &text[..at]))
    };
    let why = shortened(
        example::split(&rule.body)
            .0
            .trim()
            .split("\n\n")
            .next()
            .unwrap_or_default(),
        MAX_DETAIL_CHARACTERS,
    );
    format!(
        "\n- [{}] {} {why} ({})",
        rule.front.severity,
        shortened(&rule.front.rule, MAX_RULE_CHARACTERS),
        rule.front.id
    )
}

/// On the safe side: three ASCII characters, or one of any other kind, to a token.
fn tokens(text: &str) -> usize {
    text.chars()
        .map(|c| if c.is_ascii() { 1 } else { 3 })
        .sum::<usize>()
        / 3
}
