//! The `knowledge/` folder: which of its files are rules, and writing one without losing an edit.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use proto::{
    Error, Result,
    calls::Problem,
    ids::{Hex, KnowledgeId, RepoId},
};

use super::ledger::PendingWrite;
use crate::{
    model::rule::{FOLDER, MAX_BYTES, RuleFile},
    os::{
        files::{self, Stamp},
        parallel,
    },
    text::ParseError,
};

/// Added to the name of a file that holds a write which a hand edit got ahead of.
pub const DISPLACED_SUFFIX: &str = ".displaced";

/// How the problem of a rule from another repository begins.
pub const FOREIGN: &str = "`repo_id` is not this repository's";

pub type Rules = BTreeMap<KnowledgeId, Arc<RuleFile>>;

pub struct Folder {
    path: PathBuf,
    repo_id: RepoId,
    files: BTreeMap<String, (Stamp, Result<Arc<RuleFile>, ParseError>)>,
    pub rules: Rules,
    pub problems: Vec<Problem>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Written {
    Done,
    Displaced,
}

impl Folder {
    /// Empty until the first [`Self::scan`].
    pub fn new(repo_directory: &Path, repo_id: RepoId) -> Self {
        Self {
            path: repo_directory.join(FOLDER),
            repo_id,
            files: BTreeMap::new(),
            rules: Rules::new(),
            problems: Vec::new(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Makes the next scan read every file.
    pub fn forget_stamps(&mut self) {
        self.files.clear();
    }

    /// Reads the files that changed since the last scan, and says whether there were any.
    pub fn scan(&mut self) -> Result<bool> {
        let stamps = self.list()?;
        let before = self.files.len();
        self.files
            .retain(|name, (stamp, _)| stamps.get(name) == Some(stamp));
        let fresh: Vec<_> = stamps
            .into_iter()
            .filter(|(name, _)| !self.files.contains_key(name))
            .collect();
        if fresh.is_empty() && self.files.len() == before && before > 0 {
            return Ok(false);
        }
        let had_any = !self.rules.is_empty() || !self.problems.is_empty();
        self.files
            .extend(parallel::map(fresh.into_iter(), |(name, stamp)| {
                let bytes = files::read_regular(&self.path.join(&name), MAX_BYTES)
                    .map_err(ParseError::from);
                (
                    name.clone(),
                    (
                        stamp,
                        bytes
                            .and_then(|bytes| RuleFile::parse(name, &bytes))
                            .map(Arc::new),
                    ),
                )
            }));
        self.sort_out();
        Ok(had_any || !self.files.is_empty())
    }

    fn list(&self) -> Result<BTreeMap<String, Stamp>> {
        files::refuse_symlink(&self.path)?;
        let entries = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(BTreeMap::new()),
            entries => entries.map_err(Error::io("list", &self.path))?,
        };
        let stamps = entries.flatten().filter_map(|entry| {
            let name = entry
                .file_name()
                .into_string()
                .ok()
                .filter(|name| is_rule_name(name))?;
            let found = entry.metadata().ok().filter(|found| !found.is_dir())?;
            Some((name, Stamp::of(&found)))
        });
        Ok(stamps.collect())
    }

    fn sort_out(&mut self) {
        let mut problems = Vec::new();
        let mut set_aside =
            |name: &str, flaw: ParseError| problems.push(flaw.in_file(&self.path.join(name)));
        let whole_file = |message| ParseError {
            line: None,
            message,
        };
        let mut claims: BTreeMap<&KnowledgeId, Vec<&Arc<RuleFile>>> = BTreeMap::new();
        for (name, (_, parsed)) in &self.files {
            match parsed {
                Err(flaw) => set_aside(name, flaw.clone()),
                Ok(file) if file.front().repo_id != self.repo_id => {
                    set_aside(name, whole_file(format!("{FOREIGN}, {}", self.repo_id)));
                }
                Ok(file) => claims.entry(file.id()).or_default().push(file),
            }
        }
        let mut rules = Rules::new();
        for (id, copies) in claims {
            let original = self.original(id, &copies);
            for copy in copies
                .iter()
                .filter(|copy| original.is_none_or(|original| !Arc::ptr_eq(original, copy)))
            {
                let message = format!(
                    "another file also has the id {id}; delete one, or give it an id of its own"
                );
                set_aside(&copy.file_name, whole_file(message));
            }
            rules.extend(original.map(|original| (id.clone(), Arc::clone(original))));
        }
        (self.rules, self.problems) = (rules, problems);
    }

    /// Of files with one id, the one named after it; else any, if they agree. While the one named
    /// after it is broken no copy stands in, because a copy may be from before a rejection.
    fn original<'a>(
        &self,
        id: &KnowledgeId,
        copies: &[&'a Arc<RuleFile>],
    ) -> Option<&'a Arc<RuleFile>> {
        let name = file_name(id);
        let named = copies.iter().find(|copy| copy.file_name == name);
        let original_is_broken = self
            .files
            .get(&name)
            .is_some_and(|(_, parsed)| parsed.is_err());
        let agreed = copies.first().filter(|first| {
            !original_is_broken && copies.iter().all(|copy| copy.rule == first.rule)
        });
        named.or(agreed).copied()
    }

    pub fn holds(&self, write: &PendingWrite) -> bool {
        files::read_regular(&self.path.join(&write.file_name), MAX_BYTES)
            .is_ok_and(|bytes| bytes == write.content)
    }

    /// Carries out a committed write. Bytes that changed since they were read are never overwritten.
    pub fn write(&self, write: &PendingWrite) -> Result<Written> {
        files::private_directory(&self.path)?;
        let path = self.path.join(&write.file_name);
        let is_as_read = match (files::read_regular(&path, MAX_BYTES), &write.replaces) {
            (Ok(bytes), Some(etag)) => Hex::of(bytes) == *etag,
            (Err(error), None) => error.kind() == io::ErrorKind::NotFound,
            _ => false,
        };
        if is_as_read {
            return files::replace(&path, &write.content).map(|()| Written::Done);
        }
        let aside = self
            .path
            .join(format!("{}{DISPLACED_SUFFIX}", write.file_name));
        files::replace(&aside, &write.content).map(|()| Written::Displaced)
    }
}

pub fn file_name(id: &KnowledgeId) -> String {
    format!("{id}.md")
}

/// Editors and file managers leave hidden and lock files beside the ones that they touch.
pub fn is_rule_name(name: &str) -> bool {
    !name.starts_with(['.', '~', '#'])
        && !name.contains('/')
        && Path::new(name)
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("md"))
}
