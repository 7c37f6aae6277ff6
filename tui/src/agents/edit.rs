//! Changes to several files, which are made all together or not at all.

use std::path::{Path, PathBuf};

use proto::{Code, Error, Result};

use crate::user_files;

/// A chain of more links than this is taken for a loop, as the kernel does.
const MAX_LINKS: usize = 40;

/// A change to one file. `None` on either side means that the file does not exist then.
pub struct FileEdit {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl FileEdit {
    /// The removal of the file as it is now.
    pub fn removal(path: PathBuf) -> Result<Self> {
        Ok(Self {
            before: user_files::read(&path)?,
            after: None,
            path,
        })
    }
}

pub fn apply(edits: &[&FileEdit]) -> Result<()> {
    // A running agent rewrites its own files, and may have while the person was reading.
    for edit in edits {
        if user_files::read(&edit.path)? != edit.before {
            return Err(Code::CliOperationFailed
                .because(format!("{} changed meanwhile", edit.path.display()))
                .hint("Run it again."));
        }
    }
    for (done, edit) in edits.iter().enumerate() {
        if let Err(error) = put(&edit.path, edit.after.as_deref()) {
            return Err(undo(&edits[..done], error));
        }
    }
    Ok(())
}

/// Puts the files back as they were, and adds to `error` whether that worked.
fn undo(done: &[&FileEdit], mut error: Error) -> Error {
    let mut still_changed = Vec::new();
    for edit in done {
        if put(&edit.path, edit.before.as_deref()).is_err() {
            still_changed.push(edit.path.display().to_string());
        }
    }
    if still_changed.is_empty() {
        error.message += "; nothing was changed";
    } else {
        error.message += &format!("; {} could not be put back", still_changed.join(" and "));
    }
    error
}

fn put(path: &Path, text: Option<&str>) -> Result<()> {
    let file = behind_links(path);
    match text {
        Some(text) => user_files::write(&file, text),
        None => user_files::remove(&file),
    }
}

/// The file that `path` leads to, even if that has not been made yet.
fn behind_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = path.read_link() else { break };
        path.pop();
        path.push(target);
    }
    path
}
