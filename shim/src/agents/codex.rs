//! The hooks of Codex. It edits through patches and reads through the shell.

use proto::vocabulary::Agent;

use super::HookFormat;
use crate::{
    event::{Action, Event},
    payload::{BlockReply, ContextReply, Payload},
};

pub const FORMAT: HookFormat = HookFormat { parse, reply };

fn parse(input: &[u8]) -> Option<Event> {
    Payload::parse(input)?.into_event(Agent::Codex)
}

fn reply(event: &Event, text: &str) -> serde_json::Result<String> {
    match event.action {
        Action::Stop => serde_json::to_string(&BlockReply::new(text)),
        _ => serde_json::to_string(&ContextReply::new(event, text)),
    }
}

#[cfg(test)]
mod tests {
    use proto::vocabulary::Agent::Codex;
    use serde_json::json;

    use crate::{agents::testing::*, event::Action::ContextReset};

    #[test]
    fn each_event_has_its_meaning() {
        let run = |command| tool(json!({"command": command}));
        let update = "*** Begin Patch\n*** Update File: ../a.rs\n*** Move to: b.rs\n\
                      @@\n-old\n+new\n*** End Patch";
        let two = "*** Update File: a.rs\n+one\n*** Update File: b.rs\n@@ fn b\n kept\n+two\n";
        let add = "*** Add File: a.rs\n+new\n*** Delete File: b.rs";
        let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
        let table = vec![
            (
                "SessionStart",
                json!({"source": "compact"}),
                action(ContextReset),
            ),
            ("SessionStart", json!({"source": "resume"}), None),
            ("UserPromptSubmit", json!({"prompt": "Go"}), prompt("Go")),
            (
                "PostToolUse",
                run(json!(update)),
                files(&["/a.rs", "/app/b.rs"], "/app/b.rs: -old +new;"),
            ),
            (
                "PostToolUse",
                run(json!(add)),
                files(&["/app/a.rs", "/app/b.rs"], "/app/a.rs: +new;"),
            ),
            (
                "PostToolUse",
                run(json!(["cat", manifest])),
                files(&[manifest], ""),
            ),
            ("PostToolUse", run(json!("cargo test")), files(&[], "")),
            (
                "PostToolUse",
                run(json!(two)),
                files(
                    &["/app/a.rs", "/app/b.rs"],
                    "/app/a.rs: +one;/app/b.rs: =kept +two;",
                ),
            ),
            ("PreToolUse", run(json!(add)), None),
        ];
        check(Codex, table);
    }

    #[test]
    fn the_reply_has_only_the_keys_that_codex_allows() {
        let output = json!({"hookEventName": "UserPromptSubmit", "additionalContext": "Rules."});
        assert_eq!(
            reply(Codex, "UserPromptSubmit", json!({"prompt": "Go"})),
            json!({"hookSpecificOutput": output})
        );
    }
}
