//! `restore`: putting a backup's stores in the place of the home's.
//!
//! 1. What is to be restored is checked, and copied into `.restore/draft/new`.
//! 2. `draft` is renamed to `ready`. From here on the restore will be completed, after a crash by
//!    the next daemon.
//! 3. Each store or file of the home moves to `ready/old`, and the new one takes its place.
//! 4. `ready/old` becomes `before-restore/TIME`, which is a backup in its turn.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use proto::{
    Code, Error, Home, RepoName, Result, Time,
    calls::{DamagedStore, Restored},
    ids::RepoId,
};
use rk_core::{model::config::Config, text::canonical};

use super::copy::{DAMAGE_NOTE, HomeCopy};
use crate::{
    adapters::{
        config_file::ConfigFile,
        os::{failpoints, files},
        state,
    },
    compat::adoption,
    repos::{Registry, registry},
    store::{Ledger, Store, ledger},
};

const WORK_FOLDER: &str = ".restore";
const KEPT_FOLDER: &str = "before-restore";

/// A backup, and what is wanted of it.
pub struct Source {
    backup: Home,
    /// Only the repositories to restore.
    registry: Registry,
    config: Config,
    includes_settings: bool,
}

impl Source {
    pub fn read(folder: &Path, only: Option<&RepoName>) -> Result<Self> {
        let backup = Home::at(folder)?;
        let refusal = |why: &str| {
            Code::CliArgumentInvalid
                .because(format!("{} {why}", folder.display()))
                .hint("Name a directory that `repo-knowledge backup` wrote.")
        };
        if !backup.registry().is_file() {
            return Err(refusal("is not a backup: it has no repositories.json"));
        }
        if backup.daemon_is_running() {
            return Err(refusal("is a home in which a daemon is running"));
        }
        let config = match ConfigFile::read(&backup.config()) {
            Err(error) if only.is_none() => {
                return Err(error
                    .hint("Correct that file, or restore one repository at a time with --repo."));
            }
            config => config.unwrap_or_default(),
        };

        let mut registry = Registry::read(&backup.registry())?;
        if let Some(name) = only {
            let Some(wanted) = registry.find(name).map(|(id, _)| id.clone()) else {
                return Err(refusal(&format!("holds no store of {name}")));
            };
            registry.repositories.retain(|id, _| *id == wanted);
        }
        Ok(Self {
            backup,
            registry,
            config,
            includes_settings: only.is_none(),
        })
    }

    /// The caller holds the home's lock. Repositories that the backup lacks stay as they are.
    pub fn restore_into(self, home: &Home) -> Result<Restored> {
        finish(home)?;
        let work = home.root().join(WORK_FOLDER);
        let draft = work.join("draft");
        let mut restored = match self.prepare(&draft, home) {
            Ok(restored) => restored,
            Err(error) => {
                let _ = fs::remove_dir_all(&work);
                return Err(error);
            }
        };
        failpoints::point("before-restore-commit");
        move_to(&draft, &work.join("ready"))?;
        restored.previous = finish(home)?;
        Ok(restored)
    }

    fn prepare(&self, draft: &Path, home: &Home) -> Result<Restored> {
        let new = Home::at(draft.join("new"))?;
        let copy = HomeCopy {
            from: self.backup.root(),
            to: new.root(),
        };
        // A registry that cannot be read is one of the things that a restore mends.
        let present = Registry::read(&home.registry());
        let mut restored = Restored {
            registry_rebuilt: present.is_err(),
            ..Restored::default()
        };
        let mut merged = present.unwrap_or_default();
        let mut replaced = Registry::default();
        for (id, entry) in &self.registry.repositories {
            let saved = registry::directory(&self.backup, id);
            let own = registry::directory(home, id);
            let repo = entry.current_name.clone();
            if let Err(Error { message: cause, .. }) = check_store(&saved, &own) {
                restored.damaged.push(DamagedStore { repo, cause });
                continue;
            }
            copy.directory(&saved, |_| true)?;
            keep_transmissions(&own, &registry::directory(&new, id), id, &self.config)?;
            // The home may know a newer name than the backup does.
            let known = merged.repositories.entry(id.clone());
            let known = known.or_insert_with(|| entry.clone());
            if own.exists() {
                replaced.repositories.insert(id.clone(), known.clone());
            }
            restored.repositories.push(repo);
        }
        if let Some(store) = restored.damaged.first()
            && restored.repositories.is_empty()
        {
            return Err(Code::LedgerDamaged
                .because(format!("nothing was restored: {}", store.cause))
                .hint("Try another backup."));
        }
        merged.write(&copy.place_of(&self.backup.registry())?)?;
        if self.includes_settings {
            restored.config_replaced = self.copy_settings(&copy, home)?;
        }
        copy.sync_directories()?;

        let replaces_config = restored.config_replaced && home.config().exists();
        if replaces_config || restored.registry_rebuilt || !replaced.repositories.is_empty() {
            let old = Home::at(draft.join("old"))?;
            files::private_directory(old.root())?;
            replaced.write(&old.registry())?;
        }
        Ok(restored)
    }

    /// Says whether the configuration changes.
    fn copy_settings(&self, copy: &HomeCopy, home: &Home) -> Result<bool> {
        // An older state would forget today's calls to the model.
        let state = self.backup.root().join(state::FILE_NAME);
        if state.exists() && !home.root().join(state::FILE_NAME).exists() {
            copy.file(&state)?;
        }
        if !self.backup.config().exists() {
            return Ok(false);
        }
        // A file that is broken or gone gives no consent, and the backup's may have been withdrawn.
        let present = ConfigFile::read(&home.config()).unwrap_or_default();
        copy.file(&self.backup.config())?;
        let restored = copy.place_of(&self.backup.config())?;
        ConfigFile::edit_at(&restored, |file, backup| {
            file.carry_over_consent(backup, &present)
        })?;
        let differs = fs::read(&restored).ok() != fs::read(home.config()).ok();
        if !differs {
            fs::remove_file(&restored).map_err(Error::io("remove", &restored))?;
        }
        Ok(differs)
    }
}

