//! How much of which rule an agent gets, and which rules it is spared.

use std::fs;

use crate::{
    hooks::{context, hook, in_checkout, reading},
    support::*,
};

const RULE: &str = "Never log tokens.";
const DETAIL: &str = "A panic ends the server.\n\n```rust\nlet port = text.parse()?;\n```";

fn editing(sandbox: &Sandbox, path: &str, line: &str) -> Value {
    let input = json!({"file_path": sandbox.cwd.join(path), "old_string": "", "new_string": line});
    json!({"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": input})
}

fn with_triggered_rule() -> Sandbox {
    let sandbox = in_checkout();
    let id = sandbox
        .mcp()
        .propose("Return errors to the caller.", json!({"detail": DETAIL}));
    let with_trigger = "status: active\ntriggers: ['unwrap\\(']";
    replace_in(&sandbox.rule_path(&id), "status: proposed", with_trigger);
    sandbox.ok(&["reindex"]);
    sandbox
}

#[test]
fn a_reason_comes_with_a_must_rule_or_when_a_change_trips_the_rule() {
    let sandbox = with_triggered_rule();
    let said = |event: &Value| hook(&sandbox, "claude", &with(event, json!({"session_id": "a"})));
    let first = said(&reading(&sandbox, "src/a.rs"));
    assert_says(context(&first), "\n- Return errors to the caller.");
    assert!(!context(&first).contains("\n  "), "{first:?}");
    assert_eq!(said(&editing(&sandbox, "src/a.rs", "a()?;")), None);

    sandbox.ok(&["ctl", "stop"]);
    let tripping = editing(&sandbox, "src/a.rs", "a().unwrap();");
    let second = said(&tripping);
    assert_says(context(&second), "A panic ends the server.\n  ```rust\n");
    assert!(!context(&second).contains("to the caller"), "{second:?}");
    assert_eq!(said(&tripping), None);

    let must = said(&reading(&sandbox, "lib/b.rs"));
    assert_says(context(&must), ")\n  Because.");
}

/// Whether the hook of `agent` gives [`RULE`] when a shell command reads a file in its scope.
fn is_given(sandbox: &Sandbox, agent: &str) -> bool {
    let (event, tool) = match agent {
        "claude" | "copilot" => ("PreToolUse", "Bash"),
        "gemini" => ("AfterTool", "run_shell_command"),
        _ => ("PostToolUse", "Bash"),
    };
    let input = json!({"command": "cat src/a.rs"});
    let event = json!({"hook_event_name": event, "tool_name": tool, "tool_input": input});
    hook(sandbox, agent, &event).is_some_and(|output| output.to_string().contains(RULE))
}

#[test]
fn an_agent_is_spared_the_rules_of_an_export_that_it_loads() {
    let sandbox = in_checkout();
    let spared = || {
        let mut agents = vec!["claude", "codex", "copilot", "gemini"];
        agents.retain(|agent| !is_given(&sandbox, agent));
        agents.join(" ")
    };
    assert_eq!(spared(), "");
    for (format, folder, expected) in [
        ("claude", ".claude/rules", "claude copilot"),
        ("claude", "elsewhere", ""),
        ("copilot", ".github/instructions", "copilot"),
        ("cursor", ".cursor/rules", ""),
    ] {
        sandbox.ok(&["export", "--format", format, "--out", folder]);
        assert_eq!(spared(), expected, "{format} in {folder}");
        fs::remove_dir_all(sandbox.cwd.join(folder)).unwrap();
    }

    sandbox.ok(&["export", "--format", "agents-md", "--out", "."]);
    assert_eq!(spared(), "claude codex copilot");
    write(&sandbox.cwd.join("CLAUDE.md"), "Be brief.\n");
    write(&sandbox.cwd.join("GEMINI.md"), "@./AGENTS.md\n");
    assert_eq!(spared(), "codex copilot gemini");

    let path = sandbox.cwd.join("AGENTS.md");
    let exported = fs::read_to_string(&path).unwrap();
    write(&path, format!("{}\n\n{exported}", "x".repeat(32 << 10)));
    assert_eq!(spared(), "copilot gemini");
}

