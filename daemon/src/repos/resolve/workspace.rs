//! The folders that hold a repository's files for one call, which give absolute paths their
//! meaning.

use std::path::{Path, PathBuf};

use proto::{RepoName, Result, calls::Target};

use super::Resolver;
use crate::adapters::git::{Checkout, Checkouts, resolve_links};

/// It is empty for a call without absolute paths.
#[derive(Clone, Default)]
pub struct Workspace {
    checkouts: Option<Checkouts>,
    /// The repository's checkouts. Their linked worktrees count too.
    clones: Vec<Checkout>,
    /// Folders that stand for the repository's root without being a checkout's.
    folders: Vec<PathBuf>,
}

/// Why an absolute path is none of the repository's.
#[derive(Debug, PartialEq, Eq)]
pub enum Outside {
    Workspace,
    InAnotherCheckout,
}

impl Resolver {
    /// The workspace of a call that is about the repository with these `names`.
    pub async fn workspace(&self, target: &Target, names: &[RepoName]) -> Result<Workspace> {
        let Some(file_folder) = target.from_input.folder_of_first_absolute_path() else {
            return Ok(Workspace::default());
        };
        let mut workspace = Workspace {
            checkouts: Some(self.checkouts.clone()),
            ..Workspace::default()
        };
        let mappings = self.mappings();
        let known = self.known();

        let mapped = mappings
            .iter()
            .filter(|mapping| names.contains(mapping.repo))
            .map(|mapping| &mapping.folder);
        for folder in mapped
            .chain(&target.workspace_path)
            .chain(&target.server_workspace)
        {
            match self.checkouts.around(folder) {
                Some(checkout) => workspace.clones.push(checkout),
                None => workspace.folders.push(resolve_links(folder)),
            }
        }

        let own_folders: Vec<&Path> = target
            .cwd
            .iter()
            .chain(&target.roots)
            .map(PathBuf::as_path)
            .collect();
        // A caller that names the repository says that the checkout where it works is that one's.
        if target.repo.is_some() || target.server_repo.is_some() {
            for folder in &own_folders {
                workspace
                    .clones
                    .extend(self.checkouts.locate(folder).checkout.clone());
            }
        }
        for folder in own_folders.into_iter().chain([file_folder]) {
            let location = self.checkouts.locate(folder);
            if let Some(checkout) = &location.checkout
                && !workspace.holds(checkout)
                && let Some(Ok(repo)) = known.identify(&self.place(&location, &mappings).await?)
                && names.contains(&repo)
            {
                workspace.clones.push(checkout.clone());
            }
        }
        Ok(workspace)
    }
}

impl Workspace {
    #[cfg(test)]
    pub fn of_folder(folder: &str) -> Self {
        Self {
            checkouts: Some(Checkouts::default()),
            clones: Vec::new(),
            folders: vec![folder.into()],
        }
    }

    /// The absolute `path`, from the root of the repository.
    pub fn relative(&self, path: &Path) -> Result<PathBuf, Outside> {
        let (Some(checkouts), Some(folder), Some(file_name)) =
            (&self.checkouts, path.parent(), path.file_name())
        else {
            return Err(Outside::Workspace);
        };
        let location = checkouts.locate(folder);
        let real = location.directory.join(file_name);
        let own_folder = self.folder_around(&real);

        let mut around = location.checkout.clone();
        while let Some(checkout) = around {
            if own_folder.is_some_and(|folder| folder.starts_with(&checkout.root)) {
                break;
            }
            if self.holds(&checkout) {
                return below(&checkout.root, &real);
            }
            // A submodule's files also have a path in the checkout around it.
            around = match checkout.root.parent() {
                Some(parent) if checkout.is_submodule() => {
                    checkouts.locate(parent).checkout.clone()
                }
                _ => return Err(Outside::InAnotherCheckout),
            };
        }
        if let Some(folder) = own_folder {
            return below(folder, &real);
        }

        // A link in the repository may lead to a folder that is in no checkout.
        let roots = self.clones.iter().map(|clone| &clone.root);
        let root = innermost(roots.chain(&self.folders), path).ok_or(Outside::Workspace)?;
        below(root, path)
    }

    fn holds(&self, checkout: &Checkout) -> bool {
        self.clones.iter().any(|own| own.is_same_clone(checkout))
    }

    fn folder_around(&self, path: &Path) -> Option<&PathBuf> {
        innermost(self.folders.iter(), path)
    }
}

fn innermost<'a>(folders: impl Iterator<Item = &'a PathBuf>, path: &Path) -> Option<&'a PathBuf> {
    folders
        .filter(|folder| path.starts_with(folder))
        .max_by_key(|folder| folder.as_os_str().len())
}

fn below(root: &Path, path: &Path) -> Result<PathBuf, Outside> {
    match path.strip_prefix(root) {
        Ok(relative) => Ok(relative.to_owned()),
        Err(_) => Err(Outside::Workspace),
    }
}
