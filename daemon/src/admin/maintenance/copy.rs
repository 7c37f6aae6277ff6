//! Copying the files of one home into another, privately and durably.

use std::{
    fs,
    path::{Path, PathBuf},
};

use proto::{Error, Result};

use crate::adapters::os::files;

/// A backup has this file in a store that could not be read, and the file says why.
pub const DAMAGE_NOTE: &str = "DAMAGED.txt";

/// Each file keeps its place below the root.
pub struct HomeCopy<'a> {
    pub from: &'a Path,
    pub to: &'a Path,
}

impl HomeCopy<'_> {
    /// Copies those files below `directory` that are `wanted`. Lock files never are.
    pub fn directory(&self, directory: &Path, wanted: impl Fn(&Path) -> bool) -> Result<()> {
        for path in files::walk(directory)? {
            let is_lock = path.extension().is_some_and(|end| end == "lock");
            if !is_lock && wanted(&path) {
                self.file(&path)?;
            }
        }
        Ok(())
    }

    pub fn file(&self, path: &Path) -> Result<()> {
        let copy = self.place_of(path)?;
        fs::copy(path, &copy).map_err(Error::io("copy", path))?;
        make_durable_and_private(&copy)
    }

    /// Where `path` goes in the copy. Its directory is made.
    pub fn place_of(&self, path: &Path) -> Result<PathBuf> {
        let relative = path.strip_prefix(self.from).map_err(Error::internal)?;
        let place = self.to.join(relative);
        files::private_directory(place.parent().unwrap_or(self.to))?;
        Ok(place)
    }

    /// Makes the names of the copied files durable too.
    pub fn sync_directories(&self) -> Result<()> {
        for entry in walkdir::WalkDir::new(self.to).into_iter().flatten() {
            if entry.file_type().is_dir() {
                files::sync_directory(entry.path())?;
            }
        }
        Ok(())
    }
}

pub fn make_durable_and_private(path: &Path) -> Result<()> {
    files::restrict(path, files::FILE_MODE)?;
    let file = fs::File::open(path).map_err(Error::io("open", path))?;
    file.sync_all().map_err(Error::io("flush", path))
}
