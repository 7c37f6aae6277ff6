//! Finding the checkout around a directory from the file system alone, whether or not git can read
//! it.

use std::path::{Path, PathBuf};

use crate::adapters::os::{
    files::{self, real_or_given},
    memo::Watched,
};

/// The folders that Jujutsu, Mercurial, Sapling and Subversion keep at a checkout's root.
const OTHER_MARKERS: [&str; 4] = [".jj", ".hg", ".sl", ".svn"];
const MAX_POINTER_BYTES: u64 = 8 << 10;

#[derive(Debug)]
pub struct Location {
    /// The directory, with links resolved in as much of its path as exists.
    pub directory: PathBuf,
    /// The innermost checkout around it.
    pub checkout: Option<Checkout>,
}

/// Anything that looks like a checkout.
#[derive(Debug, Clone)]
pub struct Checkout {
    pub root: PathBuf,
    pub kind: CheckoutKind,
}

#[derive(Debug, Clone)]
pub enum CheckoutKind {
    Git {
        /// The git directory of this worktree alone.
        git_dir: PathBuf,
        /// The git directory that a clone shares with its linked worktrees.
        common_dir: PathBuf,
        is_submodule: bool,
    },
    Other {
        marker: &'static str,
    },
}

impl Location {
    /// Adds every folder that it looks into to `watched`: a folder changes when it gains a marker.
    pub(super) fn find(given: &Path, watched: &mut Watched) -> Self {
        let directory = resolve_links(given);
        if directory != given {
            watched.add(given.to_owned());
        }
        let mut checkout = None;
        for folder in directory.ancestors() {
            watched.add(folder.to_owned());
            checkout = Checkout::at(folder);
            if checkout.is_some() {
                break;
            }
        }
        Self {
            directory,
            checkout,
        }
    }
}

impl Checkout {
    fn at(root: &Path) -> Option<Self> {
        let has = |marker: &str| root.join(marker).symlink_metadata().is_ok();
        let kind = if has(".git") {
            git_kind(root)
        } else {
            let marker = OTHER_MARKERS.into_iter().find(|marker| has(marker))?;
            CheckoutKind::Other { marker }
        };
        Some(Self {
            root: root.to_owned(),
            kind,
        })
    }

    fn common_dir(&self) -> Option<&Path> {
        match &self.kind {
            CheckoutKind::Git { common_dir, .. } => Some(common_dir),
            CheckoutKind::Other { .. } => None,
        }
    }

    /// Whether the two are one checkout, or worktrees of one clone.
    pub fn is_same_clone(&self, other: &Self) -> bool {
        self.root == other.root
            || (self.common_dir().is_some() && self.common_dir() == other.common_dir())
    }

    /// The root of the clone's main worktree, if this is a linked one.
    pub fn main_worktree(&self) -> Option<&Path> {
        let common_dir = self.common_dir()?;
        let main = common_dir.parent()?;
        (common_dir.ends_with(".git") && main != self.root).then_some(main)
    }

    /// Whether `file` lies directly in this worktree's git directory, as its indexes do.
    pub fn keeps(&self, file: &Path) -> bool {
        let folder = file.parent().map(real_or_given);
        matches!(&self.kind, CheckoutKind::Git { git_dir, .. } if Some(git_dir) == folder.as_ref())
    }

    /// The full name of the branch that is checked out, if one is.
    pub fn branch(&self) -> Option<String> {
        let CheckoutKind::Git { git_dir, .. } = &self.kind else {
            return None;
        };
        let head = files::read_regular(&git_dir.join("HEAD"), MAX_POINTER_BYTES).ok()?;
        let name = str::from_utf8(&head).ok()?.strip_prefix("ref:")?;
        Some(name.trim().to_owned())
    }

    pub fn is_submodule(&self) -> bool {
        matches!(self.kind, CheckoutKind::Git { is_submodule, .. } if is_submodule)
    }
}

/// In a linked worktree or a submodule, `.git` is a file that points to the git directory.
fn git_kind(root: &Path) -> CheckoutKind {
    let dot_git = root.join(".git");
    let pointer = read_line(&dot_git);
    let Some(git_dir) = pointer
        .as_deref()
        .and_then(|line| line.strip_prefix("gitdir: "))
    else {
        return CheckoutKind::Git {
            git_dir: real_or_given(&dot_git),
            common_dir: dot_git,
            is_submodule: false,
        };
    };
    let git_dir = real_or_given(&root.join(git_dir));
    match read_line(&git_dir.join("commondir")) {
        Some(common_dir) => CheckoutKind::Git {
            common_dir: real_or_given(&git_dir.join(common_dir)),
            git_dir,
            is_submodule: false,
        },
        None => CheckoutKind::Git {
            is_submodule: git_dir.iter().any(|part| part == "modules"),
            common_dir: git_dir.clone(),
            git_dir,
        },
    }
}

fn read_line(path: &Path) -> Option<String> {
    let bytes = files::read_regular(path, MAX_POINTER_BYTES).ok()?;
    Some(String::from_utf8(bytes).ok()?.trim_end().to_owned())
}

/// An agent asks about files that it has yet to create, so the path's end may not exist.
pub fn resolve_links(path: &Path) -> PathBuf {
    for existing in path.ancestors() {
        if let Ok(mut real) = existing.canonicalize()
            && let Ok(rest) = path.strip_prefix(existing)
        {
            real.extend(rest);
            return real;
        }
    }
    path.to_owned()
}
