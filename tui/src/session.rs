//! A command's connection to the daemon, and its choice between output for people and for programs.

use std::{
    future,
    io::{self, IsTerminal},
    time::Duration,
};

use indicatif::ProgressBar;
use proto::{
    Client, Error, Home, Result,
    calls::{Call, DaemonStatus, GetStatus, Target},
};
use serde::Serialize;
use tokio::runtime::Runtime;

use crate::term;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(150);

/// A blocking client of the daemon.
pub struct Session {
    client: Client,
    runtime: Runtime,
    wants_json: bool,
}

impl Session {
    /// Answers are printed as JSON whenever stdout is not a terminal.
    pub fn new(client: Client) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(Error::internal)?;
        Ok(Self {
            client,
            runtime,
            wants_json: !io::stdout().is_terminal(),
        })
    }

    /// Makes answers print as JSON on a terminal too.
    pub fn force_json(&mut self) {
        self.wants_json = true;
    }

    pub fn wants_json(&self) -> bool {
        self.wants_json
    }

    pub fn home(&self) -> &Home {
        self.client.home()
    }

    /// Makes a call, and starts the daemon first if it is not running.
    pub fn call<C: Call>(&self, target: &Target, input: C) -> Result<C::Answer> {
        self.runtime.block_on(async {
            // The runtime stood still since the last call. Yielding lets the client notice a
            // connection that the daemon has closed meanwhile.
            tokio::task::yield_now().await;
            self.client.call(target, input).await
        })
    }

    /// Makes a call, or returns `None` if no daemon is running.
    pub fn call_if_running<C: Call>(&self, target: &Target, input: C) -> Result<Option<C::Answer>> {
        self.runtime
            .block_on(self.client.call_if_running(target, input))
    }

    /// Makes a long call. On a terminal, `update` is run now and then to show how far it is.
    pub fn call_with_progress<C: Call>(
        &self,
        target: &Target,
        input: C,
        update: impl AsyncFn(&Client, &ProgressBar),
    ) -> Result<C::Answer> {
        // Dropping it clears its line.
        let progress = ProgressBar::new_spinner();
        let keep_updating = async {
            while !progress.is_hidden() {
                tokio::time::sleep(PROGRESS_INTERVAL).await;
                update(&self.client, &progress).await;
                progress.tick();
            }
            future::pending().await
        };
        self.runtime.block_on(async {
            tokio::select! {
                answer = self.client.call(target, input) => answer,
                never = keep_updating => never,
            }
        })
    }

    /// The daemon's status, which is empty if none is running. It starts no daemon.
    pub fn daemon_status(&self) -> Result<DaemonStatus> {
        let status = self.call_if_running(&Target::default(), GetStatus {})?;
        Ok(status.unwrap_or_default())
    }

    /// Stops the daemon, and says whether one was running.
    pub fn stop_daemon(&self) -> Result<bool> {
        self.runtime.block_on(self.client.stop())
    }

    /// Prints `answer` as JSON, or as the text that `for_people` makes of it.
    pub fn print<T: Serialize>(
        &self,
        answer: &T,
        for_people: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        if self.wants_json {
            term::print_json(answer)
        } else {
            term::print_line(for_people(answer).trim_end())
        }
    }
}
