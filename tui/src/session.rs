//! What every command has: a line to the daemon, and a way to print for people or for programs.

use std::io::{self, IsTerminal, Write};

use proto::{
    Client, Error, Result,
    calls::{Call, Target},
};
use serde::Serialize;
use tokio::runtime::Runtime;

pub struct Session {
    pub client: Client,
    pub runtime: Runtime,
    pub wants_json: bool,
}

impl Session {
    pub fn new(client: Client, json: bool) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(Error::internal)?;
        Ok(Self {
            client,
            runtime,
            wants_json: json || !io::stdout().is_terminal(),
        })
    }

    pub fn call<C: Call>(&self, target: &Target, input: C) -> Result<C::Answer> {
        self.runtime.block_on(async {
            // Nothing ran between calls, so this is when a connection that the daemon closed is noticed.
            tokio::task::yield_now().await;
            self.client.call(target, input).await
        })
    }

    pub fn call_if_running<C: Call>(&self, target: &Target, input: C) -> Result<Option<C::Answer>> {
        self.runtime
            .block_on(self.client.call_if_running(target, input))
    }

    pub fn stop_daemon(&self) -> Result<bool> {
        self.runtime.block_on(self.client.stop())
    }

    pub fn print<T: Serialize>(
        &self,
        answer: &T,
        for_people: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        if self.wants_json {
            print_json(answer)
        } else {
            print_line(for_people(answer).trim_end())
        }
    }
}

pub fn print_json(answer: &impl Serialize) -> Result<()> {
    print_line(&serde_json::to_string(answer).map_err(Error::internal)?)
}

pub fn print_line(text: &str) -> Result<()> {
    print_bytes(format!("{text}\n").as_bytes())
}

/// A reader that has seen enough, like `head`, is no failure.
pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    match io::stdout()
        .write_all(bytes)
        .and_then(|()| io::stdout().flush())
    {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::io("write to", "stdout".as_ref())(error))
        }
        _ => Ok(()),
    }
}
