//! The rules that each conversation holds in its context.
//!
//! They are kept in one small file for each conversation, and nowhere else. A hook deletes that file
//! when the context is lost, for which it needs no daemon. The file is not synced to disk, since
//! losing it only repeats some rules.

use std::{collections::BTreeMap, fs, io::Write, os::unix::fs::OpenOptionsExt, time::Duration};

use parking_lot::Mutex;
use proto::{Error, Home, Result, Time, ids::RepoId};
use rk_core::model::kv::Given;

use crate::adapters::os::files;

/// A conversation that has had no delivery for this long is forgotten.
const RETENTION: Duration = Duration::from_hours(14 * 24);

/// A conversation can touch several repositories.
type Context = BTreeMap<RepoId, Given>;

pub struct Contexts {
    home: Home,
    /// An agent runs several hooks at once. This keeps two of them from giving the same rule.
    updating: Mutex<()>,
}

impl Contexts {
    pub fn new(home: Home) -> Self {
        Self {
            home,
            updating: Mutex::default(),
        }
    }

    /// The first call for a conversation notes when it began.
    pub fn given(&self, conversation: &str, repo: &RepoId) -> Given {
        self.update(conversation, repo, |given| {
            given.since.get_or_insert_with(Time::now);
            given.clone()
        })
    }

    /// Lets `give` add to what the conversation has had.
    pub fn update<T>(
        &self,
        conversation: &str,
        repo: &RepoId,
        give: impl FnOnce(&mut Given) -> T,
    ) -> T {
        let _only_one = self.updating.lock();
        let mut context = self.read(conversation);
        let given = context.entry(repo.clone()).or_default();
        let before = given.clone();
        let outcome = give(given);
        if *given != before
            && let Err(error) = self.write(conversation, &context)
        {
            tracing::warn!("some rules will be given again: {error}");
        }
        outcome
    }

    /// A file that cannot be removed does no harm, and is tried again the next time.
    pub fn remove_old(&self) {
        for entry in files::entries(&self.home.contexts()) {
            let age = files::modified(&entry.path()).and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > RETENTION) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn read(&self, conversation: &str) -> Context {
        let bytes = fs::read(self.home.context(conversation)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    fn write(&self, conversation: &str, context: &Context) -> Result<()> {
        files::private_directory(&self.home.contexts())?;
        let path = self.home.context(conversation);
        let json = serde_json::to_vec(context).map_err(Error::internal)?;
        let mut options = fs::File::options();
        options.write(true).create(true).truncate(true).mode(0o600);
        let written = options
            .open(&path)
            .and_then(|mut file| file.write_all(&json));
        written.map_err(Error::io("write", &path))
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;
    use rk_core::ranking::testing::id;

    #[test]
    fn a_conversation_holds_each_repositorys_rules_until_it_is_old() {
        let scratch = tempfile::tempdir().unwrap();
        let home = Home::at(scratch.path()).unwrap();
        let contexts = Contexts::new(home.clone());
        let [one, other] = ["R_1", "R_2"].map(|repo| repo.parse().unwrap());
        for conversation in ["../new", "old"] {
            contexts.update(conversation, &one, |given| given.rules.insert(id(1)));
        }
        let old = fs::File::open(home.context("old")).unwrap();
        old.set_modified(SystemTime::now() - 2 * RETENTION).unwrap();
        contexts.remove_old();
        assert_eq!(contexts.given("../new", &one).rules, [id(1)].into());
        assert!(contexts.given("../new", &other).rules.is_empty());
        assert!(contexts.given("old", &one).rules.is_empty());
    }
}
