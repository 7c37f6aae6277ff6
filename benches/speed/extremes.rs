//! A very large checkout, and a glob that is costly to match.

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use serde_json::json;

use crate::{
    Result, data,
    sandbox::{SHIM, Sandbox},
    timing::{print_times, row},
};

pub const RULES: usize = 1000;
const FILES: usize = 100_000;
const COMMITS: usize = 5;
const PATIENCE: Duration = Duration::from_secs(120);

/// Every rule has a glob of its own that matches no file, which is the most to search for.
pub fn inbox(sandbox: &Sandbox) -> Result<()> {
    let mut number = 0;
    data::edit_rules(&sandbox.home(), |text| {
        number += 1;
        text.replace("  - area", &format!("  - '**/gone{number}/**/*.rs'\n# "))
    })?;
    for number in 0..FILES {
        let folder = sandbox.checkout().join(format!("area{}/src", number / 100));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("file{number}.rs")), "")?;
    }
    sandbox.commit_all()?;
    sandbox.run(&["list"])?;

    let began = Instant::now();
    print_times("First inbox", vec![sandbox.run(&["ctl", "inbox"])?.0]);
    while sandbox.run(&["ctl", "inbox"])?.1["items"][RULES - 1].is_null() {
        if began.elapsed() > PATIENCE {
            return Err("the rules without files never reached the inbox".into());
        }
        thread::sleep(Duration::from_millis(200));
    }
    print_times(
        "Until it has the rules without files",
        vec![began.elapsed()],
    );
    row("Inbox", || Ok(sandbox.run(&["ctl", "inbox"])?.0))?;

    let mut after_commits = Vec::new();
    for _ in 0..COMMITS {
        sandbox.commit_all()?;
        after_commits.push(sandbox.run(&["ctl", "inbox"])?.0);
        // The daemon gets the time to read this commit, so that the next is new to it as well.
        thread::sleep(Duration::from_secs(5));
    }
    print_times("Inbox after a commit", after_commits);
    Ok(())
}

pub fn nested_glob(sandbox: &Sandbox) -> Result<()> {
    data::edit_rules(&sandbox.home(), |text| {
        text.replace("  - area", "  - '**/*!(*!(a*)b)'\n# ")
    })?;
    let mut client = sandbox.connect(&[SHIM])?;
    let question = json!({"repo": sandbox.repo, "file_paths": ["a".repeat(4096)]});
    row("get_rules", || Ok(client.call("get_rules", &question)?.0))
}
