//! The rules in memory, with their counters and their index. The catalog is derived and never
//! stored. A change makes a new one, so readers never wait.

use proto::{RepoName, Time, calls::Origin};
use rayon::prelude::*;
use rk_core::{export::SharedRule, model::rule::Rule};
use std::{
    cmp::Reverse,
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock, mpsc},
};

use proto::{
    Code, Error, Result,
    calls::{Counts, Evidence, Problem},
    ids::KnowledgeId,
    vocabulary::{EvidenceStatus, Outcome, Source, Status, Tally},
};
use rk_core::{
    model::{
        convention::GeneralPractice, frontmatter, gist::Gist, kv::Muted, rule::RuleFile,
        thread::Thread, trigger::Trigger, written_scope,
    },
    ranking::{Request, RuleDoc, RuleIndex, RuleInputs, TfIdfIndex},
    text::sorted_set,
};

use super::{Ledger, evidence, folder::Folder};

/// Only this many of a rule's newest threads are indexed.
const INDEXED_THREADS: usize = 20;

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

/// A rule's file with what the ledger adds to it.
#[derive(Debug)]
pub struct Entry {
    pub file: Arc<RuleFile>,
    pub counts: Counts,
    pub outcomes: Tally<Outcome>,
    pub sources: Vec<Source>,
    pub example_url: Option<String>,
    /// Whether all the evidence that it had is withdrawn.
    pub has_lost_its_evidence: bool,
    /// While this is set, `doc` has no triggers.
    pub muted: Option<Muted>,
    /// The rule as ranking sees it. Its threads are left out unless it is active.
    pub doc: Arc<RuleDoc>,
    gist: OnceLock<Gist>,
    requests: OnceLock<Arc<[evidence::Request]>>,
}

impl Entry {
    /// Its links stand in for its evidence.
    pub(super) fn committed(path: String, shared: SharedRule) -> Result<Self> {
        let draft = shared
            .draft()
            .ok_or_else(|| Error::internal("a rule has no sentence"))?;
        let repo_id = "committed".parse().map_err(Error::internal)?;
        let mut rule = Rule::proposed(shared.id, draft, Origin::manual(), repo_id, &Time::now());
        rule.front.status = Status::Active;
        let front = &rule.front;
        let asked = shared
            .links
            .iter()
            .filter_map(|link| RepoName::with_pull_request(link));
        let requests = asked.map(|(_, pull_request)| Request {
            pull_request,
            path: None,
        });
        let doc = RuleDoc::new(RuleInputs {
            id: &front.id,
            rule: &front.rule,
            detail: &rule.body,
            category: front.category,
            severity: front.severity,
            scope: &front.scope,
            triggers: &front.triggers,
            outcomes: &Tally::new(),
            evidence_count: shared.links.len() as u32,
            is_general_practice: false,
            requests: requests.collect(),
            comments: Vec::new(),
            hunks: Vec::new(),
        });
        Ok(Self {
            file: Arc::new(RuleFile::unstored(path, rule)),
            counts: Counts::default(),
            outcomes: Tally::new(),
            sources: Vec::new(),
            example_url: shared.links.last().cloned(),
            has_lost_its_evidence: false,
            muted: None,
            doc: Arc::new(doc),
            gist: OnceLock::new(),
            requests: OnceLock::new(),
        })
    }

    /// The threads that ask for the rule. They are read once, since a change to any of them makes a
    /// new entry.
    pub fn requests(&self, ledger: Ledger) -> Result<Arc<[evidence::Request]>> {
        if let Some(known) = self.requests.get() {
            return Ok(Arc::clone(known));
        }
        let read = evidence::requests_for(ledger, self.file.id())?;
        Ok(Arc::clone(self.requests.get_or_init(|| read)))
    }

