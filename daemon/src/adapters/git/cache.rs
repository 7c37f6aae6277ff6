//! A cache whose entries last until one of the files that they were read from changes.

use std::{
    borrow::Borrow,
    collections::HashMap,
    hash::Hash,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::adapters::os::files::Stamp;

/// Callers choose the keys, so a cache that grows past this starts afresh.
const MAX_ENTRIES: usize = 2048;

/// File times move in ticks, so a second change this soon after the first may leave no trace.
const CLOCK_TICK: Duration = Duration::from_millis(20);

/// The files and folders that a value depends on, as they were before it was read.
#[derive(Default)]
pub struct Watched {
    stamps: Vec<(PathBuf, Option<Stamp>)>,
    was_just_changed: bool,
}

impl Watched {
    /// `path` need not exist: its appearing is a change too.
    pub fn add(&mut self, path: PathBuf) {
        let metadata = path.metadata().ok();
        if let Some(metadata) = &metadata
            && let Ok(modified) = metadata.modified()
        {
            self.was_just_changed |= modified.elapsed().is_ok_and(|age| age < CLOCK_TICK);
        }
        self.stamps.push((path, metadata.as_ref().map(Stamp::of)));
    }

    fn is_unchanged(&self) -> bool {
        let mut stamps = self.stamps.iter();
        !self.was_just_changed && stamps.all(|(path, stamp)| Stamp::followed(path) == *stamp)
    }
}

struct Entry<V> {
    value: V,
    watched: Watched,
    expires: Instant,
}

pub struct Cache<K, V>(Mutex<HashMap<K, Arc<Entry<V>>>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let entry = Arc::clone(self.0.lock().get(key)?);
        let is_fresh = Instant::now() < entry.expires && entry.watched.is_unchanged();
        is_fresh.then(|| entry.value.clone())
    }

    pub fn insert(&self, key: K, value: V, watched: Watched, lifetime: Duration) {
        let entry = Entry {
            value,
            watched,
            expires: Instant::now() + lifetime,
        };
        let mut entries = self.0.lock();
        if entries.len() >= MAX_ENTRIES {
            entries.clear();
        }
        entries.insert(key, Arc::new(entry));
    }
}
