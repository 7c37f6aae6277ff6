//! What `connect` and `disconnect` do to the files in which people keep their agents' settings.

use std::{fs, os::unix::fs::symlink, path::Path};

use crate::support::*;

const READ_PERMISSIONS: [&str; 5] = [
    "mcp__repo-knowledge__get_rules",
    "mcp__repo-knowledge__search_knowledge",
    "mcp__repo-knowledge__get_knowledge",
    "mcp__repo-knowledge__check_change",
    "mcp__repo-knowledge__stats",
];

fn put(sandbox: &Sandbox, path: &str, text: impl ToString) {
    write(&sandbox.cwd.join(path), text.to_string());
}

fn read(sandbox: &Sandbox, path: &str) -> String {
    fs::read_to_string(sandbox.cwd.join(path)).unwrap()
}

fn read_json(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&read(sandbox, path)).unwrap()
}

/// Runs the command with `--yes`, and returns what it prints.
#[track_caller]
fn agree(sandbox: &Sandbox, args: &[&str]) -> String {
    let ran = sandbox.run(&[args, &["--yes"]].concat());
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout
}

fn hook_command(sandbox: &Sandbox, agent: &str) -> String {
    let home = sandbox.home.display();
    format!("env REPO_KNOWLEDGE_HOME={home} {SHIM} hook {agent}")
}

#[test]
fn gemini_copilot_and_opencode_are_each_connected_in_their_own_form() {
    let sandbox = Sandbox::bare();
    for directory in [".gemini", ".copilot", ".config/opencode"] {
        fs::create_dir_all(sandbox.cwd.join(directory)).unwrap();
    }
    agree(&sandbox, &["connect"]);
    let variables = json!({"REPO_KNOWLEDGE_HOME": sandbox.home});
    let server = json!({"command": SHIM, "args": ["--tools", "core"], "env": variables});

    let gemini = read_json(&sandbox, ".gemini/settings.json");
    assert_eq!(gemini["mcpServers"]["repo-knowledge"], server);
    assert_has(
        &gemini["hooks"]["BeforeAgent"],
        json!([{"hooks": [{"command": hook_command(&sandbox, "gemini"), "timeout": 5000}]}]),
    );
    assert_eq!(
        read_json(&sandbox, ".copilot/mcp-config.json")["mcpServers"]["repo-knowledge"],
        with(&server, json!({"type": "stdio", "tools": ["*"]}))
    );
    assert_has(
        &read_json(&sandbox, ".copilot/hooks/repo-knowledge.json"),
        json!({"version": 1, "hooks": {"PostToolUse": [{"bash": hook_command(&sandbox, "copilot"), "timeoutSec": 5}]}}),
    );
    assert_eq!(
        read_json(&sandbox, ".config/opencode/opencode.json")["mcp"]["repo-knowledge"],
        json!({"type": "local", "command": [SHIM, "--tools", "core"], "environment": variables})
    );
    assert_says(
        &read(&sandbox, ".config/opencode/plugins/repo-knowledge.js"),
        &format!("const COMMAND = {:?};", hook_command(&sandbox, "opencode")),
    );

    // OpenCode may make its other file later, and the entry is still found where it is.
    put(&sandbox, ".config/opencode/opencode.jsonc", "{}");
    let again = agree(&sandbox, &["connect"]);
    assert_eq!(again.matches("nothing to change").count(), 3, "{again}");
    agree(&sandbox, &["disconnect"]);
    let left: Vec<_> = snapshot(&sandbox.cwd).into_keys().collect();
    assert_eq!(left, [Path::new(".config/opencode/opencode.jsonc")]);
}

#[test]
fn an_agents_variable_moves_its_files() {
    for (agent, variable, file) in [
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("copilot", "COPILOT_HOME", "mcp-config.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/opencode.json"),
    ] {
        let mut sandbox = Sandbox::bare();
        sandbox.set(variable, sandbox.cwd.join("moved"));
        agree(&sandbox, &["connect", agent]);
        assert_says(&read(&sandbox, &format!("moved/{file}")), SHIM);
    }
}

