//! Reads and changes files that belong to the user or to another program.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use proto::{Error, Result};

const DRAFT_PREFIX: &str = ".repo-knowledge-draft-";

/// Returns `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::io("read", path)(error)),
    }
}

/// Replaces the file in one step. It keeps its mode, and a link to it stays a link.
pub fn write(path: &Path, text: &str) -> Result<()> {
    write_all([(path.to_owned(), text)])
}

pub fn write_all<'a>(files: impl IntoIterator<Item = (PathBuf, &'a str)>) -> Result<()> {
    let mut prepared = HashSet::new();
    for (path, text) in files {
        let real = path.canonicalize().unwrap_or_else(|_| path.clone());
        let directory = real.parent().unwrap_or(&real);
        if prepared.insert(directory.to_owned()) {
            let made =
                fs::create_dir_all(directory).and_then(|()| remove_abandoned_drafts(directory));
            made.map_err(Error::io("write", &path))?;
        }
        replace_atomically(&real, directory, text).map_err(Error::io("write", &path))?;
    }
    Ok(())
}

pub fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).map_err(Error::io("remove", path))
}

fn replace_atomically(path: &Path, directory: &Path, text: &str) -> io::Result<()> {
    let mut temporary = tempfile::Builder::new()
        .prefix(DRAFT_PREFIX)
        .tempfile_in(directory)?;
    // The lock ends with the process, so it tells a draft in use from an abandoned one.
    let _ = temporary.as_file().try_lock();
    temporary.write_all(text.as_bytes())?;
    // Only a file that is replaced has something to lose in a power cut.
    if let Ok(existing) = path.metadata() {
        temporary
            .as_file()
            .set_permissions(existing.permissions())?;
        temporary.as_file().sync_all()?;
    }
    temporary.persist(path)?;
    Ok(())
}

/// Removes the drafts of programs that were killed while they wrote.
fn remove_abandoned_drafts(directory: &Path) -> io::Result<()> {
    for entry in fs::read_dir(directory)?.flatten() {
        let is_draft = entry
            .file_name()
            .to_string_lossy()
            .starts_with(DRAFT_PREFIX);
        if is_draft && File::open(entry.path()).is_ok_and(|draft| draft.try_lock().is_ok()) {
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_removes_the_draft_of_a_killed_program_and_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let [abandoned, in_use] =
            ["a", "b"].map(|name| folder.path().join(format!("{DRAFT_PREFIX}{name}")));
        fs::write(&abandoned, "half").unwrap();
        let held = File::create(&in_use).unwrap();
        held.lock().unwrap();

        write(&folder.path().join("AGENTS.md"), "whole").unwrap();
        assert!(!abandoned.exists());
        assert!(in_use.exists());
    }
}
