//! The table `notes`, which holds the small records that [`rk_core::model::kv`] declares.

use std::collections::BTreeMap;

use proto::{Result, Time};
use rk_core::model::{
    kv::{KvRecord, Singleton},
    stored::{self, Record},
};

use super::{Json, Ledger, LedgerChange, bytes, parsed};

const SINGLETON_KEY: &str = "";

impl Ledger<'_> {
    pub fn record<R: KvRecord>(&self, key: &str) -> Result<Option<R>> {
        self.note(R::KIND, key)
    }

    /// Returns every record of one kind, by key.
    pub fn records<R: KvRecord>(&self) -> Result<BTreeMap<String, R>> {
        let records =
            self.records_through::<R, _>(|key, json| Some((key, stored::from_json(json)?)))?;
        Ok(records.into_iter().collect())
    }

    /// What `read` makes of the key and the JSON of each record of one kind, in the order of the keys.
    pub fn records_through<R: KvRecord, T>(
        &self,
        mut read: impl FnMut(String, &[u8]) -> Option<T>,
    ) -> Result<Vec<T>> {
        let sql = "SELECT key, doc FROM notes WHERE kind = ? ORDER BY key";
        self.rows(sql, [R::KIND], |row| read(parsed(row, 0)?, bytes(row, 1)?))
    }

    pub fn singleton<S: Singleton>(&self) -> Result<S> {
        Ok(self.note(S::KIND, SINGLETON_KEY)?.unwrap_or_default())
    }

    fn note<T: Record>(&self, kind: &str, key: &str) -> Result<Option<T>> {
        let sql = "SELECT doc FROM notes WHERE kind = ? AND key = ?";
        Ok(self.documents(sql, [kind, key])?.pop())
    }
}

impl LedgerChange<'_> {
    pub fn put_record<R: KvRecord>(&self, key: &str, record: &R) -> Result<()> {
        self.put_note(R::KIND, key, record)
    }

    pub fn remove_record<R: KvRecord>(&self, key: &str) -> Result<()> {
        self.execute(
            "DELETE FROM notes WHERE kind = ? AND key = ?",
            [R::KIND, key],
        )
    }

    /// Removes the records of one kind whose `at` is before `time`.
    pub fn remove_records_before<R: KvRecord>(&self, time: &Time) -> Result<()> {
        // Without the check, one row that is not JSON would fail the whole statement.
        let sql = "DELETE FROM notes WHERE kind = ? AND iif(json_valid(doc), doc ->> 'at') < ?";
        self.execute(sql, [R::KIND, time.as_str()])
    }

    pub fn put_singleton<S: Singleton>(&self, singleton: &S) -> Result<()> {
        self.put_note(S::KIND, SINGLETON_KEY, singleton)
    }

    /// Returns the singleton as `update` has left it.
    pub fn update_singleton<S: Singleton>(&self, update: impl FnOnce(&mut S)) -> Result<S> {
        let mut singleton = self.singleton()?;
        update(&mut singleton);
        self.put_singleton(&singleton)?;
        Ok(singleton)
    }

    fn put_note(&self, kind: &str, key: &str, record: &impl Record) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO notes VALUES (?, ?, ?)",
            (kind, key, Json(record)),
        )
    }
}
