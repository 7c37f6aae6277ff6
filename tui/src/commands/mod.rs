//! One function for each command.

pub mod decide;
pub mod doctor;
pub mod list;
mod logs;
mod maintenance;
mod manuals;
mod models;
mod rules;
pub mod status;
pub mod sync;

use std::{io::IsTerminal, process::ExitCode};

use clap::CommandFactory;
use proto::{
    Client, Home, Result,
    calls::{GetStats, ListSuggestions, ListTransmissions, RunSync, SetPaused, Target},
};

use crate::{
    Roles,
    cli::{Cli, Command, CtlCommand, DaemonCommand},
    connect::{self, Direction},
    console, demo, export, service,
    session::{Session, print_json, print_line},
    setup,
};

const BOOTSTRAP: &str = "Before you edit files, call the `get_rules` tool of the `repo-knowledge` MCP server with their paths, and follow the rules it returns.";

pub fn run(cli: Cli, roles: &Roles) -> Result<ExitCode> {
    let client = || Home::from_env().map(Client::new);
    let session = || Session::new(client()?, cli.json);
    let done = match cli.command {
        None if std::io::stdin().is_terminal() => {
            print_line(Cli::command().render_help().to_string().trim_end())
        }
        None => (roles.serve_mcp)(client()?, Target::here()),
        Some(command) => match command {
            Command::Serve(options) => {
                let mut target = Target::here();
                (target.server_repo, target.server_workspace) = (options.repo, options.workspace);
                (roles.serve_mcp)(client()?, target)
            }
            Command::Daemon(DaemonCommand::Run { launch }) => {
                return (roles.run_daemon)(Home::from_env()?, launch);
            }
            Command::Doctor(selector) => {
                return doctor::doctor(&session()?, &selector.target(), roles);
            }
            Command::Eval(selector) => return models::eval(&session()?, &selector.target()),
            Command::Setup(args) => setup::run(&session()?, args, roles),
            Command::Review(selector) => console::run(&session()?, selector.target()),
            Command::Connect(args) => connect::run(&Home::from_env()?, Direction::Connect, &args),
            Command::Disconnect(args) => {
                connect::run(&Home::from_env()?, Direction::Disconnect, &args)
            }
            Command::Rules(args) => rules::rules(&session()?, args),
            Command::Search {
                words,
                limit,
                selector,
            } => rules::search(&session()?, &selector.target(), &words, limit),
            Command::Show(which) => rules::show(&session()?, which),
            Command::Distill {
                selector,
                limit,
                dry_run,
            } => models::distill(&session()?, &selector.target(), limit, dry_run),
            Command::Export {
                selector,
                format: Some(format),
                out,
                ..
            } => export::run(&session()?, &selector.target(), format, out),
            Command::Demo => demo::run(),
            Command::Status => status::status(&session()?),
            Command::Sync(args) => sync::sync(
                &session()?,
                &args.selector.target(),
                RunSync {
                    since: args.since,
                    wait: true,
                },
            ),
            Command::Ingest { selector, pr } => sync::ingest(&session()?, selector.target(), &pr),
            Command::List { selector, status } => {
                list::list(&session()?, &selector.target(), status)
            }
            Command::Stats {
                selector,
                bucket,
                since,
                until,
            } => list::stats(
                &session()?,
                &selector.target(),
                GetStats {
                    bucket,
                    since,
                    until,
                },
            ),
            Command::Approve(which) => decide::approve(&session()?, which),
            Command::Reject(which) => decide::reject(&session()?, which),
            Command::Edit { which, fields } => decide::edit(&session()?, which, fields.into()),
            Command::ApproveRevision { id, selector } => {
                decide::approve_revision(&session()?, &selector.target(), id)
            }
            Command::Add {
                fields,
                related_ids,
                selector,
                ..
            } => decide::add(&session()?, &selector.target(), fields, related_ids),
            Command::Redistill(args) => maintenance::redistill(&session()?, args),
            Command::Export { .. } => print_line(BOOTSTRAP),
            Command::Logs { lines, follow } => logs::logs(&Home::from_env()?, lines, follow),
            Command::Service(command) => service::run(&session()?, command),
            Command::Backup { destination } => maintenance::backup(&session()?, destination),
            Command::Forget { repo } => maintenance::forget(&session()?, repo),
            Command::Reindex(selector) => maintenance::reindex(&session()?, &selector.target()),
            Command::Reconcile { selector, .. } => {
                maintenance::reconcile(&session()?, &selector.target())
            }
            Command::Ctl(command) => ctl(&Session::new(client()?, true)?, command),
            Command::Completions { shell } => manuals::completions(shell),
            Command::Man { directory } => manuals::man(directory),
        },
    };
    done.map(|()| ExitCode::SUCCESS)
}

fn ctl(session: &Session, command: CtlCommand) -> Result<()> {
    let anywhere = Target::default();
    let answered = match command {
        // Its summary is printed even when it fails in part, and a second document must not follow.
        CtlCommand::Sync { sync, no_wait } => {
            match session.call(
                &sync.selector.target(),
                RunSync {
                    since: sync.since,
                    wait: !no_wait,
                },
            ) {
                Ok(summary) => return sync::report(session, &summary),
                Err(error) => Err(error),
            }
        }
        CtlCommand::Status => status::read(session).and_then(|status| print_json(&status)),
        CtlCommand::Suggestions { selector, limit } => session
            .call(&selector.target(), ListSuggestions { limit })
            .and_then(|answer| print_json(&answer)),
        CtlCommand::Transmissions { selector, since } => session
            .call(&selector.target(), ListTransmissions { since })
            .and_then(|answer| print_json(&answer)),
        CtlCommand::Stop => session.stop_daemon().and_then(|stopped| {
            print_json(&serde_json::json!({"running": false, "stopped": stopped}))
        }),
        CtlCommand::Pause => session
            .call(&anywhere, SetPaused { paused: true })
            .and_then(|answer| print_json(&answer)),
        CtlCommand::Resume => session
            .call(&anywhere, SetPaused { paused: false })
            .and_then(|answer| print_json(&answer)),
    };
    answered.or_else(|error| print_json(&serde_json::json!({"error": error})).and(Err(error)))
}
