//! Homes as each released format wrote them. They are never regenerated: a new format adds one.

use std::path::{Path, PathBuf};

use crate::support::*;

/// Each with the number of submissions that went into its home.
const FORMATS: [(u32, u32); 2] = [(1, 3), (2, 1)];

fn home_in(format: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/homes/format-{format}"))
}

#[test]
fn a_home_in_each_format_is_sound_and_opens_whole() {
    for (format, submissions) in FORMATS {
        let sandbox = Sandbox::bare();
        copy_tree(&home_in(format), &sandbox.home);
        let report = sandbox.run(&["doctor"]).json();
        assert_eq!(report["summary"]["fail"], 0, "{report}");
        assert_whole(&sandbox, submissions);
        assert_eq!(sandbox.ok(&["status"])["paused"], true);
    }
}

#[test]
fn a_backup_in_each_format_is_restored_whole() {
    for (format, submissions) in FORMATS {
        let sandbox = Sandbox::new();
        let backup = sandbox.root.join("backup");
        copy_tree(&home_in(format), &backup);
        sandbox.ok(&["restore", backup.to_str().unwrap()]);
        assert_whole(&sandbox, submissions);
    }
}

#[track_caller]
fn assert_whole(sandbox: &Sandbox, submissions: u32) {
    let stats = json!({
        "knowledge": {"total": 1}, "evidence": {"total": 1}, "outcomes": {"total": 1}, "sync": {"last_checkpoint": {"last_pr_number": 3}},
        "jobs": {"by_state": {"done": 1, "awaiting_finalize": 1, "pending": 1}},
    });
    assert_has(&sandbox.ok(&["stats"]), stats);
    let listed = sandbox.ok(&["list"]);
    assert_has(
        &listed,
        json!({"knowledge": [{"status": "active"}], "revision_proposals": [{}]}),
    );
    assert_eq!(listed.get("problems"), None);
    let shown = sandbox.ok(&["show", text(&listed["knowledge"][0]["id"])]);
    assert_has(
        &shown,
        json!({"threads": [{"comments": [{"body": "We never unwrap."}]}], "history": [{"action": "approved"}, {"action": "proposed"}]}),
    );
    assert_has(
        &sandbox.ok(&["reindex"]),
        json!({"submissions": submissions}),
    );
    assert!(!items(&sandbox.ok(&["ctl", "transmissions"])["transmissions"]).is_empty());
}

#[test]
#[ignore = "writes a home in the present format to the directory that HOME_FIXTURE names"]
fn write_a_home() {
    let sandbox = Sandbox::new();
    let ask_in = |number| {
        sandbox
            .github()
            .thread(number, "src/a.rs", &[("reviewer", "We never unwrap.")]);
        sandbox.ok(&["sync"]);
    };
    ask_in(1);
    let mut mcp = sandbox.mcp();
    let id = sandbox.learn("Return errors instead of unwrapping.");
    sandbox.confirm(&["approve", &id]);
    mcp.ok("record_outcome", crate::mcp::outcome(&id, "task"));
    let etag = mcp.ok("get_knowledge", json!({"id": id}))["knowledge"]["etag"].take();
    mcp.ok(
        "update_knowledge",
        json!({"id": id, "expected_revision": 2, "expected_etag": etag, "patch": {"severity": "must"}}),
    );
    ask_in(2);
    ask_in(3);
    let job = mcp.lease();
    mcp.ok(
        "submit_distillation",
        Mcp::extraction(&job, json!([candidate(&job, "Do not unwrap.")])),
    );
    sandbox.ok(&["ctl", "pause"]);
    sandbox.ok(&["backup", &std::env::var("HOME_FIXTURE").unwrap()]);
}
