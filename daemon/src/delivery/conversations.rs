//! The rules that recent conversations have been given, in memory.
//!
//! An agent runs several hooks at once, and the ledger is written a moment after each. This cache
//! is what keeps two of them from giving the same rule.

use std::collections::HashMap;

use proto::ids::RepoId;

use crate::model::kv::Given;

const CAPACITY: usize = 500;

/// A conversation can touch several repositories, and each keeps its own record of it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub repo: RepoId,
    pub conversation: String,
}

#[derive(Default)]
pub struct Conversations {
    cached: HashMap<Key, Cached>,
    uses: u64,
}

struct Cached {
    given: Given,
    last_use: u64,
}

impl Conversations {
    pub fn get(&self, key: &Key) -> Option<&Given> {
        self.cached.get(key).map(|cached| &cached.given)
    }

    /// What the conversation has had. `fallback` is used only if the cache does not know.
    pub fn get_or_insert(&mut self, key: &Key, fallback: Given) -> &mut Given {
        if self.cached.len() >= CAPACITY && !self.cached.contains_key(key) {
            self.evict_least_recently_used();
        }
        self.uses += 1;
        let cached = self.cached.entry(key.clone()).or_insert(Cached {
            given: fallback,
            last_use: 0,
        });
        cached.last_use = self.uses;
        &mut cached.given
    }

    fn evict_least_recently_used(&mut self) {
        let oldest = self.cached.iter().min_by_key(|(_, cached)| cached.last_use);
        if let Some(key) = oldest.map(|(key, _)| key.clone()) {
            self.cached.remove(&key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ranking::testing::id;

    fn key(repo: &str, conversation: usize) -> Key {
        Key {
            repo: repo.parse().unwrap(),
            conversation: conversation.to_string(),
        }
    }

    #[test]
    fn what_another_hook_gave_wins_over_an_earlier_read_of_the_ledger() {
        let mut conversations = Conversations::default();
        conversations
            .get_or_insert(&key("R_1", 0), Given::default())
            .rules
            .insert(id(1));
        let given = conversations.get_or_insert(&key("R_1", 0), Given::default());
        assert_eq!(given.rules, [id(1)].into());
        assert_eq!(conversations.get(&key("R_2", 0)), None);
    }

    #[test]
    fn a_full_cache_drops_only_the_conversation_that_has_been_quiet_longest() {
        let mut conversations = Conversations::default();
        for conversation in (0..CAPACITY).chain([0, CAPACITY]) {
            conversations.get_or_insert(&key("R_1", conversation), Given::default());
        }
        let dropped: Vec<usize> = (0..=CAPACITY)
            .filter(|conversation| conversations.get(&key("R_1", *conversation)).is_none())
            .collect();
        assert_eq!(dropped, [1]);
    }
}
