use std::path::Path;

use proto::{
    diff::LineKind,
    vocabulary::Agent::{self, Claude, Codex, Copilot, Cursor, Gemini, Opencode},
};
use serde_json::{Value, json};

use crate::event::{
    Action::{self, ContextReset, NewConversation, Other, Stop},
    Event,
};

/// The event of a session in `/app`, with `fields` added.
fn event(agent: Agent, name: &str, mut fields: Value) -> Option<Event> {
    fields["hook_event_name"] = json!(name);
    fields["session_id"] = json!("one");
    fields["cwd"] = json!("/app");
    super::parse(agent, fields.to_string().as_bytes())
}

/// Each row is an event's name, its fields, and what it means.
#[track_caller]
fn check(agent: Agent, table: Vec<(&str, Value, Option<String>)>) {
    for (name, fields, expected) in table {
        let action = event(agent, name, fields.clone()).map(|event| describe(&event.action));
        assert_eq!(action, expected, "{name} {fields}");
    }
}

fn reply(agent: Agent, name: &str, fields: Value) -> Value {
    let event = event(agent, name, fields).unwrap();
    super::reply(&event, "Rules.")
}

fn tool(input: Value) -> Value {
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

fn files(paths: &[&str], edits: &str) -> Option<String> {
    Some(format!("{paths:?} {edits}"))
}

fn prompt(text: &str) -> Option<String> {
    action(Action::Prompt(text.to_owned()))
}

fn action(action: Action) -> Option<String> {
    Some(describe(&action))
}

#[test]
fn each_event_of_claude_has_its_meaning() {
    let read = tool(json!({"file_path": "/lib/a.rs"}));
    let edit = tool(json!({"file_path": "a.rs", "old_string": "a", "new_string": "b\nc"}));
    let edits = tool(json!({"file_path": "a.rs", "edits": [{"old_string": "a"}]}));
    let write = tool(json!({"file_path": "src/../a.rs", "content": "b"}));
    let notebook = tool(json!({"notebook_path": "a.ipynb", "new_source": "b"}));
    let table = vec![
        (
            "SessionStart",
            json!({"source": "startup"}),
            action(NewConversation),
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

#[test]
fn each_event_of_codex_has_its_meaning() {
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

#[test]
fn each_event_of_copilot_has_its_meaning() {
    let edit = tool(json!({"path": "a.rs", "old_str": "a", "new_str": "b"}));
    let write = tool(json!({"path": "a.rs", "file_text": "b"}));
    let patch = tool(json!(
        "*** Begin Patch\n*** Add File: a.rs\n+b\n*** End Patch"
    ));
    let table = vec![
        (
            "SessionStart",
            json!({"source": "new"}),
            action(NewConversation),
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

#[test]
fn each_event_of_cursor_has_its_meaning() {
    let write = tool(json!({"filePath": "a.rs", "contents": "b"}));
    let table = vec![
        ("sessionStart", json!({}), action(NewConversation)),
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
    let event = super::parse(Cursor, payload.to_string().as_bytes()).unwrap();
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

#[test]
fn each_event_of_gemini_has_its_meaning() {
    let edit = tool(json!({"file_path": "a.rs", "old_string": "a", "new_string": "b"}));
    let subagent = json!({"tool_name": "invoke_agent", "tool_input": {"prompt": "Help"}});
    let table = vec![
        (
            "SessionStart",
            json!({"source": "clear"}),
            action(NewConversation),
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

#[test]
fn no_stop_follows_a_prompt() {
    let prompt = event(Opencode, "UserPromptSubmit", json!({"prompt": "Go"}));
    assert!(!prompt.unwrap().reports_stop);
}

#[test]
fn each_event_of_opencode_has_its_meaning() {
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
