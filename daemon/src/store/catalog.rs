//! The rules in memory, with their counters and their index. The catalog is derived and never
//! stored. A change makes a new one, so readers never wait.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use proto::{Code, Error, Result, calls::Problem, ids::KnowledgeId, vocabulary::Status};
use rayon::prelude::*;
use rk_core::{
    export::SharedRule,
    model::{frontmatter, rule::RuleFile, trigger::Trigger, written_scope},
    ranking::{Ranked, RuleDoc, RuleIndex, TfIdfIndex},
};

use super::{Entry, Readers, folder::Folder};

#[derive(Debug, Default)]
pub struct Catalog {
    /// These are sorted by id.
    entries: Vec<Arc<Entry>>,
    active: Vec<Arc<Entry>>,
    index: RuleIndex,
    all_texts: OnceLock<TfIdfIndex>,
    /// The rule files that were set aside.
    pub problems: Vec<Problem>,
    folder: PathBuf,
}

impl Folder {
    /// [`Catalog::flaws`] for whoever has no ledger to make a catalog with.
    pub fn flaws(&self) -> Vec<Problem> {
        let mut found = Vec::new();
        for file in self.rules.values().filter(|file| file.status().is_open()) {
            let sources = file.front().triggers.iter();
            let triggers: Vec<_> = sources.map(|source| Trigger::stored(source)).collect();
            found.extend(flaws(self.path(), file, &triggers));
        }
        found
    }
}

impl Catalog {
    pub fn of(folder: &Folder, readers: &Arc<Readers>) -> Result<Self> {
        Self::default().updated(folder, &BTreeSet::new(), readers)
    }

    /// The catalog of rules that are in no store, each with its file's path.
    pub fn of_committed(rules: Vec<(String, SharedRule)>) -> Result<Self> {
        let entries = rules
            .into_par_iter()
            .map(|(path, rule)| Entry::committed(path, rule).map(Arc::new));
        let mut entries: Vec<_> = entries.collect::<Result<_>>()?;
        entries.sort_by(|a, b| a.file.id().cmp(b.file.id()));
        let docs = entries.iter().map(|entry| Arc::clone(&entry.doc)).collect();
        Ok(Self {
            index: RuleIndex::build(docs),
            active: entries.clone(),
            entries,
            ..Self::default()
        })
    }

    pub fn entries(&self) -> &[Arc<Entry>] {
        &self.entries
    }

    pub fn active(&self) -> &[Arc<Entry>] {
        &self.active
    }

    /// The index of the active rules.
    pub fn index(&self) -> &RuleIndex {
        &self.index
    }

    /// [`Self::entry_of`] without the search.
    pub fn entry_at(&self, ranked: &Ranked) -> &Entry {
        &self.active[ranked.position]
    }

    /// The entry of a rule that came from this catalog's index.
    pub fn entry_of(&self, doc: &RuleDoc) -> &Entry {
        self.get(&doc.id)
            .expect("the index is built from the catalog's entries")
    }

    /// The text of every rule, whatever its status, in the order of [`Self::entries`].
    pub fn all_texts(&self) -> &TfIdfIndex {
        self.all_texts.get_or_init(|| {
            let texts: Vec<_> = self
                .entries
                .iter()
                .map(|entry| &entry.doc.terms.text)
                .collect();
            TfIdfIndex::new(&texts)
        })
    }

    pub fn get(&self, id: &KnowledgeId) -> Option<&Arc<Entry>> {
        self.entries
            .binary_search_by(|entry| entry.file.id().cmp(id))
            .ok()
            .map(|position| &self.entries[position])
    }

    /// The globs and triggers of the open rules that match nothing because of a mistake.
    pub fn flaws(&self) -> Vec<Problem> {
        let entries = self.entries.iter();
        let open = entries.filter(|entry| entry.file.status().is_open());
        open.flat_map(|entry| flaws(&self.folder, &entry.file, &entry.doc.triggers))
            .collect()
    }

    /// Those of the active rules' flaws that could hide a finding in one of `paths`.
    pub fn flaws_for(&self, paths: &[String]) -> Vec<Problem> {
        let covering: BTreeSet<_> = self.index.covering(paths).map(|doc| &doc.id).collect();
        let mut found = Vec::new();
        for entry in &self.active {
            let is_covering = covering.contains(entry.file.id());
            let triggers = if is_covering {
                &entry.doc.triggers[..]
            } else {
                &[]
            };
            found.extend(flaws(&self.folder, &entry.file, triggers));
        }
        found
    }

    /// The error for a missing rule, which names its file if that was set aside.
    pub fn not_found(&self, id: &KnowledgeId) -> Error {
        match self
            .problems
            .iter()
            .find(|problem| problem.path.contains(id.as_str()))
        {
            Some(problem) => Code::KnowledgeNotFound
                .because(format!("{id} is set aside: {problem}"))
                .hint("Correct that file."),
            None => Code::KnowledgeNotFound
                .because(format!("there is no rule {id}"))
                .hint("`repo-knowledge list` shows the ids."),
        }
    }

    /// The catalog of `folder`, deriving anew only the rules that changed or are `outdated`.
    pub(super) fn updated(
        &self,
        folder: &Folder,
        outdated: &BTreeSet<KnowledgeId>,
        readers: &Arc<Readers>,
    ) -> Result<Self> {
        let mut kept = Vec::new();
        let mut changed = Vec::new();
        // Both lists are sorted by id, so one pass finds each file's old entry.
        let mut old = self.entries.iter().peekable();
        for (id, file) in &folder.rules {
            let is_same = |entry: &&Arc<Entry>| Arc::ptr_eq(&entry.file, file);
            while old
                .next_if(|entry| !is_same(entry) && entry.file.id() < id)
                .is_some()
            {}
            let entry = old.next_if(is_same).filter(|_| !outdated.contains(id));
            if entry.is_none() {
                changed.push(file);
            }
            kept.push(entry.cloned());
        }
        let derive =
            |file| readers.read(|ledger| Entry::derive(file, ledger, readers).map(Arc::new));
        let derived: Result<Vec<_>> = changed.into_par_iter().map(derive).collect();
        let mut derived = derived?.into_iter();
        let entries: Vec<_> = kept
            .into_iter()
            .filter_map(|kept| kept.or_else(|| derived.next()))
            .collect();

        let active: Vec<_> = entries
            .iter()
            .filter(|entry| entry.file.status() == Status::Active)
            .cloned()
            .collect();
        let docs = active.iter().map(|entry| Arc::clone(&entry.doc)).collect();
        Ok(Self {
            entries,
            active,
            index: self.index.updated(docs),
            all_texts: OnceLock::new(),
            problems: folder.problems.clone(),
            folder: folder.path().to_owned(),
        })
    }
}

/// The mistakes in the scope of `file`, and in these of its triggers.
fn flaws(folder: &Path, file: &RuleFile, triggers: &[Trigger]) -> Vec<Problem> {
    let globs = file.front().scope.iter().filter_map(written_scope::mistake);
    let in_scope = globs.map(|mistake| format!("the scope {mistake}"));
    let triggers = triggers.iter().filter_map(Trigger::mistake);
    let misspelt = frontmatter::misspelt_triggers(file.front())
        .map(|key| format!("the key `{key}` has no effect; did you mean `triggers`?"));
    let messages = in_scope
        .chain(triggers.map(|mistake| mistake.message.clone()))
        .chain(misspelt);
    let problem = |message| Problem {
        path: folder.join(&file.file_name).display().to_string(),
        line: None,
        message,
    };
    messages.map(problem).collect()
}
