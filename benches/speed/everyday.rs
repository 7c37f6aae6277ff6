//! Hooks, `check`, writes and `report`, which only repo-knowledge has.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    thread,
    time::{Duration, Instant},
};

use fastrand::Rng;
use portable_pty::{CommandBuilder, PtySize};
use serde_json::json;

use crate::{
    Result, data,
    sandbox::{CLI, SHIM, Sandbox},
    timing::{print_times, row},
};

const COLD_HOOKS: usize = 10;
const APPROVALS: usize = 20;

pub fn hooks(sandbox: &Sandbox) -> Result<()> {
    let mut delivered = Vec::new();
    for _ in 0..COLD_HOOKS {
        sandbox.stop_daemon()?;
        delivered.extend(sandbox.hook()?);
    }
    let what = format!("Hooks that deliver, of {COLD_HOOKS}, no daemon");
    print_times(&what, delivered);
    row("One hook call, whole process", || {
        Ok(sandbox.hook()?.ok_or("the hook delivered nothing")?)
    })
}

pub fn check(sandbox: &Sandbox) -> Result<()> {
    data::add_triggers(&sandbox.home())?;
    sandbox.run(&["reindex"])?;
    write_change(sandbox)?;
    row("check of 2,000 lines, whole process", || {
        let (elapsed, answer) = sandbox.run(&["check"])?;
        if answer["added_line_count"] != 2000 || answer["findings"][0].is_null() {
            return Err("check did not read the change, or found nothing".into());
        }
        Ok(elapsed)
    })
}

/// Commits 200 files, and then adds 100 lines to each of 15 of them and to 5 new files.
fn write_change(sandbox: &Sandbox) -> Result<()> {
    let mut random = Rng::with_seed(3);
    let mut append = |number: usize| -> Result<()> {
        let path = sandbox.checkout().join(data::source_path(number));
        fs::create_dir_all(path.parent().ok_or("no folder")?)?;
        let mut file = fs::File::options().create(true).append(true).open(path)?;
        Ok(file.write_all(data::source_lines(&mut random, 100).as_bytes())?)
    };
    (0..200).try_for_each(&mut append)?;
    // Git reads a file again and again if it changed in the second in which it was added.
    thread::sleep(Duration::from_millis(1100));
    sandbox.commit_all()?;
    (185..205).try_for_each(append)
}

pub fn writes(sandbox: &Sandbox) -> Result<()> {
    let mut client = sandbox.connect(&[SHIM])?;
    row("record_outcome", || {
        let outcome = json!({
            "repo": sandbox.repo, "knowledge_id": data::id("kn", fastrand::usize(..100)),
            "outcome": "applied", "at": "2026-01-01T00:00:00Z", "result_observed": true,
            "event_key": fastrand::u64(..).to_string(), "note": "Followed it.",
            "context": {"file_paths": ["area1/src/a.rs"]},
        });
        Ok(client.call("record_outcome", &outcome)?.0)
    })?;
    let mut approvals = Vec::new();
    for number in 0..APPROVALS {
        let rule = json!({
            "repo": sandbox.repo, "rule": format!("Follow convention {number}."), "detail": "Why.",
            "category": "other", "severity": "should", "scope": ["area1/**"],
        });
        let (_, added) = client.call("add_knowledge", &rule)?;
        let id = added["structuredContent"]["result"]["id"].as_str();
        approvals.push(approve(sandbox, id.ok_or("no rule was added")?)?);
    }
    print_times("approve, from Enter to the exit", approvals);
    Ok(())
}

fn approve(sandbox: &Sandbox, id: &str) -> Result<Duration> {
    let terminal = portable_pty::native_pty_system().openpty(PtySize::default())?;
    let mut command = CommandBuilder::new(CLI);
    command.args(["approve", id]);
    command.cwd(sandbox.checkout());
    command.env("HOME", sandbox.root());
    command.env("REPO_KNOWLEDGE_HOME", sandbox.home());
    let mut child = terminal.slave.spawn_command(command)?;
    drop(terminal.slave);

    let mut screen = BufReader::new(terminal.master.try_clone_reader()?);
    let mut shown = Vec::new();
    while !String::from_utf8_lossy(&shown).contains("to confirm") {
        if screen.read_until(b'm', &mut shown)? == 0 {
            return Err("approve did not ask".into());
        }
    }
    let mut keyboard = terminal.master.take_writer()?;
    let began = Instant::now();
    write!(keyboard, "approve {id}\r")?;
    if !child.wait()?.success() {
        return Err("approve failed".into());
    }
    Ok(began.elapsed())
}

pub fn report(sandbox: &Sandbox) -> Result<()> {
    let timed = || -> Result<Duration> {
        let (elapsed, answer) = sandbox.run(&["report", &sandbox.repo])?;
        if answer["replay"]["delivered"].as_u64().unwrap_or(0) == 0 {
            return Err("the report replayed nothing".into());
        }
        Ok(elapsed)
    };
    // The first run adopts the store.
    timed()?;
    row("report, whole process", timed)?;
    row("report, no daemon", || {
        sandbox.stop_daemon()?;
        timed()
    })
}
