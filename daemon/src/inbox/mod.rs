//! What a person is shown about rules, and what they decide.

mod apply;
pub mod approval;
mod concerns;
pub mod details;
pub mod export;
pub mod inbox;
mod item;
pub mod judge;
mod order;
mod places;
pub mod reach;
mod stated;
#[cfg(test)]
mod tests;
pub mod undo;
pub mod view;

use std::sync::Arc;

use proto::Result;

use self::{item::InboxSnapshot, reach::CodeCache};
use crate::{
    adapters::os::blocking,
    learning::{import::written::Written, suggestions::Suggester},
    repos::{Registrar, Repo, Repos},
};

/// What a person's calls work with.
pub struct Reviewer {
    pub code: Arc<CodeCache>,
    pub registrar: Arc<Registrar>,
    pub repos: Arc<Repos>,
    pub suggester: Arc<Suggester>,
    pub written: Arc<Written>,
}

impl Reviewer {
    /// Runs `work` on one state of the repository, off the async workers.
    async fn read<T: Send + 'static>(
        &self,
        repo: Repo,
        work: impl FnOnce(&InboxSnapshot) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let tree = self.repos.trees.of(&repo).await;
        let suggester = Arc::clone(&self.suggester);
        blocking(move || InboxSnapshot::read(&repo, &suggester, tree.as_deref(), work)).await
    }
}
