//! What the agents' tests share.

use proto::{diff::LineKind, vocabulary::Agent};
use serde_json::{Value, json};

use crate::event::{Action, Event};

/// The event of a session in `/app`, with `fields` added.
pub fn event(agent: Agent, name: &str, mut fields: Value) -> Option<Event> {
    fields["hook_event_name"] = json!(name);
    fields["session_id"] = json!("one");
    fields["cwd"] = json!("/app");
    (super::format(agent).parse)(fields.to_string().as_bytes())
}

/// Each row is an event's name, its fields, and what it means.
#[track_caller]
pub fn check(agent: Agent, table: Vec<(&str, Value, Option<String>)>) {
    for (name, fields, expected) in table {
        let action = event(agent, name, fields.clone()).map(|event| describe(&event.action));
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

/// A tool is its paths, and then each edited file with its lines.
fn describe(action: &Action) -> String {
    let Action::ToolUse(tool) = action else {
        return format!("{action:?}");
    };
    let mut edits = String::new();
    for file in &tool.edits.files {
        edits += &format!("{}:", file.path().unwrap());
        for line in file.hunks.iter().flat_map(|hunk| &hunk.lines) {
            let sign = match line.kind {
                LineKind::Added => '+',
                LineKind::Removed => '-',
                LineKind::Context => '=',
            };
            edits += &format!(" {sign}{}", line.text);
        }
        edits.push(';');
    }
    format!("{:?} {edits}", tool.paths)
}

pub fn files(paths: &[&str], edits: &str) -> Option<String> {
    Some(format!("{paths:?} {edits}"))
}

pub fn prompt(text: &str) -> Option<String> {
    action(Action::Prompt(text.to_owned()))
}

pub fn action(action: Action) -> Option<String> {
    Some(describe(&action))
}
