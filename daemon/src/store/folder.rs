//! The `knowledge/` folder: which of its files are rules.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use proto::{
    Error, Result,
    calls::Problem,
    ids::{KnowledgeId, RepoId},
};
use rayon::prelude::*;
use rk_core::{
    model::rule::{FOLDER, MAX_BYTES, RuleFile},
    text::ParseError,
};

use super::ledger::PendingWrite;
use crate::adapters::os::files::{self, Stamp};

/// This is added to the name of a file that holds a write which a hand edit got ahead of.
pub const DISPLACED_SUFFIX: &str = ".displaced";

pub type Rules = BTreeMap<KnowledgeId, Arc<RuleFile>>;

/// The stamp of each file by its name. A file that is gone has none.
type Stamps = BTreeMap<String, Option<Stamp>>;

/// What the folder held when its files were last read.
pub struct Folder {
    path: PathBuf,
    repo_id: RepoId,
    files: BTreeMap<String, ReadFile>,
    pub rules: Rules,
    pub problems: Vec<Problem>,
    /// Those of the problems that are rules of another repository.
    pub foreign: Vec<Problem>,
    /// Whether a file has changed since the writer last made a catalog.
    pub(super) has_changed: bool,
}

struct ReadFile {
    stamp: Stamp,
    parsed: Result<Arc<RuleFile>, ParseError>,
}

impl Folder {
    /// The folder counts as empty until the first [`Self::scan`].
    pub fn new(repo_directory: &Path, repo_id: RepoId) -> Self {
        Self {
            path: repo_directory.join(FOLDER),
            repo_id,
            files: BTreeMap::new(),
            rules: Rules::new(),
            problems: Vec::new(),
            foreign: Vec::new(),
            has_changed: false,
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Lists the folder, and reads the files that have changed.
    pub fn scan(&mut self) -> Result<()> {
        let mut stamps: Stamps = self.files.keys().map(|name| (name.clone(), None)).collect();
        stamps.extend(self.list()?);
        self.update(stamps);
        Ok(())
    }

    /// Lists the folder, and reads every file whether or not it has changed.
    pub(super) fn scan_afresh(&mut self) -> Result<()> {
        let stamps = self.list()?;
        self.files.clear();
        if !self.update(stamps) {
            self.choose_rules();
        }
        Ok(())
    }

    /// Reads those of the named files that have changed, and says whether there were any.
    /// It looks at no other file.
    pub(super) fn reload(&mut self, names: impl IntoIterator<Item = String>) -> bool {
        let mut stamps = Stamps::new();
        for name in names.into_iter().filter(|name| is_rule_name(name)) {
            let stamp = stamp_of_file(self.path.join(&name).symlink_metadata());
            stamps.insert(name, stamp);
        }
        self.update(stamps)
    }

    /// Returns a rule as it is on disk now, even if the watcher has yet to report an edit.
    pub(super) fn current(&mut self, id: &KnowledgeId) -> Option<Arc<RuleFile>> {
        let mut names = vec![file_name(id)];
        names.extend(self.rules.get(id).map(|file| file.file_name.clone()));
        // A rule that has just left its file may have moved to another, which only a listing finds.
        if self.reload(names)
            && !self.rules.contains_key(id)
            && let Err(error) = self.scan()
        {
            tracing::warn!("{error}");
        }
        self.rules.get(id).cloned()
    }

    fn list(&self) -> Result<Stamps> {
        files::refuse_symlink(&self.path)?;
        let mut stamps = Stamps::new();
        let entries = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(stamps),
            entries => entries.map_err(Error::io("list", &self.path))?,
        };
        for entry in entries.flatten() {
            if let Ok(name) = entry.file_name().into_string()
                && is_rule_name(&name)
            {
                stamps.insert(name, stamp_of_file(entry.metadata()));
            }
        }
        Ok(stamps)
    }

    /// Reads or forgets each file whose stamp is new, and says whether there were any.
    fn update(&mut self, mut stamps: Stamps) -> bool {
        stamps.retain(|name, stamp| self.files.get(name).map(|file| file.stamp) != *stamp);
        if stamps.is_empty() {
            return false;
        }
        let mut present = Vec::new();
        for (name, stamp) in stamps {
            self.files.remove(&name);
            if let Some(stamp) = stamp {
                present.push((name, stamp));
            }
        }
        let read = present.into_par_iter().map(|(name, stamp)| {
            let parsed = self.parse(&name);
            (name, ReadFile { stamp, parsed })
        });
        let read: Vec<_> = read.collect();
        self.files.extend(read);
        self.choose_rules();
        true
    }

    fn parse(&self, name: &str) -> Result<Arc<RuleFile>, ParseError> {
        Ok(Arc::new(RuleFile::parse(
            name.to_owned(),
            &self.read(name)?,
        )?))
    }

    pub(super) fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        files::read_regular(&self.path.join(name), MAX_BYTES)
    }

