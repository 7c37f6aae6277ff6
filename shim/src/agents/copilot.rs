//! The hooks of Copilot CLI.

use proto::vocabulary::Agent;

use super::HookFormat;
use crate::{
    event::{Action, Event},
    payload::{BlockReply, Payload, PlainReply},
};

pub const FORMAT: HookFormat = HookFormat { parse, reply };

fn parse(input: &[u8]) -> Option<Event> {
    Payload::parse(input)?.into_event(Agent::Copilot)
}

fn reply(event: &Event, text: &str) -> serde_json::Result<String> {
    match event.action {
        Action::Stop => serde_json::to_string(&BlockReply::new(text)),
        _ => serde_json::to_string(&PlainReply::new(text)),
    }
}

#[cfg(test)]
mod tests {
    use proto::vocabulary::Agent::Copilot;
    use serde_json::json;

    use crate::{agents::testing::*, event::Action::ContextReset};

    #[test]
    fn each_event_has_its_meaning() {
        let edit = tool(json!({"path": "a.rs", "old_str": "a", "new_str": "b"}));
        let write = tool(json!({"path": "a.rs", "file_text": "b"}));
        let patch = tool(json!(
            "*** Begin Patch\n*** Add File: a.rs\n+b\n*** End Patch"
        ));
        let table = vec![
            (
                "SessionStart",
                json!({"source": "new"}),
                action(ContextReset),
            ),
            ("SessionStart", json!({"source": "resume"}), None),
            (
                "PreCompact",
                json!({"trigger": "auto"}),
                action(ContextReset),
            ),
            ("UserPromptSubmit", json!({"prompt": "Go"}), prompt("Go")),
            (
                "PostToolUse",
                edit,
                files(&["/app/a.rs"], "/app/a.rs: -a +b;"),
            ),
            (
                "PostToolUse",
                write,
                files(&["/app/a.rs"], "/app/a.rs: +b;"),
            ),
            (
                "PostToolUse",
                patch,
                files(&["/app/a.rs"], "/app/a.rs: +b;"),
            ),
        ];
        check(Copilot, table);
    }

    #[test]
    fn the_context_stands_at_the_top_of_the_reply() {
        assert_eq!(
            reply(Copilot, "UserPromptSubmit", json!({"prompt": "Go"})),
            json!({"additionalContext": "Rules."})
        );
    }
}
