//! Holds what earlier imports recorded against the passages that the files have now.

use std::collections::{BTreeMap, HashSet};

use proto::{Result, ids::KnowledgeId};
use rk_core::model::{import::WaitingFile, kv::Imported};

use crate::store::Ledger;

pub struct Earlier {
    records: BTreeMap<String, Imported>,
    /// The keys of the passages from which a model made a rule.
    worded: HashSet<String>,
}

impl Earlier {
    pub fn read(ledger: Ledger) -> Result<Self> {
        let records = ledger.records::<Imported>()?;
        let worded = records.values().flat_map(|record| record.passages.clone());
        Ok(Self {
            worded: worded.collect(),
            records,
        })
    }

    /// Whether the passage became a rule as it stands.
    pub fn took(&self, key: &str) -> bool {
        self.records.contains_key(key)
    }

    pub fn had_worded(&self, key: &str) -> bool {
        self.worded.contains(key)
    }

    /// How many of the rules that a model worded `file` still says.
    pub fn count_worded_in(&self, file: &WaitingFile) -> usize {
        let keys = keys_of(std::slice::from_ref(file));
        let worded = self
            .records
            .iter()
            .filter(|(_, record)| !record.passages.is_empty());
        let said = worded.filter(|(key, record)| is_said(key, record, &keys));
        said.map(|(_, record)| &record.rule)
            .collect::<HashSet<_>>()
            .len()
    }

    /// Each rule that was imported, and whether `files` still say it.
    pub fn rules(&self, files: &[WaitingFile]) -> BTreeMap<KnowledgeId, bool> {
        let keys = keys_of(files);
        let mut rules = BTreeMap::new();
        for (key, record) in &self.records {
            *rules.entry(record.rule.clone()).or_default() |= is_said(key, record, &keys);
        }
        rules
    }
}

fn keys_of(files: &[WaitingFile]) -> HashSet<&str> {
    let passages = files.iter().flat_map(|file| &file.passages);
    passages.map(|passage| passage.key.as_str()).collect()
}

fn is_said(key: &str, record: &Imported, keys: &HashSet<&str>) -> bool {
    if record.passages.is_empty() {
        return keys.contains(key);
    }
    record
        .passages
        .iter()
        .all(|key| keys.contains(key.as_str()))
}