/// Adds what the home's `own` store has sent since the backup to the `copied` store's record.
fn keep_transmissions(own: &Path, copied: &Path, id: &RepoId, config: &Config) -> Result<()> {
    let all_time = Time::from_millis(0);
    let read = ledger::open(&own.join(ledger::FILE_NAME))
        .and_then(|connection| Ledger::new(&connection).transmissions_since(&all_time));
    // A ledger that is damaged or gone is one of the things that a restore mends.
    let sent = read.unwrap_or_default();
    if sent.is_empty() {
        return Ok(());
    }
    let store = Store::open(copied, id.clone(), |change| {
        adoption::adopt(copied, change, config)
    })?;
    let kept = store.write_ledger(|ledger| {
        let known: HashSet<_> = ledger
            .transmissions_since(&all_time)?
            .iter()
            .map(canonical::json)
            .collect();
        sent.iter()
            .filter(|transmission| !known.contains(&canonical::json(transmission)))
            .try_for_each(|transmission| ledger.add_transmission(transmission))
    });
    store.close();
    kept
}

/// Deletes a repository from all that restores have replaced. `names` find it where the home's
/// registry no longer does.
pub(super) fn forget_in_kept(home: &Home, id: Option<&RepoId>, names: &[RepoName]) -> Result<()> {
    for entry in files::entries(&home.root().join(KEPT_FOLDER)) {
        let kept = Home::at(entry.path())?;
        let mut registry = Registry::read(&kept.registry()).unwrap_or_default();
        let named = names.iter().find_map(|name| registry.find(name));
        let Some(id) = id.or(named.map(|(id, _)| id)).cloned() else {
            continue;
        };
        let directory = registry::directory(&kept, &id);
        if directory.exists() {
            fs::remove_dir_all(&directory).map_err(Error::io("remove", &directory))?;
        }
        if registry.repositories.remove(&id).is_some() {
            registry.write(&kept.registry())?;
        }
    }
    Ok(())
}

/// Checks the `saved` store that is to replace the home's `own`. It writes nothing.
fn check_store(saved: &Path, own: &Path) -> Result<()> {
    let note = saved.join(DAMAGE_NOTE);
    if note.exists() {
        let message = format!(
            "it was damaged when it was backed up, as {} says",
            note.display()
        );
        return Err(Code::LedgerDamaged.because(message));
    }
    let path = saved.join(ledger::FILE_NAME);
    if !path.exists() {
        // A store of repo-knowledge-mcp has no ledger yet, and gets one on first use.
        let has_old_records = adoption::total_bytes(saved)? > 0;
        let would_lose_ledger = own.join(ledger::FILE_NAME).exists() && !has_old_records;
        if !saved.exists() || would_lose_ledger {
            return Err(Code::LedgerDamaged.because(format!("{} is missing", path.display())));
        }
        return Ok(());
    }
    Ledger::new(&ledger::inspect(&path, false)?).check_integrity(&path)
}

/// Completes a restore that has passed its second step, and clears away one that has not. Returns
/// the folder that now holds what was replaced.
pub(super) fn finish(home: &Home) -> Result<Option<PathBuf>> {
    let work = home.root().join(WORK_FOLDER);
    if !work.exists() {
        return Ok(None);
    }
    exchange_parts(home, &work).map_err(|error| {
        error.hint("A restore is half done. Correct this, and the next command completes it.")
    })
}

/// Whether a restore has begun to replace the home's stores, and has not ended.
pub fn is_unfinished(home: &Home) -> bool {
    home.root().join(WORK_FOLDER).join("ready").exists()
}

fn exchange_parts(home: &Home, work: &Path) -> Result<Option<PathBuf>> {
    let new = work.join("ready/new");
    let old = work.join("ready/old");
    for part in parts_of(&new) {
        let place = home.root().join(&part);
        if place == home.registry() {
            // `old` has a registry of its own, which lists only the stores that it gets.
            if place.exists() && old.exists() {
                move_to(&place, &old.join(&part).with_extension("json.replaced"))?;
            }
        } else if let Ok(found) = place.symlink_metadata() {
            // A directory that is read-only cannot be moved.
            if found.is_dir() {
                files::restrict(&place, files::DIRECTORY_MODE)?;
            }
            move_to(&place, &old.join(&part))?;
        }
        failpoints::point("during-restore");
        move_to(&new.join(&part), &place)?;
    }
    let mut kept = None;
    if old.exists() {
        let name = Time::now().as_str().replace(':', "");
        let folder = home.root().join(KEPT_FOLDER).join(name);
        move_to(&old, &folder)?;
        kept = Some(folder);
    }
    fs::remove_dir_all(work).map_err(Error::io("remove", work))?;
    Ok(kept)
}

/// The stores and the top files of a home, relative to its `root`.
fn parts_of(root: &Path) -> Vec<PathBuf> {
    let mut parts = Vec::new();
    for folder in [registry::STORES, ""] {
        for entry in files::entries(&root.join(folder)) {
            if entry.file_name() != registry::STORES {
                parts.push(Path::new(folder).join(entry.file_name()));
            }
        }
    }
    parts
}

fn move_to(path: &Path, place: &Path) -> Result<()> {
    let parent = place.parent().unwrap_or(place);
    files::private_directory(parent)?;
    fs::rename(path, place).map_err(Error::io("move", path))?;
    files::sync_directory(parent)
}
