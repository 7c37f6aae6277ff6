//! One run of a hook: reading the event, asking the daemon, and printing the reply.
//!
//! Exit code 2 would block the agent's action, and waiting would slow its every step. So whatever
//! goes wrong, a hook says nothing and succeeds.

use std::{
    io::{self, Read, Write},
    sync::mpsc::{self, Sender},
    thread,
    time::Duration,
};

use proto::{
    Client, Home, MAX_REQUEST_BYTES, Time,
    calls::{Hello, HookTrial, Target},
    vocabulary::Agent,
};

use crate::{
    agents, ask,
    event::{Action, Event},
    is_inside_provider,
    transport::well_formed,
};

/// The time to reach a daemon. It leaves room within 200 ms for the process to start and end.
const TIMEOUT: Duration = Duration::from_millis(185);
/// A daemon that answers is given this long for the rules, because it may have to load them first.
const RULES_TIMEOUT: Duration = Duration::from_secs(1);
/// A daemon that the hook has just started has every rule to load. Only that one hook waits so long,
/// and only if the new daemon has answered.
const FIRST_RULES_TIMEOUT: Duration = Duration::from_secs(3);
/// Git needs longer to read a large checkout, and an agent stops only once in a turn.
const CHECK_TIMEOUT: Duration = Duration::from_secs(2);
/// The daemon must answer this long before the timeout, so that its answer is still printed.
const REPLY_MARGIN: Duration = Duration::from_millis(20);
/// An event holds a tool's whole input and output, of which only a part is sent on.
const MAX_EVENT_BYTES: u64 = 4 * MAX_REQUEST_BYTES as u64;

/// What the thread that does the work tells the one that waits for it.
enum Progress {
    /// The wait is to last this long from now.
    Needs(Duration),
    Done(Option<String>),
}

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
    let mut timeout = timeout();
    let (sender, receiver) = mpsc::channel();
    // The work has its own thread, so that not even a stdin that never closes holds the agent up.
    thread::spawn(move || sender.send(Progress::Done(respond(agent, &sender))));
    while let Ok(progress) = receiver.recv_timeout(timeout) {
        match progress {
            Progress::Needs(time) => timeout = time,
            Progress::Done(Some(reply)) => {
                let _ = writeln!(io::stdout(), "{reply}");
                return;
            }
            Progress::Done(None) => return,
        }
    }
}

fn deadline_within(timeout: Duration) -> Time {
    Time::now().plus(timeout.saturating_sub(REPLY_MARGIN))
}

/// Makes the hook wait for `time` from now, and returns the daemon's deadline.
fn wait_longer(progress: &Sender<Progress>, time: Duration) -> Option<Time> {
    let time = timeout().max(time);
    progress.send(Progress::Needs(time)).ok()?;
    Some(deadline_within(time))
}

/// The hook's output, if it has anything to say.
fn respond(agent: Agent, progress: &Sender<Progress>) -> Option<String> {
    let mut input = Vec::new();
    let mut stdin = io::stdin().take(MAX_EVENT_BYTES);
    stdin.read_to_end(&mut input).ok()?;
    if input.trim_ascii() == HookTrial::EVENT.as_bytes() {
        let home = Home::from_env().ok()?.root().to_owned();
        return serde_json::to_string(&HookTrial { agent, home }).ok();
    }
    let event = agents::parse(agent, well_formed(&input).as_bytes())?;

    let client = Client::new(Home::from_env().ok()?);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .ok()?;

    let text = runtime.block_on(async {
        match event.action {
            Action::NewConversation | Action::ContextReset => {
                ask::forget_rules(&client, &event);
                client.call(&event.target(), Hello {}).await.ok()?;
                let deadline = wait_longer(progress, RULES_TIMEOUT)?;
                ask::new_context(&client, &event, deadline).await
            }
            Action::Stop => check_turn(&client, &event, progress).await,
            _ if event.calls_for_rules() => give_rules(&client, &event, progress).await,
            _ => {
                // No daemon is started, as it would not know the turn.
                let step = ask::step(&event, deadline_within(timeout()))?;
                let _ = client.call_if_running(&event.target(), step).await;
                None
            }
        }
    })?;
    Some(agents::reply(&event, &text).to_string())
}

async fn give_rules(client: &Client, event: &Event, progress: &Sender<Progress>) -> Option<String> {
    let target = event.target();
    let step = || ask::step(event, deadline_within(timeout()));
    let is_prompt = matches!(event.action, Action::Prompt(_));
    let patience = if client.home().daemon_is_running() {
        RULES_TIMEOUT
    } else {
        FIRST_RULES_TIMEOUT
    };
    // A tool's step is noted at once, so that call can show whether a daemon answers.
    if !is_prompt && let Some(step) = step() {
        client.call(&target, step).await.ok()?;
    } else {
        client.call(&target, Hello {}).await.ok()?;
    }
    let deadline = wait_longer(progress, patience)?;
    // A prompt's step is noted even after the hook has gone, so it is not waited for as long.
    let note_prompt = async {
        if is_prompt && let Some(step) = step() {
            let _ = tokio::time::timeout(timeout(), client.call(&target, step)).await;
        }
    };
    tokio::join!(ask::rules(client, event, &deadline), note_prompt).0
}

/// Only a daemon that answers is given more time. None is started, as it would not know the turn.
async fn check_turn(client: &Client, event: &Event, progress: &Sender<Progress>) -> Option<String> {
    let greeting = client.call_if_running(&Target::default(), Hello {}).await;
    greeting.ok()??;
    ask::check_turn(client, event, wait_longer(progress, CHECK_TIMEOUT)?).await
}
