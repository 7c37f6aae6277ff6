//! The hooks of Gemini CLI.

use proto::vocabulary::Agent;

use super::HookFormat;
use crate::{
    event::{Action, Event},
    payload::{BlockReply, ContextReply, Payload},
};

pub const FORMAT: HookFormat = HookFormat { parse, reply };

fn parse(input: &[u8]) -> Option<Event> {
    let payload = Payload::parse(input)?;
    // Gemini announces an automatic compression before every request, whether or not it makes one.
    if payload.trigger.as_deref() == Some("auto") {
        return None;
    }
    payload.into_event(Agent::Gemini)
}

fn reply(event: &Event, text: &str) -> serde_json::Result<String> {
    match event.action {
        Action::Stop => serde_json::to_string(&BlockReply::new(text)),
        _ => serde_json::to_string(&ContextReply::new(event, text)),
    }
}

#[cfg(test)]
mod tests {
    use proto::vocabulary::Agent::Gemini;
    use serde_json::json;

    use crate::{agents::testing::*, event::Action::ContextReset};

    #[test]
    fn each_event_has_its_meaning() {
        let edit = tool(json!({"file_path": "a.rs", "old_string": "a", "new_string": "b"}));
        let subagent = json!({"tool_name": "invoke_agent", "tool_input": {"prompt": "Help"}});
        let table = vec![
            (
                "SessionStart",
                json!({"source": "clear"}),
                action(ContextReset),
            ),
            ("SessionStart", json!({"source": "resume"}), None),
            (
                "PreCompress",
                json!({"trigger": "manual"}),
                action(ContextReset),
            ),
            ("PreCompress", json!({"trigger": "auto"}), None),
            ("BeforeAgent", json!({"prompt": "Go"}), prompt("Go")),
            ("BeforeTool", edit.clone(), None),
            (
                "AfterTool",
                edit,
                files(&["/app/a.rs"], "/app/a.rs: -a +b;"),
            ),
            ("BeforeTool", subagent.clone(), action(ContextReset)),
            ("AfterTool", subagent, action(ContextReset)),
        ];
        check(Gemini, table);
    }
}
