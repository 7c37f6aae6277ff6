//! The text of a review, for the connected agent and for a pipe.

use super::{UNWRAP, shell, with_rule};
use crate::support::*;

#[test]
fn the_agent_and_a_pipe_get_the_same_rules_and_change_without_any_consent() {
    let (sandbox, _) = with_rule();
    sandbox.configure(json!({"hostAssistedDistillation": {"enabled": false}}));
    shell(
        &sandbox,
        "git switch -qc work; add first src/a.rs; save First; echo note > notes.txt",
    );
    let part = sandbox.mcp().ok("check_change", json!({}));
    assert_has(&part, json!({"part": 1, "parts": 1, "not_reviewed": []}));
    let data = text(&part["data"]);
    for phrase in [
        UNWRAP,
        "#discussion_r",
        "## src/a.rs",
        "4+first.unwrap();",
        "1+note",
    ] {
        assert_says(data, phrase);
    }
    assert!(!data.contains("Please don't unwrap"));

    let piped = sandbox.run(&["check", "--brief", "--diff", "main"]);
    assert_eq!(
        piped.stdout,
        format!("{}\n{data}\n", text(&part["instructions"]))
    );
    assert_eq!(sandbox.run(&["check", "--brief", "--staged"]).stdout, "");
}

#[test]
fn an_agent_gets_a_large_change_in_parts_that_fit_and_hears_what_is_left_out() {
    let (sandbox, _) = with_rule();
    shell(&sandbox, "seq -f 'say(\"%g\");' 1500 > src/long.rs");
    write(
        &sandbox.cwd.join("key.rs"),
        format!("ghp_{}\n", "a1B2".repeat(9)),
    );
    let mut mcp = sandbox.mcp();
    let mut ask = |part| {
        mcp.ok(
            "check_change",
            json!({"part": part, "max_characters": 19_000}),
        )
    };
    let parts = ask(1)["parts"].as_u64().unwrap();
    let mut lines = 0;
    for part in (1..=parts).map(ask) {
        assert!(part.to_string().len() < 19_000);
        assert_has(&part["not_reviewed"], json!([{"path": "key.rs"}]));
        lines += text(&part["data"]).matches("+say(").count();
    }
    assert_eq!(lines, 1500);
    assert_eq!(sandbox.run(&["check", "--brief", "--strict"]).code, 2);
}

#[test]
fn a_review_is_suggested_once_when_a_pull_request_is_near() {
    let (sandbox, _) = with_rule();
    let suggests = |session, event: Value| {
        let event = with(&event, json!({"session_id": session, "cwd": sandbox.cwd}));
        let reply = crate::hooks::hook(&sandbox, "claude", &event);
        reply.is_some_and(|reply| reply.to_string().contains("check_change"))
    };
    let runs = |command| json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}});
    let says = |prompt| json!({"hook_event_name": "UserPromptSubmit", "prompt": prompt});
    assert!(!suggests("one", says("Fix the parser.")));
    assert!(!suggests("one", runs("git commit -am Fix")));
    assert!(suggests("one", runs("git push -u origin work")));
    assert!(!suggests("one", runs("gh pr create")));
    assert!(suggests("two", says("Review PR 12, please.")));
}
