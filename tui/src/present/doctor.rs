//! The checks of an installation.

use console::style;
use proto::calls::{Check, Report, Verdict};

use super::count;
use crate::sanitize::one_line;

/// Shows what is wrong and counts the rest, unless `shows_all` is set. Checks that could not run are
/// among the rest, so that the failure that stopped them stands out.
pub fn report(report: &Report, shows_all: bool) -> String {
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
            text += &check(result);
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

pub fn check(check: &Check) -> String {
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
