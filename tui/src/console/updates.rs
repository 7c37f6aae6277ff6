//! Waits for changes in the daemon on a thread of its own, so that the screen never waits for a
//! sync.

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

/// The pause gathers the many small writes of a sync into one refresh.
const PAUSE: Duration = Duration::from_millis(250);

/// The inboxes that follow a known version. The thread ends after this is dropped, and it never
/// starts a daemon.
pub struct Updates {
    receiver: Receiver<Option<Inbox>>,
}

impl Updates {
    pub fn subscribe(home: Home, target: Target, mut seen: Version) -> Self {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || -> Result<()> {
            let session = Session::new(Client::new(home))?;
            loop {
                let inbox = await_newer_inbox(&session, &target, &seen).unwrap_or_default();
                if let Some(inbox) = &inbox {
                    seen = inbox.version.clone();
                }
                // Sending even `None` is how the thread learns that the console has closed.
                if sender.send(inbox).is_err() {
                    return Ok(());
                }
                thread::sleep(PAUSE);
            }
        });
        Self { receiver }
    }

    /// The newest inbox that has arrived since the last call.
    pub fn latest(&self) -> Option<Inbox> {
        self.receiver.try_iter().flatten().last()
    }
}

/// Returns `None` if no daemon is running, or if nothing changed for a while.
fn await_newer_inbox(session: &Session, target: &Target, seen: &Version) -> Result<Option<Inbox>> {
    match session.call_if_running(target, AwaitChange(seen.clone()))? {
        Some(version) if version != *seen => {
            session.call_if_running(target, GetInbox { with_rules: true })
        }
        _ => Ok(None),
    }
}
