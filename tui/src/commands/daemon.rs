//! `daemon run` turns this process into the daemon.

use std::process::ExitCode;

use clap::Subcommand;
use proto::{Home, Result, calls::Launch};

use super::args::one_of;
use crate::entry_points::EntryPoints;

#[derive(Subcommand)]
pub enum DaemonCommand {
    /// Run in the foreground until stopped
    Run {
        /// Who started it, which decides when it exits
        #[arg(long, value_parser = one_of::<Launch>(), default_value = "foreground", hide = true)]
        launch: Launch,
    },
}

pub fn run(command: DaemonCommand, entry_points: &EntryPoints) -> Result<ExitCode> {
    let DaemonCommand::Run { launch } = command;
    (entry_points.run_daemon)(Home::from_env()?, launch)
}
