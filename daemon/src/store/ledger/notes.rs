//! Small records, looked up by their type and a key.

use std::collections::BTreeMap;

use proto::Result;
use serde::{Serialize, de::DeserializeOwned};

use super::{Json, Ledger};
use crate::model::sync_record::SyncRecord;

pub trait Note: Serialize + DeserializeOwned {
    /// Part of the stored format.
    const KIND: &str;
}

impl Note for SyncRecord {
    const KIND: &str = "sync";
}

impl Ledger<'_> {
    pub fn note<N: Note>(&self, key: &str) -> Result<Option<N>> {
        self.document(
            "SELECT doc FROM notes WHERE kind = ? AND key = ?",
            [N::KIND, key],
        )
    }

    pub fn notes<N: Note>(&self) -> Result<BTreeMap<String, N>> {
        let sql = "SELECT key, doc FROM notes WHERE kind = ?";
        Ok(self
            .rows(sql, [N::KIND], |row| {
                Ok((row.get(0)?, row.get::<_, Json<N>>(1)?.0))
            })?
            .into_iter()
            .collect())
    }

    pub fn put_note<N: Note>(&self, key: &str, note: &N) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO notes VALUES (?, ?, ?)",
            (N::KIND, key, Json(note)),
        )
    }

    pub fn remove_note<N: Note>(&self, key: &str) -> Result<()> {
        self.execute(
            "DELETE FROM notes WHERE kind = ? AND key = ?",
            [N::KIND, key],
        )
    }

    /// For notes that have an `at`.
    pub fn remove_notes_before<N: Note>(&self, time: &proto::Time) -> Result<()> {
        self.execute(
            "DELETE FROM notes WHERE kind = ? AND doc ->> 'at' < ?",
            [N::KIND, time.as_str()],
        )
    }

    /// A note of which a repository has only one.
    pub fn state<N: Note + Default>(&self) -> Result<N> {
        Ok(self.note("")?.unwrap_or_default())
    }

    pub fn update_state<N: Note + Default>(&self, update: impl FnOnce(&mut N)) -> Result<N> {
        let mut state = self.state()?;
        update(&mut state);
        self.put_note("", &state)?;
        Ok(state)
    }
}
