//! Finds programs by paths that are still right after an upgrade, for the files that name them.

use std::{
    env,
    path::{Path, PathBuf},
};

use proto::{Code, Error, Result, calls::Tools};

pub const CLI: &str = "repo-knowledge";
pub const SHIM: &str = "repo-knowledge-shim";

/// The programs that the daemon runs. Provider CLIs that were installed with npm need `node`.
const TOOLS: [&str; 7] = ["gh", "git", "ssh", "claude", "codex", "grok", "node"];

/// The variables that say where tools keep their logins and certificates. Tokens and proxy
/// addresses are left out, because these values are written to disk.
const TOOL_VARIABLES: [&str; 9] = [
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

/// The path of [`CLI`] or [`SHIM`]. A package manager's link on `PATH` is preferred, because it
/// outlives the versioned file behind it.
pub fn own(name: &str) -> Result<PathBuf> {
    let running = env::current_exe()
        .and_then(|path| path.canonicalize())
        .map_err(Error::internal)?;
    let real = running.with_file_name(name);
    if !real.is_file() {
        return Err(Code::CliOperationFailed
            .because(format!("{} is missing", real.display()))
            .hint("Install both programs into one directory."));
    }
    let link = which::which_all(name)
        .into_iter()
        .flatten()
        .find(|link| link.is_absolute() && link.canonicalize().is_ok_and(|target| target == real));
    Ok(link.unwrap_or(real))
}

/// The directories of this `PATH` that hold a tool, in its order, and the tools' variables.
pub fn tools() -> Tools {
    let mut tools = Tools::default();
    for directory in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
        if holds_a_tool(&directory) && !tools.directories.contains(&directory) {
            tools.directories.push(directory);
        }
    }
    for name in TOOL_VARIABLES {
        if let Ok(value) = env::var(name)
            && !value.contains(char::is_control)
        {
            tools.variables.insert(name.to_owned(), value);
        }
    }
    tools
}

fn holds_a_tool(directory: &Path) -> bool {
    directory.is_absolute() && TOOLS.iter().any(|tool| directory.join(tool).is_file())
}
