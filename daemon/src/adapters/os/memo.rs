//! The one cache: each value is kept with a stamp of what it was made from.
//!
//! Nothing ever invalidates an entry. Whoever asks for one says what its stamp has to be.

use std::{hash::Hash, num::NonZeroUsize, path::PathBuf, sync::Arc, time::Duration};

use lru::LruCache;
use parking_lot::Mutex;
use proto::Result;
use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};

use super::{failpoints, files::Stamp};

/// How long a caller waits for a [`Slow`] value.
const PATIENCE: Duration = Duration::from_millis(250);
/// File times move in ticks, so a second change this soon after the first may leave no trace.
const CLOCK_TICK: Duration = Duration::from_millis(20);

/// Holds the values of the `KEPT` keys that were used last.
pub struct Memo<K, S, V, const KEPT: usize = 16>(Mutex<LruCache<K, Arc<(S, V)>>>);

impl<K: Hash + Eq, S, V, const KEPT: usize> Default for Memo<K, S, V, KEPT> {
    fn default() -> Self {
        let kept = const { NonZeroUsize::new(KEPT).unwrap() };
        Self(Mutex::new(LruCache::new(kept)))
    }
}

impl<K: Hash + Eq + Clone, S, V: Clone, const KEPT: usize> Memo<K, S, V, KEPT> {
    pub fn get(&self, key: &K, is_fresh: impl FnOnce(&S) -> bool) -> Option<V> {
        let entry = Arc::clone(self.0.lock().get(key)?);
        is_fresh(&entry.0).then(|| entry.1.clone())
    }

    /// Returns `value`.
    pub fn keep(&self, key: &K, stamp: S, value: V) -> V {
        let entry = Arc::new((stamp, value.clone()));
        self.0.lock().put(key.clone(), entry);
        value
    }

    /// The value that was made under an equal stamp, or else a new one.
    pub fn get_or_make(&self, key: &K, stamp: S, make: impl FnOnce(&S) -> Result<V>) -> Result<V>
    where
        S: PartialEq,
    {
        if let Some(value) = self.get(key, |kept| *kept == stamp) {
            return Ok(value);
        }
        let value = make(&stamp)?;
        Ok(self.keep(key, stamp, value))
    }
}

/// The stamp of a value that was read from files.
pub struct Watched {
    stamps: Vec<(PathBuf, Option<Stamp>)>,
    expires: Instant,
}

impl Watched {
    /// The `lifetime` bounds how long a change that none of the files shows is missed.
    pub fn at_most(lifetime: Duration) -> Self {
        Self {
            stamps: Vec::new(),
            expires: Instant::now() + lifetime,
        }
    }

    /// `path` need not exist: its appearing is a change too.
    pub fn add(&mut self, path: PathBuf) {
        let metadata = path.metadata().ok();
        let age = metadata
            .as_ref()
            .and_then(|found| found.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age < CLOCK_TICK) {
            self.expires = Instant::now();
        }
        self.stamps.push((path, metadata.as_ref().map(Stamp::of)));
    }

    pub fn is_unchanged(&self) -> bool {
        let mut stamps = self.stamps.iter();
        Instant::now() < self.expires && stamps.all(|(path, was)| Stamp::followed(path) == *was)
    }
}

/// A value that a task is making, or has made. Until then, the one before it stands in.
pub struct Slow<V> {
    /// The task drops the sender when it ends.
    made: watch::Receiver<Made<V>>,
    awaited_until: Instant,
}

struct Made<V> {
    value: Option<Arc<V>>,
    /// Whether it took so long that nobody waits for the next one at all.
    was_slow: bool,
}

impl<K: Hash + Eq + Clone, S: PartialEq, V: Send + Sync + 'static> Memo<K, S, Arc<Slow<V>>> {
    /// Starts `make`, unless that has been done under an equal stamp and has not failed. `on_late`
    /// is called if the value comes after [`Slow::soon`] has given up on it.
    pub fn get_or_start(
        &self,
        key: &K,
        stamp: S,
        make: impl Future<Output = Option<V>> + Send + 'static,
        on_late: impl FnOnce() + Send + 'static,
    ) -> Arc<Slow<V>> {
        let mut entries = self.0.lock();
        let (mut value, mut was_slow) = (None, false);
        if let Some((kept, last)) = entries.get(key).map(|entry| &**entry) {
            let is_running = last.made.has_changed().is_ok();
            let made = last.made.borrow();
            if *kept == stamp && (is_running || made.value.is_some()) {
                return Arc::clone(last);
            }
            (value, was_slow) = (made.value.clone(), made.was_slow);
        }
        let now = Instant::now();
        let is_slow_after = now + failpoints::patience().unwrap_or(PATIENCE);
        let awaited_until = if was_slow { now } else { is_slow_after };
        let (sender, made) = watch::channel(Made { value, was_slow });
        tokio::spawn(async move {
            let value = make.await.map(Arc::new);
            let is_news = value.is_some();
            let was_slow = Instant::now() >= is_slow_after;
            sender.send_replace(Made { value, was_slow });
            if is_news && Instant::now() >= awaited_until {
                tokio::task::spawn_blocking(on_late);
            }
        });
        let slow = Arc::new(Slow {
            made,
            awaited_until,
        });
        entries.put(key.clone(), Arc::new((stamp, Arc::clone(&slow))));
        slow
    }
}

impl<V> Slow<V> {
    /// The new value if it comes soon, or else the last one.
    pub async fn soon(&self) -> Option<Arc<V>> {
        let _ = timeout_at(self.awaited_until, self.finished()).await;
        self.made.borrow().value.clone()
    }

    /// The new value, however long it takes.
    pub async fn finished(&self) -> Option<Arc<V>> {
        let _ = self.made.clone().changed().await;
        self.made.borrow().value.clone()
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;

    #[test]
    fn a_value_is_made_again_for_another_stamp_or_once_it_was_pushed_out() {
        let memo: Memo<&str, u8, u8, 1> = Memo::default();
        let get = |key, stamp, new| memo.get_or_make(&key, stamp, |_| Ok(new)).unwrap();
        assert_eq!([get("a", 1, 10), get("a", 1, 20)], [10, 10]);
        assert_eq!(get("a", 2, 30), 30);
        assert_eq!([get("b", 2, 40), get("a", 2, 50)], [40, 50]);
    }

    #[tokio::test]
    async fn a_slow_value_is_not_waited_for_and_says_when_it_is_there() {
        let memo = Memo::default();
        let failed = memo.get_or_start(&"key", 1, async { None }, || {});
        assert_eq!(failed.finished().await, None);
        let old = memo.get_or_start(&"key", 1, async { Some("old") }, || {});
        assert_eq!(old.finished().await, Some(Arc::new("old")));

        let (finish, finished) = oneshot::channel();
        let (announce, announced) = oneshot::channel();
        let slow = async { finished.await.ok() };
        let new = memo.get_or_start(&"key", 2, slow, || announce.send(()).unwrap());
        assert_eq!(new.soon().await, Some(Arc::new("old")));
        let joined = memo.get_or_start(&"key", 2, async { Some("made twice") }, || {});

        finish.send("new").unwrap();
        announced.await.unwrap();
        assert_eq!(joined.soon().await, Some(Arc::new("new")));
    }
}
