//! The rules in memory, with their counters and search index. It is derived and never stored;
//! a change makes a new one, so readers never wait.

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
};

use proto::{
    Code, Error, Result,
    calls::{Counts, Evidence, Problem},
    ids::KnowledgeId,
    vocabulary::{EvidenceStatus, Outcome, Source, Status, Tally},
};

use super::{Ledger, folder::Folder};
use crate::{
    model::{rule::RuleFile, thread::Thread},
    os::parallel,
    ranking::{
        TfIdfIndex,
        rank::{self, Shelf},
    },
    text::{sorted_set, terms::TermCounts},
};

/// Of a rule's evidence, only the newest threads are indexed, and of a hunk only its end.
const INDEXED_THREADS: usize = 20;
const INDEXED_HUNK_LINES: usize = 30;

#[derive(Debug, Default)]
pub struct Catalog {
    /// By id.
    entries: Vec<Arc<Entry>>,
    active: Vec<Arc<Entry>>,
    shelf: Arc<Shelf>,
    all_texts: OnceLock<TfIdfIndex>,
    pub problems: Vec<Problem>,
}

#[derive(Debug)]
pub struct Entry {
    pub file: Arc<RuleFile>,
    pub counts: Counts,
    pub outcomes: Tally<Outcome>,
    pub sources: Vec<Source>,
    pub example_url: Option<String>,
    pub prior: f32,
    /// Whether all the evidence that it had is withdrawn.
    pub has_lost_its_evidence: bool,
    pub terms: Terms,
}

#[derive(Debug, PartialEq)]
pub struct Terms {
    pub text: TermCounts,
    /// Empty unless the rule is active.
    pub evidence: TermCounts,
    pub paths: TermCounts,
    /// One for each piece of evidence that has a path.
    pub kinds_of_file: Vec<String>,
}

impl Catalog {
    pub fn of(folder: &Folder, ledger: Ledger) -> Result<Self> {
        Self::default().updated(folder, &BTreeSet::new(), ledger)
    }

    pub fn entries(&self) -> &[Arc<Entry>] {
        &self.entries
    }

    /// In the order of [`Self::shelf`].
    pub fn active(&self) -> &[Arc<Entry>] {
        &self.active
    }

    pub fn shelf(&self) -> &Shelf {
        &self.shelf
    }

    /// The text of every rule, whatever its status, in the order of [`Self::entries`].
    pub fn all_texts(&self) -> &TfIdfIndex {
        self.all_texts.get_or_init(|| {
            TfIdfIndex::new(
                &self
                    .entries
                    .iter()
                    .map(|entry| &entry.terms.text)
                    .collect::<Vec<_>>(),
            )
        })
    }

    pub fn get(&self, id: &KnowledgeId) -> Option<&Arc<Entry>> {
        self.entries
            .binary_search_by(|entry| entry.file.id().cmp(id))
            .ok()
            .map(|position| &self.entries[position])
    }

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
        let (mut entries, mut changed) = (Vec::new(), Vec::new());
        for (id, file) in &folder.rules {
            match self
                .get(id)
                .filter(|entry| Arc::ptr_eq(&entry.file, file) && !outdated.contains(id))
            {
                Some(entry) => entries.push(Arc::clone(entry)),
                None => changed.push(file),
            }
        }
        let materials = changed
            .into_iter()
            .map(|file| Material::gather(file, ledger));
        for entry in parallel::map(materials, |material| {
            material.map(|material| Arc::new(material.entry()))
        }) {
            entries.push(entry?);
        }
        entries.sort_by(|a, b| a.file.id().cmp(b.file.id()));

        let active: Vec<_> = entries
            .iter()
            .filter(|entry| entry.file.status() == Status::Active)
            .cloned()
            .collect();
        let is_indexed_alike = |(new, old): (&Arc<Entry>, &Arc<Entry>)| {
            Arc::ptr_eq(new, old)
                || (new.terms == old.terms && new.file.front().scope == old.file.front().scope)
        };
        let shelf = match active.len() == self.active.len()
            && active.iter().zip(&self.active).all(is_indexed_alike)
        {
            true => Arc::clone(&self.shelf),
            false => Arc::new(Shelf::new(&active)),
        };
        Ok(Self {
            entries,
            active,
            shelf,
            all_texts: OnceLock::new(),
            problems: folder.problems.clone(),
        })
    }
}

/// What the ledger holds about one rule.
struct Material<'a> {
    file: &'a Arc<RuleFile>,
    /// The active evidence, newest first.
    evidence: Vec<Evidence>,
    had_evidence: bool,
    threads: Vec<Thread>,
    outcomes: Tally<Outcome>,
}

impl<'a> Material<'a> {
    fn gather(file: &'a Arc<RuleFile>, ledger: Ledger) -> Result<Self> {
        let mut evidence = ledger.evidence_for(file.id())?;
        let had_evidence = !evidence.is_empty();
        evidence.retain(|evidence| evidence.status == EvidenceStatus::Active);
        let indexed = evidence.iter().take(if file.status() == Status::Active {
            INDEXED_THREADS
        } else {
            0
        });
        let threads = indexed
            .filter_map(|evidence| ledger.thread(&evidence.thread_id).transpose())
            .collect::<Result<_>>()?;
        Ok(Self {
            file,
            evidence,
            had_evidence,
            threads,
            outcomes: ledger.outcomes_of(file.id())?,
        })
    }

    fn entry(&self) -> Entry {
        let outcomes = |outcome| self.outcomes.get(&outcome).copied().unwrap_or(0);
        let paths = || {
            self.evidence
                .iter()
                .filter_map(|evidence| evidence.path.as_deref())
        };
        let comments = self
            .threads
            .iter()
            .flat_map(|thread| &thread.comments)
            .filter(|comment| !comment.is_hidden);
        let hunks = self
            .threads
            .iter()
            .filter_map(Thread::diff_hunk)
            .flat_map(|hunk| hunk.lines().rev().take(INDEXED_HUNK_LINES));
        Entry {
            file: Arc::clone(self.file),
            counts: Counts {
                evidence_count: self
                    .evidence
                    .iter()
                    .filter(|evidence| evidence.eligible_for_count)
                    .count() as u32,
                applied_count: outcomes(Outcome::Applied) as u32,
                violation_count: outcomes(Outcome::Violated) as u32,
            },
            outcomes: self.outcomes.clone(),
            sources: sorted_set(
                self.evidence
                    .iter()
                    .flat_map(|evidence| &evidence.sources)
                    .copied()
                    .collect(),
            ),
            example_url: self
                .evidence
                .iter()
                .find_map(|evidence| evidence.url.clone()),
            prior: rank::prior(self.file.front().severity, outcomes) as f32,
            has_lost_its_evidence: self.had_evidence && self.evidence.is_empty(),
            terms: Terms {
                text: TermCounts::of_rule(&self.file.front().rule, &self.file.rule.body),
                evidence: TermCounts::of(
                    comments.map(|comment| comment.body.as_str()).chain(hunks),
                ),
                paths: TermCounts::of(paths()),
                kinds_of_file: paths()
                    .map(|path| rank::kind_of_file(path).to_owned())
                    .collect(),
            },
        }
    }
}
