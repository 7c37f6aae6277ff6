//! Calling models on a repository's behalf: through the gate, and within the daily limit.

use std::sync::Arc;

use proto::{Code, RepoName, Result, calls::Target, ids::ThreadId};
use rk_core::{learning::Prompt, model::consent::Recipient};

use super::Distiller;
use crate::{
    adapters::providers::{Answer, Session, jev},
    repos::gate::{CallError, Gate},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    /// A person or their script asked for these calls.
    Foreground,
    /// An agent did or may have, and may do so again and again, so they count against the daily limit.
    Agent,
    /// Nobody did, so they count against the daily limit, and a pause stops them.
    Background,
}

/// Makes the calls of one run.
pub struct Caller {
    pub distiller: Arc<Distiller>,
    pub priority: Priority,
    pub calls: u32,
    name: RepoName,
    session: Session,
}

impl Caller {
    pub fn new(distiller: Arc<Distiller>, name: RepoName, priority: Priority) -> Self {
        Self {
            distiller,
            priority,
            calls: 0,
            name,
            session: Session::default(),
        }
    }

    /// The repository is looked up anew each time, so that withdrawn consent stops the very next
    /// call.
    pub async fn gate(&self, recipient: Recipient) -> Result<Gate> {
        let repo = self
            .distiller
            .repos
            .find(Target::named(self.name.clone()))
            .await?;
        Gate::open(&repo, recipient)
    }

    pub async fn ask(
        &mut self,
        threads: Vec<ThreadId>,
        prompt: &Prompt,
    ) -> Result<Answer, CallError> {
        let distiller = Arc::clone(&self.distiller);
        let _permit = distiller.calls.acquire().await;
        let gate = self.gate(Recipient::Provider).await?;
        gate.check_login(&self.session).await?;
        self.count_call(&gate).await?;

        let count = threads.len();
        let answer = gate.ask(&self.session, threads, prompt).await;
        match &answer {
            Ok(_) => tracing::info!(
                "{}: {} answered about {count} threads",
                self.name,
                gate.route()
            ),
            Err(CallError::Failed(failure)) => {
                tracing::warn!("{}: {}", self.name, failure.error().message)
            }
            Err(CallError::NotSent(_)) => {}
        }
        answer
    }

    /// Asks about the text of instruction files.
    pub async fn ask_about_files(
        &mut self,
        files: Vec<String>,
        prompt: &Prompt,
    ) -> Result<Answer, CallError> {
        let distiller = Arc::clone(&self.distiller);
        let _permit = distiller.calls.acquire().await;
        let gate = self.gate(Recipient::Provider).await?.about_files(files);
        gate.check_login(&self.session).await?;
        self.count_call(&gate).await?;
        gate.ask(&self.session, Vec::new(), prompt).await
    }

    pub async fn ask_jev(
        &mut self,
        gate: &Gate,
        key: &str,
        threads: Vec<ThreadId>,
        request: &jev::Request,
    ) -> Result<Vec<jev::Classification>, CallError> {
        self.count_call(gate).await?;
        gate.ask_jev(key, threads, request).await
    }

    async fn count_call(&mut self, gate: &Gate) -> Result<()> {
        let state = &self.distiller.state;
        if self.priority == Priority::Background && state.get().paused {
            return Err(Code::TransmissionNotAllowed.because("background calls are paused"));
        }
        if self.priority != Priority::Foreground {
            state
                .count_call(gate.repo().config().llm.daily_call_limit)
                .await?;
        }
        self.calls += 1;
        Ok(())
    }
}
