//! The hooks of Cursor.

use std::fs;

use proto::{Home, vocabulary::Agent};
use serde::Serialize;

use super::HookFormat;
use crate::{
    event::{Action, Event},
    payload::Payload,
};

pub const FORMAT: HookFormat = HookFormat { parse, reply };

#[derive(Serialize)]
struct Reply<'a> {
    /// Cursor takes context for a prompt only along with leave to send it.
    #[serde(rename = "continue", skip_serializing_if = "std::ops::Not::not")]
    send_prompt: bool,
    additional_context: &'a str,
}

/// Cursor sends this as the user's next message.
#[derive(Serialize)]
struct StopReply<'a> {
    followup_message: &'a str,
}

fn parse(input: &[u8]) -> Option<Event> {
    Payload::parse(input)?.into_event(Agent::Cursor)
}

fn reply(event: &Event, text: &str) -> serde_json::Result<String> {
    if event.action == Action::Stop {
        return serde_json::to_string(&StopReply {
            followup_message: text,
        });
    }
    serde_json::to_string(&Reply {
        send_prompt: matches!(event.action, Action::Prompt(_)),
        additional_context: text,
    })
}

/// Whether `connect cursor` has been run.
pub fn has_its_own_hook() -> bool {
    let Ok(home) = Home::user_directory() else {
        return false;
    };
    fs::read_to_string(home.join(".cursor/hooks.json"))
        .is_ok_and(|hooks| hooks.contains("hook cursor"))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proto::vocabulary::Agent::Cursor;
    use serde_json::json;

    use crate::{
        agents::testing::*,
        event::Action::{ContextReset, Other, Stop},
    };

    #[test]
    fn each_event_has_its_meaning() {
        let write = tool(json!({"filePath": "a.rs", "contents": "b"}));
        let table = vec![
            ("sessionStart", json!({}), action(ContextReset)),
            ("preCompact", json!({}), action(ContextReset)),
            ("beforeSubmitPrompt", json!({"prompt": "Go"}), prompt("Go")),
            (
                "postToolUse",
                tool(json!({"path": "a.rs"})),
                files(&["/app/a.rs"], ""),
            ),
            (
                "PostToolUse",
                write,
                files(&["/app/a.rs"], "/app/a.rs: +b;"),
            ),
            ("stop", json!({"status": "completed"}), action(Stop)),
            ("stop", json!({"status": "aborted"}), action(Other)),
            ("stop", json!({"loop_count": 1}), action(Other)),
            ("stop", json!({"status": "error"}), action(Other)),
            ("preToolUse", tool(json!({"path": "a.rs"})), None),
        ];
        check(Cursor, table);
    }

    #[test]
    fn the_workspace_roots_stand_in_for_the_working_directory() {
        let payload = json!({"hook_event_name": "sessionStart", "workspace_roots": ["/a", "/b"]});
        let event = super::parse(payload.to_string().as_bytes()).unwrap();
        assert_eq!(event.folders, ["/a", "/b"].map(Path::new));
    }

    #[test]
    fn only_the_reply_to_a_prompt_says_to_continue() {
        assert_eq!(
            reply(Cursor, "beforeSubmitPrompt", json!({"prompt": "Go"})),
            json!({"continue": true, "additional_context": "Rules."})
        );
        assert_eq!(
            reply(Cursor, "postToolUse", tool(json!({"path": "a.rs"}))),
            json!({"additional_context": "Rules."})
        );
    }
}
