//! Spreading the work of opening a large store over the cores.

use std::{
    num::NonZero,
    sync::mpsc::{self, TrySendError},
    thread,
};

use parking_lot::Mutex;

/// Fewer items than this are not worth a thread. It also bounds how many wait in memory.
const BACKLOG: usize = 64;

/// Applies `work` to each item, and returns the results in no particular order. Items are made on
/// this thread, which also does some of the work when the others fall behind.
pub fn map<T: Send, U: Send>(
    items: impl ExactSizeIterator<Item = T>,
    work: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    if items.len() <= BACKLOG {
        return items.map(work).collect();
    }
    let (sender, receiver) = mpsc::sync_channel(BACKLOG);
    let receiver = Mutex::new(receiver);
    let drain = || {
        std::iter::from_fn(|| receiver.lock().recv().ok())
            .map(&work)
            .collect::<Vec<_>>()
    };
    thread::scope(|scope| {
        let helpers: Vec<_> = (1..thread::available_parallelism()
            .map_or(1, NonZero::get)
            .min(4))
            .map(|_| scope.spawn(drain))
            .collect();
        let refused = items.filter_map(move |item| sender.try_send(item).err());
        let mut done: Vec<U> = refused
            .map(|(TrySendError::Full(item) | TrySendError::Disconnected(item))| work(item))
            .collect();
        done.extend(drain());
        done.extend(helpers.into_iter().flat_map(|helper| {
            helper
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        }));
        done
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_item_is_done_once() {
        assert_eq!(
            crate::text::sorted_set(super::map(0..1000, |item| item + 1)),
            Vec::from_iter(1..=1000)
        );
    }
}
