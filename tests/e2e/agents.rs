//! Getting rules to agents unasked: hooks, `connect`, `export`, and `rules` for people.

use std::{fs, io::Write, process::Stdio};

use crate::support::*;

const DIFF: &str = "+let guard = mutex.lock();\n+fetch().await;";

fn in_checkout() -> Sandbox {
    let mut sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    sandbox.active_rule(&mut mcp, "Never log tokens.", json!({}));
    sandbox.active_rule(
        &mut mcp,
        "Drop the mutex guard before you await.",
        json!({"scope": ["lib/**/*.{rs,md}"], "severity": "must"}),
    );
    sandbox.cwd = sandbox.checkout(
        "app",
        "git@github.com:acme/app.git",
        &["src/a.rs", "lib/b.rs"],
    );
    sandbox
}

/// What the hook prints, if anything.
fn hook(sandbox: &Sandbox, agent: &str, event: &Value) -> Option<Value> {
    let mut child = sandbox
        .command(SHIM, &["hook", agent])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let _ = child
        .stdin
        .take()
        .unwrap()
        .write_all(event.to_string().as_bytes());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    (!output.stdout.is_empty()).then(|| serde_json::from_slice(&output.stdout).unwrap())
}

/// A hook on a busy machine may give up, so each try is a new conversation. Returns that too.
fn delivered(sandbox: &Sandbox, agent: &str, event: Value) -> (Value, Value) {
    let mut delivery = None;
    eventually("a delivery", || {
        let event = with(
            &event,
            json!({"cwd": sandbox.cwd, "session_id": fastrand::u64(..).to_string()}),
        );
        delivery = hook(sandbox, agent, &event).map(|output| (output, event));
        delivery.is_some()
    });
    delivery.unwrap()
}

#[test]
fn a_rule_is_delivered_once_in_a_conversation_and_again_after_compaction() {
    let sandbox = in_checkout();
    sandbox.ok(&["ctl", "stop"]);
    let read = json!({"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"file_path": sandbox.cwd.join("src/a.rs")}});
    let (output, event) = delivered(&sandbox, "claude", read);
    let context = text(&output["hookSpecificOutput"]["additionalContext"]);
    assert!(context.contains("Never log tokens.") && !context.contains("mutex"));
    assert_eq!(
        output,
        json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "additionalContext": context}})
    );
    sandbox.ok(&["ctl", "stop"]);
    assert_has(&sandbox.ok(&["stats"]), json!({"outcomes": {"total": 0}}));
    assert_eq!(hook(&sandbox, "claude", &event), None);
    assert!(
        sandbox.ok(&["status"])["repos"][0]["deliveries"]["claude"]["count"].as_u64() >= Some(1)
    );

    let compaction = with(
        &event,
        json!({"hook_event_name": "SessionStart", "source": "compact"}),
    );
    eventually("a second delivery", || {
        hook(&sandbox, "claude", &compaction).is_none()
            && hook(&sandbox, "claude", &event).is_some()
    });
}

