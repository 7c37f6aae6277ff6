//! Adopting a store that repo-knowledge-mcp wrote. Its files are read once and left as they are.

mod jobs;
mod lock;
mod logs;
mod records;
mod threads;
mod transactions;

use std::{fs, io, path::Path};

use proto::{
    Code, Result, Time,
    calls::{Checkpoint, Problem},
    ids::RepoId,
};
use rk_core::{
    model::{config::Config, kv::Adoption, sync_record::SyncRecord, thread::Thread},
    text::ParseError,
};
use serde::{Deserialize, de::DeserializeOwned};

use self::records::Records;
pub use self::{lock::wait_for_writer, logs::total_bytes, transactions::unfinished};
use crate::store::Change;

/// Fills a new ledger from whatever repo-knowledge-mcp left in `directory`, which may be nothing.
pub fn adopt(directory: &Path, change: &mut Change, config: &Config) -> Result<()> {
    let locks = [directory.join(".write.lock"), directory.join(".sync.lock")];
    wait_for_writer(&locks)?;
    let log_bytes = total_bytes(directory)?;

    let mut set_aside = Vec::new();
    let mut records = Records::default();
    logs::read_all(directory, &mut records, &mut set_aside)?;
    transactions::roll_forward(directory, change, &mut records, &mut set_aside)?;

    let adopted = threads::adopt(change, &mut records, &mut set_aside)?;
    jobs::adopt(change, config, &records, &adopted)?;

    for evidence in records.evidence.values() {
        change.put_evidence(evidence)?;
        // repo-knowledge-mcp kept the evidence of a deleted thread active. With an empty thread in
        // its place, the next read of the pull request withdraws that evidence.
        if !adopted.contains_key(&evidence.thread_id) {
            change.put_thread(&Thread::emptied(evidence))?;
        }
    }
    for proposal in records.proposals.values() {
        change.put_proposal(proposal)?;
    }
    for (id, outcome) in &records.outcomes {
        change.put_outcome(id, outcome)?;
    }
    adopt_sync_state(directory, change, &mut set_aside)?;

    if total_bytes(directory)? != log_bytes {
        return Err(Code::LockTimeout
            .because("repo-knowledge-mcp wrote to the store while it was being adopted")
            .hint(lock::HINT));
    }
    if log_bytes > 0 {
        tracing::info!(
            "adopted {}; {} lines or files were set aside",
            directory.display(),
            set_aside.len()
        );
    }
    change.put_singleton(&Adoption {
        log_bytes,
        set_aside,
    })
}

fn adopt_sync_state(directory: &Path, change: &Change, set_aside: &mut Vec<Problem>) -> Result<()> {
    #[derive(Deserialize)]
    struct CheckpointFile {
        updated_at: Time,
        cursor: Cursor,
    }
    #[derive(Deserialize)]
    struct Cursor {
        repo_id: RepoId,
        last_updated_at: Time,
        last_pr_number: u32,
    }
    #[derive(Deserialize)]
    struct SetupState {
        initial_since: Option<Time>,
    }

    let file = read_json::<CheckpointFile>(&directory.join("sync/checkpoint.json"), set_aside);
    let checkpoint = file
        .filter(|file| file.cursor.repo_id == *change.repo_id)
        .map(|file| Checkpoint {
            last_pr_number: file.cursor.last_pr_number,
            last_updated_at: file.cursor.last_updated_at,
            updated_at: file.updated_at,
        });
    let floor = read_json::<SetupState>(&directory.join("setup-state.json"), set_aside)
        .and_then(|state| state.initial_since);
    let last_success = checkpoint
        .as_ref()
        .map(|checkpoint| checkpoint.updated_at.clone());
    change.put_singleton(&SyncRecord {
        checkpoint,
        floor,
        last_success,
        ..SyncRecord::default()
    })
}

fn read_json<T: DeserializeOwned>(path: &Path, set_aside: &mut Vec<Problem>) -> Option<T> {
    let error = match fs::read(path) {
        Ok(bytes) => match serde_json::from_slice(&bytes) {
            Ok(value) => return Some(value),
            Err(error) => ParseError::at(error.line(), "it is not in the expected format"),
        },
        Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
        Err(error) => error.into(),
    };
    set_aside.push(error.in_file(path));
    None
}
