//! Following the daemon on a thread of its own, so that the screen never waits for a sync.

use std::{
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use proto::{
    Client, Home, Result,
    calls::{AwaitChange, GetInbox, Inbox, Target, Version},
};

use crate::session::Session;

/// Gathers the many small writes of a sync into one refresh.
const PAUSE: Duration = Duration::from_millis(250);

/// Newer inboxes, until the receiver is dropped. It never starts a daemon.
pub fn follow(home: Home, target: Target, mut seen: Version) -> Receiver<Option<Inbox>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || -> Result<()> {
        let session = Session::new(Client::new(home), true)?;
        loop {
            let version = session
                .call_if_running(&target, AwaitChange(seen.clone()))
                .ok()
                .flatten();
            let inbox = version
                .filter(|version| *version != seen)
                .and_then(|_| session.call_if_running(&target, GetInbox {}).ok().flatten());
            seen = inbox.as_ref().map_or(seen, |inbox| inbox.version.clone());
            if sender.send(inbox).is_err() {
                return Ok(());
            }
            thread::sleep(PAUSE);
        }
    });
    receiver
}
