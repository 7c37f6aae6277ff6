//! The files on the default branch of a repository's mapped checkout, and where files have moved.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use proto::ids::Glob;

use super::Repo;
use crate::{
    git::{
        Checkouts,
        default_branch::{self, Rename},
    },
    text::{composed, glob::Pattern},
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
    by_root: Mutex<HashMap<PathBuf, Arc<Tree>>>,
}

impl Trees {
    pub fn new(checkouts: Checkouts) -> Self {
        Self {
            checkouts,
            by_root: Mutex::default(),
        }
    }

    /// `None` if no mapped checkout of `repo` can be read.
    pub async fn of(&self, repo: &Repo) -> Option<Arc<Tree>> {
        let root = repo
            .mapped_workspaces()
            .find_map(|workspace| self.checkouts.locate(workspace).checkout.clone())?
            .root;
        self.at(root).await
    }

    /// `None` if the checkout at `root` has no default branch that can be read.
    pub async fn at(&self, root: PathBuf) -> Option<Arc<Tree>> {
        let commit = default_branch::tip(&root).await?;
        if let Some(tree) = self.by_root.lock().get(&root)
            && tree.commit == commit
        {
            return Some(Arc::clone(tree));
        }
        let files = default_branch::files(&root, &commit).await?;
        let files: Vec<String> = files.iter().map(|path| composed(path)).collect();
        let renames = default_branch::renames(&root, &commit).await;
        let tree = Arc::new(Tree {
            moves: moves(&renames, &files),
            root: root.clone(),
            commit,
            files,
            has_files: Mutex::default(),
        });
        self.by_root.lock().insert(root, Arc::clone(&tree));
        Some(tree)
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
    pub fn has_files_for(&self, glob: &Glob) -> bool {
        let search = || {
            Pattern::new(glob.as_str())
                .is_some_and(|pattern| self.files.iter().any(|path| pattern.matches(path)))
        };
        *self
            .has_files
            .lock()
            .entry(glob.clone())
            .or_insert_with(search)
    }

    /// How many files lie in `scope`. An empty scope holds them all.
    pub fn count_in(&self, scope: &[Glob]) -> usize {
        let patterns: Vec<_> = scope
            .iter()
            .filter_map(|glob| Pattern::new(glob.as_str()))
            .collect();
        self.files
            .iter()
            .filter(|path| scope.is_empty() || patterns.iter().any(|pattern| pattern.matches(path)))
            .count()
    }
}