#[test]
fn each_agent_is_answered_in_its_format_and_only_when_something_fits() {
    let sandbox = in_checkout();
    let patch = json!({"hook_event_name": "PostToolUse", "tool_input": {"command": format!("*** Begin Patch\n*** Update File: src/a.rs\n{DIFF}")}});
    assert_says(
        &delivered(&sandbox, "codex", patch).0["hookSpecificOutput"].to_string(),
        "mutex guard",
    );
    let shell = json!({"hook_event_name": "PostToolUse", "tool_input": {"command": "sed -n '1,80p' lib/b.rs"}});
    assert_says(
        &delivered(&sandbox, "codex", shell).0.to_string(),
        "mutex guard",
    );
    let prompt = json!({"hook_event_name": "beforeSubmitPrompt", "cursor_version": "1", "prompt": "Add logging of the auth token"});
    let (output, event) = delivered(&sandbox, "cursor", prompt);
    assert!(
        output["continue"] == true
            && text(&output["additional_context"]).contains("Never log tokens.")
    );

    let fresh = |changes| with(&with(&event, json!({"session_id": "new"})), changes);
    let outside = json!({"hook_event_name": "postToolUse", "tool_input": {"path": "/etc/hosts"}});
    for silent in [
        fresh(json!({"prompt": "What time is it?"})),
        fresh(outside),
        json!("nonsense"),
    ] {
        assert_eq!(hook(&sandbox, "cursor", &silent), None);
    }
    assert_eq!(hook(&sandbox, "--bogus", &fresh(json!({}))), None);
    let mut stalled = sandbox
        .command(SHIM, &["hook", "claude"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let _never_closed = stalled.stdin.take();
    assert!(stalled.wait().unwrap().success());
}

#[test]
fn a_delivery_is_bounded_and_says_when_it_cuts_a_must() {
    let sandbox = in_checkout();
    let mut mcp = sandbox.mcp();
    (0..12).for_each(|number| {
        drop(sandbox.active_rule(
            &mut mcp,
            &format!("{number} {}", "word ".repeat(120)),
            json!({"severity": "must"}),
        ))
    });
    let (output, _) = delivered(
        &sandbox,
        "cursor",
        json!({"hook_event_name": "postToolUse", "tool_input": {"filePath": "src/a.rs"}}),
    );
    let context = text(&output["additional_context"]);
    assert!(
        context.len() < 4600 && context.contains("more `must` rules apply"),
        "{context}"
    );
}

#[test]
fn connect_keeps_what_is_there_and_disconnect_restores_it() {
    let sandbox = Sandbox::bare();
    let old = json!({"command": "npx", "args": ["-y", "@tamat-llc/repo-knowledge-mcp@0.4.2", "serve", "--repo", REPO]});
    let claude = json!({"theme": "dark", "mcpServers": {"other": {"command": "x"}, "rk": old}});
    write(&sandbox.cwd.join(".claude.json"), format!("{claude:#}\n"));
    write(
        &sandbox.cwd.join(".claude/settings.json"),
        "{\n  // mine\n  \"hooks\": {\n    \"PreToolUse\": [\n      {\"hooks\": [{\"command\": \"lint\"}]}\n    ]\n  }\n}\n",
    );
    write(
        &sandbox.cwd.join(".codex/config.toml"),
        "# mine\nmodel = \"x\"\n\n[mcp_servers.other]\ncommand = \"x\"\n",
    );
    fs::create_dir(sandbox.cwd.join(".cursor")).unwrap();
    let (before, read) = (snapshot(&sandbox.cwd), |path: &str| {
        fs::read_to_string(sandbox.cwd.join(path)).unwrap()
    });
    sandbox.fails(&["connect"], 1, "CLI_TTY_REQUIRED");
    assert_says(
        &sandbox.run(&["connect", "--dry-run"]).stdout,
        "+ [mcp_servers.repo-knowledge]",
    );
    assert!(snapshot(&sandbox.cwd) == before);

    assert_eq!(sandbox.run(&["connect", "--yes"]).code, 0);
    let servers =
        serde_json::from_str::<Value>(&read(".claude.json")).unwrap()["mcpServers"].take();
    assert_has(
        &servers,
        json!({"other": {}, "repo-knowledge": {"command": SHIM, "args": ["--repo", REPO], "env": {"REPO_KNOWLEDGE_HOME": sandbox.home}}}),
    );
    assert!(servers.get("rk").is_none() && read(".cursor/hooks.json").contains("\"version\": 1"));
    assert_says(
        &read(".codex/hooks.json"),
        &format!("env REPO_KNOWLEDGE_HOME={} ", sandbox.home.display()),
    );
    assert_eq!(
        sandbox
            .run(&["connect"])
            .stdout
            .matches("nothing to change")
            .count(),
        3
    );

    assert_eq!(sandbox.run(&["disconnect", "--yes"]).code, 0);
    assert_eq!(
        serde_json::from_str::<Value>(&read(".claude.json")).unwrap(),
        claude
    );
    write(&sandbox.cwd.join(".claude.json"), format!("{claude:#}\n"));
    assert!(
        snapshot(&sandbox.cwd) == before,
        "{} {}",
        read(".claude/settings.json"),
        read(".codex/config.toml")
    );
    write(&sandbox.cwd.join(".cursor/hooks.json"), "{ broken");
    assert_says(
        &sandbox.fails(&["connect", "cursor", "--yes"], 1, "CLI_OPERATION_FAILED"),
        "hooks.json",
    );
    assert!(!sandbox.cwd.join(".cursor/mcp.json").exists());
}

#[test]
fn rules_shows_what_an_agent_would_get_and_why() {
    let mut sandbox = in_checkout();
    let checkout = sandbox.cwd.clone();
    sandbox.cwd.push("src");
    let explained = sandbox.ok(&[
        "rules",
        "a.rs",
        "--task",
        "await while holding a guard",
        "--explain",
    ]);
    assert_eq!(
        explained["explanations"][0]["why"][0],
        "src/** matches src/a.rs"
    );
    assert_has(
        &explained["near_misses"],
        json!([{"why": ["its scope (lib/**/*.{rs,md}) matches none of the paths", "words in its text: await, guard"]}]),
    );
    assert_has(
        &sandbox.ok(&["rules", "../lib"])["rules"],
        json!([{"severity": "must"}]),
    );

    write(&checkout.join("src/a.rs"), DIFF);
    sandbox.git(&checkout, &["add", "."]);
    for args in [&["rules", "--staged"][..], &["rules", "--diff", "HEAD"]] {
        assert_has(
            &sandbox.ok(args)["rules"],
            json!([{"severity": "should"}, {"match_reasons": [{"type": "related"}]}]),
        );
    }
    assert_has(
        &sandbox.ok(&["search", "token", "logging"])["results"],
        json!([{"rule": "Never log tokens."}]),
    );
}

#[test]
fn export_touches_only_what_it_wrote() {
    let sandbox = in_checkout();
    let folder = sandbox.cwd.join("out");
    write(&folder.join("repo-knowledge-mine.mdc"), "mine");
    write(&folder.join("AGENTS.md"), "# Mine\n");
    let export = |format| sandbox.ok(&["export", "--format", format, "--out", "out"]);
    assert_says(
        &sandbox.run(&["export", "--format", "claude"]).stdout,
        "paths:\n  - \"src/**\"",
    );
    let written = export("cursor")["written"].take();
    assert_says(
        &fs::read_to_string(sandbox.cwd.join(text(&written[0]))).unwrap(),
        "globs: lib/**/*.md,lib/**/*.rs",
    );
    export("agents-md");

    let id = sandbox.ok(&["list"])["knowledge"][0]["id"].take();
    replace_in(
        &sandbox.rule_path(text(&id)),
        "status: active",
        "status: deprecated",
    );
    sandbox.ok(&["reindex"]);
    assert_has(
        &export("cursor"),
        json!({"written": [written[0]], "removed": [written[1]]}),
    );
    export("agents-md");
    let agents = fs::read_to_string(folder.join("AGENTS.md")).unwrap();
    assert!(
        agents.starts_with("# Mine\n")
            && agents.contains("mutex")
            && !agents.contains("tokens")
            && snapshot(&folder).len() == 3
    );
    replace_in(&folder.join("AGENTS.md"), "mutex", "edited");
    sandbox.fails(
        &["export", "--format", "agents-md", "--out", "out"],
        1,
        "CLI_OPERATION_FAILED",
    );
}
