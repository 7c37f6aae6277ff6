//! The check before an agent stops, through each agent's own events.

use super::{shell, with_rule};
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

#[test]
fn each_agent_is_told_once_even_if_the_report_comes_back_as_a_prompt() {
    let (sandbox, _) = with_rule();
    for (agent, prompt, stop, pointer) in AGENTS {
        let send = |name, prompt| hook(&sandbox, agent, &event(name, prompt));
        send(prompt, "Go on.");
        shell(&sandbox, "echo clean >> src/a.rs");
        assert_eq!(send(stop, ""), None, "{agent}");

        send(prompt, "Go on.");
        shell(&sandbox, &format!("add new {agent}.rs"));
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
        shell(&sandbox, &format!("add more {agent}.rs"));
        assert_eq!(send(stop, ""), None, "{agent}");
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
    shell(&sandbox, "add new src/a.rs");
    assert_says(context(&send("Stop", "")), "src/a.rs:4");
}

#[test]
fn a_subagents_lines_are_named_to_its_parent_alone() {
    let (sandbox, _) = with_rule();
    let (prompt, stop) = (event("UserPromptSubmit", "Go on."), event("Stop", ""));
    let of_subagent = |event| with(event, json!({"agent_id": "helper"}));
    hook(&sandbox, "claude", &prompt);
    hook(&sandbox, "claude", &of_subagent(&prompt));
    shell(&sandbox, "add new src/a.rs");
    assert_eq!(hook(&sandbox, "claude", &of_subagent(&stop)), None);
    assert_says(context(&hook(&sandbox, "claude", &stop)), "src/a.rs:4");
}
