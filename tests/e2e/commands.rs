//! The command line's conventions, and the commands that look after a home.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::*;

#[test]
fn usage_errors_are_one_line_and_exit_2() {
    let sandbox = Sandbox::new();
    for args in [
        "lisst",
        "list --nope",
        "list -s",
        "list --status=",
        "list --status active --status stale",
        "list a/b --repo a/b",
        "list not-a-repo",
        "sync --since yesterday",
        "ingest",
        "ingest a/b 0",
        "reconcile",
        "export",
        "redistill",
        "redistill --all --failed",
        "approve 7",
        "add --active --rule r",
        "edit kn_01ARZ3NDEKTSV4RRFFQ69G5FAV",
        "ctl",
    ] {
        sandbox.fails(
            &args.split(' ').collect::<Vec<_>>(),
            2,
            "CLI_ARGUMENT_INVALID",
        );
    }
    sandbox.fails(&["record_outcome"], 2, "CLI_COMMAND_UNAVAILABLE");
    sandbox.fails(&["stats", "--bucket", "day"], 2, "STATS_WINDOW_REQUIRED");
    sandbox.fails(
        &["stats", "--since=2026-02-01", "--until=2026-01-01"],
        2,
        "INVALID_STATS_WINDOW",
    );
    sandbox.fails(
        &[
            "stats",
            "--bucket=day",
            "--since=2024-01-01",
            "--until=2026-01-01",
        ],
        2,
        "STATS_WINDOW_TOO_LARGE",
    );
}

#[test]
fn help_and_manuals_touch_nothing() {
    let sandbox = Sandbox::bare();
    for (args, phrase) in [
        (&["help"][..], "Usage:"),
        (&["sync", "-h"], "--since"),
        (&["--version"], env!("CARGO_PKG_VERSION")),
        (&["completions", "zsh"], "approve-revision"),
        (&["man"], ".TH repo-knowledge"),
        (&["export", "--bootstrap"], "get_rules"),
    ] {
        let ran = sandbox.run(args);
        assert_eq!(ran.code, 0, "{ran:?}");
        assert_says(&ran.stdout, phrase);
    }
    assert!(!sandbox.home.exists());
}

#[test]
fn a_terminal_gets_words_unless_it_asks_for_json_and_never_raw_escapes() {
    let sandbox = Sandbox::new();
    sandbox.confirm(&[
        "add",
        "--active",
        "--rule",
        "Plain \x1b[2J\u{202e}text.",
        "--detail",
        "- why",
        "--category",
        "docs",
        "--severity",
        "must",
    ]);
    let shown = |args: &[&str]| {
        let mut pty = sandbox.pty(args);
        assert_eq!(pty.finish(), 0);
        pty.screen()
    };
    assert_says(
        &shown(&["list"]),
        "active     must      Plain [invisible][2J[invisible]text.",
    );
    let json = shown(&["list", "--json"]);
    assert_says(&json, r"Plain \u001b[2J\u202etext.");
    assert_eq!(
        serde_json::from_str::<Value>(&json).unwrap(),
        sandbox.ok(&["list"])
    );
    assert_says(&shown(&["status"]), "1 active");
    assert_says(&shown(&[]), "Print version");
}

#[test]
fn an_agents_scope_is_read_as_a_persons_and_short_ids_name_its_proposals() {
    let mut sandbox = Sandbox::new();
    sandbox.cwd = sandbox.checkout("app", "git@github.com:acme/app.git", &["src/a.rs"]);
    let mut mcp = sandbox.mcp();
    let rule = json!({"rule": "A rule.", "detail": "Why.", "category": "docs", "severity": "must"});
    let added = mcp.ok(
        "add_knowledge",
        with(&rule, json!({"scope": ["src", "lib/{a", "*.rs"]})),
    );
    assert_says(text(&added["warnings"][0]), "does not close its {");
    assert_says(text(&added["warnings"][1]), "did you mean `**/*.rs`?");
    let id = text(&added["id"]);
    let scope = || sandbox.ok(&["show", &id[23..]])["document"]["frontmatter"]["scope"].take();
    assert!(items(&scope()).contains(&json!("src/**")));

    let proposed = mcp.ok(
        "update_knowledge",
        json!({"id": id, "expected_revision": 1, "expected_etag": added["etag"], "patch": {"scope": ["src/"]}}),
    );
    assert_eq!(proposed.get("warnings"), None);
    sandbox.confirm(&["approve-revision", &text(&proposed["proposal_id"])[..15]]);
    assert_eq!(scope(), json!(["src/**"]));

    let add = "add --active --rule B. --detail Why. --category docs --severity must --related-id";
    let mut args: Vec<&str> = add.split(' ').collect();
    args.extend([&id[23..], "--json"]);
    assert_says(&sandbox.confirm(&args).replace('\n', ""), id);
}

