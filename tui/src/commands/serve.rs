//! `serve` speaks MCP on stdio, as the shim does.

use proto::{Client, Home, Result, calls::Target};

use super::args::RepoOptions;
use crate::entry_points::EntryPoints;

pub fn run(options: RepoOptions, entry_points: &EntryPoints) -> Result<()> {
    // The options are only the server's defaults, so a tool call may still name another repository.
    let mut target = Target::here();
    target.server_repo = options.repo;
    target.server_workspace = options.workspace;
    (entry_points.serve_mcp)(Client::new(Home::from_env()?), target)
}
