//! The hooks of Claude Code.

use proto::vocabulary::Agent;

use super::{HookFormat, cursor};
use crate::{
    event::Event,
    payload::{ContextReply, Payload},
};

pub const FORMAT: HookFormat = HookFormat { parse, reply };

fn parse(input: &[u8]) -> Option<Event> {
    let payload = Payload::parse(input)?;
    // Cursor also runs Claude Code's hooks, and one of the two hooks is enough.
    if payload.cursor_version.is_some() {
        if cursor::has_its_own_hook() {
            return None;
        }
        return payload.into_event(Agent::Cursor);
    }
    payload.into_event(Agent::Claude)
}

/// Context also keeps Claude Code from stopping. Unlike a "block", it is not shown as an error.
fn reply(event: &Event, text: &str) -> serde_json::Result<String> {
    serde_json::to_string(&ContextReply::new(event, text))
}

#[cfg(test)]
mod tests {
    use proto::vocabulary::Agent::Claude;
    use serde_json::json;

    use crate::{
        agents::testing::*,
        event::Action::{ContextReset, Other, Stop},
    };

    #[test]
    fn each_event_has_its_meaning() {
        let read = tool(json!({"file_path": "/lib/a.rs"}));
        let edit = tool(json!({"file_path": "a.rs", "old_string": "a", "new_string": "b\nc"}));
        let edits = tool(json!({"file_path": "a.rs", "edits": [{"old_string": "a"}]}));
        let write = tool(json!({"file_path": "src/../a.rs", "content": "b"}));
        let notebook = tool(json!({"notebook_path": "a.ipynb", "new_source": "b"}));
        let table = vec![
            (
                "SessionStart",
                json!({"source": "startup"}),
                action(ContextReset),
            ),
            (
                "SessionStart",
                json!({"source": "compact"}),
                action(ContextReset),
            ),
            ("SessionStart", json!({"source": "resume"}), None),
            ("PreCompact", json!({}), action(ContextReset)),
            ("UserPromptSubmit", json!({"prompt": "Go"}), prompt("Go")),
            ("UserPromptSubmit", json!({}), None),
            ("PreToolUse", read, files(&["/lib/a.rs"], "")),
            (
                "PreToolUse",
                edit,
                files(&["/app/a.rs"], "/app/a.rs: -a +b +c;"),
            ),
            ("PreToolUse", edits, files(&["/app/a.rs"], "/app/a.rs: -a;")),
            ("PreToolUse", write, files(&["/app/a.rs"], "/app/a.rs: +b;")),
            (
                "PostToolUse",
                notebook,
                files(&["/app/a.ipynb"], "/app/a.ipynb: +b;"),
            ),
            ("PreToolUse", tool(json!({"pattern": "x"})), files(&[], "")),
            ("PreToolUse", tool(json!("text")), files(&[], "")),
            ("Stop", json!({"stop_hook_active": false}), action(Stop)),
            ("Stop", json!({"stop_hook_active": true}), action(Other)),
            ("Stop", json!({"agent_id": "a"}), action(Other)),
            ("Notification", json!({}), None),
        ];
        check(Claude, table);
    }

    #[test]
    fn a_subagent_has_a_conversation_of_its_own() {
        let conversation = |fields| event(Claude, "PreCompact", fields).unwrap().conversation;
        assert_eq!(conversation(json!({})), conversation(json!({})));
        assert_ne!(
            conversation(json!({})),
            conversation(json!({"agent_id": "a"}))
        );
    }

    #[test]
    fn the_reply_repeats_the_events_name_and_grants_nothing() {
        let output = json!({"hookEventName": "PreToolUse", "additionalContext": "Rules."});
        assert_eq!(
            reply(Claude, "PreToolUse", tool(json!({"file_path": "a.rs"}))),
            json!({"hookSpecificOutput": output})
        );
    }
}
