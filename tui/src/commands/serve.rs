//! `serve` speaks MCP on stdio, as the shim does.

use clap::Args;
use proto::{Client, Home, Result, calls::Target, vocabulary::Tools};

use super::args::{RepoOptions, one_of};
use crate::entry_points::EntryPoints;

#[derive(Args, Default)]
pub struct ServeArgs {
    /// Which tools to list [default: all]
    #[arg(long, value_parser = one_of::<Tools>())]
    tools: Option<Tools>,
    #[command(flatten)]
    repo: RepoOptions,
}

pub fn run(args: ServeArgs, entry_points: &EntryPoints) -> Result<()> {
    // The options are only the server's defaults, so a tool call may still name another repository.
    let mut target = Target::here();
    target.server_repo = args.repo.repo;
    target.server_workspace = args.repo.workspace;
    let tools = args.tools.unwrap_or(Tools::All);
    (entry_points.serve_mcp)(Client::new(Home::from_env()?), target, tools)
}
