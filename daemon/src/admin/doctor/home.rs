//! Checks of the machine and the home directory.

use std::{
    env,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use proto::{Home, calls::Check};
use rustix::fs::Access;

use super::{SET_UP, failed};
use crate::{
    adapters::os::files::{self, real_or_given},
    admin::maintenance::restore,
};

const WRITABLE: &str = "storage.writable";
/// The first sync of a busy repository can take about this much.
const LITTLE_ROOM_MIB: u64 = 50;

const SYNCED_FOLDERS: [&str; 5] = [
    "CloudStorage",
    "Dropbox",
    "Google Drive",
    "Mobile Documents",
    "OneDrive",
];

pub fn checks(home: &Home) -> Vec<Check> {
    let os = match env::consts::OS {
        os @ ("linux" | "macos") => Check::pass("runtime.os", format!("{os} is supported")),
        os => Check::fail(
            "runtime.os",
            format!("{os} is not supported"),
            "Use macOS or Linux.",
        ),
    };
    let root = match home.check_safe() {
        Err(error) => failed("storage.permissions", &error),
        Ok(()) if !home.root().exists() => {
            Check::fail("storage.permissions", "the home does not exist yet", SET_UP)
        }
        Ok(()) => private(
            "storage.permissions",
            [home.root().to_owned()],
            "only you can enter the home",
        ),
    };
    let config = match home.config().symlink_metadata() {
        Ok(_) => private(
            "config.permissions",
            [home.config()],
            "only you can read config.json",
        ),
        Err(_) => Check::warn(
            "config.permissions",
            "config.json does not exist yet",
            SET_UP,
        ),
    };
    let existing = home.root().ancestors().find(|path| path.exists());
    let existing = real_or_given(existing.unwrap_or(home.root()));
    let mut checks = vec![
        os,
        root.at(home.root()),
        filesystem(home.root(), &existing),
        writable(&existing),
        config,
    ];
    if restore::is_unfinished(home) {
        checks.push(Check::fail(
            "storage.restore",
            "a restore is half done",
            "Run `repo-knowledge status`, which completes it or says what is in the way.",
        ));
    }
    checks
}

/// Asks the system instead of trying a write, because `doctor` changes nothing.
fn writable(directory: &Path) -> Check {
    if let Err(error) = rustix::fs::access(directory, Access::WRITE_OK) {
        let message = format!("{} cannot be written: {error}", directory.display());
        let remedy = "Make it writable, or move the home and set REPO_KNOWLEDGE_HOME.";
        return Check::fail(WRITABLE, message, remedy);
    }
    match rustix::fs::statvfs(directory) {
        Ok(disk) => {
            // Some filesystems do not count their inodes, and report none at all.
            let has_inodes = disk.f_files == 0 || disk.f_favail > 0;
            room(disk.f_bavail.saturating_mul(disk.f_frsize), has_inodes)
        }
        Err(error) => Check::warn(
            WRITABLE,
            format!("the free space is unknown: {error}"),
            "Make sure that the disk has room.",
        ),
    }
}

fn room(free_bytes: u64, has_inodes: bool) -> Check {
    const FREE_SPACE: &str = "Free some space. Stored rules are served meanwhile.";
    match free_bytes >> 20 {
        _ if !has_inodes => Check::fail(WRITABLE, "the disk can hold no more files", FREE_SPACE),
        0 => Check::fail(WRITABLE, "the home's disk is full", FREE_SPACE),
        mebibytes @ 1..LITTLE_ROOM_MIB => {
            let message = format!("the home's disk has only {mebibytes} MiB left");
            Check::warn(WRITABLE, message, FREE_SPACE)
        }
        _ => Check::pass(WRITABLE, "the home can be written, and its disk has room"),
    }
}

/// Passes if each path is a real directory of mode 0700 or a real file of mode 0600.
pub fn private(id: &str, paths: impl IntoIterator<Item = PathBuf>, if_fine: &str) -> Check {
    for path in paths {
        let Ok(found) = path.symlink_metadata() else {
            continue;
        };
        let mode = found.mode() & 0o777;
        let wanted = if found.is_dir() {
            files::DIRECTORY_MODE
        } else {
            files::FILE_MODE
        };
        if !found.is_dir() && !found.is_file() {
            return Check::fail(
                id,
                format!("{} is a link or a special file", path.display()),
                "Put the real file in its place.",
            )
            .at(path);
        }
        if mode != wanted {
            let remedy = format!("Run `chmod {wanted:o} '{}'`.", path.display());
            return Check::fail(id, format!("{} has mode {mode:o}", path.display()), remedy)
                .at(path);
        }
    }
    Check::pass(id, if_fine)
}

/// `existing` is the real path of `root`, or of the nearest directory above it that exists.
fn filesystem(root: &Path, existing: &Path) -> Check {
    const ID: &str = "storage.local_filesystem";
    const MOVE: &str = "Move the home to a local disk and set REPO_KNOWLEDGE_HOME: SQLite's log is not safe there.";
    let is_synced = |folder: &&str| root.iter().chain(existing).any(|part| part == *folder);
    match (
        SYNCED_FOLDERS.into_iter().find(is_synced),
        nix::sys::statfs::statfs(existing),
    ) {
        (Some(folder), _) => Check::fail(
            ID,
            format!("the home is inside {folder}, which another program syncs"),
            MOVE,
        ),
        (None, Ok(found)) if is_remote(&found) => {
            Check::fail(ID, "the home is on a network filesystem", MOVE)
        }
        (None, Ok(_)) => Check::pass(ID, "the home is on a local disk"),
        (None, Err(error)) => Check::warn(
            ID,
            format!("the kind of filesystem is unknown: {error}"),
            "Make sure that it is a local disk.",
        ),
    }
}

#[cfg(target_os = "linux")]
fn is_remote(found: &nix::sys::statfs::Statfs) -> bool {
    // The magic numbers of NFS, SMB, SMB2, CIFS, AFS, kAFS and 9P.
    [
        0x6969,
        0x517b,
        0xfe53_4d42,
        0xff53_4d42,
        0x5346_414f,
        0x6b41_4653,
        0x0102_1997,
    ]
    .contains(&(found.filesystem_type().0 as u32))
}

#[cfg(not(target_os = "linux"))]
fn is_remote(found: &nix::sys::statfs::Statfs) -> bool {
    ["nfs", "smbfs", "cifs", "afpfs", "afs", "webdav"].contains(&found.filesystem_type_name())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_disk_without_room_is_named() {
        for (free_bytes, has_inodes, expected) in [
            (4096, true, "is full"),
            (9 << 20, true, "only 9 MiB"),
            (1 << 30, false, "no more files"),
            (1 << 30, true, "has room"),
        ] {
            assert!(room(free_bytes, has_inodes).message.contains(expected));
        }
    }
}
