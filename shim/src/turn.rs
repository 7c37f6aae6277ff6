//! Tells the daemon when an agent's turn begins, and asks it to check the turn at its end.

use proto::{
    Client, Time,
    calls::{BeginTurn, CheckTurn},
};
use tokio::time::timeout;

use crate::event::Event;

/// Returns by `deadline`, because the prompt's rules are still to be printed.
pub async fn begin(client: &Client, event: &Event, deadline: &Time) {
    let Some(conversation) = event.conversation.clone() else {
        return;
    };
    let begin = BeginTurn {
        conversation,
        deadline: deadline.clone(),
    };
    let time_left = deadline.since(&Time::now());
    let _ = timeout(time_left, client.call(&event.target(), begin)).await;
}

/// The text for the agent, if a line of its turn trips a trigger.
pub async fn check(client: &Client, event: &Event, deadline: Time) -> Option<String> {
    let check = CheckTurn {
        agent: event.agent,
        conversation: event.conversation.clone()?,
        deadline,
    };
    let delivery = client.call_if_running(&event.target(), check).await;
    delivery.ok()??.context
}
