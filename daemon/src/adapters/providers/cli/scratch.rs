//! The private directories of one run of a client, which are removed when it ends.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use proto::{Error, PROVIDER_DIRECTORY_PREFIX};
use tempfile::TempDir;

use crate::adapters::{os::files, providers::Failure};

pub struct Scratch {
    /// This stays empty, so that a mention without a path names no file.
    working_directory: TempDir,
    files: TempDir,
}

impl Scratch {
    pub fn new() -> Result<Self, Failure> {
        Ok(Self {
            working_directory: private_directory().map_err(Failure::Transient)?,
            files: private_directory().map_err(Failure::Transient)?,
        })
    }

    pub fn working_directory(&self) -> &Path {
        self.working_directory.path()
    }

    /// Where the files go that the client is given or writes.
    pub fn files(&self) -> &Path {
        self.files.path()
    }

    /// Writes a file for the client, and returns its path.
    pub fn write(&self, name: &str, content: &str) -> Result<PathBuf, Failure> {
        let path = self.files().join(name);
        fs::write(&path, content)
            .map_err(Error::io("write", &path))
            .map_err(Failure::Transient)?;
        Ok(path)
    }
}

fn private_directory() -> proto::Result<TempDir> {
    let directory = tempfile::Builder::new()
        .prefix(PROVIDER_DIRECTORY_PREFIX)
        .tempdir()
        .map_err(Error::io("write into", &env::temp_dir()))?;
    files::private_directory(directory.path())?;
    Ok(directory)
}
