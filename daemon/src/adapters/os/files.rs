//! Private, durable files.

use std::{
    fs::{self, DirBuilder, File, Metadata, Permissions},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
};

use nix::fcntl::OFlag;
use proto::{Code, Error, Result};
use serde::Serialize;

use super::failpoints;

pub const DIRECTORY_MODE: u32 = 0o700;
pub const FILE_MODE: u32 = 0o600;
const TEMPORARY_PREFIX: &str = ".writing-";

/// Creates a directory that only the user can enter, or makes an existing one so.
pub fn private_directory(path: &Path) -> Result<()> {
    refuse_symlink(path)?;
    DirBuilder::new()
        .recursive(true)
        .mode(DIRECTORY_MODE)
        .create(path)
        .map_err(Error::io("create", path))?;
    restrict(path, DIRECTORY_MODE)
}

pub fn restrict(path: &Path, mode: u32) -> Result<()> {
    if fs::metadata(path).is_ok_and(|found| found.mode() & 0o777 == mode) {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(mode))
        .map_err(Error::io("set the mode of", path))
}

pub fn refuse_symlink(path: &Path) -> Result<()> {
    if path.is_symlink() {
        return Err(Code::ConfigPathUnsafe
            .because(format!("{} is a symbolic link", path.display()))
            .hint("Put the real file or directory in its place."));
    }
    Ok(())
}

/// Options that create a private file and follow no link.
pub fn private_options() -> fs::OpenOptions {
    let mut options = File::options();
    options
        .mode(FILE_MODE)
        .custom_flags(OFlag::O_NOFOLLOW.bits());
    options
}

/// After a crash or a power cut, `path` holds its old bytes or all of the new ones.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let directory = path.parent().unwrap_or(path);
    let write = || -> io::Result<()> {
        let mut temporary = tempfile::Builder::new()
            .prefix(TEMPORARY_PREFIX)
            .suffix(".tmp")
            .tempfile_in(directory)?;
        temporary.as_file_mut().write_all(bytes)?;
        temporary.as_file().sync_all()?;
        failpoints::point("before-rename");
        temporary.persist(path)?;
        failpoints::point("after-rename");
        File::open(directory)?.sync_all()
    };
    write().map_err(Error::io("write", path))
}

pub fn replace_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value).map_err(Error::internal)?;
    replace(path, format!("{text}\n").as_bytes())
}

pub fn sync_directory(directory: &Path) -> Result<()> {
    File::open(directory)
        .and_then(|directory| directory.sync_all())
        .map_err(Error::io("flush", directory))
}

/// What `directory` holds. One that is missing or cannot be read counts as empty.
pub fn entries(directory: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten()
}

/// Clears away what [`replace`] left behind when it was killed.
pub fn remove_temporaries(directory: &Path) {
    for entry in entries(directory) {
        if entry
            .file_name()
            .to_string_lossy()
            .starts_with(TEMPORARY_PREFIX)
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// When the file, and not what it may link to, was last written.
pub fn modified(path: &Path) -> Option<std::time::SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}

/// The first `bytes` of a file. What is no file, or cannot be read, counts as empty.
pub fn head(path: &Path, bytes: u64) -> String {
    let mut head = Vec::new();
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(bytes).read_to_end(&mut head));
    }
    String::from_utf8_lossy(&head).into_owned()
}

/// A path outside `root` stays absolute.
pub fn from_root(path: &Path, root: &Path) -> String {
    let path = path.strip_prefix(root).unwrap_or(path);
    path.to_string_lossy().into_owned()
}

/// Reads a regular file of at most `limit` bytes. A link or a FIFO is an error, not a detour or a
/// hang.
pub fn read_regular(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let flags = OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK;
    let file = File::options()
        .read(true)
        .custom_flags(flags.bits())
        .open(path)
        .map_err(|error| {
            if path.is_symlink() {
                io::Error::other("it is a symbolic link, which is not followed")
            } else {
                error
            }
        })?;
    let found = file.metadata()?;
    if !found.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if found.len() > limit {
        return Err(io::Error::other(format!(
            "it is larger than the limit of {} KiB",
            limit >> 10
        )));
    }
    let mut bytes = Vec::with_capacity(found.len() as usize + 1);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Every regular file below `directory`, in path order. Links are not followed.
pub fn walk(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(directory).sort_by_file_name() {
        match entry.map_err(io::Error::from) {
            Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(Error::io("list", directory)(error));
            }
            _ => {}
        }
    }
    Ok(files)
}

/// Differs whenever a file may have changed, without reading it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(found: &Metadata) -> Self {
        Self {
            inode: found.ino(),
            size: found.len(),
            changed: (found.ctime(), found.ctime_nsec()),
        }
    }

    pub fn followed(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::of)
    }

    pub fn read(path: &Path) -> Option<Self> {
        fs::symlink_metadata(path).ok().as_ref().map(Self::of)
    }
}

/// Whether `path` still leads to the open `file`.
pub fn is_at(file: &File, path: &Path) -> bool {
    match (file.metadata(), fs::symlink_metadata(path)) {
        (Ok(open), Ok(named)) => open.ino() == named.ino(),
        _ => false,
    }
}

/// The path with its links resolved, or as given if it does not exist.
pub fn real_or_given(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
