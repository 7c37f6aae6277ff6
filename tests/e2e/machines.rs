//! Limits and accidents of the machine, and whether `doctor` sees them.

use std::fs;

use crate::support::*;

#[test]
fn doctor_sees_that_the_rules_are_gone_even_after_the_folder_is_made_again() {
    const ID: &str = "canonical.rule_folder";
    let sandbox = Sandbox::new();
    sandbox.active_rule(&mut sandbox.mcp(), "A rule.", json!({}));
    sandbox.ok(&["ctl", "stop"]);
    assert_eq!(sandbox.check(ID)["status"], "pass");

    fs::remove_dir_all(sandbox.store().join("knowledge")).unwrap();
    assert_eq!(sandbox.check(ID)["status"], "fail");
    sandbox.ok(&["list"]);
    assert_eq!(sandbox.check(ID)["status"], "warn");
}

#[test]
fn doctor_sees_that_the_ledger_is_gone_even_after_an_empty_one_is_made() {
    let sandbox = Sandbox::new();
    sandbox
        .github()
        .thread(1, "a.rs", &[("reviewer", "Return the error here.")]);
    sandbox.ok(&["sync"]);
    sandbox.learn("A rule.");
    assert_eq!(sandbox.check("sync.health")["status"], "pass");

    fs::remove_file(sandbox.store().join("ledger.sqlite")).unwrap();
    assert_eq!(sandbox.check("sqlite.journal")["status"], "warn");
    sandbox.ok(&["list"]);
    assert_eq!(sandbox.check("sync.health")["status"], "warn");
}

#[test]
fn the_daemon_raises_a_low_limit_of_open_files() {
    let sandbox = Sandbox::new();
    sandbox
        .github()
        .thread(1, "a.rs", &[("reviewer", "Return the error here.")]);
    // The client gets by with this few, and a daemon with a store and a `gh` does not.
    let script = format!("ulimit -S -n 20 && exec '{CLI}' sync");
    let output = sandbox.command("/bin/sh", &["-c", &script]).output();
    assert!(output.as_ref().unwrap().status.success(), "{output:?}");
}

#[test]
fn a_cron_expression_sets_the_next_sync_and_a_bad_one_is_named() {
    let mut sandbox = Sandbox::new();
    sandbox.set("TZ", "UTC");
    sandbox.ok(&["sync"]);
    sandbox.configure(json!({"sync": {"schedule": "7 3 29 2 *"}}));
    let status = sandbox.ok(&["ctl", "status"]);
    assert_says(text(&status["repos"][0]["next_sync"]), "-02-29T03:07:00");

    sandbox.configure(json!({"sync": {"schedule": "every hour"}}));
    let message = sandbox.check("config.syntax")["message"].take();
    assert_says(text(&message), "`every hour` is not a cron expression");
}
