//! The check before an agent stops, through each agent's own events.

use super::{enter_new_checkout, shell, turn::tick, with_rule};
use crate::{
    hooks::{context, hook},
    support::*,
};

/// Each agent with its events for a prompt and a stop, and where the reply to a stop has its text.
const AGENTS: [(&str, &str, &str, &str); 5] = [
    (
        "claude",
        "UserPromptSubmit",
        "Stop",
        "/hookSpecificOutput/additionalContext",
    ),
    ("codex", "UserPromptSubmit", "Stop", "/reason"),
    ("copilot", "UserPromptSubmit", "Stop", "/reason"),
    ("gemini", "BeforeAgent", "AfterAgent", "/reason"),
    ("cursor", "beforeSubmitPrompt", "stop", "/followup_message"),
];

fn event(name: &str, prompt: &str) -> Value {
    json!({"hook_event_name": name, "session_id": "one", "prompt": prompt})
}

/// Runs a shell command, and reports it with the one event that the agent's hooks surely have.
fn run(sandbox: &Sandbox, agent: &str, fields: Value, script: &str) {
    let report = |name| {
        let tool = json!({"tool_input": {"command": "sh work.sh"}});
        hook(
            sandbox,
            agent,
            &with(&with(&event(name, ""), tool), fields.clone()),
        );
    };
    if agent == "claude" {
        report("PreToolUse");
    }
    tick();
    shell(sandbox, script);
    match agent {
        "claude" => {}
        "gemini" => report("AfterTool"),
        _ => report("PostToolUse"),
    }
}

#[test]
fn each_agent_is_told_once_even_if_the_report_comes_back_as_a_prompt() {
    let (sandbox, _) = with_rule();
    for (agent, prompt, stop, pointer) in AGENTS {
        let send = |name, prompt| hook(&sandbox, agent, &event(name, prompt));
        send(prompt, "Go on.");
        run(&sandbox, agent, json!({}), "echo clean >> src/a.rs");
        assert_eq!(send(stop, ""), None, "{agent}");

        send(prompt, "Go on.");
        run(&sandbox, agent, json!({}), &format!("add new {agent}.rs"));
        let reply = send(stop, "").expect(agent);
        let report = text(reply.pointer(pointer).expect(agent));
        assert_says(report, &format!("{agent}.rs:1: new.unwrap();"));
        assert_eq!(report.matches("new.unwrap();").count(), 1, "{report}");
        assert_eq!(
            reply["decision"] == "block",
            pointer == "/reason",
            "{reply}"
        );

        let returned = format!("Another hook spoke.\n{report}");
        assert_eq!(send(prompt, &returned), None, "{agent}");
        run(&sandbox, agent, json!({}), &format!("add more {agent}.rs"));
        let again = match agent {
            "cursor" => json!({"loop_count": 1}),
            _ => json!({"stop_hook_active": true}),
        };
        assert_eq!(
            hook(&sandbox, agent, &with(&event(stop, ""), again)),
            None,
            "{agent}"
        );
        send(prompt, "Go on.");
        let next = json!(send(stop, "")).to_string();
        assert!(!next.contains("new.unwrap"), "{next}");
    }
}

#[test]
fn a_prompt_starts_the_daemon_and_gets_its_rules_but_a_stop_starts_none() {
    let (sandbox, _) = with_rule();
    let send = |name, prompt| hook(&sandbox, "claude", &event(name, prompt));
    sandbox.ok(&["ctl", "stop"]);
    assert_eq!(send("Stop", ""), None);
    assert_has(&sandbox.ok(&["ctl", "status"]), json!({"running": false}));

    assert_says(
        context(&send("UserPromptSubmit", "Mend src/a.rs")),
        super::UNWRAP,
    );
    run(&sandbox, "claude", json!({}), "add new src/a.rs");
    assert_says(context(&send("Stop", "")), "src/a.rs:4");
}

#[test]
fn a_subagents_lines_are_named_to_its_parent_alone() {
    let (sandbox, _) = with_rule();
    let (prompt, stop) = (event("UserPromptSubmit", "Go on."), event("Stop", ""));
    let of_subagent = |event| with(event, json!({"agent_id": "helper"}));
    hook(&sandbox, "claude", &prompt);
    run(
        &sandbox,
        "claude",
        json!({"agent_id": "helper"}),
        "add new src/a.rs",
    );
    assert_eq!(hook(&sandbox, "claude", &of_subagent(&stop)), None);
    assert_says(context(&hook(&sandbox, "claude", &stop)), "src/a.rs:4");
}

#[test]
fn each_of_cursors_roots_gets_rules_and_is_checked() {
    let (mut sandbox, _) = with_rule();
    let first = sandbox.checkout("other", "git@github.com:acme/other.git", &["x.md"]);
    enter_new_checkout(&mut sandbox, "second");
    let roots = json!({"cwd": null, "workspace_roots": [first, sandbox.cwd]});
    let send = |name, prompt| {
        hook(
            &sandbox,
            "cursor",
            &with(&event(name, prompt), roots.clone()),
        )
    };
    let rules = send("beforeSubmitPrompt", "Mend src/a.rs").unwrap();
    assert_says(text(&rules["additional_context"]), super::UNWRAP);
    run(&sandbox, "cursor", json!({}), "add new src/a.rs");
    let report = send("stop", "").unwrap();
    assert_says(text(&report["followup_message"]), "second/src/a.rs:4");
}

#[test]
fn an_edit_is_blamed_only_for_a_new_line_in_the_rules_scope() {
    let (sandbox, _) = with_rule();
    shell(&sandbox, "add uncommitted b.rs");
    let write = |path, content| json!({"file_path": path, "content": content});
    let patch = |text| json!({"command": text});
    for (name, input, blamed) in [
        ("PreToolUse", write("src/a.rs", "old.unwrap();\nmore"), None),
        (
            "PreToolUse",
            write("b.rs", "uncommitted.unwrap();\nmore"),
            None,
        ),
        (
            "PreToolUse",
            write("src/a.rs", "old.unwrap();\nnew.unwrap();"),
            Some("new"),
        ),
        (
            "PostToolUse",
            write("src/a.rs", "old.unwrap();\nmore"),
            None,
        ),
        (
            "PostToolUse",
            write("src/a.rs", "old.unwrap();\nnew.unwrap();"),
            Some("new"),
        ),
        (
            "PostToolUse",
            patch("*** Update File: b.rs\n+x\n*** Add File: c.md\n+new.unwrap();"),
            None,
        ),
        (
            "PostToolUse",
            patch("*** Update File: c.md\n+x\n*** Add File: c.rs\n+new.unwrap();"),
            Some("new"),
        ),
        (
            "PreToolUse",
            patch("cat > c.rs <<A\nx\nA\ncat > c.md <<B\nnew.unwrap();\nB"),
            None,
        ),
    ] {
        let reply = hook(
            &sandbox,
            "claude",
            &json!({"hook_event_name": name, "tool_input": input}),
        );
        assert_says(context(&reply), super::UNWRAP);
        let line = context(&reply).split_once("may break it: ");
        let name = line.and_then(|(_, line)| Some(line.split_once('.')?.0));
        assert_eq!(name, blamed, "{input}");
    }
}
