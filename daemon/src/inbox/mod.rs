//! What a person is shown about rules, and what they decide.

pub mod approval;
mod concerns;
pub mod details;
mod doubts;
mod item;
pub mod judge;
pub mod list;
pub mod reach;
pub mod suggestions;
#[cfg(test)]
mod tests;
pub mod undo;
pub mod usage;

use std::sync::Arc;

use proto::{Result, calls::Target};
use rk_core::learning::import::stated::Statements;

use crate::{
    adapters::os::{
        blocking,
        memo::{Memo, Watched},
    },
    learning::{import::written::Written, suggestions::Suggester},
    repos::{Repo, Repos, tree::Tree},
    store::{Catalog, Ledger},
    team::follow::Follower,
};

/// What a person's calls work with.
pub struct Reviewer {
    /// This is held while the code that rules name is counted.
    pub counting: tokio::sync::Mutex<()>,
    pub follower: Follower,
    /// The commits in which that has lately failed.
    pub uncounted_tips: Memo<String, Watched, ()>,
    pub repos: Arc<Repos>,
    pub suggester: Suggester,
    pub written: Arc<Written>,
}

impl Reviewer {
    /// Runs `work` on one state of the repository, off the async workers.
    async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        target: &Target,
        work: impl FnOnce(&Snapshot) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let repo = self.repos.find(target.clone()).await?;
        let statements = self.written.statements(&repo).await?;
        let checkout = Checkout {
            tree: self.repos.trees.of(&repo).await,
            statements,
        };
        let reviewer = Arc::clone(self);
        blocking(move || reviewer.read_with(&repo, &checkout, work)).await
    }

    fn read_with<T>(
        &self,
        repo: &Repo,
        checkout: &Checkout,
        work: impl FnOnce(&Snapshot) -> Result<T>,
    ) -> Result<T> {
        let catalog = &repo.store.catalog();
        repo.store.read(|ledger| {
            work(&Snapshot {
                reviewer: self,
                repo,
                catalog,
                ledger,
                checkout,
            })
        })
    }
}

/// What is known of the repository's checkout. The default knows nothing.
#[derive(Default)]
struct Checkout {
    tree: Option<Arc<Tree>>,
    /// What its instruction files say.
    statements: Arc<Statements>,
}

/// What items are made from, all read at one moment.
struct Snapshot<'a> {
    reviewer: &'a Reviewer,
    repo: &'a Repo,
    catalog: &'a Catalog,
    ledger: Ledger<'a>,
    checkout: &'a Checkout,
}
