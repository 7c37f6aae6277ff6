//! What people run: the command line, guided setup and the review console.

mod cli;
mod commands;
mod connect;
mod console;
mod demo;
mod export;
mod programs;
mod prompt;
mod service;
mod session;
mod setup;
mod terminal;
mod user_files;

use std::{ffi::OsString, process::ExitCode};

use clap::Parser;
use proto::{
    Client, Code, Error, Home, Result,
    calls::{Launch, Report, Target},
};

use crate::cli::Cli;

/// The other things that the `repo-knowledge` program can be. Its entry point supplies them,
/// so that this crate depends on neither the daemon nor the shim.
pub struct Roles {
    pub run_daemon: fn(Home, Launch) -> Result<ExitCode>,
    pub diagnose_alone: fn(&Home, &Target) -> Result<Report>,
    pub serve_mcp: fn(Client, Target) -> Result<()>,
}

const MAX_ERROR_CHARACTERS: usize = 4096;

pub fn run(argv: Vec<OsString>, roles: &Roles) -> ExitCode {
    let outcome = match Cli::try_parse_from(&argv) {
        Ok(cli) => commands::run(cli, roles),
        Err(help) if !help.use_stderr() => help
            .print()
            .map(|()| ExitCode::SUCCESS)
            .or(Ok(ExitCode::SUCCESS)),
        Err(_)
            if argv
                .get(1)
                .is_some_and(|command| command == "record_outcome") =>
        {
            Err(Code::CliCommandUnavailable
                .because("record_outcome is an MCP tool")
                .hint("Let the agent call it."))
        }
        Err(error) => Err(usage_error(&error)),
    };
    outcome.unwrap_or_else(|error| {
        let line: String = terminal::one_line(&error.to_string())
            .chars()
            .take(MAX_ERROR_CHARACTERS)
            .collect();
        eprintln!("{line}");
        ExitCode::from(match error.code {
            Code::CliArgumentInvalid
            | Code::CliCommandUnavailable
            | Code::InvalidStatsWindow
            | Code::StatsWindowRequired
            | Code::StatsWindowTooLarge => 2,
            Code::CliInterrupted => 130,
            _ => 1,
        })
    })
}

/// Scripts expect one line that starts with a code.
fn usage_error(error: &clap::Error) -> Error {
    let rendered = error.render().to_string();
    let message = match error.kind() {
        clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            "this command needs a subcommand"
        }
        _ => rendered
            .split("\nUsage:")
            .next()
            .unwrap_or_default()
            .split("\nFor more")
            .next()
            .unwrap_or_default(),
    };
    let message = message
        .trim_start_matches("error: ")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    Code::CliArgumentInvalid
        .because(message.replace(" tip:", ";"))
        .hint("Add --help to see the usage.")
}
