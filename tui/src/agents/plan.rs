//! Works out what connecting or disconnecting an agent would change, so that a person can see it
//! before it is applied.

use std::path::{Path, PathBuf};

use proto::{Code, Error, Home, Result};

use super::{
    document::{Document, Entries},
    hooks,
    profile::Profile,
    server,
};
use crate::{programs, user_files};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Connect,
    Disconnect,
}

/// A change to one file. `None` on either side means that the file does not exist then.
pub struct FileEdit {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// The changes to one agent's files.
pub struct Plan {
    pub profile: &'static Profile,
    pub direction: Direction,
    pub edits: Vec<FileEdit>,
    /// The servers that make way for the shim.
    replaced: Entries,
    /// Where those are kept until the agent is disconnected.
    replaced_file: PathBuf,
}

impl Plan {
    pub fn new(profile: &'static Profile, direction: Direction, home: &Home) -> Result<Self> {
        let paths = profile.paths()?;
        let replaced_file = home
            .root()
            .join(format!("replaced-in-{}.json", profile.agent));
        let mut servers_file = SettingsFile::open(&paths.servers_file)?;
        let mut hooks_file = SettingsFile::open(&paths.hooks_file)?;
        let mut replaced = Entries::new();
        match direction {
            Direction::Connect => {
                let shim = programs::own(programs::SHIM)?;
                let shim = shim.to_string_lossy();
                replaced = server::add(&mut servers_file.document, profile, &shim, home)?;
                hooks::add(&mut hooks_file.document, profile, &shim, home)?;
            }
            Direction::Disconnect => {
                let to_restore = read_replaced(&replaced_file)?;
                server::remove(&mut servers_file.document, profile, &to_restore)?;
                hooks::remove(&mut hooks_file.document, profile)?;
            }
        }
        let edits = [servers_file, hooks_file]
            .into_iter()
            .filter_map(SettingsFile::into_edit)
            .collect();
        Ok(Self {
            profile,
            direction,
            edits,
            replaced,
            replaced_file,
        })
    }

    /// The names of the servers that make way for the shim.
    pub fn replaced_servers(&self) -> Vec<&str> {
        self.replaced.keys().map(String::as_str).collect()
    }

    pub fn apply(&self) -> Result<()> {
        // A running agent rewrites its own files, and may have while the person was reading.
        for edit in &self.edits {
            if user_files::read(&edit.path)? != edit.before {
                return Err(Code::CliOperationFailed
                    .because(format!("{} changed meanwhile", edit.path.display()))
                    .hint("Run it again."));
            }
        }
        if !self.replaced.is_empty() {
            let json = serde_json::to_string_pretty(&self.replaced).map_err(Error::internal)?;
            user_files::write(&self.replaced_file, &json)?;
        }
        for edit in &self.edits {
            match &edit.after {
                Some(text) => user_files::write(&edit.path, text)?,
                None => user_files::remove(&edit.path)?,
            }
        }
        if self.direction == Direction::Disconnect {
            // The file exists only if connecting replaced something.
            let _ = user_files::remove(&self.replaced_file);
        }
        Ok(())
    }
}

/// A missing or damaged record leaves nothing to restore, and does not stop the disconnecting.
fn read_replaced(path: &Path) -> Result<Entries> {
    let json = user_files::read(path)?.unwrap_or_default();
    Ok(serde_json::from_str(&json).unwrap_or_default())
}

/// A file as it was read, and the document that is being made of it.
struct SettingsFile {
    path: PathBuf,
    original: Option<String>,
    document: Document,
}

impl SettingsFile {
    fn open(path: &Path) -> Result<Self> {
        let original = user_files::read(path)?;
        let document = Document::parse(path, original.as_deref().unwrap_or_default())?;
        Ok(Self {
            path: path.to_owned(),
            original,
            document,
        })
    }

    /// Returns `None` if nothing changed. A file left blank is removed, unless it is a link.
    fn into_edit(self) -> Option<FileEdit> {
        let text = self.document.text();
        if text == self.original.as_deref().unwrap_or_default() {
            return None;
        }
        let is_removed = self.document.is_blank() && !self.path.is_symlink();
        Some(FileEdit {
            path: self.path,
            before: self.original,
            after: if is_removed { None } else { Some(text) },
        })
    }
}
