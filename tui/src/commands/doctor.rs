//! `doctor`.

use std::{fmt::Write, process::ExitCode};

use console::style;
use proto::{
    Result,
    calls::{Check, Diagnose, Report, Target, Verdict},
};

use super::list::tally;
use crate::{Roles, connect, service, session::Session, terminal::one_line};

pub fn doctor(session: &Session, target: &Target, roles: &Roles) -> Result<ExitCode> {
    let report = diagnose(session, target, roles)?;
    session.print(&report, describe)?;
    Ok(if report.ok {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// A running daemon is asked, because its environment is the one that matters.
pub fn diagnose(session: &Session, target: &Target, roles: &Roles) -> Result<Report> {
    let mut checks = match session.call_if_running(target, Diagnose {}) {
        Ok(Some(report)) => report.checks,
        Ok(None) | Err(_) => (roles.diagnose_alone)(session.client.home(), target)?.checks,
    };
    checks.extend([service::check(session.client.home()), connect::check()]);
    Ok(Report::of(checks))
}

fn describe(report: &Report) -> String {
    let (skipped, run): (Vec<_>, Vec<_>) = report
        .checks
        .iter()
        .partition(|check| check.message == Check::NOT_CHECKED);
    let mut text: String = run.into_iter().map(describe_check).collect();
    if !skipped.is_empty() {
        let _ = writeln!(
            text,
            "{} {} more checks wait for those above",
            style("warn").yellow(),
            skipped.len()
        );
    }
    text + &format!("\n{}", tally(&report.summary))
}

pub fn describe_check(check: &Check) -> String {
    let verdict = match check.status {
        Verdict::Pass => style("ok  ").green(),
        Verdict::Warn => style("warn").yellow(),
        Verdict::Fail => style("FAIL").red().bold(),
    };
    let remedy = check
        .remedy
        .as_deref()
        .map(|remedy| format!("     → {}\n", one_line(remedy)))
        .unwrap_or_default();
    format!(
        "{verdict} {}: {}\n{remedy}",
        style(&check.id).dim(),
        one_line(&check.message)
    )
}
