//! Paths to programs, for files that must still be right after an upgrade.

use std::{
    env,
    path::{Path, PathBuf},
};

use proto::{Code, Error, Result};

/// What the daemon runs. Provider CLIs that were installed with npm need `node`.
const TOOLS: [&str; 6] = ["gh", "git", "claude", "codex", "grok", "node"];

/// One of our two programs. A package manager's link on `PATH` outlives the versioned file behind it.
pub fn own(name: &str) -> Result<PathBuf> {
    let running = env::current_exe().and_then(|path| path.canonicalize()).map_err(Error::internal)?;
    let real = running.with_file_name(name);
    let mut on_path = which::which_all(name).into_iter().flatten();
    match on_path.find(|link| link.is_absolute() && link.canonicalize().is_ok_and(|target| target == real)) {
        Some(link) => Ok(link),
        None if real.is_file() => Ok(real),
        None => Err(Code::CliOperationFailed
            .because(format!("{} is missing", real.display()))
            .hint("Install both programs into one directory.")),
    }
}

/// The directories of this `PATH` that hold a tool, in its order.
pub fn tool_directories() -> Vec<PathBuf> {
    let holds_a_tool =
        |directory: &Path| directory.is_absolute() && TOOLS.iter().any(|tool| directory.join(tool).is_file());
    let mut directories = Vec::new();
    for directory in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
        if holds_a_tool(&directory) && !directories.contains(&directory) {
            directories.push(directory);
        }
    }
    directories
}
