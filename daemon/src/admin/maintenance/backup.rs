//! `backup`: a consistent copy of the home, made while the daemon runs.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    sync::Arc,
};

use proto::{
    Code, Error, Home, Result,
    calls::{BackedUp, Backup, DamagedStore, Target},
};

use super::copy::{DAMAGE_NOTE, HomeCopy, make_durable_and_private};
use crate::{
    adapters::{
        os::{
            blocking, failpoints,
            files::{self, real_or_given},
        },
        state,
    },
    repos::{Repos, registry},
    store::{Store, ledger},
};

const DRAFT_PREFIX: &str = ".backup-";

pub async fn backup(repos: Arc<Repos>, _: Target, input: Backup) -> Result<BackedUp> {
    let registry = repos.registry()?;
    let settings = repos.config.current();
    let mut stores = Vec::new();
    for id in registry.repositories.keys() {
        stores.push(repos.open(id, &settings).await);
    }
    blocking(move || {
        let home = &repos.home;
        let mut destination = input.destination;
        if destination.is_symlink() {
            destination = real_or_given(&destination);
        }
        let parent = parent_of_valid(&destination, home.root())?;
        let draft = Draft::create(home, parent)?;
        let copy = HomeCopy {
            from: home.root(),
            to: &draft.folder,
        };
        for path in [home.config(), home.root().join(state::FILE_NAME)] {
            if path.exists() {
                copy.file(&path)?;
            }
        }
        registry.write(&copy.place_of(&home.registry())?)?;

        let mut damaged = Vec::new();
        for ((id, entry), store) in registry.repositories.iter().zip(stores) {
            let directory = registry::directory(home, id);
            if let Err(error) = store.and_then(|store| copy_store(&copy, &store, &directory)) {
                // Its rule files are still good, and its ledger may be worth repairing. Copying
                // a ledger that is open would release SQLite's locks on it.
                let copy_all = || copy.directory(&directory, |path| fs::File::open(path).is_ok());
                repos.while_closed(id, copy_all)?;
                let note = copy.place_of(&directory.join(DAMAGE_NOTE))?;
                files::replace(&note, format!("{}\n", error.message).as_bytes())?;
                damaged.push(DamagedStore {
                    repo: entry.current_name.clone(),
                    cause: error.message,
                });
            }
        }

        copy.sync_directories()?;
        let files = files::walk(&draft.folder)?.len();
        failpoints::point("before-backup-rename");
        fs::rename(&draft.folder, &destination).map_err(Error::io("create", &destination))?;
        files::sync_directory(parent)?;
        Ok(BackedUp {
            path: destination,
            repositories: registry.repositories.len(),
            files,
            damaged,
        })
    })
    .await
}

/// The parent of `destination`, if a backup may be written there.
fn parent_of_valid<'a>(destination: &'a Path, home: &Path) -> Result<&'a Path> {
    let refusal = |why: &str| {
        Code::CliArgumentInvalid
            .because(format!("{} {why}", destination.display()))
            .hint("Name a new directory.")
    };
    let parent = match destination.parent() {
        Some(parent) if destination.is_absolute() => parent,
        _ => return Err(refusal("is not an absolute path")),
    };
    let home = real_or_given(home);
    if destination
        .ancestors()
        .any(|ancestor| real_or_given(ancestor) == home)
    {
        return Err(refusal("is inside the home"));
    }
    let is_empty_directory =
        fs::read_dir(destination).is_ok_and(|mut entries| entries.next().is_none());
    if destination.symlink_metadata().is_ok() && !is_empty_directory {
        return Err(refusal("already exists and is not an empty directory"));
    }
    Ok(parent)
}

fn copy_store(copy: &HomeCopy, store: &Store, directory: &Path) -> Result<()> {
    // SQLite copies the ledger itself, together with what is still in its log.
    let is_ledger = |path: &Path| {
        let name = path.file_name().unwrap_or_default();
        name.to_string_lossy().starts_with(ledger::FILE_NAME)
    };
    store.frozen(|ledger| {
        copy.directory(directory, |path| {
            !is_ledger(path) && !path.ends_with(DAMAGE_NOTE)
        })?;
        let place = copy.place_of(&directory.join(ledger::FILE_NAME))?;
        ledger.copy_to(&place)?;
        make_durable_and_private(&place)
    })
}

/// A backup is built beside its place and then renamed, so that half of one never looks whole.
struct Draft {
    folder: PathBuf,
    /// A link to the folder in the home, by which the next daemon finds it if this one is killed.
    link: PathBuf,
}

impl Draft {
    fn create(home: &Home, parent: &Path) -> Result<Self> {
        let name = format!("{DRAFT_PREFIX}{}", ulid::Ulid::generate());
        let draft = Self {
            folder: parent.join(&name),
            link: home.run_directory().join(name),
        };
        // A home on a full disk needs its backup all the more, so the link is not required.
        let _ = symlink(&draft.folder, &draft.link);
        files::private_directory(&draft.folder)?;
        Ok(draft)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
        let _ = fs::remove_file(&self.link);
    }
}

/// Removes the drafts of backups during which a daemon was killed.
pub(super) fn remove_drafts(home: &Home) {
    for entry in files::entries(&home.run_directory()) {
        let name = entry.file_name();
        if name.to_string_lossy().starts_with(DRAFT_PREFIX)
            && let Ok(folder) = fs::read_link(entry.path())
            && folder.ends_with(&name)
        {
            let link = entry.path();
            drop(Draft { folder, link });
        }
    }
}