    pub fn gist(&self) -> &Gist {
        self.gist.get_or_init(|| Gist::of(&self.file.rule.body))
    }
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
    pub fn of(folder: &Folder, ledger: Ledger) -> Result<Self> {
        Self::default().updated(folder, &BTreeSet::new(), ledger)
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
            index: RuleIndex::default().updated(docs),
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
        ledger: Ledger,
    ) -> Result<Self> {
        let mut entries = Vec::new();
        let mut changed = Vec::new();
        // Both lists are sorted by id, so one pass finds each file's old entry.
        let mut old = self.entries.iter().peekable();
        for (id, file) in &folder.rules {
            while old.next_if(|entry| entry.file.id() < id).is_some() {}
            match old.next_if(|entry| Arc::ptr_eq(&entry.file, file)) {
                Some(entry) if !outdated.contains(id) => entries.push(Arc::clone(entry)),
                _ => changed.push(file),
            }
        }
        // The ledger stays on this thread, and others derive each entry while it reads on.
        let (sender, derived) = mpsc::channel();
        rayon::in_place_scope(move |scope| -> Result<()> {
            for file in changed {
                let records = RuleRecords::read(file, ledger)?;
                let sender = sender.clone();
                scope.spawn(move |_| drop(sender.send(Arc::new(records.into_entry()))));
            }
            Ok(())
        })?;
        entries.extend(derived);
        entries.sort_by(|a, b| a.file.id().cmp(b.file.id()));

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

/// What the ledger holds about one rule.
struct RuleRecords<'a> {
    file: &'a Arc<RuleFile>,
    /// The active evidence, newest first.
    evidence: Vec<Evidence>,
    had_evidence: bool,
    muted: Option<Muted>,
    is_general_practice: bool,
    threads: Vec<Thread>,
    outcomes: Tally<Outcome>,
}

impl<'a> RuleRecords<'a> {
    fn read(file: &'a Arc<RuleFile>, ledger: Ledger) -> Result<Self> {
        let mut evidence = ledger.evidence_for(file.id())?;
        let had_evidence = !evidence.is_empty();
        evidence.retain(|evidence| evidence.status == EvidenceStatus::Active);
        let mut threads = Vec::new();
        if file.status() == Status::Active {
            // One sync observes many threads at once, so their pull requests tell their age.
            let mut newest: Vec<&Evidence> = evidence.iter().collect();
            newest.sort_by_key(|evidence| Reverse(evidence.pr_number));
            for evidence in newest.into_iter().take(INDEXED_THREADS) {
                threads.extend(ledger.thread(&evidence.thread_id)?);
            }
        }
        Ok(Self {
            file,
            evidence,
            had_evidence,
            muted: super::catches::muted(ledger, file)?,
            is_general_practice: ledger
                .record::<GeneralPractice>(file.id().as_str())?
                .is_some(),
            threads,
            outcomes: ledger.outcomes_of(file.id())?,
        })
    }

    fn into_entry(self) -> Entry {
        let reports = |outcome| self.outcomes.get(&outcome).copied().unwrap_or(0) as u32;
        let counted = self.evidence.iter().filter(|item| item.eligible_for_count);
        let counts = Counts {
            evidence_count: counted.count() as u32,
            applied_count: reports(Outcome::Applied),
            violation_count: reports(Outcome::Violated),
        };
        let sources = self.evidence.iter().flat_map(|item| &item.sources);
        Entry {
            file: Arc::clone(self.file),
            counts,
            sources: sorted_set(sources.copied().collect()),
            example_url: self.evidence.iter().find_map(|item| item.url.clone()),
            has_lost_its_evidence: self.had_evidence && self.evidence.is_empty(),
            doc: Arc::new(self.doc(counts.evidence_count)),
            outcomes: self.outcomes,
            muted: self.muted,
            gist: OnceLock::new(),
            requests: OnceLock::new(),
        }
    }

    fn doc(&self, evidence_count: u32) -> RuleDoc {
        let front = self.file.front();
        let requests = self.evidence.iter().map(|item| Request {
            pull_request: item.pr_number,
            path: item.path.clone(),
        });
        RuleDoc::new(RuleInputs {
            id: &front.id,
            rule: &front.rule,
            detail: &self.file.rule.body,
            category: front.category,
            severity: front.severity,
            scope: &front.scope,
            triggers: if self.muted.is_some() {
                &[]
            } else {
                &front.triggers
            },
            outcomes: &self.outcomes,
            evidence_count,
            is_general_practice: self.is_general_practice,
            requests: requests.collect(),
            comments: self
                .threads
                .iter()
                .flat_map(|thread| &thread.comments)
                .filter(|comment| !comment.is_hidden)
                .map(|comment| comment.body.as_str())
                .collect(),
            hunks: self.threads.iter().filter_map(Thread::diff_hunk).collect(),
        })
    }
}
