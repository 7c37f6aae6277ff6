//! The agents' hooks. Exit code 2 would block the agent's action and waiting would slow every step,
//! so whatever goes wrong, a hook says nothing and succeeds.

use std::{
    io::{self, Read, Write},
    sync::mpsc,
    thread,
    time::Duration,
};

use proto::{
    Client, Home, MAX_REQUEST_BYTES, Time,
    calls::{Compacted, Deliver, Target},
    vocabulary::Agent,
};

use crate::event::{Event, Meaning};

/// Leaves room within 200 ms for the process to start and end.
const TIMEOUT: Duration = Duration::from_millis(185);
/// The daemon must answer this long before the timeout, so that its answer is still printed.
const REPLY_MARGIN: Duration = Duration::from_millis(20);

/// Tests lengthen the timeout of a debug build, so that a silent hook is not merely a late one.
fn timeout() -> Duration {
    if cfg!(debug_assertions)
        && let Ok(millis) = std::env::var("REPO_KNOWLEDGE_HOOK_TIMEOUT_MS")
        && let Ok(millis) = millis.parse()
    {
        return Duration::from_millis(millis);
    }
    TIMEOUT
}

pub fn run(agent: &str) {
    let Some(agent) = agent.parse().ok().filter(|_| !crate::is_inside_provider()) else {
        return;
    };
    let timeout = timeout();
    let deadline = Time::now().plus(timeout.saturating_sub(REPLY_MARGIN));
    let (sender, answer) = mpsc::channel();
    // On a thread of its own, so that not even a stdin that never closes can hold the agent up.
    thread::spawn(move || sender.send(respond(agent, deadline)));
    if let Ok(Some(output)) = answer.recv_timeout(timeout) {
        let _ = writeln!(io::stdout(), "{output}");
    }
}

fn respond(agent: Agent, deadline: Time) -> Option<serde_json::Value> {
    let mut input = Vec::new();
    io::stdin()
        .take(4 * MAX_REQUEST_BYTES as u64)
        .read_to_end(&mut input)
        .ok()?;
    let event: Event = serde_json::from_slice(&input).ok()?;
    let (client, meaning) = (Client::new(Home::from_env().ok()?), event.meaning(agent)?);
    if event.is_cursors() && agent != Agent::Cursor && cursor_has_its_own_hook() {
        return None;
    }
    let agent = if event.is_cursors() {
        Agent::Cursor
    } else {
        agent
    };
    let target = event
        .directory(&meaning)
        .map_or_else(Target::here, Target::directory);

    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .ok()?;
    match meaning {
        Meaning::Fresh => runtime
            .block_on(client.call(
                &target,
                Compacted {
                    conversation: event.conversation()?,
                },
            ))
            .ok()
            .and(None),
        Meaning::Asks(question) => {
            let delivery = runtime.block_on(client.call(
                &target,
                Deliver {
                    agent,
                    conversation: event.conversation(),
                    question,
                    deadline,
                },
            ));
            Some(event.reply(agent, &delivery.ok()?.context?))
        }
    }
}

/// Cursor also runs Claude Code's hooks, and one of the two is enough.
fn cursor_has_its_own_hook() -> bool {
    let hooks = Home::user_directory()
        .ok()
        .and_then(|user| std::fs::read_to_string(user.join(".cursor/hooks.json")).ok());
    hooks.is_some_and(|hooks| hooks.contains("hook cursor"))
}
