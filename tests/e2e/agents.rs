//! Getting rules to agents unasked: `connect`, and `rules` for people.

use std::fs;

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
    let before = snapshot(&sandbox.cwd);
    let read = |path: &str| fs::read_to_string(sandbox.cwd.join(path)).unwrap();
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
    assert_eq!(servers.get("rk"), None);
    assert_says(&read(".cursor/hooks.json"), "\"version\": 1");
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
            json!([{"match_reasons": [{"type": "related"}]}, {"severity": "should"}]),
        );
    }
    assert_has(
        &sandbox.ok(&["search", "token", "logging"])["results"],
        json!([{"rule": "Never log tokens."}]),
    );
}
