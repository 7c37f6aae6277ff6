//! What the agents' tests share.

use proto::vocabulary::Agent;
use serde_json::{Value, json};

use crate::event::{Action, Event, FileAccess};

/// The event of a session in `/app`, with `fields` added.
pub fn event(agent: Agent, name: &str, mut fields: Value) -> Option<Event> {
    fields["hook_event_name"] = json!(name);
    fields["session_id"] = json!("one");
    fields["cwd"] = json!("/app");
    (super::format(agent).parse)(fields.to_string().as_bytes())
}

/// Each row is an event's name, its fields, and what it means.
#[track_caller]
pub fn check(agent: Agent, table: Vec<(&str, Value, Option<Action>)>) {
    for (name, fields, expected) in table {
        let action = event(agent, name, fields.clone()).map(|event| event.action);
        assert_eq!(action, expected, "{name} {fields}");
    }
}

pub fn reply(agent: Agent, name: &str, fields: Value) -> Value {
    let event = event(agent, name, fields).unwrap();
    let reply = (super::format(event.agent).reply)(&event, "Rules.").unwrap();
    serde_json::from_str(&reply).unwrap()
}

pub fn tool(input: Value) -> Value {
    json!({"tool_input": input})
}

pub fn files(paths: &[&str], diff: &str) -> Option<Action> {
    Some(Action::FileAccess(FileAccess {
        paths: paths.iter().map(Into::into).collect(),
        diff: diff.to_owned(),
        prepares_commit: false,
    }))
}

pub fn prompt(text: &str) -> Option<Action> {
    Some(Action::Prompt(text.to_owned()))
}
