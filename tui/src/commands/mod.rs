//! The command line's grammar and its dispatch. Each subject has a file with its commands'
//! arguments and their output for people.
//!
//! The doc comments on commands and arguments are their help. Man pages, completions and
//! `docs/commands.md` are made from them.

mod args;
mod check;
mod committed;
mod connect;
mod ctl;
mod decide;
mod demo;
mod distill;
mod doctor;
mod export;
mod help;
pub mod home;
mod import;
pub mod programs;
mod report;
mod rules;
mod service;
mod setup;
mod short_id;
mod status;
mod sync;

use proto::calls::Judgement;
use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use clap::{CommandFactory, Parser, Subcommand};
use proto::{Client, Home, Result};

use self::args::{RepoArgs, RuleArgs};
use crate::{agents::Goal, app::EntryPoints, console, session::Session, term};

/// Turns a repository's pull-request reviews into approved rules for coding agents.
#[derive(Parser)]
#[command(
    name = "repo-knowledge",
    bin_name = "repo-knowledge",
    version,
    max_term_width = 110,
    help_template = help::template::<Command>()
)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON even on a terminal
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

// The help lists the commands in this order, and `help::STAGES` says where each stage begins.
#[derive(Subcommand)]
enum Command {
    /// Try it on a built-in sample, in a throwaway home, without gh or an account
    Demo,
    /// Follow a repository: consent, first sync, trusted reviewers, agents (terminal only)
    Setup(setup::SetupArgs),
    /// Register the MCP server and the hooks with an agent
    Connect(connect::ConnectArgs),
    /// Undo `connect`
    Disconnect(connect::ChangeArgs),
    /// Read new and changed reviews from GitHub
    Sync(sync::SyncArgs),
    /// Read one pull request's reviews
    Ingest(sync::IngestArgs),
    /// Turn waiting threads into proposed rules with the configured model
    Distill(distill::DistillArgs),
    /// Queue threads to be distilled again
    Redistill(distill::RedistillArgs),
    /// Measure the configured model on a small built-in corpus
    Eval(RepoArgs),
    /// Propose the instructions in AGENTS.md, CLAUDE.md and the like as rules
    Import(import::ImportArgs),
    /// Open the console to approve, edit and retire rules (terminal only)
    Review(RepoArgs),
    /// List rules and pending revisions
    List(rules::ListArgs),
    /// Print one rule with its evidence and history
    Show(RuleArgs),
    /// Make a proposed or stale rule active (terminal only)
    Approve(RuleArgs),
    /// Reject a proposed or stale rule (terminal only)
    Reject(RuleArgs),
    /// Stop serving an active rule (terminal only)
    Retire(RuleArgs),
    /// Change a rule's fields (terminal only)
    Edit(decide::EditArgs),
    /// Apply a pending revision to its rule (terminal only)
    ApproveRevision(decide::ApproveRevisionArgs),
    /// Write an active rule yourself (terminal only)
    Add(decide::AddArgs),
    /// Print the rules that an agent would get for files, a task or a change
    Rules(rules::RulesArgs),
    /// Try the rules' patterns on a change, or have a model review it
    Check(check::CheckArgs),
    /// Search the active rules
    Search(rules::SearchArgs),
    /// Write the active rules for your team, its agents or its review bots
    Export(export::ExportArgs),
    /// Show how often reviewers repeat themselves, and whether the rules help
    Report(report::ReportArgs),
    /// Show what has been done, what waits, and what to run next
    Status,
    /// Count rules, evidence, outcomes and jobs
    Stats(report::StatsArgs),
    /// Check the installation, changing nothing
    Doctor(doctor::DoctorArgs),
    /// Print the end of the daemon's log
    Logs(doctor::LogsArgs),
    /// Keep the daemon running under systemd or launchd
    #[command(subcommand)]
    Service(service::ServiceCommand),
    /// Write a consistent copy of the home, which opens as a home
    Backup(home::BackupArgs),
    /// Bring back a backup, and keep what it replaces
    Restore(home::RestoreArgs),
    /// Delete all that is stored about a repository (terminal only)
    Forget(home::ForgetArgs),
    /// Rebuild the search index from the rule files and the ledger
    Reindex(RepoArgs),
    /// Copy evidence and outcome counts into the rule files
    Reconcile(home::ReconcileArgs),
    /// For scripts: always one JSON document, never a prompt
    #[command(subcommand)]
    Ctl(ctl::CtlCommand),
    /// Speak MCP on stdio, as repo-knowledge-shim does
    Serve(programs::ServeArgs),
    /// Run the daemon itself
    #[command(subcommand)]
    Daemon(programs::DaemonCommand),
    /// Print a completion script
    Completions(help::CompletionsArgs),
    /// Print the man page, or write one for every command
    Man(help::ManArgs),
}

