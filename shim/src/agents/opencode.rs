//! The events that our plugin for OpenCode sends.

use proto::vocabulary::Agent;

use super::HookFormat;
use crate::{
    event::Event,
    payload::{Payload, PlainReply},
};

pub const FORMAT: HookFormat = HookFormat { parse, reply };

fn parse(input: &[u8]) -> Option<Event> {
    Payload::parse(input)?.into_event(Agent::Opencode)
}

fn reply(_: &Event, text: &str) -> serde_json::Result<String> {
    serde_json::to_string(&PlainReply::new(text))
}

#[cfg(test)]
mod tests {
    use proto::vocabulary::Agent::Opencode;
    use serde_json::json;

    use crate::{agents::testing::*, event::Action::ContextReset};

    #[test]
    fn no_stop_follows_a_prompt() {
        let prompt = event(Opencode, "UserPromptSubmit", json!({"prompt": "Go"}));
        assert!(!prompt.unwrap().reports_stop);
    }

    #[test]
    fn each_event_has_its_meaning() {
        let edit = tool(json!({"filePath": "a.rs", "oldString": "a", "newString": "b"}));
        let patch = tool(json!({"patchText": "*** Begin Patch\n*** Add File: a.rs\n+b\n"}));
        let table = vec![
            ("PostCompact", json!({}), action(ContextReset)),
            ("UserPromptSubmit", json!({"prompt": "Go"}), prompt("Go")),
            (
                "PostToolUse",
                edit,
                files(&["/app/a.rs"], "/app/a.rs: -a +b;"),
            ),
            (
                "PostToolUse",
                patch,
                files(&["/app/a.rs"], "/app/a.rs: +b;"),
            ),
        ];
        check(Opencode, table);
    }
}