    /// Decides which of the files that were read count as rules, and sets the others aside.
    fn choose_rules(&mut self) {
        let mut problems = Vec::new();
        let mut foreign = Vec::new();
        let mut readable = Vec::new();
        for (name, file) in &self.files {
            match &file.parsed {
                Err(error) => problems.push(error.clone().in_file(&self.path.join(name))),
                Ok(file) if file.front().repo_id != self.repo_id => {
                    let message = format!("`repo_id` is not this repository's, {}", self.repo_id);
                    let problem = self.problem(name, message);
                    problems.push(problem.clone());
                    foreign.push(problem);
                }
                Ok(file) => readable.push(file),
            }
        }
        // Files are usually named after their ids, so this finds them sorted already.
        readable.sort_by_key(|file| file.id());
        let mut rules = Vec::new();
        for copies in readable.chunk_by(|a, b| a.id() == b.id()) {
            let id = copies[0].id();
            let original = self.original(id, copies);
            for copy in copies {
                if original.is_some_and(|original| Arc::ptr_eq(original, copy)) {
                    rules.push((id.clone(), Arc::clone(copy)));
                } else {
                    let message = format!(
                        "another file also has the id {id}; delete one, or give it an id of its own"
                    );
                    problems.push(self.problem(&copy.file_name, message));
                }
            }
        }
        self.rules = Rules::from_iter(rules);
        self.problems = problems;
        self.foreign = foreign;
        self.has_changed = true;
    }

    fn problem(&self, name: &str, message: String) -> Problem {
        ParseError {
            line: None,
            message,
        }
        .in_file(&self.path.join(name))
    }

    /// Of several files with one id, the one that is named after it counts. Otherwise any does, if
    /// they all agree.
    fn original<'a>(
        &self,
        id: &KnowledgeId,
        copies: &[&'a Arc<RuleFile>],
    ) -> Option<&'a Arc<RuleFile>> {
        let is_named = |file: &RuleFile| file.file_name.strip_suffix(".md") == Some(id.as_str());
        if let Some(named) = copies.iter().find(|copy| is_named(copy)) {
            return Some(named);
        }
        // No copy stands in for a broken original, because the copy may be from before a rejection.
        if self
            .files
            .get(&file_name(id))
            .is_some_and(|file| file.parsed.is_err())
        {
            return None;
        }
        let first = *copies.first()?;
        copies
            .iter()
            .all(|copy| copy.rule == first.rule)
            .then_some(first)
    }

    /// Whether the file already has the bytes of `write`.
    pub fn holds(&self, write: &PendingWrite) -> bool {
        self.read(&write.file_name)
            .is_ok_and(|bytes| bytes == write.content)
    }
}

fn stamp_of_file(metadata: io::Result<fs::Metadata>) -> Option<Stamp> {
    let metadata = metadata.ok().filter(|metadata| !metadata.is_dir())?;
    Some(Stamp::of(&metadata))
}

/// The name of the file in which a new rule is saved.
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
