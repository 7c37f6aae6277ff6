//! `backup`: a consistent copy of the home, made while the daemon runs.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use proto::{
    Code, Error, Result,
    calls::{BackedUp, Backup, Target},
};

use super::Maintenance;
use crate::{
    os::{
        blocking,
        files::{self, real_or_given},
    },
    state,
    store::{Store, ledger},
};

pub async fn backup(maintenance: Arc<Maintenance>, _: Target, input: Backup) -> Result<BackedUp> {
    let registry = maintenance.repos.registry()?;
    let settings = maintenance.config.current();
    let mut stores = Vec::new();
    for id in registry.repositories.keys() {
        stores.push(maintenance.repos.open(id, &settings).await?);
    }
    blocking(move || {
        let home = maintenance.home.root();
        let destination = input.destination;
        let parent = parent_of_valid(&destination, home)?;

        // The copy is built beside its place and then renamed, so that half a backup never looks
        // like a whole one.
        fs::create_dir_all(parent).map_err(Error::io("create", parent))?;
        let folder = tempfile::Builder::new()
            .prefix(".backup-")
            .tempdir_in(parent)
            .map_err(Error::io("write into", parent))?;
        files::private_directory(folder.path())?;
        let draft = Draft {
            home,
            folder: folder.path(),
        };
        for path in [maintenance.home.config(), home.join(state::FILE_NAME)] {
            if path.exists() {
                draft.copy_file(&path)?;
            }
        }
        registry.write(&draft.place_of(&maintenance.home.registry())?)?;
        for store in &stores {
            draft.copy_store(store)?;
        }

        let files = files::walk(draft.folder)?.len();
        fs::rename(draft.folder, &destination).map_err(Error::io("create", &destination))?;
        files::sync_directory(parent)?;
        Ok(BackedUp {
            path: destination,
            repositories: stores.len(),
            files,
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

/// A backup that is not finished yet.
struct Draft<'a> {
    home: &'a Path,
    folder: &'a Path,
}

impl Draft<'_> {
    fn copy_store(&self, store: &Store) -> Result<()> {
        let Some(directory) = store.directory() else {
            return Ok(());
        };
        store.frozen(|ledger| {
            for path in files::walk(directory)? {
                // SQLite copies the ledger itself, together with what is still in its log.
                let is_ledger = path
                    .file_name()
                    .is_some_and(|name| name.to_string_lossy().starts_with(ledger::FILE_NAME));
                let is_lock = path
                    .extension()
                    .is_some_and(|extension| extension == "lock");
                if !is_ledger && !is_lock {
                    self.copy_file(&path)?;
                }
            }
            let copy = self.place_of(&directory.join(ledger::FILE_NAME))?;
            ledger.copy_to(&copy)?;
            make_durable_and_private(&copy)
        })
    }

    fn copy_file(&self, path: &Path) -> Result<()> {
        let copy = self.place_of(path)?;
        fs::copy(path, &copy).map_err(Error::io("copy", path))?;
        make_durable_and_private(&copy)
    }

    /// Where a `path` of the home goes in the backup. Its directory is made.
    fn place_of(&self, path: &Path) -> Result<PathBuf> {
        let relative = path.strip_prefix(self.home).map_err(Error::internal)?;
        let place = self.folder.join(relative);
        files::private_directory(place.parent().unwrap_or(self.folder))?;
        Ok(place)
    }
}

fn make_durable_and_private(path: &Path) -> Result<()> {
    files::restrict(path, files::FILE_MODE)?;
    let file = fs::File::open(path).map_err(Error::io("open", path))?;
    file.sync_all().map_err(Error::io("flush", path))
}
