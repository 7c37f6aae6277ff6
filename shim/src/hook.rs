//! One run of a hook: reading the event, asking the daemon, and printing the reply.
//!
//! Exit code 2 would block the agent's action, and waiting would slow its every step. So whatever
//! goes wrong, a hook says nothing and succeeds.

use std::{
    io::{self, Read, Write},
    sync::mpsc,
    thread,
    time::Duration,
};

use proto::{Client, Home, MAX_REQUEST_BYTES, Time, calls::HookTrial, vocabulary::Agent};

use crate::{agents, ask, event::Action, provider::is_inside_provider};

/// This leaves room within 200 ms for the process to start and end.
const TIMEOUT: Duration = Duration::from_millis(185);
/// The daemon must answer this long before the timeout, so that its answer is still printed.
const REPLY_MARGIN: Duration = Duration::from_millis(20);
/// An event holds a tool's whole input and output, of which only a part is sent on.
const MAX_EVENT_BYTES: u64 = 4 * MAX_REQUEST_BYTES as u64;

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
    let Ok(agent) = agent.parse() else {
        return;
    };
    if is_inside_provider() {
        return;
    }
    let timeout = timeout();
    let deadline = Time::now().plus(timeout.saturating_sub(REPLY_MARGIN));
    let (sender, receiver) = mpsc::channel();
    // The work has its own thread, so that not even a stdin that never closes holds the agent up.
    thread::spawn(move || sender.send(respond(agent, deadline)));
    if let Ok(Some(reply)) = receiver.recv_timeout(timeout) {
        let _ = writeln!(io::stdout(), "{reply}");
    }
}

/// The hook's output, if it has anything to say.
fn respond(agent: Agent, deadline: Time) -> Option<String> {
    let mut input = Vec::new();
    let mut stdin = io::stdin().take(MAX_EVENT_BYTES);
    stdin.read_to_end(&mut input).ok()?;
    if input.trim_ascii() == HookTrial::EVENT.as_bytes() {
        let home = Home::from_env().ok()?.root().to_owned();
        return serde_json::to_string(&HookTrial { agent, home }).ok();
    }
    let event = (agents::format(agent).parse)(&input)?;

    let client = Client::new(Home::from_env().ok()?);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .ok()?;

    if event.action == Action::ContextReset {
        runtime.block_on(ask::reset(&client, &event));
        return None;
    }
    let text = runtime.block_on(ask::rules(&client, &event, &deadline))?;
    (agents::format(event.agent).reply)(&event, &text).ok()
}
