//! `logs` prints the end of the daemon's log. It reads the file itself, so that it works when the
//! daemon does not.

use std::{fs, path::Path, thread, time::Duration};

use clap::Args;
use proto::{Home, Result};

use crate::{present, sanitize, term};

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

pub fn run(args: LogsArgs) -> Result<()> {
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
