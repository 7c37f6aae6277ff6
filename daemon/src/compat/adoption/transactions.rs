//! Writes that repo-knowledge-mcp prepared and did not live to finish.

use std::path::{Component, Path, PathBuf};

use proto::{Result, calls::Problem, ids::Hex};
use rk_core::{model::rule, text::ParseError};
use serde::Deserialize;

use super::{logs, read_json, records::Records};
use crate::{
    adapters::os::files,
    store::{Change, folder, ledger::PendingWrite},
};

#[derive(Deserialize)]
struct Manifest {
    preconditions: Vec<Precondition>,
    file_writes: Vec<FileWrite>,
    append_records: Vec<Append>,
}

#[derive(Deserialize)]
struct Precondition {
    path: PathBuf,
    expected_sha256: Option<Hex>,
}

#[derive(Deserialize)]
struct FileWrite {
    ordinal: u32,
    staged_path: PathBuf,
    target_path: PathBuf,
    new_sha256: Hex,
}

#[derive(Deserialize)]
struct Append {
    ordinal: u32,
    staged_path: PathBuf,
}

/// Returns the directories of the unfinished transactions. A transaction without a manifest never
/// took effect, and one that is marked `COMMITTED` took all of it.
pub fn unfinished(directory: &Path) -> Vec<PathBuf> {
    let entries = files::entries(&directory.join("transactions"));
    let mut found: Vec<_> = entries.map(|entry| entry.path()).collect();
    found.retain(|path| path.join("manifest.json").exists() && !path.join("COMMITTED").exists());
    found.sort();
    found
}

/// Staged lines go to the ledger only; staged rules become writes that the ledger finishes.
pub fn roll_forward(
    directory: &Path,
    change: &Change,
    records: &mut Records,
    set_aside: &mut Vec<Problem>,
) -> Result<()> {
    for transaction in unfinished(directory) {
        let Some(mut manifest) =
            read_json::<Manifest>(&transaction.join("manifest.json"), set_aside)
        else {
            continue;
        };
        manifest.file_writes.sort_by_key(|write| write.ordinal);
        manifest.append_records.sort_by_key(|append| append.ordinal);
        let writes: Option<Vec<_>> = manifest
            .file_writes
            .iter()
            .map(|write| pending(directory, &manifest, write))
            .collect();
        let lines: Option<Vec<_>> = manifest
            .append_records
            .iter()
            .map(|append| inside(directory, &append.staged_path))
            .collect();
        let Some((writes, lines)) = writes.zip(lines) else {
            let message =
                "not adopted: a staged file is missing, damaged or out of place".to_owned();
            set_aside.push(
                ParseError {
                    line: None,
                    message,
                }
                .in_file(&transaction),
            );
            continue;
        };
        for write in &writes {
            change.add_file(write)?;
        }
        for path in lines.iter().filter(|path| path.is_file()) {
            logs::read(path, records, set_aside)?;
        }
    }
    Ok(())
}

fn pending(directory: &Path, manifest: &Manifest, write: &FileWrite) -> Option<PendingWrite> {
    let file_name = write
        .target_path
        .strip_prefix(rule::FOLDER)
        .ok()?
        .to_str()?;
    let read = |relative| files::read_regular(&inside(directory, relative)?, 16 << 20).ok();
    // The staged file is gone if it had already been moved to its target.
    let content = [&write.staged_path, &write.target_path]
        .into_iter()
        .filter_map(|path| read(path))
        .find(|bytes| Hex::of(bytes) == write.new_sha256)?;
    let replaces = match manifest
        .preconditions
        .iter()
        .find(|condition| condition.path == write.target_path)
    {
        Some(condition) => condition.expected_sha256.clone(),
        None => read(&write.target_path).map(Hex::of),
    };
    if !folder::is_rule_name(file_name) {
        return None;
    }
    Some(PendingWrite {
        file_name: file_name.to_owned(),
        replaces,
        content,
    })
}

/// Joins the paths, unless `relative` could lead out of `directory`.
fn inside(directory: &Path, relative: &Path) -> Option<PathBuf> {
    relative
        .components()
        .all(|part| matches!(part, Component::Normal(_)))
        .then(|| directory.join(relative))
}
