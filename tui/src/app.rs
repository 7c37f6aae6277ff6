//! Runs one command line. Scripts rely on a failure being one line that starts with a code.

use std::{ffi::OsString, path::Path, process::ExitCode};

use clap::{
    Parser,
    error::{ContextKind, ErrorKind},
};
use proto::{
    Client, Code, Error, Home, RepoName, Result,
    calls::{Briefing, CheckedChange, Launch, LocalChange, Report, Restored, Target},
    vocabulary::Tools,
};

use crate::{
    commands::{self, Cli},
    term,
};

/// Runs the command that `argv` names. Its first element is the program's name.
pub fn run(argv: Vec<OsString>, entry_points: &EntryPoints) -> ExitCode {
    match parse_and_run(&argv, entry_points) {
        Ok(code) => code,
        Err(error) => {
            term::print_error(&error);
            exit_code(&error)
        }
    }
}

fn parse_and_run(argv: &[OsString], entry_points: &EntryPoints) -> Result<ExitCode> {
    if argv.get(1).is_some_and(|name| name == "record_outcome") {
        return Err(Code::CliCommandUnavailable
            .because("record_outcome is an MCP tool")
            .hint("Let the agent call it."));
    }
    match Cli::try_parse_from(argv) {
        Ok(cli) => commands::run(cli, entry_points),
        Err(error) if error.use_stderr() => Err(Code::CliArgumentInvalid
            .because(usage_message(error))
            .hint("Add --help to see the usage.")),
        Err(help_or_version) => {
            // A reader that closes the pipe early has seen all that it wanted.
            let _ = help_or_version.print();
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn exit_code(error: &Error) -> ExitCode {
    match error.code {
        Code::CliArgumentInvalid
        | Code::CliCommandUnavailable
        | Code::InvalidStatsWindow
        | Code::StatsWindowRequired
        | Code::StatsWindowTooLarge => ExitCode::from(2),
        Code::CliInterrupted => ExitCode::from(term::INTERRUPTED_EXIT_CODE),
        _ => ExitCode::FAILURE,
    }
}

/// Clap's complaint and tips on one line, without the usage and the pointer to `--help`.
fn usage_message(mut error: clap::Error) -> String {
    if error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        return "this command needs a subcommand".to_owned();
    }
    error.remove(ContextKind::Usage);
    let without_help = clap::Command::new("").disable_help_flag(true);
    let rendered = error.with_cmd(&without_help).render().to_string();
    // The first word is clap's label, for which the error's code stands in.
    let words: Vec<&str> = rendered.split_whitespace().skip(1).collect();
    words.join(" ").replace(" tip:", ";")
}

/// The program's `main` supplies these, so that this crate depends on neither the daemon nor the
/// shim.
pub struct EntryPoints {
    /// Runs the daemon in this process until it stops.
    pub run_daemon: fn(Home, Launch) -> Result<ExitCode>,
    /// Runs the daemon's checks in this process, for when no daemon answers.
    pub diagnose_alone: fn(&Home, &Target) -> Result<Report>,
    /// Checks a change against a folder of rules in this process.
    pub check_alone: fn(&Path, &Target, &LocalChange) -> Result<CheckedChange>,
    /// The same for the text of a review.
    pub brief_alone: fn(&Path, &Target, &LocalChange) -> Result<Briefing>,
    /// Stops the daemon, and brings back a backup or one of its repositories.
    pub restore: fn(&Home, &Path, Option<&RepoName>) -> Result<Restored>,
    /// Speaks MCP on stdio until the client leaves.
    pub serve_mcp: fn(Client, Target, Tools) -> Result<()>,
}
