//! `serve` and `daemon run` turn this process into the MCP server or the daemon.

use std::process::ExitCode;

use clap::{Args, Subcommand};
use proto::{
    Client, Home, Result,
    calls::{Launch, Target},
    vocabulary::Tools,
};

use super::args::{RepoOptions, one_of};
use crate::app::EntryPoints;

#[derive(Args, Default)]
pub struct ServeArgs {
    /// Which tools to list [default: all]
    #[arg(long, value_parser = one_of::<Tools>())]
    tools: Option<Tools>,
    #[command(flatten)]
    repo: RepoOptions,
}

pub fn serve(args: ServeArgs, entry_points: &EntryPoints) -> Result<()> {
    // The options are only the server's defaults, so a tool call may still name another repository.
    let mut target = Target::here();
    target.server_repo = args.repo.repo;
    target.server_workspace = args.repo.workspace;
    let tools = args.tools.unwrap_or(Tools::All);
    (entry_points.serve_mcp)(Client::new(Home::from_env()?), target, tools)
}

#[derive(Subcommand)]
pub enum DaemonCommand {
    /// Run in the foreground until stopped
    Run {
        /// Who started it, which decides when it exits
        #[arg(long, value_parser = one_of::<Launch>(), default_value = "foreground", hide = true)]
        launch: Launch,
    },
}

pub fn daemon(command: DaemonCommand, entry_points: &EntryPoints) -> Result<ExitCode> {
    let DaemonCommand::Run { launch } = command;
    (entry_points.run_daemon)(Home::from_env()?, launch)
}