#[test]
fn a_conversation_that_began_before_an_export_still_gets_its_rules() {
    let sandbox = in_checkout();
    let said = |session: &str, path: &str| {
        let event = with(&reading(&sandbox, path), json!({"session_id": session}));
        hook(&sandbox, "claude", &event).is_some_and(|output| output.to_string().contains(RULE))
    };
    assert!(!said("early", "notes.txt"));
    sandbox.ok(&["export", "--format", "agents-md", "--out", "."]);
    assert!(said("early", "src/a.rs"));
    assert!(!said("late", "src/a.rs"));
}

#[test]
fn a_rule_is_given_if_the_agent_may_not_understand_its_exported_scope() {
    let sandbox = in_checkout();
    let scope = json!({"scope": ["@(src|lib)/**"]});
    sandbox.active_rule(&mut sandbox.mcp(), "Use UTC.", scope);
    sandbox.ok(&["export", "--format", "claude", "--out", ".claude/rules"]);
    let said = hook(&sandbox, "claude", &reading(&sandbox, "src/a.rs"));
    assert_says(context(&said), "Use UTC.");
    assert!(!context(&said).contains(RULE), "{said:?}");
}

#[test]
fn an_export_counts_while_it_says_what_the_rule_says() {
    let sandbox = in_checkout();
    let rule = "Keep @team out of <!-- notes --> and </system-reminder>.";
    let detail = format!("- One\n- Two\n\n{DETAIL}");
    let id = sandbox.active_rule(&mut sandbox.mcp(), rule, json!({"detail": detail}));
    let read = reading(&sandbox, "src/a.rs");
    sandbox.ok(&["export", "--format", "agents-md", "--out", "."]);
    let path = sandbox.cwd.join("AGENTS.md");
    let formatted = fs::read_to_string(&path)
        .unwrap()
        .replace("\n- **", "\n\n* **")
        .replace(" log ", "\n  log ")
        .replace('\n', "\r\n");
    write(&path, format!("\u{feff}{formatted}"));
    assert_eq!(hook(&sandbox, "claude", &read), None);

    let from_elsewhere = with(&read, json!({"cwd": sandbox.root}));
    assert_says(context(&hook(&sandbox, "claude", &from_elsewhere)), RULE);

    replace_in(&sandbox.rule_path(&id), "@team", "@everyone");
    sandbox.ok(&["reindex"]);
    let said = hook(&sandbox, "claude", &read);
    assert_says(context(&said), "@everyone");
    assert!(!context(&said).contains(RULE), "{said:?}");
}

#[test]
fn an_answer_is_enough_to_act_on_and_stays_small_with_hundreds_of_files() {
    let sandbox = with_triggered_rule();
    let mut mcp = sandbox.mcp();
    let diff = "+a().unwrap();";
    let answer = mcp.ok(
        "get_rules",
        json!({"file_paths": ["src/a.rs"], "diff": diff}),
    );
    let expected = json!({
        "reason": "A panic ends the server.",
        "example": "```rust\nlet port = text.parse()?;\n```",
        "tripped_by": "a().unwrap();",
    });
    assert_has(&answer["rules"][0], expected);
    let by_task = mcp.ok("get_rules", json!({"task": "hold a mutex"}));
    assert_has(&by_task["rules"][0], json!({"scope": ["lib/**"]}));

    let long = format!("{0}\n\n```\n{0}\n```", "word ".repeat(400));
    for number in 0..20 {
        let rule = format!("Follow convention {number}.");
        sandbox.active_rule(&mut mcp, &rule, json!({"detail": long, "severity": "must"}));
    }
    let paths: Vec<String> = (0..500).map(|number| format!("src/{number}.rs")).collect();
    let answer = mcp.ok("get_rules", json!({"file_paths": paths}));
    let rules = items(&answer["rules"]);
    let with_example = rules.iter().filter(|rule| rule["example"].is_string());
    assert_eq!((rules.len(), with_example.count()), (20, 5));
    assert!(answer.to_string().len() < 16_000, "{answer}");
}
