//! Writing a rule's file without losing a hand edit that is saved at the same moment.
//!
//! No system call replaces a file only if it is unchanged. So the new bytes go into a hidden file,
//! the two files are exchanged in one step, and what came out is looked at. If that is not what the
//! write expected, it is a hand edit, and the files are exchanged back.
//!
//! If the daemon is killed between the two exchanges, the hand edit is the version that ends up in
//! the `.displaced` file. A filesystem that cannot exchange files, such as exFAT, gets a plain
//! rename, which loses an edit that is saved within microseconds of it.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use proto::{Error, Result, ids::Hex};
use rk_core::model::rule::MAX_BYTES;
use rustix::{
    fs::{CWD, RenameFlags, renameat_with},
    io::Errno,
};

use super::{folder::DISPLACED_SUFFIX, ledger::PendingWrite};
use crate::adapters::os::{failpoints, files};

#[derive(Debug, PartialEq, Eq)]
pub enum Written {
    Done,
    /// A hand edit got ahead of the write, whose bytes are now in a file beside it.
    Displaced,
}

/// The files that one write may touch.
pub struct Exchange<'a> {
    folder: &'a Path,
    write: &'a PendingWrite,
    rule: PathBuf,
    hidden: PathBuf,
    displaced: PathBuf,
}

impl<'a> Exchange<'a> {
    pub fn new(folder: &'a Path, write: &'a PendingWrite) -> Self {
        let name = &write.file_name;
        Self {
            folder,
            write,
            rule: folder.join(name),
            hidden: folder.join(format!(".{name}.exchanged")),
            displaced: folder.join(format!("{name}{DISPLACED_SUFFIX}")),
        }
    }

    pub fn run(&self) -> Result<Written> {
        files::private_directory(self.folder)?;
        self.run_with(|| failpoints::point("before-rename"))
            .map_err(Error::io("write", &self.rule))
    }

    /// `last_moment` runs after the last look at the file, where a test can crash or edit it.
    fn run_with(&self, last_moment: impl FnOnce()) -> io::Result<Written> {
        let mut options = files::private_options();
        let mut hidden = options.write(true).create_new(true).open(&self.hidden)?;
        hidden.write_all(&self.write.content)?;
        hidden.sync_all()?;

        if self.is_as_expected(&self.rule) {
            last_moment();
            if self.put_in_place()? {
                return Ok(Written::Done);
            }
        }
        fs::rename(&self.hidden, &self.displaced)?;
        File::open(self.folder)?.sync_all()?;
        Ok(Written::Displaced)
    }

    /// Returns false if a hand edit came first. The new bytes are then still in the hidden file.
    fn put_in_place(&self) -> io::Result<bool> {
        let rename = |flags| renameat_with(CWD, &self.hidden, CWD, &self.rule, flags);
        let flags = match self.write.replaces {
            Some(_) => RenameFlags::EXCHANGE,
            None => RenameFlags::NOREPLACE,
        };
        match rename(flags) {
            Ok(()) => {}
            Err(Errno::NOENT | Errno::EXIST) => return Ok(false),
            // Some filesystems know neither flag. There the last look at the file has to do.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
                fs::rename(&self.hidden, &self.rule)?;
            }
            Err(error) => return Err(error.into()),
        }
        failpoints::point("after-rename");
        // This comes before the look, so that an editor which has just opened the old file has had
        // time to write to it.
        File::open(self.folder)?.sync_all()?;

        if self.hidden.symlink_metadata().is_err() {
            return Ok(true);
        }
        if self.is_as_expected(&self.hidden) {
            fs::remove_file(&self.hidden)?;
            return Ok(true);
        }
        rename(RenameFlags::EXCHANGE)?;
        Ok(false)
    }

    fn is_as_expected(&self, path: &Path) -> bool {
        match (files::read_regular(path, MAX_BYTES), &self.write.replaces) {
            (Ok(bytes), Some(etag)) => Hex::of(bytes) == *etag,
            (Err(error), None) => error.kind() == io::ErrorKind::NotFound,
            _ => false,
        }
    }

    /// Clears away the hidden file that a crash or a full disk left. If it holds a version that
    /// none of the `pending` writes knows, that is a hand edit, and it is kept beside the rule.
    pub fn clean_up(&self, pending: &[&PendingWrite]) -> Result<()> {
        let is_known = match files::read_regular(&self.hidden, MAX_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            Err(_) => false,
            Ok(bytes) => {
                let etag = Some(Hex::of(&bytes));
                let knows = |write: &&PendingWrite| {
                    write.replaces == etag || write.content.starts_with(&bytes)
                };
                pending.iter().any(knows)
            }
        };
        let cleaned = if is_known {
            fs::remove_file(&self.hidden)
        } else {
            fs::rename(&self.hidden, &self.displaced)
        };
        cleaned.map_err(Error::io("clear away", &self.hidden))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replacing(old: Option<&str>) -> PendingWrite {
        PendingWrite {
            file_name: "a.md".to_owned(),
            replaces: old.map(Hex::of),
            content: b"ours".to_vec(),
        }
    }

    /// Each file as `name: content`.
    fn listing(folder: &Path) -> Vec<String> {
        let describe = |path: PathBuf| {
            let name = path.file_name().unwrap().display();
            format!("{name}: {}", fs::read_to_string(&path).unwrap())
        };
        files::walk(folder)
            .unwrap()
            .into_iter()
            .map(describe)
            .collect()
    }

    #[test]
    fn an_edit_at_the_last_moment_stands_however_it_is_saved() {
        let nothing: fn(&Path) = |_| {};
        let in_place = |path: &Path| fs::write(path, "edit").unwrap();
        let by_rename = |path: &Path| files::replace(path, b"edit").unwrap();
        let delete = |path: &Path| fs::remove_file(path).unwrap();
        let both = ["a.md: edit", "a.md.displaced: ours"];
        for (old, edit, expected) in [
            (Some("old"), nothing, &["a.md: ours"][..]),
            (Some("old"), in_place, &both),
            (Some("old"), by_rename, &both),
            (Some("old"), delete, &["a.md.displaced: ours"]),
            (None, nothing, &["a.md: ours"]),
            (None, in_place, &both),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let write = replacing(old);
            let exchange = Exchange::new(folder.path(), &write);
            if let Some(old) = old {
                fs::write(&exchange.rule, old).unwrap();
            }
            let written = exchange.run_with(|| edit(&exchange.rule)).unwrap();
            assert_eq!(listing(folder.path()), expected);
            assert_eq!(written == Written::Done, expected == ["a.md: ours"]);
        }
    }

    #[test]
    fn after_a_crash_only_a_hand_edit_is_kept() {
        for (left, expected) in [
            ("ou", &[][..]),
            ("old", &[]),
            ("edit", &["a.md.displaced: edit"]),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let pending = [replacing(Some("old"))];
            let exchange = Exchange::new(folder.path(), &pending[0]);
            fs::write(&exchange.hidden, left).unwrap();
            exchange.clean_up(&Vec::from_iter(&pending)).unwrap();
            assert_eq!(listing(folder.path()), expected);
        }
    }
}
