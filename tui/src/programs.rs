//! Paths to programs, for files that must still be right after an upgrade.

use std::{
    env,
    path::{Path, PathBuf},
};

use proto::{Code, Error, Result, calls::Tools};

/// What the daemon runs. Provider CLIs that were installed with npm need `node`.
const TOOLS: [&str; 6] = ["gh", "git", "claude", "codex", "grok", "node"];

/// Where tools keep their logins and certificates. Tokens and proxy addresses are never written down.
const CARRIED: [&str; 9] = [
    "GH_CONFIG_DIR",
    "GH_HOST",
    "XDG_CONFIG_HOME",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GROK_HOME",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
];

/// One of our two programs. A package manager's link on `PATH` outlives the versioned file behind it.
pub fn own(name: &str) -> Result<PathBuf> {
    let running = env::current_exe()
        .and_then(|path| path.canonicalize())
        .map_err(Error::internal)?;
    let real = running.with_file_name(name);
    let mut on_path = which::which_all(name).into_iter().flatten();
    match on_path
        .find(|link| link.is_absolute() && link.canonicalize().is_ok_and(|target| target == real))
    {
        Some(link) => Ok(link),
        None if real.is_file() => Ok(real),
        None => Err(Code::CliOperationFailed
            .because(format!("{} is missing", real.display()))
            .hint("Install both programs into one directory.")),
    }
}

/// The directories of this `PATH` that hold a tool, in its order, and the variables that they need.
pub fn tools() -> Tools {
    let holds_a_tool = |directory: &Path| {
        directory.is_absolute() && TOOLS.iter().any(|tool| directory.join(tool).is_file())
    };
    let mut directories = Vec::new();
    for directory in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
        if holds_a_tool(&directory) && !directories.contains(&directory) {
            directories.push(directory);
        }
    }
    let variables = CARRIED.into_iter().filter_map(|name| {
        Some((
            name.to_owned(),
            env::var(name)
                .ok()
                .filter(|value| !value.contains(char::is_control))?,
        ))
    });
    Tools {
        directories,
        variables: variables.collect(),
    }
}
