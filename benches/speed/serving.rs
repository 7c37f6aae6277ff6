//! What any MCP server of rules can be timed on.

use std::{
    thread,
    time::{Duration, Instant},
};

use fastrand::Rng;
use serde_json::json;

use crate::{
    Result,
    client::Client,
    data,
    sandbox::Sandbox,
    timing::{print_memory, print_times, row},
};

/// An agent does not ask flat out, which would take a core from a sync.
const PAUSE: Duration = Duration::from_millis(5);

fn ask(client: &mut Client, random: &mut Rng, sandbox: &Sandbox) -> Result<Duration> {
    let question = data::question(random, &sandbox.repo);
    Ok(client.call("get_rules", &question)?.0)
}

pub fn answers(sandbox: &Sandbox, server: &[&str]) -> Result<()> {
    let mut random = Rng::with_seed(2);
    let mut first_answer = || -> Result<Duration> {
        let began = Instant::now();
        let mut client = sandbox.connect(server)?;
        ask(&mut client, &mut random, sandbox)?;
        Ok(began.elapsed())
    };
    print_times("First use of the store", vec![first_answer()?]);
    row("Spawn to first answer, no daemon", || {
        sandbox.stop_daemon()?;
        first_answer()
    })?;
    row("Spawn to first answer", first_answer)?;

    let mut client = sandbox.connect(server)?;
    row("A call that does no work (ping)", || {
        Ok(client.request("ping", &json!({}))?.0)
    })?;
    row("Warm get_rules", || ask(&mut client, &mut random, sandbox))?;
    print_memory("Server memory", client.server.id().into());
    if let Some(daemon) = sandbox.daemon_pid()? {
        print_memory("Daemon memory", daemon);
    }
    Ok(())
}

pub fn answers_during_sync(sandbox: &Sandbox, server: &[&str]) -> Result<()> {
    let mut random = Rng::with_seed(2);
    let mut client = sandbox.connect(server)?;
    let mut ask_and_pause = || -> Result<Duration> {
        let elapsed = ask(&mut client, &mut random, sandbox)?;
        thread::sleep(PAUSE);
        Ok(elapsed)
    };
    thread::scope(|scope| -> Result<()> {
        let syncing = scope.spawn(|| sync(sandbox, server));
        let mut during = Vec::new();
        while !syncing.is_finished() {
            during.push(ask_and_pause()?);
        }
        let elapsed = syncing.join().map_err(|_| "the sync panicked")??;
        print_times("First sync", vec![elapsed]);
        print_times("get_rules during the sync", during);
        Ok(())
    })?;
    row("get_rules at that pace, idle", ask_and_pause)?;
    if let Some(daemon) = sandbox.daemon_pid()? {
        print_memory("Daemon memory after the sync", daemon);
    }
    Ok(())
}

fn sync(sandbox: &Sandbox, server: &[&str]) -> Result<Duration> {
    let began = Instant::now();
    let mut client = sandbox.connect(server)?;
    loop {
        let (_, answer) = client.call("sync_repo", &json!({"repo": sandbox.repo}))?;
        if answer["structuredContent"]["result"]["in_progress"] != true {
            return Ok(began.elapsed());
        }
    }
}
