//! Rule files as people edit them, and stores that are damaged or interrupted.

use std::fs;

use crate::support::*;

#[test]
fn hand_edits_are_served_and_recorded_and_one_bad_file_harms_no_other() {
    let sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    let edited = sandbox.active_rule(&mut mcp, "One.", json!({}));
    let broken = sandbox.active_rule(&mut mcp, "Two.", json!({}));
    let folder = sandbox.store().join("knowledge");
    for litter in [".DS_Store", "._x.md", ".#x.md", "x.md~", "drafts/x.md"] {
        write(&folder.join(litter), [0xff, 0]);
    }
    fs::copy(sandbox.rule_path(&edited), folder.join("copy.md")).unwrap();
    std::os::unix::fs::symlink(sandbox.home.join("config.json"), folder.join("link.md")).unwrap();
    replace_in(
        &sandbox.rule_path(&broken),
        "severity: should",
        "severity: shuold",
    );
    replace_in(
        &sandbox.rule_path(&edited),
        "rule: One.",
        "rule: Edited.\r\nowner: platform",
    );
    eventually("the edits", || mcp.rules_for("src/a.rs") == ["Edited."]);

    let problems = sandbox.ok(&["list"])["problems"].take();
    assert_eq!(items(&problems).len(), 3, "{problems}");
    assert_says(
        text(&sandbox.check("canonical.files")["message"]),
        "line 4: `severity`",
    );
    sandbox.confirm(&[
        "edit",
        &edited,
        "--severity",
        "must",
        "--scope",
        "a/**",
        "--scope",
        "b/**",
    ]);
    let front =
        json!({"owner": "platform", "severity": "must", "scope": ["a/**", "b/**"], "revision": 2});
    assert_has(
        &mcp.ok("get_knowledge", json!({"id": edited}))["knowledge"]["frontmatter"],
        front,
    );
    let history = json!(sandbox.rows(&format!(
        "SELECT doc FROM history WHERE rule_id = '{edited}'"
    )));
    assert_eq!(
        column(&history, "action"),
        ["proposed", "edited_by_hand", "edited_by_hand", "edited"]
    );
}

#[test]
fn a_rule_that_changes_while_it_is_shown_is_not_approved() {
    let sandbox = Sandbox::new();
    let id = sandbox.mcp().propose("Harmless.", json!({}));
    let mut pty = sandbox.pty(&["approve", &id]);
    pty.wait_for("to confirm");
    replace_in(&sandbox.rule_path(&id), "Harmless.", "Harmful.");
    pty.send(&format!("approve {id}\r"));
    assert_eq!(pty.finish(), 1);
    assert_says(&pty.screen(), "KNOWLEDGE_CONFLICT");
    assert_eq!(sandbox.status_of(&id), "proposed");
}

#[test]
#[cfg(debug_assertions)]
fn a_write_that_is_killed_at_any_step_is_whole_or_absent() {
    for (step, rules) in [
        ("before-commit", 0),
        ("after-commit", 1),
        ("before-rename", 1),
        ("after-rename", 1),
        ("after-files", 1),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .github()
            .thread(1, "a.rs", &[("reviewer", "Return the error here.")]);
        sandbox.ok(&["sync"]);
        sandbox.crash_at(step);
        let draft = json!({"rule": "A rule.", "detail": "d", "category": "docs", "severity": "must", "scope": []});
        sandbox
            .mcp()
            .fails("add_knowledge", draft, "OUTCOME_UNKNOWN");
        assert_eq!(
            items(&sandbox.ok(&["list"])["knowledge"]).len(),
            rules,
            "{step}"
        );
        assert_eq!(
            snapshot(&sandbox.store().join("knowledge")).len(),
            rules,
            "{step}"
        );
        assert_has(&sandbox.ok(&["doctor"]), json!({"ok": true}));
    }
}

