//! The checks of an installation.

use console::style;
use proto::calls::{Check, Report, Verdict};

use super::tally;
use crate::sanitize::one_line;

/// Checks that could not run are only counted, so that the failure that stopped them stands out.
pub fn report(report: &Report) -> String {
    let mut text = String::new();
    let mut skipped = 0;
    for result in &report.checks {
        if result.message == Check::NOT_CHECKED {
            skipped += 1;
        } else {
            text += &check(result);
        }
    }
    if skipped > 0 {
        let verdict = style("warn").yellow();
        text += &format!("{verdict} {skipped} more checks wait for those above\n");
    }
    format!("{text}\n{}", tally(&report.summary))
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
