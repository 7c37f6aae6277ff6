//! Notices that the default branch has moved, and reads its committed rules for [`merge`].

use std::{path::PathBuf, sync::Arc};

use proto::{Result, Time, ids::RepoId};
use rk_core::model::kv::{Committed, CommittedTip};

use super::merge;
use crate::{
    adapters::{
        git::{default_branch, rule_folders},
        os::{
            blocking,
            memo::{Memo, Slow},
        },
    },
    repos::Repo,
    store::Ledger,
};

/// The reading of each checkout's default branch, which is done once for a commit.
#[derive(Default)]
pub struct Follower(Memo<(RepoId, PathBuf), String, Arc<Slow<()>>>);

impl Follower {
    /// A large checkout is not waited for. The store announces the change when it comes.
    pub async fn catch_up_soon(&self, repo: &Repo) {
        let Some((root, commit)) = tip(repo).await else {
            return;
        };
        let key = (repo.store.repo_id().clone(), root.clone());
        let read = read(repo.clone(), root, commit.clone());
        // What could not be read is tried again at the next call.
        let read = async {
            let is_done = read.await.inspect_err(|error| tracing::warn!("{error}"));
            is_done.ok()?.then_some(())
        };
        self.0.get_or_start(&key, commit, read, || {}).soon().await;
    }
}

pub async fn catch_up(repo: &Repo) -> Result<()> {
    match tip(repo).await {
        Some((root, commit)) => read(repo.clone(), root, commit).await.map(drop),
        None => Ok(()),
    }
}

async fn tip(repo: &Repo) -> Option<(PathBuf, String)> {
    let root = repo.checkout().await.filter(|_| repo.is_registered())?;
    let commit = default_branch::tip(&root).await?;
    Some((root, commit))
}

/// Says whether `commit` has been dealt with.
async fn read(repo: Repo, root: PathBuf, commit: String) -> Result<bool> {
    let store = Arc::clone(&repo.store);
    let seen: CommittedTip = blocking(move || store.read(|ledger| ledger.singleton())).await?;
    if seen.commit == commit {
        return Ok(true);
    }
    let at = default_branch::date_of(&root, &commit).await;
    if at < seen.at {
        return Ok(at.is_some());
    }
    let store = Arc::clone(&repo.store);
    let records = |ledger: Ledger| ledger.records::<Committed>();
    let records = blocking(move || store.read(records)).await?;
    let present = records.values().filter(|it| it.rule.is_some());
    let known = present.filter_map(|it| rule_folders::folder_of(&it.path));
    let Some(folders) = rule_folders::search(&root, &commit, known.collect()).await else {
        return Ok(false);
    };
    let Some(folder) = rule_folders::at_commit(&root, &commit, &folders).await else {
        return Ok(false);
    };
    // A commit from a clock that is ahead would otherwise hide those that follow it.
    let at = at.min(Some(Time::now()));
    let tip = CommittedTip { commit, at };
    if folder.rules.is_empty() && records.is_empty() {
        blocking(move || repo.store.write_ledger(|it| it.put_singleton(&tip))).await?;
        return Ok(true);
    }

    let mut passed = Vec::new();
    if !repo.store.catalog().entries().is_empty() {
        let commits = rule_folders::changes(&root, &seen.commit, &tip.commit, &folders).await;
        for commit in commits.iter().skip(1).rev() {
            passed.extend(rule_folders::at_commit(&root, commit, &folders).await);
        }
    }
    blocking(move || {
        repo.store.rescan()?;
        repo.store.write(|change| {
            // Another call may have read the branch meanwhile.
            let is_first = change.singleton::<CommittedTip>()?.commit == seen.commit;
            if is_first {
                merge::merge(change, &repo, passed, folder)?;
                change.put_singleton(&tip)?;
            }
            Ok(is_first)
        })
    })
    .await
}
