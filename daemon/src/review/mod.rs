//! What a person is shown about rules, and what they decide.

mod apply;
pub mod approval;
mod concerns;
pub mod decide;
pub mod details;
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
pub mod write;

use std::sync::Arc;

use proto::{Result, calls::Target};

use self::{item::InboxSnapshot, reach::CodeCache};
use crate::{
    extract::instructions::stated::Statements,
    import::written::Written,
    os::blocking,
    repos::{Repo, Repos},
    suggestions::Suggester,
};

/// What the console's calls work with.
pub struct Reviewer {
    pub code: Arc<CodeCache>,
    pub repos: Arc<Repos>,
    pub suggester: Arc<Suggester>,
    pub written: Written,
}

impl Reviewer {
    /// The repository of a call, and what its instruction files say.
    async fn find(&self, target: Target) -> Result<(Repo, Arc<Statements>)> {
        let repo = self.repos.find(target.clone()).await?;
        let statements = self.written.statements(&self.repos, &repo, &target).await?;
        Ok((repo, statements))
    }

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