pub fn run(cli: Cli, entry_points: &EntryPoints) -> Result<ExitCode> {
    let Some(command) = cli.command else {
        run_without_command(entry_points)?;
        return Ok(ExitCode::SUCCESS);
    };
    // The session is opened on demand, because some commands must work without a home.
    let session = || -> Result<Session> {
        let mut session = Session::new(Client::new(Home::from_env()?))?;
        if cli.json {
            session.force_json();
        }
        Ok(session)
    };
    let judge =
        |args: &_, command, judgement| decide::judge_rule(&session()?, args, command, judgement);
    match command {
        Command::Add(args) => decide::add(&session()?, args)?,
        Command::Approve(args) => judge(&args, "approve", Judgement::Approve)?,
        Command::ApproveRevision(args) => decide::approve_revision(&session()?, &args)?,
        Command::Backup(args) => return home::backup(&session()?, args),
        Command::Check(args) => return check::run(session, args, cli.json, entry_points),
        Command::Completions(args) => help::completions(Cli::command(), args)?,
        Command::Connect(args) => connect::connect(args)?,
        Command::Ctl(command) => ctl::run(&session()?, command)?,
        Command::Daemon(command) => return programs::daemon(command, entry_points),
        Command::Demo => demo::run()?,
        Command::Disconnect(args) => connect::run(Goal::Disconnect, args)?,
        Command::Distill(args) => distill::distill(&session()?, args)?,
        Command::Doctor(args) => return doctor::doctor(&session()?, args, entry_points),
        Command::Edit(args) => decide::edit(&session()?, args)?,
        Command::Eval(args) => return distill::eval(&session()?, args),
        Command::Export(args) => export::run(session, args)?,
        Command::Forget(args) => home::forget(&session()?, args)?,
        Command::Import(args) => import::run(&session()?, args)?,
        Command::Ingest(args) => sync::ingest(&session()?, args)?,
        Command::List(args) => rules::list(&session()?, args)?,
        Command::Logs(args) => doctor::logs(args)?,
        Command::Man(args) => help::man(Cli::command(), args)?,
        Command::Reconcile(args) => home::reconcile(&session()?, args)?,
        Command::Redistill(args) => distill::redistill(&session()?, args)?,
        Command::Reindex(args) => home::reindex(&session()?, args)?,
        Command::Reject(args) => judge(&args, "reject", Judgement::Reject)?,
        Command::Report(args) => report::report(&session()?, args)?,
        Command::Restore(args) => return home::restore(&session()?, args, entry_points),
        Command::Retire(args) => judge(&args, "retire", Judgement::Reject)?,
        Command::Review(args) => console::run(&session()?, &args.target())?,
        Command::Rules(args) => rules::rules(&session()?, args)?,
        Command::Search(args) => rules::search(&session()?, args)?,
        Command::Serve(args) => programs::serve(args, entry_points)?,
        Command::Service(command) => service::run(&session()?, command)?,
        Command::Setup(args) => setup::run(&session()?, args, entry_points)?,
        Command::Show(args) => decide::show(&session()?, args)?,
        Command::Stats(args) => report::stats(&session()?, args)?,
        Command::Status => status::status(&session()?)?,
        Command::Sync(args) => sync::sync(&session()?, args)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// A person gets the help and what waits. Anything else that starts the bare program is an MCP
/// client.
fn run_without_command(entry_points: &EntryPoints) -> Result<()> {
    if !io::stdin().is_terminal() {
        return programs::serve(programs::ServeArgs::default(), entry_points);
    }
    // A reader that closes the pipe early has seen all that it wanted.
    let _ = Cli::command().print_help();
    if term::is_interactive() {
        status::print_after_help()?;
    }
    Ok(())
}

fn success_if(has_succeeded: bool) -> ExitCode {
    ExitCode::from(u8::from(!has_succeeded))
}
