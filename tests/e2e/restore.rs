//! `backup` and `restore`, and stores that change under a running daemon.

use std::fs;

use crate::support::*;

fn rules(sandbox: &Sandbox) -> Vec<String> {
    let listed = sandbox.ok(&["list"]);
    let mut rules = column(&listed["knowledge"], "rule");
    rules.sort_unstable();
    rules.into_iter().map(str::to_owned).collect()
}

/// A home with the rules "Early." and "Late.", and the backup `copy`, which has only the first.
fn backed_up() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.mcp().propose("Early.", json!({}));
    sandbox.ok(&["backup", "copy"]);
    sandbox.mcp().propose("Late.", json!({}));
    sandbox
}

#[cfg(debug_assertions)]
fn names_in(folder: &std::path::Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap().flatten();
    let names = entries.map(|entry| entry.file_name().into_string().unwrap());
    names.collect()
}

#[test]
fn a_write_after_the_store_was_replaced_or_deleted_is_kept() {
    // Each script runs in the store, and `$1` is the same store in the backup.
    for (script, has_early_history) in [
        (r#"cp "$1/ledger.sqlite" new && mv new ledger.sqlite"#, true),
        (r#"rm ledger.sqlite* && cp "$1/ledger.sqlite" ."#, true),
        (r#"rm -r "$PWD" && cp -R "$1" "$PWD""#, true),
        (r#"rm ledger.sqlite-wal ledger.sqlite-shm"#, true),
        (r#"touch ledger.sqlite"#, true),
        (r#"rm -r knowledge"#, true),
        (r#"rm ledger.sqlite"#, false),
        (r#"rm -r "$PWD""#, false),
    ] {
        let sandbox = backed_up();
        let mut mcp = sandbox.mcp();
        let store = sandbox.store();
        let relative = store.strip_prefix(&sandbox.home).unwrap();
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", script, "sh"]).current_dir(&store);
        let status = shell.arg(sandbox.cwd.join("copy").join(relative)).status();
        assert!(status.unwrap().success(), "{script}");

        let id = mcp.propose("Afterwards.", json!({}));
        sandbox.ok(&["ctl", "stop"]);
        let history = &sandbox.ok(&["show", &id])["history"];
        assert_eq!(column(history, "action"), ["proposed"], "{script}");
        let ledger = sandbox.check("sqlite.journal");
        assert_eq!(ledger["status"], "pass", "{script}: {ledger}");
        let early = sandbox.rows(
            "SELECT json_quote(rule_id) FROM history
             WHERE doc ->> 'action' = 'proposed' AND instr(CAST(content AS TEXT), 'Early.')",
        );
        assert_eq!(early.len(), usize::from(has_early_history), "{script}");
    }
}

#[test]
fn touching_the_ledger_loses_nothing_even_while_another_program_reads_it() {
    let sandbox = backed_up();
    let mut mcp = sandbox.mcp();
    let reader = sandbox.ledger();
    reader
        .execute_batch("BEGIN; SELECT count(*) FROM history")
        .unwrap();
    let id = mcp.propose("Just before.", json!({}));
    let touched = std::process::Command::new("touch")
        .args(["-t", "200101010000", "ledger.sqlite", "ledger.sqlite-wal"])
        .current_dir(sandbox.store())
        .status();
    assert!(touched.unwrap().success());
    mcp.propose("Afterwards.", json!({}));
    sandbox.ok(&["ctl", "stop"]);
    drop(reader);
    let history = &sandbox.ok(&["show", &id])["history"];
    assert_eq!(column(history, "action"), ["proposed"]);
}

#[test]
fn hand_edits_are_still_noticed_after_the_folder_of_all_stores_was_replaced() {
    let sandbox = backed_up();
    let first_daemon = sandbox.daemon_pid();
    fs::rename(sandbox.home.join("repos"), sandbox.root.join("old")).unwrap();
    copy_tree(&sandbox.root.join("old"), &sandbox.home.join("repos"));
    eventually("the daemon's end", || sandbox.daemon_pid() != first_daemon);

    let mut mcp = sandbox.mcp();
    let id = mcp.propose("Afterwards.", json!({"scope": []}));
    replace_in(
        &sandbox.rule_path(&id),
        "status: proposed",
        "status: active",
    );
    eventually("the edit", || mcp.rules_for("a.rs") == ["Afterwards."]);
}

#[test]
fn restore_works_under_a_connected_agent_and_can_be_undone() {
    let sandbox = backed_up();
    let mut mcp = sandbox.mcp();
    mcp.rules_for("a.rs");
    let restored = sandbox.ok(&["restore", "copy"]);
    assert_has(
        &restored,
        json!({"repositories": [REPO], "damaged": [], "config_replaced": false}),
    );
    mcp.propose("Afterwards.", json!({}));
    assert_eq!(rules(&sandbox), ["Afterwards.", "Early."]);
    assert_has(&sandbox.ok(&["doctor"]), json!({"ok": true}));

    sandbox.ok(&["restore", text(&restored["previous"])]);
    assert_eq!(rules(&sandbox), ["Early.", "Late."]);
}

#[test]
fn restore_mends_a_home_in_which_no_daemon_can_start_and_one_that_is_gone() {
    let sandbox = backed_up();
    sandbox.ok(&["ctl", "stop"]);
    for name in ["config.json", "repositories.json"] {
        write(&sandbox.home.join(name), "{");
    }
    write(&sandbox.store().join("ledger.sqlite"), "not a database");
    assert_has(
        &sandbox.ok(&["restore", "copy"]),
        json!({"config_replaced": true, "registry_rebuilt": true}),
    );
    assert_eq!(rules(&sandbox), ["Early."]);

    sandbox.mcp().propose("Afterwards.", json!({}));
    write(&sandbox.home.join("repositories.json"), "{");
    let previous = sandbox.ok(&["restore", "copy"])["previous"].take();
    sandbox.ok(&["restore", text(&previous)]);
    assert_eq!(rules(&sandbox), ["Afterwards.", "Early."]);

    sandbox.ok(&["ctl", "stop"]);
    fs::remove_dir_all(&sandbox.home).unwrap();
    assert_eq!(sandbox.ok(&["restore", "copy"])["previous"], Value::Null);
    assert_eq!(rules(&sandbox), ["Early."]);
}

#[test]
fn restore_refuses_what_is_no_backup_and_changes_nothing() {
    let sandbox = backed_up();
    let home = sandbox.home.to_str().unwrap();
    for args in [
        &["restore", "."][..],
        &["restore", "missing"],
        &["restore", home],
        &["restore", "copy", "--repo", "acme/other"],
    ] {
        sandbox.fails(args, 2, "CLI_ARGUMENT_INVALID");
    }
    let config = sandbox.cwd.join("copy/config.json");
    write(&config, "{");
    sandbox.fails(&["restore", "copy"], 1, "CONFIG_INVALID");
    fs::remove_file(config).unwrap();

    let store = sandbox.store();
    let relative = store.strip_prefix(&sandbox.home).unwrap();
    let ledger = sandbox
        .cwd
        .join("copy")
        .join(relative)
        .join("ledger.sqlite");
    write(&ledger, "not a database");
    let message = sandbox.fails(&["restore", "copy"], 1, "LEDGER_DAMAGED");
    assert_says(&message, ledger.to_str().unwrap());

    fs::remove_file(&ledger).unwrap();
    sandbox.fails(&["restore", "copy"], 1, "LEDGER_DAMAGED");
    fs::remove_dir_all(ledger.parent().unwrap()).unwrap();
    sandbox.fails(&["restore", "copy"], 1, "LEDGER_DAMAGED");
    assert_eq!(rules(&sandbox), ["Early.", "Late."]);
}

#[test]
fn one_damaged_ledger_stops_neither_the_backup_nor_the_restore_of_the_others() {
    let sandbox = Sandbox::new();
    sandbox.mcp().propose("Early.", json!({}));
    sandbox.ok(&["ctl", "stop"]);
    let registry = sandbox.home.join("repositories.json");
    let mut listed: Value = serde_json::from_slice(&fs::read(&registry).unwrap()).unwrap();
    let path = format!("repos/{}", &proto::sha256_hex("A_broken")[..32]);
    listed["repositories"]["A_broken"] = json!({"currentName": "acme/broken", "path": path});
    write(&registry, listed.to_string());
    write(
        &sandbox.home.join(&path).join("ledger.sqlite"),
        "not a database",
    );

    let damaged = json!({"damaged": [{"repo": "acme/broken"}]});
    let backup = sandbox.run(&["backup", "copy"]);
    assert_eq!(backup.code, 1);
    assert_has(&backup.json(), damaged.clone());
    let copied = sandbox.cwd.join("copy").join(&path).join("ledger.sqlite");
    assert_eq!(fs::read(copied).unwrap(), b"not a database");

    sandbox.mcp().propose("Late.", json!({}));
    let restore = sandbox.run(&["restore", "copy"]);
    assert_eq!(restore.code, 1);
    assert_has(&restore.json(), damaged);
    assert_eq!(rules(&sandbox), ["Early."]);

    sandbox.configure(json!({"repos": ["acme/new"]}));
    assert_has(
        &sandbox.ok(&["restore", "copy", "--repo", REPO]),
        json!({"repositories": [REPO], "config_replaced": false}),
    );
}

#[test]
fn a_store_that_was_backed_up_without_its_rules_is_not_restored() {
    let sandbox = backed_up();
    sandbox.ok(&["ctl", "stop"]);
    let folder = sandbox.store().join("knowledge");
    let elsewhere = sandbox.root.join("elsewhere");
    fs::rename(&folder, &elsewhere).unwrap();
    std::os::unix::fs::symlink(&elsewhere, &folder).unwrap();
    assert_eq!(sandbox.run(&["backup", "second"]).code, 1);
    let message = sandbox.fails(&["restore", "second"], 1, "LEDGER_DAMAGED");
    assert_says(&message, "DAMAGED.txt");
}

#[test]
fn a_restore_that_replaces_nothing_keeps_nothing() {
    let sandbox = backed_up();
    sandbox.confirm(&["forget", REPO]);
    let restored = sandbox.ok(&["restore", "copy", "--repo", REPO]);
    assert_eq!(restored["previous"], Value::Null);
    assert_eq!(items(&sandbox.ok(&["list", REPO])["knowledge"]).len(), 1);
}

#[cfg(debug_assertions)]
#[test]
fn a_killed_restore_is_completed_or_leaves_no_trace() {
    for (step, expected) in [
        ("before-restore-commit", &["Early.", "Late."][..]),
        ("during-restore", &["Early."]),
    ] {
        let sandbox = backed_up();
        sandbox.crash_at(step);
        let killed = sandbox.command(CLI, &["restore", "copy"]).output().unwrap();
        assert_eq!(killed.status.code(), None, "{step}");
        let is_half_done = sandbox.run(&["doctor"]).stdout.contains("half done");
        assert_eq!(is_half_done, step == "during-restore");
        assert_eq!(rules(&sandbox), expected, "{step}");
        assert!(!sandbox.home.join(".restore").exists(), "{step}");
    }
}

#[cfg(debug_assertions)]
#[test]
fn the_next_daemon_removes_the_draft_of_a_killed_backup() {
    let sandbox = backed_up();
    sandbox.crash_at("before-backup-rename");
    sandbox.fails(&["backup", "second"], 1, "OUTCOME_UNKNOWN");
    assert_eq!(names_in(&sandbox.cwd).len(), 2);
    sandbox.ok(&["list"]);
    assert_eq!(names_in(&sandbox.cwd), ["copy"]);
}