#[test]
fn a_wrong_phrase_changes_nothing_and_a_rejection_is_final() {
    let sandbox = Sandbox::new();
    let id = sandbox.mcp().propose("A rule.", json!({}));
    let mut pty = sandbox.pty(&["approve", &id, "--json"]);
    pty.wait_for("to confirm");
    pty.send("yes\r");
    assert_eq!(pty.finish(), 0);
    assert_says(&pty.screen(), r#"{"confirmed":false}"#);
    assert_says(
        &sandbox.confirm(&["reject", &id, "--json"]),
        r#"{"confirmed":true,"value":{"#,
    );
    let mut pty = sandbox.pty(&["approve", &id]);
    assert_eq!(pty.finish(), 1);
    assert_says(&pty.screen(), "INVALID_ADMIN_STATE");
}

#[test]
fn doctor_changes_nothing_and_has_a_remedy_for_all_that_is_wrong() {
    let sandbox = Sandbox::bare();
    assert_eq!(sandbox.run(&["doctor"]).code, 1);
    assert!(!sandbox.home.exists());
    sandbox.configure(json!({}));
    sandbox
        .github()
        .thread(1, "a.rs", &[("reviewer", "Return the error here.")]);
    sandbox.ok(&["sync"]);
    let id = sandbox.learn("A rule.");
    assert_has(
        &sandbox.ok(&["doctor"]),
        json!({"ok": true, "summary": {"warn": 0, "fail": 0}}),
    );

    sandbox.ok(&["ctl", "stop"]);
    fs::remove_file(sandbox.rule_path(&id)).unwrap();
    fs::remove_file(sandbox.root.join("bin/gh")).unwrap();
    fs::set_permissions(
        sandbox.home.join("config.json"),
        fs::Permissions::from_mode(0o644),
    )
    .unwrap();
    let before = snapshot(&sandbox.home);
    let report = sandbox.run(&["doctor"]).json();
    let failures: Vec<_> = items(&report["checks"])
        .iter()
        .filter(|check| check["status"] == "fail" && check["remedy"].is_string())
        .cloned()
        .collect();
    assert_eq!(
        column(&json!(failures), "id"),
        [
            "config.permissions",
            "github.cli",
            "canonical.orphan_evidence"
        ]
    );
    assert!(snapshot(&sandbox.home) == before, "doctor changed the home");
    assert_eq!(sandbox.daemon_pid(), None);

    assert_has(
        &sandbox.ok(&["reindex"]),
        json!({"knowledge": 0, "evidence": 1, "jobs": 1, "submissions": 0}),
    );
}

#[test]
fn reconcile_copies_counters_once() {
    let sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    let id = sandbox.active_rule(&mut mcp, "A rule.", json!({}));
    let reconcile = || sandbox.ok(&["reconcile", "--write-derived-metadata"]);
    assert_has(&reconcile(), json!({"written": 1, "unchanged": 0}));
    assert_has(
        &reconcile(),
        json!({"written": 0, "unchanged": 1, "transaction_id": null}),
    );
    mcp.ok("record_outcome", crate::mcp::outcome(&id, "k"));
    assert_eq!(sandbox.check("canonical.derived_counts")["status"], "warn");
    reconcile();
    assert_says(
        &fs::read_to_string(sandbox.rule_path(&id)).unwrap(),
        "applied_count: 1",
    );
}

#[test]
fn a_backup_opens_as_a_home_after_the_original_is_forgotten() {
    let mut sandbox = Sandbox::new();
    sandbox.configure(
        json!({"repos": ["Acme/App", "acme/other"], "repoPolicies": {REPO: {"allowDiffTransmission": false}}}),
    );
    sandbox
        .github()
        .thread(1, "a.rs", &[("reviewer", "Return the error here.")]);
    sandbox.ok(&["sync"]);
    sandbox.learn("A rule.");
    let stats = sandbox.ok(&["stats"]);
    sandbox.ok(&["backup", "copy"]);
    sandbox.fails(&["backup", "copy"], 2, "CLI_ARGUMENT_INVALID");
    sandbox.fails(
        &["backup", sandbox.home.join("inner").to_str().unwrap()],
        2,
        "CLI_ARGUMENT_INVALID",
    );

    sandbox.fails(&["forget", REPO], 1, "CLI_TTY_REQUIRED");
    sandbox.confirm(&["forget", REPO]);
    assert!(snapshot(&sandbox.home.join("repos")).is_empty());
    let config: Value =
        serde_json::from_slice(&fs::read(sandbox.home.join("config.json")).unwrap()).unwrap();
    assert_eq!(config.get("defaultRepo"), None);
    assert_eq!(config["repos"], json!(["acme/other"]));
    assert!(config["repoPolicies"][REPO].is_object());

    sandbox.move_home(sandbox.cwd.join("copy"));
    assert_eq!(sandbox.ok(&["stats"]), stats);
    assert_has(&sandbox.ok(&["doctor"]), json!({"ok": true}));
}

#[test]
fn a_blank_rule_is_refused() {
    let rule = json!({"rule": " \u{3000}", "detail": "Why.", "category": "docs", "severity": "must", "scope": []});
    Sandbox::new()
        .mcp()
        .fails("add_knowledge", rule, "REQUEST_INVALID");
}
