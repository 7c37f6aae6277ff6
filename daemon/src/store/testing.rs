//! A real store in a temporary directory, for unit tests. No watcher runs on it.

use std::{fs, ops::Deref, path::PathBuf, sync::Arc};

use proto::{
    calls::{Action, HistoryEntry},
    ids::KnowledgeId,
    vocabulary::Status,
};
use rk_core::{
    model::rule::{FOLDER, Rule},
    testing::numbered_rule,
};
use rusqlite::Connection;
use tempfile::TempDir;

use super::{Entry, Store, folder, ledger};

pub struct TestStore {
    pub store: Arc<Store>,
    directory: TempDir,
}

impl Deref for TestStore {
    type Target = Arc<Store>;

    fn deref(&self) -> &Arc<Store> {
        &self.store
    }
}

impl TestStore {
    pub fn new() -> Self {
        Self::open(tempfile::tempdir().unwrap())
    }

    pub fn reopened(self) -> Self {
        self.store.close();
        Self::open(self.directory)
    }

    fn open(directory: TempDir) -> Self {
        let store = Store::open(directory.path(), "R_1".parse().unwrap(), |_| Ok(())).unwrap();
        Self {
            store: Arc::new(store),
            directory,
        }
    }

    /// Saves the [`numbered_rule`] and returns its id.
    pub fn add(&self, number: u128, status: Status) -> KnowledgeId {
        self.save(numbered_rule(number, status))
    }

    pub fn save(&self, rule: Rule) -> KnowledgeId {
        let saved = self.write(|change| change.save_rule(rule, Action::Proposed));
        saved.unwrap().id().clone()
    }

    pub fn entry(&self, id: &KnowledgeId) -> Arc<Entry> {
        Arc::clone(self.catalog().get(id).unwrap())
    }

    /// The oldest action comes first.
    pub fn actions(&self, id: &KnowledgeId) -> Vec<Action> {
        let history: Vec<HistoryEntry> = self.read(|ledger| ledger.history(id)).unwrap();
        history.iter().rev().map(|entry| entry.action).collect()
    }

    pub fn path_of(&self, id: &KnowledgeId) -> PathBuf {
        self.directory
            .path()
            .join(FOLDER)
            .join(folder::file_name(id))
    }

    pub fn text_of(&self, id: &KnowledgeId) -> String {
        fs::read_to_string(self.path_of(id)).unwrap()
    }

    /// Appends to a rule's body, as a person would in an editor.
    pub fn edit_by_hand(&self, id: &KnowledgeId, text: &str) {
        fs::write(self.path_of(id), self.text_of(id) + text).unwrap();
    }

    /// Runs SQL on the ledger, as another program would.
    pub fn execute(&self, sql: &str) {
        let connection = Connection::open(self.directory.path().join(ledger::FILE_NAME)).unwrap();
        connection.execute_batch(sql).unwrap();
    }
}
