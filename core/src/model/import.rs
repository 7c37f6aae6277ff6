//! What `import` has had a model read, and what still waits for one.

use std::collections::BTreeSet;

use proto::ids::{Glob, Hex, KnowledgeId};
use serde::{Deserialize, Serialize};

use crate::text::canonical;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelReading {
    /// The [`Passage::mark`] of all that was read, whether or not it gave a rule.
    pub read: BTreeSet<Hex>,
    pub waiting: Vec<WaitingFile>,
    /// The batch that was last handed out. It is stored so that the answer outlives a restart.
    pub open: Option<ImportBatch>,
}

impl ModelReading {
    pub fn waiting_passages(&self) -> usize {
        self.waiting.iter().map(|file| file.passages.len()).sum()
    }

    /// Ends the wait of a batch's passages without calling them read, and returns their number.
    pub fn set_aside(&mut self, batch: &ImportBatch) -> usize {
        let passages = batch.lines.iter().flat_map(|line| &line.passages);
        let before = self.waiting_passages();
        remove(&mut self.waiting, &passages.map(Passage::mark).collect());
        before - self.waiting_passages()
    }

    /// Leaves only what has not been read waiting.
    pub fn forget_what_was_read(&mut self) {
        remove(&mut self.waiting, &self.read);
    }
}

fn remove(files: &mut Vec<WaitingFile>, marks: &BTreeSet<Hex>) {
    for file in files.iter_mut() {
        file.passages
            .retain(|passage| !marks.contains(&passage.mark()));
    }
    files.retain(|file| !file.passages.is_empty());
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WaitingFile {
    pub path: String,
    /// What the file is for, if its tool loads it only on request.
    pub condition: Option<String>,
    /// Its credentials are masked.
    pub text: String,
    /// In the order of their lines.
    pub passages: Vec<Passage>,
}

/// A list item, a sentence, a table row or a block of code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    /// The hash of what it says, under which it would be imported without a model.
    pub key: String,
    pub line: usize,
    /// The next line on which a passage begins.
    pub end: usize,
    pub scope: Vec<Glob>,
    /// Its file and headings, in words.
    pub source: String,
}

impl Passage {
    pub fn mark(&self) -> Hex {
        mark(&self.key, &self.scope)
    }
}

/// The same words are read again where they are about other files.
pub fn mark(key: &str, scope: &[Glob]) -> Hex {
    canonical::hex(&(key, scope))
}

/// What the numbers in one prompt stand for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ImportBatch {
    pub id: String,
    pub known: Vec<KnowledgeId>,
    pub lines: Vec<NumberedLine>,
}

/// A line of a file, with the passages that begin on it. There is at least one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NumberedLine {
    pub path: String,
    pub passages: Vec<Passage>,
}
