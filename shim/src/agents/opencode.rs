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
    fn a_prompt_begins_no_turn_because_no_stop_follows() {
        let prompt = event(Opencode, "UserPromptSubmit", json!({"prompt": "Go"}));
        assert!(!prompt.unwrap().begins_turn);
    }

    #[test]
    fn each_event_has_its_meaning() {
        let edit = tool(json!({"filePath": "a.rs", "oldString": "a", "newString": "b"}));
        let patch = tool(json!({"patchText": "*** Begin Patch\n*** Add File: a.rs\n+b\n"}));
        let table = vec![
            ("PostCompact", json!({}), Some(ContextReset)),
            ("UserPromptSubmit", json!({"prompt": "Go"}), prompt("Go")),
            ("PostToolUse", edit, files(&["/app/a.rs"], "-a\n+b\n")),
            ("PostToolUse", patch, files(&["/app/a.rs"], "+b\n")),
        ];
        check(Opencode, table);
    }
}
