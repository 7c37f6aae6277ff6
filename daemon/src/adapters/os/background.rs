//! Values that may take long to read, and that a caller would rather have outdated than wait for.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};

/// A debug build waits longer, so that no test depends on the speed of the machine.
const PATIENCE: Duration = if cfg!(debug_assertions) {
    Duration::from_secs(60)
} else {
    Duration::from_millis(250)
};

/// One value for each checkout, which a task of its own reads again on request.
pub struct Background<T> {
    patience: Duration,
    by_root: Mutex<HashMap<PathBuf, Arc<Mutex<Entry<T>>>>>,
}

struct Entry<T> {
    value: Option<Arc<T>>,
    /// Whether the value took too long to read, so that nobody waits for the next one at all.
    was_slow: bool,
    reading: Option<Reading>,
}

#[derive(Clone)]
struct Reading {
    awaited_until: Instant,
    /// The task drops the sender when it ends.
    end: watch::Receiver<()>,
}

impl<T> Default for Background<T> {
    fn default() -> Self {
        Self {
            patience: PATIENCE,
            by_root: Mutex::default(),
        }
    }
}

impl<T: Send + Sync + 'static> Background<T> {
    /// The value as it was last read.
    pub fn last(&self, root: &Path) -> Option<Arc<T>> {
        self.by_root.lock().get(root)?.lock().value.clone()
    }

    /// Starts `read` unless one is running, and returns its value if that comes soon, or else the
    /// last one. `read` may return the last value again. `on_late` is called when a new value comes
    /// after its callers have gone on.
    pub async fn get(
        &self,
        root: &Path,
        read: impl Future<Output = Option<Arc<T>>> + Send + 'static,
        on_late: impl FnOnce() + Send + 'static,
    ) -> Option<Arc<T>> {
        let entry = self.entry(root);
        let mut reading = self.start_unless_running(Arc::clone(&entry), read, on_late);
        let _ = timeout_at(reading.awaited_until, reading.end.changed()).await;
        entry.lock().value.clone()
    }

    fn entry(&self, root: &Path) -> Arc<Mutex<Entry<T>>> {
        let mut by_root = self.by_root.lock();
        let entry = by_root.entry(root.to_owned()).or_insert_with(|| {
            Arc::new(Mutex::new(Entry {
                value: None,
                was_slow: false,
                reading: None,
            }))
        });
        Arc::clone(entry)
    }

    fn start_unless_running(
        &self,
        entry: Arc<Mutex<Entry<T>>>,
        read: impl Future<Output = Option<Arc<T>>> + Send + 'static,
        on_late: impl FnOnce() + Send + 'static,
    ) -> Reading {
        let mut locked = entry.lock();
        if let Some(running) = &locked.reading
            && running.end.has_changed().is_ok()
        {
            return running.clone();
        }
        let started = Instant::now();
        let is_slow_after = started + self.patience;
        let awaited_until = if locked.was_slow {
            started
        } else {
            is_slow_after
        };
        let (sender, end) = watch::channel(());
        let reading = Reading { awaited_until, end };
        locked.reading = Some(reading.clone());
        drop(locked);
        tokio::spawn(async move {
            let _sender = sender;
            let value = read.await;
            let mut entry = entry.lock();
            if entry.value.as_ref().map(Arc::as_ptr) == value.as_ref().map(Arc::as_ptr) {
                return;
            }
            entry.value = value;
            entry.was_slow = Instant::now() >= is_slow_after;
            if Instant::now() >= awaited_until {
                tokio::task::spawn_blocking(on_late);
            }
        });
        reading
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn a_slow_read_is_not_waited_for_and_says_when_it_is_done() {
        let root = Path::new("/checkout");
        let mut values = Background::default();
        let quick = async { Some(Arc::new("old")) };
        assert_eq!(values.get(root, quick, || {}).await, Some(Arc::new("old")));

        values.patience = Duration::ZERO;
        let (finish, finished) = oneshot::channel();
        let (announce, announced) = oneshot::channel();
        let slow = async { finished.await.ok() };
        let meanwhile = values.get(root, slow, || announce.send(()).unwrap()).await;
        assert_eq!(meanwhile, Some(Arc::new("old")));

        let second = async { Some(Arc::new("from a second read at once")) };
        assert_eq!(values.get(root, second, || {}).await, meanwhile);

        finish.send(Arc::new("new")).unwrap();
        announced.await.unwrap();
        assert_eq!(values.last(root), Some(Arc::new("new")));
    }
}
