//! What a connection costs a real agent, and whether `doctor` judges it as the real agent does.

use std::{fs, process::Command};

use super::material;
use crate::{hooks::in_checkout, support::*};

/// Asks Codex for its hooks, and keeps its input open until it has answered.
const LIST_CODEX_HOOKS: &str = r#"{
    echo '{"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "t", "version": "1"}}}'
    echo '{"method": "initialized"}'
    echo '{"id": 2, "method": "hooks/list", "params": {}}'
    until grep -qs '^{"id":2,' "$TMPDIR/answers"; do sleep 0.1; done
} | codex app-server >"$TMPDIR/answers"; grep '^{"id":2,' "$TMPDIR/answers""#;

/// Runs the client through agent-sim, and returns the report.
#[track_caller]
fn simulate(sandbox: &Sandbox, client: &str, arguments: &[&str]) -> Value {
    let mut sim = Command::new(material("agent-sim/run"));
    sim.args([client, "--timeout", "300"]);
    sim.args(["--env", "REPO_KNOWLEDGE_HOOK_TIMEOUT_MS=120000"]);
    sim.arg("--home").arg(sandbox.root.join("user"));
    sim.arg("--cwd").arg(&sandbox.cwd);
    let output = sim.args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

fn connect(sandbox: &Sandbox, client: &str) {
    let connected = sandbox.run(&["connect", client, "--yes"]);
    assert_eq!(connected.code, 0, "{connected:?}");
}

/// The size of the tool definitions that the client sends with a request, as compact JSON.
fn characters_for_tools(sandbox: &Sandbox, client: &str) -> usize {
    // Without a terminal, Gemini leaves out every tool that it would have to ask about.
    let arguments: &[&str] = match client {
        "gemini" => &["--", "--approval-mode", "yolo"],
        _ => &[],
    };
    let report = simulate(sandbox, client, arguments);
    let tools = |request: &Value| request["body"]["tools"].to_string().chars().count();
    items(&report["requests"]).iter().map(tools).max().unwrap()
}

#[test]
#[ignore = "needs ../shared"]
fn a_new_connection_costs_under_8000_characters_where_every_tool_is_loaded() {
    for (client, servers_file) in [
        ("gemini", ".gemini/settings.json"),
        ("copilot", ".copilot/mcp-config.json"),
        ("opencode", ".config/opencode/opencode.json"),
    ] {
        let sandbox = in_checkout();
        let own = characters_for_tools(&sandbox, client);
        connect(&sandbox, client);
        let core = characters_for_tools(&sandbox, client) - own;
        let servers_file = sandbox.root.join("user").join(servers_file);
        replace_in(&servers_file, "\"core\"", "\"all\"");
        let all = characters_for_tools(&sandbox, client) - own;
        println!("{client}: {core} characters for the core tools, {all} for all");
        assert!((1000..8000).contains(&core), "{client}: {core}");
        assert!(3 * core < 2 * all, "{client}: {core} of {all}");
    }
}

/// Our hooks as Codex sees them.
fn codex_hooks(sandbox: &Sandbox) -> Vec<Value> {
    let report = simulate(sandbox, "codex", &["--instead", LIST_CODEX_HOOKS]);
    let answer: Value = serde_json::from_str(text(&report["main"]["stdout"])).unwrap();
    let mut hooks = items(&answer["result"]["data"][0]["hooks"]).clone();
    hooks.retain(|hook| text(&hook["command"]).contains(SHIM));
    assert!(!hooks.is_empty(), "{answer}");
    hooks
}

/// Records what Codex records when a person answers "Trust all".
fn trust_all(sandbox: &Sandbox) {
    let hooks = codex_hooks(sandbox);
    let file = sandbox.root.join("user/.codex/config.toml");
    let mut config = fs::read_to_string(&file).unwrap();
    if let Some(earlier) = config.find("[hooks.state.") {
        config.truncate(earlier);
    }
    for hook in hooks {
        let (key, hash) = (&hook["key"], &hook["currentHash"]);
        config += &format!("\n[hooks.state.{key}]\ntrusted_hash = {hash}\n");
    }
    write(&file, config);
}

#[track_caller]
fn assert_both_find(sandbox: &Sandbox, is_trusted: bool) {
    let hooks = codex_hooks(sandbox);
    let codex_trusts = hooks.iter().all(|hook| hook["trustStatus"] == "trusted");
    assert_eq!(codex_trusts, is_trusted, "{hooks:?}");
    let check = sandbox.check("agents.codex.trust");
    assert_eq!(check["status"] == "pass", is_trusted, "{check} {hooks:?}");
}

fn codex_gets_a_rule(sandbox: &Sandbox) -> bool {
    let script = sandbox.root.join("script.json");
    let steps = json!({"steps": [{"read": "$CWD/lib/b.rs"}]});
    write(&script, steps.to_string());
    let report = simulate(sandbox, "codex", &["--script", script.to_str().unwrap()]);
    report["requests"].to_string().contains("mutex guard")
}

#[test]
#[ignore = "needs ../shared"]
fn doctor_and_codex_agree_on_whether_the_hooks_are_trusted() {
    let sandbox = in_checkout();
    connect(&sandbox, "codex");
    assert_both_find(&sandbox, false);
    assert!(!codex_gets_a_rule(&sandbox));
    trust_all(&sandbox);
    assert_both_find(&sandbox, true);
    assert!(codex_gets_a_rule(&sandbox));

    let file = sandbox.root.join("user/.codex/hooks.json");
    let theirs = r#""SessionStart": [{"hooks": [{"type": "command", "command": "true"}]},"#;
    let with_message = r#""statusMessage": "規則", "timeout": 6"#;
    for (from, to) in [
        (r#""SessionStart": ["#, theirs),
        ("Edit|Write|Bash", "Edit|Bash"),
        (r#""timeout": 5"#, with_message),
    ] {
        replace_in(&file, from, to);
        assert_both_find(&sandbox, false);
        trust_all(&sandbox);
        assert_both_find(&sandbox, true);
    }

    // Codex ignores the matcher of an event that has nothing to match.
    let mut settings: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    settings["hooks"]["UserPromptSubmit"][0]["matcher"] = json!("*");
    write(&file, settings.to_string());
    assert_both_find(&sandbox, true);
}
