//! The files on the default branch of a repository's mapped checkout, and where files have moved.

use std::{collections::HashMap, path::Path, sync::Arc};

use parking_lot::Mutex;
use proto::ids::Glob;

use super::Repo;
use crate::{
    git::checkout::{self, git},
    text::glob::Pattern,
};

/// Never `HEAD`: a feature branch that deletes a folder has not made its rules untrue.
const DEFAULT_BRANCHES: [&str; 6] = [
    "upstream/HEAD",
    "origin/HEAD",
    "origin/main",
    "origin/master",
    "main",
    "master",
];
const COMMITS_SEARCHED: &str = "--max-count=300";

#[derive(Debug)]
pub struct Tree {
    commit: String,
    pub files: Vec<String>,
    /// Former paths with the present ones.
    pub moves: Vec<(String, String)>,
    is_alive: Mutex<HashMap<Glob, bool>>,
}

#[derive(Default)]
pub struct Trees(Mutex<HashMap<std::path::PathBuf, Arc<Tree>>>);

impl Trees {
    pub async fn of(&self, repo: &Repo) -> Option<Arc<Tree>> {
        let root = repo
            .mapped_workspaces()
            .find_map(|workspace| checkout::root_of(workspace))?;
        let commit = default_branch(root).await?;
        if let Some(tree) = self.0.lock().get(root).filter(|tree| tree.commit == commit) {
            return Some(Arc::clone(tree));
        }
        let listing = git(root, &["ls-tree", "-r", "-z", "--name-only", &commit]).await?;
        let files: Vec<String> = listing
            .split_terminator('\0')
            .map(crate::text::composed)
            .collect();
        let log = git(
            root,
            &[
                "log",
                "-z",
                "-M",
                "--diff-filter=R",
                "--name-status",
                "--format=",
                COMMITS_SEARCHED,
                &commit,
            ],
        )
        .await;
        let tree = Arc::new(Tree {
            moves: moves(&log.unwrap_or_default(), &files),
            commit,
            files,
            is_alive: Mutex::default(),
        });
        self.0.lock().insert(root.to_owned(), Arc::clone(&tree));
        Some(tree)
    }
}

async fn default_branch(root: &Path) -> Option<String> {
    for branch in DEFAULT_BRANCHES {
        if let Some(commit) = git(root, &["rev-parse", "--verify", "--quiet", branch]).await {
            return Some(commit.trim().to_owned());
        }
    }
    None
}

/// `log` has the newest rename first, so a chain of renames ends at the present path.
fn moves(log: &str, files: &[String]) -> Vec<(String, String)> {
    let mut present: HashMap<&str, &str> = files
        .iter()
        .map(|path| (path.as_str(), path.as_str()))
        .collect();
    let mut moves = Vec::new();
    for [_, from, to] in log.split_terminator('\0').collect::<Vec<_>>().as_chunks().0 {
        if let Some(now) = present
            .get(to)
            .copied()
            .filter(|_| !present.contains_key(from))
        {
            present.insert(from, now);
            moves.push(((*from).to_owned(), now.to_owned()));
        }
    }
    moves
}

impl Tree {
    pub fn has_files_for(&self, glob: &Glob) -> bool {
        let has_files = || {
            Pattern::new(glob.as_str())
                .is_some_and(|pattern| self.files.iter().any(|path| pattern.matches(path)))
        };
        *self
            .is_alive
            .lock()
            .entry(glob.clone())
            .or_insert_with(has_files)
    }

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
