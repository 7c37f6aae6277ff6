//! All conventions, as one batch sees and changes them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, LazyLock},
};

use proto::{
    Result,
    ids::{KnowledgeId, ThreadId},
};
use rk_core::model::{convention::Convention, stored, thread::Thread};

use super::REMEMBERED;
use crate::{
    adapters::os::{memo::Memo, random},
    store::{Change, Ledger},
};

/// Each batch reads all conventions and changes few, so each is kept with the JSON that it is from.
static PARSED: LazyLock<Parsed> = LazyLock::new(Memo::default);

type Parsed = Memo<String, Vec<u8>, Option<Arc<Convention>>, REMEMBERED>;

pub struct Conventions {
    /// These are sorted by id.
    stored: Vec<Arc<Convention>>,
    /// The pull request of each thread of `stored`, with its convention's position. They are sorted.
    requests: Vec<(u32, usize)>,
    /// These take the place of the stored ones.
    changed: BTreeMap<KnowledgeId, Convention>,
}

impl Conventions {
    pub fn read(ledger: Ledger) -> Result<Self> {
        let stored = ledger.records_through::<Convention, _>(|key, json| {
            let parse = || stored::from_json(json).map(Arc::new);
            let known = PARSED.get(&key, |kept| kept == json);
            known.unwrap_or_else(|| PARSED.keep(&key, json.to_vec(), parse()))
        })?;
        let mut requests = Vec::new();
        for (position, convention) in stored.iter().enumerate() {
            requests.extend(
                convention
                    .threads
                    .values()
                    .map(|number| (*number, position)),
            );
        }
        requests.sort_unstable();
        Ok(Self {
            stored,
            requests,
            changed: BTreeMap::new(),
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Convention> {
        self.with_changes(self.stored.iter())
    }

    fn with_changes<'a>(
        &'a self,
        stored: impl Iterator<Item = &'a Arc<Convention>>,
    ) -> impl Iterator<Item = &'a Convention> {
        let unchanged = stored.filter(|it| !self.changed.contains_key(&it.id));
        unchanged.map(Arc::as_ref).chain(self.changed.values())
    }

    /// The ids of those that have `thread`.
    pub fn of_thread(&self, thread: &Thread) -> BTreeSet<&KnowledgeId> {
        let first = self
            .requests
            .partition_point(|(number, _)| *number < thread.pr_number);
        let near = self.requests[first..]
            .iter()
            .take_while(|(number, _)| *number == thread.pr_number);
        self.with_changes(near.map(|(_, position)| &self.stored[*position]))
            .filter(|convention| convention.threads.contains_key(&thread.id))
            .map(|convention| &convention.id)
            .collect()
    }

    fn as_stored(&self, id: &KnowledgeId) -> Option<&Convention> {
        let position = self.stored.binary_search_by(|it| it.id.cmp(id)).ok()?;
        Some(&self.stored[position])
    }

    pub fn contains(&self, id: &KnowledgeId) -> bool {
        self.changed.contains_key(id) || self.as_stored(id).is_some()
    }

    pub fn get_mut(&mut self, id: &KnowledgeId) -> Option<&mut Convention> {
        if !self.changed.contains_key(id) {
            self.insert(self.as_stored(id)?.clone());
        }
        self.changed.get_mut(id)
    }

    pub fn insert(&mut self, convention: Convention) {
        self.changed.insert(convention.id.clone(), convention);
    }

    /// A model may list one new convention twice, so the same summary gets the same id.
    pub fn add(&mut self, summary: String, reverses: Option<KnowledgeId>) -> KnowledgeId {
        let mut all = self
            .stored
            .iter()
            .map(Arc::as_ref)
            .chain(self.changed.values());
        if let Some(twin) = all.find(|other| other.summary == summary) {
            return twin.id.clone();
        }
        let id: KnowledgeId = random::new_id();
        self.insert(Convention {
            reverses,
            ..Convention::new(id.clone(), summary)
        });
        id
    }

    pub fn remove_thread(&mut self, thread: &ThreadId) {
        let having = self.iter().filter(|it| it.threads.contains_key(thread));
        for mut convention in Vec::from_iter(having.cloned()) {
            convention.threads.remove(thread);
            self.insert(convention);
        }
    }

    pub fn save(self, change: &mut Change) -> Result<()> {
        for (id, convention) in &self.changed {
            if self.as_stored(id) != Some(convention) {
                change.put_record(id.as_str(), convention)?;
            }
        }
        Ok(())
    }
}
