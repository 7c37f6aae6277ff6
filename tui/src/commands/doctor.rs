//! `doctor` checks the installation and `logs` prints the log. Neither needs the daemon.

use std::{fs, path::Path, process::ExitCode, thread, time::Duration};

use clap::Args;
use console::style;
use proto::{
    Home, Result,
    calls::{Check, Diagnose, Report, Target, Verdict},
};

use super::args::RepoArgs;
use crate::{
    agents,
    app::EntryPoints,
    present::{self, count},
    sanitize::{self, one_line},
    session::Session,
    term,
};

#[derive(Args)]
pub struct DoctorArgs {
    #[command(flatten)]
    repo: RepoArgs,
    /// Also list the checks that passed
    #[arg(long)]
    all: bool,
}

pub fn doctor(session: &Session, args: DoctorArgs, entry_points: &EntryPoints) -> Result<ExitCode> {
    let report = diagnose(session, &args.repo.target(), entry_points)?;
    session.print(&report, |report| describe_report(report, args.all))?;
    Ok(super::success_if(report.ok))
}

/// Runs every check. A running daemon does its own, because its environment is the one that
/// matters.
pub fn diagnose(session: &Session, target: &Target, entry_points: &EntryPoints) -> Result<Report> {
    let mut checks = match session.call_if_running(target, Diagnose {}) {
        Ok(Some(report)) => report.checks,
        Ok(None) | Err(_) => (entry_points.diagnose_alone)(session.home(), target)?.checks,
    };
    checks.push(super::service::check(session.home()));
    checks.extend(agents::checks(session.home()));
    Ok(Report::of(checks))
}

const POLL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Args)]
pub struct LogsArgs {
    /// How many lines
    #[arg(long, value_name = "N", default_value_t = 50)]
    lines: usize,
    /// Keep printing new lines
    #[arg(long)]
    follow: bool,
}

pub fn logs(args: LogsArgs) -> Result<()> {
    let home = Home::from_env()?;
    let mut seen = read(&home.log());
    let history = read(&home.previous_log()) + &seen;
    if history.is_empty() {
        eprintln!(
            "The daemon has not written to {} yet.",
            present::path(&home.log())
        );
    }
    let lines: Vec<&str> = history.split_inclusive('\n').collect();
    print(&lines[lines.len().saturating_sub(args.lines)..].concat())?;
    if !args.follow {
        return Ok(());
    }
    loop {
        thread::sleep(POLL_INTERVAL);
        let current = read(&home.log());
        // A log that no longer begins with what was seen has been rotated, and all of it is new.
        print(current.strip_prefix(&seen).unwrap_or(&current))?;
        seen = current;
    }
}

/// A log that cannot be read counts as empty.
fn read(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

fn print(text: &str) -> Result<()> {
    term::print_bytes(sanitize::multiline(text).as_bytes())
}

/// Shows what is wrong and counts the rest, unless `shows_all` is set. Checks that could not run are
/// among the rest, so that the failure that stopped them stands out.
fn describe_report(report: &Report, shows_all: bool) -> String {
    let mut text = String::new();
    let [mut passed, mut warned, mut failed, mut skipped] = [0_u64; 4];
    for result in &report.checks {
        let is_skipped = result.blocked_by.is_some();
        match result.status {
            _ if is_skipped => skipped += 1,
            Verdict::Pass => passed += 1,
            Verdict::Warn => warned += 1,
            Verdict::Fail => failed += 1,
        }
        if shows_all || (result.status != Verdict::Pass && !is_skipped) {
            text += &describe_check(result);
        }
    }
    if failed + warned + skipped == 0 {
        text += &format!("\nAll {passed} checks passed.");
    } else {
        text += &format!("\n{} passed", count(passed, "check"));
        for (number, what) in [
            (warned, "warned"),
            (failed, "failed"),
            (skipped, "could not run"),
        ] {
            if number > 0 {
                text += &format!(", {number} {what}");
            }
        }
        text += ".";
    }
    if !shows_all {
        text += " --all lists them.";
    }
    text.trim_start().to_owned()
}

pub fn describe_check(check: &Check) -> String {
    let verdict = match check.status {
        Verdict::Pass => style("ok  ").green(),
        Verdict::Warn => style("warn").yellow(),
        Verdict::Fail => style("FAIL").red().bold(),
    };
    let id = style(&check.id).dim();
    let mut text = format!("{verdict} {id}: {}\n", one_line(&check.message));
    if let Some(remedy) = &check.remedy {
        text += &format!("     → {}\n", one_line(remedy));
    }
    text
}
