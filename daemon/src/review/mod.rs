//! What a person is shown about rules, and what they decide.

mod apply;
mod concerns;
pub mod decide;
pub mod details;
pub mod inbox;
mod item;
pub mod judge;
mod order;
#[cfg(test)]
mod tests;
pub mod undo;
pub mod view;

use std::sync::Arc;

use proto::Result;

use self::item::InboxSnapshot;
use crate::{
    os::blocking,
    repos::{Repo, Repos},
    suggestions::Suggester,
};

/// What the console's calls work with.
pub struct Reviewer {
    pub repos: Arc<Repos>,
    pub suggester: Arc<Suggester>,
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
