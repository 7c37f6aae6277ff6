//! The files on the default branch of a repository's checkout, and where files have moved.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use proto::ids::Glob;
use rk_core::{model::scope, text::composed};

use super::Repo;
use crate::{
    adapters::{
        git::default_branch::{self, Rename},
        os::{
            blocking,
            memo::{Memo, Slow},
        },
    },
    store::Catalog,
};

#[derive(Debug)]
pub struct Tree {
    /// The checkout that it was read from.
    pub root: PathBuf,
    pub commit: String,
    pub files: Vec<String>,
    /// Each former path with the present one.
    pub moves: Vec<(String, String)>,
    /// The answers of [`Self::has_files_for`] so far.
    has_files: Mutex<HashMap<Glob, bool>>,
}

/// The tree of each checkout, which is read again when its default branch moves.
#[derive(Default)]
pub struct Trees(Memo<PathBuf, String, Arc<Slow<Tree>>>);

impl Trees {
    /// `None` if no checkout of `repo` can be read. A large checkout is not waited for: this gives
    /// its last tree or none, and the store announces a change when the new one is there.
    pub async fn of(&self, repo: &Repo) -> Option<Arc<Tree>> {
        self.start(repo).await?.soon().await
    }

    /// The present tree, however long it takes.
    pub async fn wait_for(&self, repo: &Repo) -> Option<Arc<Tree>> {
        self.start(repo).await?.finished().await
    }

    async fn start(&self, repo: &Repo) -> Option<Arc<Slow<Tree>>> {
        let root = repo.checkout().await?;
        let commit = default_branch::tip(&root).await?;
        let read = Tree::read(root.clone(), commit.clone(), repo.store.catalog());
        let store = Arc::clone(&repo.store);
        Some(
            self.0
                .get_or_start(&root, commit, read, move || store.announce_change()),
        )
    }
}

/// `renames` has the newest first, so a chain of renames ends at the present path.
fn moves(renames: &[Rename], files: &[String]) -> Vec<(String, String)> {
    let mut present_path: HashMap<&str, &str> = files
        .iter()
        .map(|path| (path.as_str(), path.as_str()))
        .collect();
    let mut moves = Vec::new();
    for Rename { from, to } in renames {
        if !present_path.contains_key(from.as_str())
            && let Some(&present) = present_path.get(to.as_str())
        {
            present_path.insert(from, present);
            moves.push((from.clone(), present.to_owned()));
        }
    }
    moves
}

impl Tree {
    async fn read(root: PathBuf, commit: String, catalog: Arc<Catalog>) -> Option<Self> {
        let files = default_branch::blobs(&root, &commit).await?;
        let renames = default_branch::renames(&root, &commit).await;
        let tree = blocking(move || {
            let files: Vec<String> = files.iter().map(|(path, _)| composed(path)).collect();
            let tree = Self {
                moves: moves(&renames, &files),
                root,
                commit,
                files,
                has_files: Mutex::default(),
            };
            // The inbox is about to ask this of each active rule.
            for entry in catalog.active() {
                tree.has_files_in(&entry.file.front().scope);
            }
            Ok(tree)
        });
        tree.await.ok()
    }

    /// An empty scope holds every file.
    pub fn has_files_in(&self, scope: &[Glob]) -> bool {
        scope.is_empty() || scope.iter().any(|glob| self.has_files_for(glob))
    }

    fn has_files_for(&self, glob: &Glob) -> bool {
        if let Some(&known) = self.has_files.lock().get(glob) {
            return known;
        }
        let has_files = scope::pattern(glob)
            .is_some_and(|pattern| self.files.iter().any(|path| pattern.matches(path)));
        self.has_files.lock().insert(glob.clone(), has_files);
        has_files
    }

    /// How many files lie in `scope`. An empty scope holds them all.
    pub fn count_in(&self, scope: &[Glob]) -> usize {
        let matcher = scope::Matcher::new(scope);
        self.files
            .iter()
            .filter(|path| matcher.covers(path))
            .count()
    }
}
