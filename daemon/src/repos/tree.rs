//! The files on the default branch of a repository's mapped checkout, and where files have moved.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use proto::ids::Glob;
use rk_core::{model::scope, text::composed};

use super::Repo;
use crate::{
    adapters::{
        git::{
            Checkouts,
            default_branch::{self, Rename},
        },
        os::{background::Background, blocking},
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
pub struct Trees {
    checkouts: Checkouts,
    by_root: Background<Tree>,
}

impl Trees {
    pub fn new(checkouts: Checkouts) -> Self {
        Self {
            checkouts,
            by_root: Background::default(),
        }
    }

    /// `None` if no mapped checkout of `repo` can be read. A large checkout is not waited for: this
    /// gives its last tree or none, and the store announces a change when the new one is there.
    pub async fn of(&self, repo: &Repo) -> Option<Arc<Tree>> {
        let root = repo
            .mapped_workspaces()
            .find_map(|workspace| self.checkouts.locate(workspace).checkout.clone())?
            .root;
        let tree = Tree::read(root.clone(), self.by_root.last(&root));
        let catalog = repo.store.catalog();
        let prepared = async move {
            let tree = tree.await?;
            blocking(move || Ok(tree.with_answers_for(&catalog)))
                .await
                .ok()
        };
        let store = Arc::clone(&repo.store);
        let announce = move || store.announce_change();
        self.by_root.get(&root, prepared, announce).await
    }

    /// The present tree, however long it takes. `None` if there is no default branch to read.
    pub async fn at(&self, root: PathBuf) -> Option<Arc<Tree>> {
        let last = self.by_root.last(&root);
        Tree::read(root, last).await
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
    /// Returns `last` if the default branch has not moved since.
    async fn read(root: PathBuf, last: Option<Arc<Self>>) -> Option<Arc<Self>> {
        let commit = default_branch::tip(&root).await?;
        if let Some(last) = last.filter(|last| last.commit == commit) {
            return Some(last);
        }
        let files = default_branch::files(&root, &commit).await?;
        let renames = default_branch::renames(&root, &commit).await;
        let tree = blocking(move || {
            let files: Vec<String> = files.iter().map(|path| composed(path)).collect();
            Ok(Self {
                moves: moves(&renames, &files),
                root,
                commit,
                files,
                has_files: Mutex::default(),
            })
        });
        tree.await.ok().map(Arc::new)
    }

    /// Searches for the files of the active rules, which the inbox is about to ask for.
    fn with_answers_for(self: Arc<Self>, catalog: &Catalog) -> Arc<Self> {
        for entry in catalog.active() {
            self.has_files_in(&entry.file.front().scope);
        }
        self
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
