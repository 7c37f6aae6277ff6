//! `logs`. It reads the file itself, so that it works when the daemon does not.

use std::{fs, path::PathBuf, thread, time::Duration};

use proto::{Home, Result};

use crate::{session::print_bytes, terminal::harmless};

const POLL: Duration = Duration::from_millis(500);

pub fn logs(home: &Home, lines: usize, follow: bool) -> Result<()> {
    let read =
        |path: PathBuf| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    let mut seen = read(home.log());
    let both = read(home.previous_log()) + &seen;
    if both.is_empty() {
        eprintln!(
            "The daemon has not written to {} yet.",
            home.log().display()
        );
    }
    let all: Vec<&str> = both.split_inclusive('\n').collect();
    print_bytes(harmless(&all[all.len().saturating_sub(lines)..].concat()).as_bytes())?;
    if !follow {
        return Ok(());
    }
    loop {
        thread::sleep(POLL);
        let now = read(home.log());
        print_bytes(harmless(now.strip_prefix(&seen).unwrap_or(&now)).as_bytes())?;
        seen = now;
    }
}