#[test]
fn a_file_keeps_its_comments_byte_order_mark_and_line_ends() {
    let json =
        "{\n  // mine\n  \"hooks\": {\n    // none yet\n  },\n  \"model\": \"a\", /* too */\n}\n";
    let toml = "# mine\nmodel = \"a\" # too\n\n[mcp_servers.b]\ncommand = \"b\"\n";
    for (agent, path, plain) in [
        ("claude", ".claude/settings.json", json),
        ("gemini", ".gemini/settings.json", json),
        ("opencode", ".config/opencode/opencode.jsonc", json),
        ("codex", ".codex/config.toml", toml),
    ] {
        let windows = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
        let mixed = plain.replacen('\n', "\r\n", 1);
        let sandbox = Sandbox::bare();
        let connected = [plain, &windows, &mixed].map(|saved| {
            put(&sandbox, path, saved);
            agree(&sandbox, &["connect", agent]);
            let connected = read(&sandbox, path);
            agree(&sandbox, &["disconnect", agent]);
            assert_eq!(read(&sandbox, path), saved);
            connected
        });
        let [plain, windows, mixed] = connected;
        assert_says(&plain, SHIM);
        assert_eq!(windows, format!("\u{feff}{}", plain.replace('\n', "\r\n")));
        assert_eq!(mixed, plain.replacen('\n', "\r\n", 1));
    }
}

#[test]
fn disconnect_gives_back_the_bytes_of_every_layout() {
    let json = [
        r#"{"mcpServers": {"a": {"command": "a", "env": {"KEY": "secret"}}}}"#,
        r#"{"mcp":{},"hooks":{"Stop":[]},"mcpServers":{},"permissions":{"allow":[]}}"#,
        "{ \"mcpServers\": { \"rk\": { \"command\": \"repo-knowledge-mcp\" }, \"z\": {} },\n\t\"a\": 1, }",
        "{}\n",
        "",
    ];
    let toml = [
        "mcp_servers = {a={command='a',env={KEY='secret'}}}",
        "[mcp_servers]\n",
        "# old\n[mcp_servers.rk]\ncommand = 'repo-knowledge-mcp'\n[z]",
        "model = 'a'",
        "",
    ];
    for (json, toml) in json.into_iter().zip(toml) {
        let sandbox = Sandbox::bare();
        put(&sandbox, ".codex/config.toml", toml);
        for path in [
            ".claude.json",
            ".claude/settings.json",
            ".codex/hooks.json",
            ".cursor/mcp.json",
            ".cursor/hooks.json",
            ".gemini/settings.json",
            ".copilot/mcp-config.json",
            ".config/opencode/opencode.json",
        ] {
            put(&sandbox, path, json);
        }
        let before = snapshot(&sandbox.cwd);
        agree(&sandbox, &["connect"]);
        agree(&sandbox, &["connect", "--allow-read-tools"]);
        for name in snapshot(&sandbox.home).into_keys() {
            let record = fs::read_to_string(sandbox.home.join(name)).unwrap();
            assert!(!record.contains("secret"), "{record}");
        }
        agree(&sandbox, &["disconnect"]);
        assert_eq!(snapshot(&sandbox.cwd), before, "{json}");
        assert!(snapshot(&sandbox.home).is_empty());
    }
}

