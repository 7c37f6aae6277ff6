//! Tells an agent whether a repository has rules yet, and what the user can do if it has none.

use proto::{
    RepoName, Result,
    calls::{Readiness, ReadinessState},
    vocabulary::Status,
};
use rk_core::model::sync_record::SyncRecord;

use super::for_agent;
use crate::{repos::Repo, store::Catalog};

const MAX_PROBLEMS_NAMED: usize = 3;

pub fn readiness(repo: &Repo, catalog: &Catalog) -> Result<Readiness> {
    let sync = repo.sync_record()?;
    let state = state(repo, catalog, &sync)?;
    let problems = catalog.problems.iter().take(MAX_PROBLEMS_NAMED);
    Ok(Readiness {
        state,
        next_action: next_action(state, &repo.name),
        sync_error: sync
            .lasting_error()
            .map(|error| for_agent::text(&error.to_string())),
        problems: problems.map(for_agent::problem).collect(),
    })
}

fn state(repo: &Repo, catalog: &Catalog, sync: &SyncRecord) -> Result<ReadinessState> {
    if !catalog.active().is_empty() {
        return Ok(ReadinessState::Ready);
    }
    let entries = catalog.entries();
    let has_proposed = entries
        .iter()
        .any(|entry| entry.file.status() == Status::Proposed);
    repo.store.read(|ledger| {
        if has_proposed || ledger.has_unfinished_jobs()? {
            Ok(ReadinessState::Learning)
        } else if sync.checkpoint.is_none() && entries.is_empty() && !ledger.has_pull_requests()? {
            Ok(ReadinessState::SetupRequired)
        } else {
            Ok(ReadinessState::Empty)
        }
    })
}

fn next_action(state: ReadinessState, name: &RepoName) -> String {
    match state {
        ReadinessState::Ready => "Follow these rules. If there are none, none applies.".to_owned(),
        ReadinessState::Learning => format!(
            "Nothing is approved yet. Carry on; the user can run `repo-knowledge review {name}`."
        ),
        ReadinessState::SetupRequired => {
            format!("Carry on; the user can run `repo-knowledge setup {name}`.")
        }
        ReadinessState::Empty => {
            format!("There are no rules. Carry on; the user can run `repo-knowledge sync {name}`.")
        }
    }
}