#[test]
#[cfg(debug_assertions)]
fn recovery_never_overwrites_an_edit_made_since() {
    let sandbox = Sandbox::new();
    let id = sandbox.mcp().propose("Mine.", json!({}));
    sandbox.crash_at("after-commit");
    let mut pty = sandbox.pty(&["approve", &id]);
    pty.wait_for("to confirm");
    pty.send(&format!("approve {id}\r"));
    assert_eq!(pty.finish(), 1);
    replace_in(&sandbox.rule_path(&id), "Mine.", "Edited meanwhile.");
    assert_has(
        &sandbox.ok(&["list"])["knowledge"],
        json!([{"rule": "Edited meanwhile.", "status": "proposed"}]),
    );
    assert_eq!(sandbox.check("canonical.transactions")["status"], "warn");
}

#[test]
fn a_damaged_or_newer_ledger_is_reported_and_left_untouched() {
    let sandbox = Sandbox::new();
    sandbox.mcp().propose("A rule.", json!({}));
    sandbox.ok(&["ctl", "stop"]);
    sandbox
        .ledger()
        .execute_batch("PRAGMA user_version = 99")
        .unwrap();
    let path = sandbox.store().join("ledger.sqlite");
    for (content, code) in [
        (fs::read(&path).unwrap(), "LEDGER_TOO_NEW"),
        (vec![7; 9000], "LEDGER_DAMAGED"),
        (Vec::new(), "LEDGER_DAMAGED"),
    ] {
        fs::write(&path, &content).unwrap();
        sandbox.fails(&["list"], 1, code);
        assert_eq!(sandbox.check("sqlite.journal")["status"], "fail");
        assert!(fs::read(&path).unwrap() == content, "{code}");
    }
    fs::remove_file(&path).unwrap();
    std::os::unix::fs::symlink(sandbox.root.join("elsewhere"), &path).unwrap();
    sandbox.fails(&["list"], 1, "CONFIG_PATH_UNSAFE");
    fs::remove_file(&path).unwrap();
    assert_has(
        &sandbox.ok(&["list"])["knowledge"],
        json!([{"rule": "A rule."}]),
    );
}

#[test]
fn one_unreadable_row_is_named_and_everything_else_is_served() {
    let sandbox = Sandbox::new();
    sandbox
        .github()
        .thread(1, "src/a.rs", &[("reviewer", "Return the error here.")]);
    sandbox.ok(&["sync"]);
    let mut mcp = sandbox.mcp();
    let id = sandbox.learn("A rule.");
    sandbox.confirm(&["approve", &id]);
    sandbox.ok(&["ctl", "stop"]);
    let spoil = "UPDATE evidence SET doc = json_set(doc, '$.sources[0]', 'a_later_reviewer')";
    sandbox.ledger().execute_batch(spoil).unwrap();
    let row = sandbox
        .rows("SELECT json_quote(id) FROM evidence")
        .remove(0);

    assert_eq!(mcp.rules_for("src/a.rs"), ["A rule."]);
    let named = format!("the row {row} of the table `evidence`");
    assert_says(text(&sandbox.check("sqlite.journal")["message"]), &named);
}

#[test]
fn a_rule_approved_for_files_that_do_not_exist_yet_is_not_asked_about_again() {
    let sandbox = Sandbox::new();
    let checkout = sandbox.checkout("app", "git@github.com:acme/app.git", &["src/a.rs"]);
    sandbox.configure(json!({"workspaceMappings": {checkout.to_str().unwrap(): REPO}}));
    let mut mcp = sandbox.mcp();
    let scope = json!({"scope": ["later/**"]});
    sandbox.active_rule(&mut mcp, "Activated by hand.", scope.clone());
    let approved = mcp.propose("Approved.", scope);
    sandbox.confirm(&["approve", &approved]);

    let mut pty = sandbox.pty(&["review"]);
    pty.wait_for("Inbox 1");
    pty.wait_for("Activated by hand.");
    pty.send("q");
    assert_eq!(pty.finish(), 0);
}
