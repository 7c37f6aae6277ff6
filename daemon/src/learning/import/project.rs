//! Finding the instruction files of a checkout, or of a folder that stands for one.

use std::path::{Path, PathBuf};

use rk_core::{
    learning::import::location::{self, FILES, FOLDERS, FOREIGN_FOLDERS},
    text::sorted_set,
};
use walkdir::{DirEntry, WalkDir};

use crate::adapters::{
    git,
    os::{blocking, files::from_root},
};

/// A folder that git does not list may be anything, so the search of one ends here.
const MAX_WALKED_ENTRIES: usize = 100_000;

pub struct Project {
    /// This has no links in it.
    pub root: PathBuf,
    /// The files that git does not ignore, from the root and sorted.
    pub files: Vec<String>,
    pub is_listed_by_git: bool,
}

impl Project {
    pub async fn list(root: PathBuf) -> proto::Result<Self> {
        let listed = git::working_files(&root).await;
        blocking(move || {
            let is_listed_by_git = listed.is_some();
            let files = listed.unwrap_or_else(|| files_below(&root, &root));
            let files = sorted_set(files);
            Ok(Self {
                root,
                files,
                is_listed_by_git,
            })
        })
        .await
    }

    /// The project of a file that was handed over alone, which is the folder that it is in.
    pub fn around_file(path: &Path) -> Self {
        Self {
            root: path.parent().unwrap_or(path).to_owned(),
            files: Vec::new(),
            is_listed_by_git: false,
        }
    }

    /// Whether `path` leads to a file that exists, and that git is known not to ignore.
    pub fn shares(&self, path: &Path) -> bool {
        let is_listed = |real: PathBuf| {
            self.files
                .binary_search(&from_root(&real, &self.root))
                .is_ok()
        };
        self.is_listed_by_git && path.canonicalize().is_ok_and(is_listed)
    }

    pub fn ignores(&self, path: &Path) -> bool {
        self.is_listed_by_git && !self.shares(path)
    }

    /// The instruction files in and below `folder`. Those at its top count even if git ignores
    /// them, as many teams have it do.
    pub fn instruction_files(&self, folder: &Path) -> Vec<PathBuf> {
        let mut paths = self.instruction_files_among(&self.files, folder);
        paths.extend(self.instruction_files_at_top(folder));
        sorted_set(paths)
    }

    pub fn instruction_files_at_top(&self, folder: &Path) -> Vec<PathBuf> {
        let names = FILES.iter().chain(&FOLDERS);
        let files = names.flat_map(|name| files_below(&folder.join(name), &self.root));
        self.instruction_files_among(&files.collect::<Vec<_>>(), folder)
    }

    fn instruction_files_among(&self, files: &[String], folder: &Path) -> Vec<PathBuf> {
        files
            .iter()
            .filter(|path| location::is_instruction_file(path))
            .map(|path| self.root.join(path))
            .filter(|path| path.starts_with(folder) && path.symlink_metadata().is_ok())
            .collect()
    }

    /// What a person means by naming `path`. For a folder that is its instruction files, or else
    /// its Markdown files, unless it is a whole checkout.
    pub fn files_meant_by(&self, path: PathBuf) -> Vec<PathBuf> {
        if !path.is_dir() {
            return vec![path];
        }
        let paths = self.instruction_files(&path);
        if !paths.is_empty() || path.join(".git").exists() {
            return paths;
        }
        let markdown = files_below(&path, &self.root).into_iter();
        markdown
            .filter(|path| location::is_markdown(path))
            .map(|path| self.root.join(path))
            .collect()
    }
}

/// The files and links at or below `start`, as paths from `root`.
fn files_below(start: &Path, root: &Path) -> Vec<String> {
    let is_searched = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let holds_rules = FILES
            .iter()
            .chain(&FOLDERS)
            .any(|path| path.starts_with(&*name));
        let is_foreign = FOREIGN_FOLDERS.contains(&&*name) || entry.path().join(".git").exists();
        let is_hidden = name.starts_with('.') && !holds_rules;
        entry.depth() == 0 || !entry.file_type().is_dir() || !(is_foreign || is_hidden)
    };
    let entries = WalkDir::new(start).sort_by_file_name().into_iter();
    entries
        .filter_entry(is_searched)
        .take(MAX_WALKED_ENTRIES)
        .flatten()
        .filter(|entry| !entry.path().is_dir())
        .filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_str()?.to_owned()))
        .collect()
}
