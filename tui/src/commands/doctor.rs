//! `doctor` checks the installation and changes nothing.

use std::process::ExitCode;

use clap::Args;
use proto::{
    Result,
    calls::{Diagnose, Report, Target},
};

use super::args::RepoArgs;
use crate::{agents, entry_points::EntryPoints, present, service, session::Session};

#[derive(Args)]
pub struct DoctorArgs {
    #[command(flatten)]
    repo: RepoArgs,
    /// Also list the checks that passed
    #[arg(long)]
    all: bool,
}

pub fn run(session: &Session, args: DoctorArgs, entry_points: &EntryPoints) -> Result<ExitCode> {
    let report = diagnose(session, &args.repo.target(), entry_points)?;
    session.print(&report, |report| present::doctor::report(report, args.all))?;
    if report.ok {
        Ok(ExitCode::SUCCESS)
    } else {
        Ok(ExitCode::FAILURE)
    }
}

/// Runs every check. A running daemon does its own, because its environment is the one that
/// matters.
pub fn diagnose(session: &Session, target: &Target, entry_points: &EntryPoints) -> Result<Report> {
    let mut checks = match session.call_if_running(target, Diagnose {}) {
        Ok(Some(report)) => report.checks,
        Ok(None) | Err(_) => (entry_points.diagnose_alone)(session.home(), target)?.checks,
    };
    checks.push(service::check(session.home()));
    checks.extend(agents::checks(session.home()));
    Ok(Report::of(checks))
}
