//! The conventions that a prompt lists as known: rules of any status, and those not yet written up.

use std::{cmp::Reverse, collections::HashSet, sync::Arc};

use proto::ids::KnowledgeId;

use super::one_line;
use crate::{
    ranking::{Query, TfIdfIndex},
    text::terms::TermCounts,
};

const MAX_CHARACTERS: usize = 130;
/// The number, its full stop and the line end.
const LINE_OVERHEAD: usize = 6;

#[derive(Debug, Clone, PartialEq)]
pub struct Known {
    /// It is the same in every batch, since an agent remembers the last one.
    pub number: usize,
    pub id: KnowledgeId,
    pub text: String,
    pub terms: Arc<TermCounts>,
    pub pull_requests: usize,
}

impl Known {
    pub fn new(number: usize, id: KnowledgeId, text: &str, pull_requests: usize) -> Self {
        let text = one_line(text, MAX_CHARACTERS);
        Self {
            number,
            id,
            terms: Arc::new(TermCounts::of([text.as_str()])),
            text,
            pull_requests,
        }
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + LINE_OVERHEAD
    }
}

/// Chooses as many of `all` as fit in `budget` bytes, in the order of their numbers.
pub fn select(all: Vec<Known>, required: &[KnowledgeId], batch: &str, budget: usize) -> Vec<Known> {
    let mut chosen = most_useful(all, required, batch, budget);
    chosen.sort_by_key(|known| known.number);
    chosen
}

/// The `required` ones come first. Half of the room goes to those asked for most, and the rest to
/// those that share words with `batch`.
fn most_useful(
    mut all: Vec<Known>,
    required: &[KnowledgeId],
    batch: &str,
    budget: usize,
) -> Vec<Known> {
    let required: HashSet<_> = required.iter().collect();
    all.sort_by_cached_key(|known| (!required.contains(&known.id), Reverse(known.pull_requests)));
    if all.iter().map(Known::bytes).sum::<usize>() <= budget {
        return all;
    }

    let mut others = all.split_off(count_within(&all, budget / 2));
    let room = budget - all.iter().map(Known::bytes).sum::<usize>();
    others = by_similarity(others, batch);
    others.sort_by_cached_key(|known| !required.contains(&known.id));
    others.truncate(count_within(&others, room));
    all.extend(others);
    all
}

/// How many of the first of `list` fit in `budget` bytes.
fn count_within(list: &[Known], budget: usize) -> usize {
    let mut used = 0;
    for (count, known) in list.iter().enumerate() {
        used += known.bytes();
        if used > budget {
            return count;
        }
    }
    list.len()
}

fn by_similarity(list: Vec<Known>, batch: &str) -> Vec<Known> {
    let index = TfIdfIndex::new(&Vec::from_iter(list.iter().map(|known| &*known.terms)));
    let mut scored: Vec<_> = list
        .into_iter()
        .zip(index.similarities(&Query::of(batch)))
        .collect();
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    scored.into_iter().map(|(known, _)| known).collect()
}

/// The list as a prompt shows it.
pub fn render(known: &[Known]) -> String {
    let mut text = "# Known conventions\n".to_owned();
    if known.is_empty() {
        text.push_str("None yet.\n");
    }
    for known in known {
        text.push_str(&format!("{}. {}\n", known.number, known.text));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_keeps_the_required_the_frequent_and_the_similar() {
        let mut all: Vec<_> = (0..50)
            .map(|id| Known::new(id, (id as u128).into(), "Sort the imports", 1))
            .collect();
        all[10].pull_requests = 9;
        all[20] = Known::new(20, 20.into(), "Close all sockets", 1);
        let chosen = select(all, &[30.into()], "please close this socket", 90);
        let ids: Vec<_> = chosen.iter().map(|known| known.id.clone()).collect();
        for id in [10, 20, 30] {
            assert!(ids.contains(&id.into()), "{id}");
        }
        assert!(ids.is_sorted());
        assert!(chosen.iter().map(Known::bytes).sum::<usize>() <= 90);
    }
}
