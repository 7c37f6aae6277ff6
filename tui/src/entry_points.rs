//! The parts of the `repo-knowledge` program that live in other crates.

use std::{path::Path, process::ExitCode};

use proto::{
    Client, Home, RepoName, Result,
    calls::{Launch, Report, Restored, Target},
    vocabulary::Tools,
};

/// The program's `main` supplies these, so that this crate depends on neither the daemon nor the
/// shim.
pub struct EntryPoints {
    /// Runs the daemon in this process until it stops.
    pub run_daemon: fn(Home, Launch) -> Result<ExitCode>,
    /// Runs the daemon's checks in this process, for when no daemon answers.
    pub diagnose_alone: fn(&Home, &Target) -> Result<Report>,
    /// Stops the daemon, and brings back a backup or one of its repositories.
    pub restore: fn(&Home, &Path, Option<&RepoName>) -> Result<Restored>,
    /// Speaks MCP on stdio until the client leaves.
    pub serve_mcp: fn(Client, Target, Tools) -> Result<()>,
}
