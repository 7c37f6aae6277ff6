//! What `doctor` finds when it tries each agent's connection.

use crate::{hooks::in_checkout, support::*};

const AGENTS: [&str; 6] = ["claude", "codex", "cursor", "gemini", "copilot", "opencode"];

fn connect(sandbox: &Sandbox, agent: &str) {
    let ran = sandbox.run(&["connect", agent, "--yes"]);
    assert_eq!(ran.code, 0, "{ran:?}");
}

fn doctor(sandbox: &Sandbox) -> Value {
    sandbox.run(&["doctor"]).json()
}

/// The check's verdict and message.
#[track_caller]
fn verdict(report: &Value, id: &str) -> String {
    let checks = items(&report["checks"]);
    let check = checks.iter().find(|check| check["id"] == id).expect(id);
    format!("{} {}", text(&check["status"]), text(&check["message"]))
}

#[test]
fn every_connection_is_proved_without_a_daemon_or_a_home() {
    let sandbox = Sandbox::bare();
    for agent in AGENTS {
        connect(&sandbox, agent);
    }
    let before = snapshot(&sandbox.root);
    let report = doctor(&sandbox);
    for agent in AGENTS {
        assert_eq!(
            verdict(&report, &format!("agents.{agent}.server")),
            "pass it answered the handshake and lists 7 tools"
        );
        let hook = verdict(&report, &format!("agents.{agent}.hook"));
        assert_eq!(hook, "pass it answered a trial");
    }
    assert!(snapshot(&sandbox.root) == before);
    assert!(!sandbox.home.exists());
}

#[test]
fn a_trial_is_not_a_delivery() {
    let sandbox = in_checkout();
    connect(&sandbox, "claude");
    assert_says(&verdict(&doctor(&sandbox), "agents.claude.hook"), "pass");
    let status = sandbox.ok(&["status"]);
    assert_eq!(status["repos"][0]["deliveries"], json!({}));
}

#[test]
fn what_is_wrong_with_a_connection_is_named() {
    let (servers, hooks) = (".claude.json", ".claude/settings.json");
    let gone = "/gone/repo-knowledge-shim";
    for (file, from, to, expected) in [
        (servers, SHIM, gone, ["fail", "No such file"]),
        (
            servers,
            "--tools",
            "--tols",
            ["fail", "unexpected arguments"],
        ),
        (servers, "/home\"", "/other\"", ["warn", "another home"]),
        (servers, SHIM, "other", ["warn", "no MCP server"]),
        (
            servers,
            "\"mcpServers\":",
            "\"mcpServers\"",
            ["fail", servers],
        ),
        (hooks, SHIM, gone, ["fail", gone]),
        (
            hooks,
            "hook claude",
            "hook clod",
            ["fail", "without an answer"],
        ),
        (
            hooks,
            "hook claude",
            "hook cursor",
            ["fail", "another agent"],
        ),
        (hooks, "/home ", "/other ", ["warn", "another home"]),
        (
            hooks,
            "Bash",
            "Glob",
            ["warn", "out of date for PreToolUse"],
        ),
        (hooks, SHIM, "other", ["warn", "no hook"]),
    ] {
        let sandbox = Sandbox::bare();
        connect(&sandbox, "claude");
        replace_in(&sandbox.cwd.join(file), from, to);
        let report = doctor(&sandbox);
        let mut found = verdict(&report, "agents.claude.server");
        let mut other = verdict(&report, "agents.claude.hook");
        if file == hooks {
            (found, other) = (other, found);
        }
        assert!(found.starts_with(expected[0]), "{to}: {found}");
        assert_says(&found, expected[1]);
        assert!(other.starts_with("pass"), "{to}: {other}");
    }
}

#[test]
fn a_codex_hook_is_trusted_only_as_it_was_and_where_it_was() {
    // Codex 0.177.3 gave this hash to the hook below.
    const HASH: &str = "sha256:75fd08de3feef6bb0819b39559675faea0f5d468acc0ec5f1d894f327e3c7eb9";
    let sandbox = Sandbox::bare();
    let ours = json!({
        "matcher": "Edit|Write|Bash",
        "hooks": [{"type": "command", "command": "repo-knowledge-shim hook codex", "timeout": 5}],
    });
    let theirs = json!({"hooks": [{"type": "command", "command": "lint"}]});
    let changed = with(&ours, json!({"matcher": "Edit"}));
    let file = sandbox.cwd.join(".codex/hooks.json");
    let trusted = format!(
        "[hooks.state.\"{}:post_tool_use:0:0\"]\ntrusted_hash = \"{HASH}\"\n",
        file.display()
    );
    let switched_off = format!("{trusted}enabled = false\n");
    for (groups, config, expected) in [
        (json!([ours, theirs]), trusted.as_str(), "pass"),
        (json!([ours]), "", "warn"),
        (json!([ours]), &switched_off, "warn"),
        (json!([theirs, ours]), &trusted, "warn"),
        (json!([changed]), &trusted, "warn"),
    ] {
        write(&file, json!({"hooks": {"PostToolUse": groups}}).to_string());
        write(&sandbox.cwd.join(".codex/config.toml"), config);
        let found = verdict(&doctor(&sandbox), "agents.codex.trust");
        assert!(found.starts_with(expected), "{groups} {config}: {found}");
    }
}
