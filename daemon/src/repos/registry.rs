//! `repositories.json`: which store belongs to which repository, under every name it has had.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
};

use proto::{Code, Home, RepoName, Result, ids::RepoId, sha256_hex};
use rk_core::text::canonical;
use serde::{Deserialize, Serialize};

use crate::adapters::os::files;

/// The folder of a home that holds the stores.
pub const STORES: &str = "repos";
const MAX_BYTES: u64 = 16 << 20;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Registry {
    pub repositories: BTreeMap<RepoId, Registration>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Registration {
    pub current_name: RepoName,
    #[serde(default)]
    pub aliases: Vec<RepoName>,
    path: String,
}

impl Registration {
    pub fn names(&self) -> Vec<RepoName> {
        std::iter::once(&self.current_name)
            .chain(&self.aliases)
            .cloned()
            .collect()
    }
}

impl Registry {
    /// All that the repository has been called. One that was never synced has only this name.
    pub fn names_of(&self, name: RepoName) -> Vec<RepoName> {
        self.find(&name)
            .map_or(vec![name], |(_, entry)| entry.names())
    }

    pub fn read(path: &Path) -> Result<Self> {
        let invalid = |cause: String| {
            Code::InvalidRepositoryRegistry
                .because(format!("{}: {cause}", path.display()))
                .hint("Run `repo-knowledge restore` with a backup, or move it away and sync each repository again; the stores stay.")
        };
        let registry: Self = match files::read_regular(path, MAX_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::default(),
            Err(error) => return Err(invalid(error.to_string())),
            Ok(bytes) => {
                serde_json::from_slice(&bytes).map_err(|error| invalid(error.to_string()))?
            }
        };
        match registry
            .repositories
            .iter()
            .find(|(id, entry)| entry.path != relative_directory(id))
        {
            Some((id, _)) => Err(invalid(format!(
                "the path of {id} must be {}",
                relative_directory(id)
            ))),
            None => Ok(registry),
        }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        files::replace(path, format!("{}\n", canonical::json(self)).as_bytes())
    }

    /// A present name comes before a former one, which another repository may have taken.
    pub fn find(&self, name: &RepoName) -> Option<(&RepoId, &Registration)> {
        let entries = || self.repositories.iter();
        entries()
            .find(|(_, entry)| entry.current_name == *name)
            .or_else(|| entries().find(|(_, entry)| entry.aliases.contains(name)))
    }

    /// A repository's names, less the former ones that another has taken.
    pub fn own_names(&self, id: &RepoId) -> Vec<RepoName> {
        let names = self
            .repositories
            .get(id)
            .map(Registration::names)
            .unwrap_or_default();
        names
            .into_iter()
            .filter(|name| self.find(name).is_some_and(|(owner, _)| owner == id))
            .collect()
    }

    /// Records that GitHub answered `asked` with this id and name.
    pub fn register(&mut self, id: &RepoId, current: &RepoName, asked: &RepoName) {
        let entry = self
            .repositories
            .entry(id.clone())
            .or_insert_with(|| Registration {
                current_name: current.clone(),
                aliases: Vec::new(),
                path: relative_directory(id),
            });
        let former = std::mem::replace(&mut entry.current_name, current.clone());
        for name in [&former, asked] {
            if !entry.aliases.contains(name) {
                entry.aliases.push(name.clone());
            }
        }
        entry.aliases.retain(|alias| alias != current);
    }
}

pub fn directory(home: &Home, id: &RepoId) -> PathBuf {
    home.root().join(relative_directory(id))
}

fn relative_directory(id: &RepoId) -> String {
    format!("{STORES}/{}", &sha256_hex(id.as_str())[..32])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_lies_where_repo_knowledge_mcp_put_it() {
        assert_eq!(
            relative_directory(&"R_1".parse().unwrap()),
            "repos/8996cf56d8c9d6528416dbf7ff6cd29b"
        );
    }

    #[test]
    fn a_former_name_leads_to_the_store_until_another_repository_takes_it() {
        let (old, new): (RepoName, RepoName) = ("a/old".parse().unwrap(), "a/new".parse().unwrap());
        let mut registry = Registry::default();
        registry.register(&"R_1".parse().unwrap(), &old, &old);
        registry.register(&"R_1".parse().unwrap(), &new, &new);
        assert_eq!(registry.find(&old).unwrap().0.as_str(), "R_1");
        registry.register(&"R_2".parse().unwrap(), &old, &old);
        assert_eq!(registry.find(&old).unwrap().0.as_str(), "R_2");
    }
}