#[test]
fn disconnect_keeps_what_was_changed_since_connect() {
    let sandbox = Sandbox::bare();
    let path = ".gemini/settings.json";
    for connects_again in [false, true] {
        put(&sandbox, path, r#"{"model": "old"}"#);
        agree(&sandbox, &["connect"]);
        let changed = read(&sandbox, path)
            .replace("old", "new")
            .replace("5000", "1");
        put(&sandbox, path, changed);
        if connects_again {
            agree(&sandbox, &["connect"]);
        }
        agree(&sandbox, &["disconnect"]);
        assert_eq!(read_json(&sandbox, path), json!({"model": "new"}));
    }
}

#[test]
fn a_link_stays_a_link_even_if_its_file_is_not_made_yet() {
    let sandbox = Sandbox::bare();
    let link = sandbox.cwd.join(".cursor/hooks.json");
    fs::create_dir(sandbox.cwd.join(".cursor")).unwrap();
    symlink("../dotfiles/hooks.json", &link).unwrap();
    agree(&sandbox, &["connect", "cursor"]);
    assert_says(&read(&sandbox, "dotfiles/hooks.json"), SHIM);
    agree(&sandbox, &["disconnect", "cursor"]);
    assert!(link.is_symlink());
    assert!(!read(&sandbox, "dotfiles/hooks.json").contains(SHIM));
}

#[test]
fn a_file_that_cannot_be_written_leaves_every_other_as_it_was() {
    let sandbox = Sandbox::bare();
    let old = json!({"mcpServers": {"rk": {"command": "repo-knowledge-mcp"}}});
    put(&sandbox, ".claude.json", old);
    // Behind this link nothing is found, and not even root can make a folder there.
    fs::create_dir(sandbox.cwd.join(".copilot")).unwrap();
    symlink("../unmounted/hooks", sandbox.cwd.join(".copilot/hooks")).unwrap();
    let before = snapshot(&sandbox.root);
    let error = sandbox.run(&["connect", "--yes"]).stderr;
    assert_says(&error, "repo-knowledge.json");
    assert_says(&error, "nothing was changed");
    assert!(snapshot(&sandbox.root) == before);
}

#[test]
fn somebody_elses_plugin_is_neither_replaced_nor_removed() {
    let sandbox = Sandbox::bare();
    put(
        &sandbox,
        ".config/opencode/plugins/repo-knowledge.js",
        "// mine\n",
    );
    let before = snapshot(&sandbox.cwd);
    let error = sandbox.fails(&["connect", "--yes"], 1, "CLI_OPERATION_FAILED");
    assert_says(&error, "is another plugin");
    agree(&sandbox, &["disconnect"]);
    assert!(snapshot(&sandbox.cwd) == before);
}

#[test]
fn no_key_is_printed() {
    let sandbox = Sandbox::bare();
    let other = json!({"command": "x", "args": ["--key=secret"], "env": {"KEY": "secret"}});
    let old = json!({"command": "repo-knowledge-mcp", "env": {"GH_TOKEN": "secret"}});
    put(
        &sandbox,
        ".claude.json",
        json!({"mcpServers": {"other": other, "rk": old}}),
    );
    let hooks = json!({"hooks": {"BeforeAgent": [{"hooks": [{"command": "notify secret"}]}]}});
    put(&sandbox, ".gemini/settings.json", hooks);
    let toml = "mcp_servers = { other = { command = \"x\", env = { KEY = \"secret\" } } }\n";
    put(&sandbox, ".codex/config.toml", toml);
    for command in ["connect", "disconnect"] {
        let shown = agree(&sandbox, &[command]);
        assert_says(&shown, SHIM);
        assert_says(&shown, "GH_TOKEN");
        assert!(!shown.contains("secret"), "{shown}");
    }

    put(&sandbox, ".codex/config.toml", "a = 1\nKEY = secret\n");
    let error = sandbox.fails(&["connect", "--yes"], 1, "CLI_OPERATION_FAILED");
    assert_says(&error, "on line 2");
    assert!(!error.contains("secret"), "{error}");
}

#[test]
fn connecting_again_upgrades_each_hook_in_its_place_and_keeps_all_tools() {
    let sandbox = Sandbox::bare();
    let own =
        |agent| json!({"type": "command", "command": hook_command(&sandbox, agent), "timeout": 5});
    let mine = json!({"type": "command", "command": "lint"});
    let claude = json!({"hooks": {"PreToolUse": [
        {"matcher": "Read|Edit|MultiEdit|Write|NotebookEdit", "hooks": [own("claude")]},
        {"hooks": [mine]},
    ]}});
    put(&sandbox, ".claude/settings.json", claude);
    let codex = json!({
        "PostToolUse": [{"matcher": "Edit|Write|Bash", "hooks": [own("codex")]}, {"hooks": [mine]}],
        "UserPromptSubmit": [{"hooks": [own("codex"), mine]}, {"hooks": [mine]}],
        "SessionStart": [{"hooks": [mine]}, {"hooks": [own("codex")]}],
    });
    put(&sandbox, ".codex/hooks.json", json!({"hooks": codex}));
    let server = |shim| {
        let home = sandbox.home.display();
        format!(
            "# ours\n[mcp_servers.repo-knowledge]\n# the shim\ncommand = \"{shim}\" # moved\nargs = []\n\
             env = {{ REPO_KNOWLEDGE_HOME = \"{home}\" }}\n"
        )
    };
    put(
        &sandbox,
        ".codex/config.toml",
        server("/old/repo-knowledge-shim"),
    );

    agree(&sandbox, &["connect"]);
    assert_eq!(
        read_json(&sandbox, ".claude/settings.json")["hooks"]["PreToolUse"],
        json!([
            {"matcher": "Read|Edit|MultiEdit|Write|NotebookEdit|Bash", "hooks": [own("claude")]},
            {"hooks": [mine]},
        ])
    );
    let upgraded = read_json(&sandbox, ".codex/hooks.json");
    for (event, groups) in codex.as_object().unwrap() {
        assert_eq!(upgraded["hooks"][event], *groups, "{event}");
    }
    assert_eq!(
        upgraded["hooks"]["Stop"],
        json!([{"hooks": [own("codex")]}])
    );
    assert_eq!(read(&sandbox, ".codex/config.toml"), server(SHIM));

    assert_says(
        &agree(&sandbox, &["disconnect", "codex"]),
        "trust them again",
    );
    assert_eq!(
        read_json(&sandbox, ".codex/hooks.json")["hooks"],
        json!({
            "PostToolUse": [{"hooks": [mine]}],
            "UserPromptSubmit": [{"hooks": [mine]}, {"hooks": [mine]}],
            "SessionStart": [{"hooks": [mine]}],
        })
    );
}

#[test]
fn a_hook_of_the_users_in_our_group_keeps_its_matcher() {
    let sandbox = Sandbox::bare();
    let own = json!({"command": hook_command(&sandbox, "claude")});
    let group = json!({"matcher": "Edit", "hooks": [own, {"command": "lint"}]});
    put(
        &sandbox,
        ".claude/settings.json",
        json!({"hooks": {"PreToolUse": [group]}}),
    );
    agree(&sandbox, &["connect"]);
    assert_has(
        &read_json(&sandbox, ".claude/settings.json")["hooks"]["PreToolUse"],
        json!([{"matcher": "Edit", "hooks": [{"command": "lint"}]}, {"hooks": [own]}]),
    );
}

#[test]
fn the_read_tools_are_allowed_only_by_choice_and_until_disconnect() {
    let sandbox = Sandbox::bare();
    let settings = ".claude/settings.json";
    let before = json!({"permissions": {"allow": [READ_PERMISSIONS[0], "Bash(ls)"]}});
    put(&sandbox, settings, &before);
    let allowed = || read_json(&sandbox, settings)["permissions"]["allow"].take();
    let [first, second, third, fourth, fifth] = READ_PERMISSIONS;
    let all = json!([first, "Bash(ls)", second, third, fourth, fifth]);

    assert_says(&agree(&sandbox, &["connect"]), "--allow-read-tools");
    assert_eq!(allowed(), before["permissions"]["allow"]);
    for (answer, expected) in [("\r", &before["permissions"]["allow"]), ("y\r", &all)] {
        let mut pty = sandbox.pty(&["connect"]);
        pty.wait_for("Allow the tools that only read?");
        assert_says(&pty.screen(), second);
        pty.send(answer);
        assert_eq!(pty.finish(), 0);
        assert_eq!(allowed(), *expected);
    }
    assert_eq!(
        agree(&sandbox, &["connect"]),
        "claude: nothing to change.\n"
    );
    agree(&sandbox, &["disconnect"]);
    assert_eq!(read_json(&sandbox, settings), before);

    fs::remove_file(sandbox.cwd.join(settings)).unwrap();
    agree(&sandbox, &["connect", "--allow-read-tools"]);
    assert_eq!(allowed(), json!(READ_PERMISSIONS));
    agree(&sandbox, &["disconnect"]);
    assert!(snapshot(&sandbox.cwd).is_empty());
}
