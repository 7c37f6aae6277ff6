//! Taking over a home that repo-knowledge-mcp wrote.

use std::{fs, path::PathBuf};

use crate::support::*;

const STORE: &str = "repos/8996cf56d8c9d6528416dbf7ff6cd29b";
const RULE: &str = "kn_01ARZ3NDEKTSV4RRFFQ69G5FAV";

fn id(prefix: &str, number: usize) -> String {
    format!("{prefix}_{number:026}")
}

fn line(number: usize, kind: &str, payload: Value) -> String {
    let at = format!("2026-01-01T00:{:02}:{:02}.000Z", number / 60, number % 60);
    format!(
        "{}\n",
        json!({"schema_version": 1, "record_id": id("evt", number), "record_type": kind, "recorded_at": at, "payload": payload})
    )
}

fn rule_file(status: &str) -> String {
    format!(
        "---\nschema_version: 1\nid: {RULE}\nrepo_id: R_1\nrevision: 1\nrule: An old rule.\ncategory: docs\nseverity: must\nscope: []\n\
         status: {status}\ncreated_at: 2026-01-01T00:00:00.000Z\nupdated_at: 2026-01-01T00:00:00.000Z\n---\nWhy."
    )
}

/// Six threads, whose jobs go through the given events. Each job of a thread is about the same
/// content.
fn legacy_home() -> (Sandbox, PathBuf) {
    let histories: [&[&[&str]]; 6] = [
        &[&[], &["Leased", "AwaitingFinalize", "Succeeded"], &[]],
        &[&[], &[]],
        &[&["Leased"]],
        &[&["Leased", "AwaitingFinalize"]],
        &[&["Leased", "Failed"]],
        &[&["Obsoleted"], &["Leased", "Skipped"]],
    ];
    let sandbox = Sandbox::new();
    let observed = json!({"pr_number": 1, "snapshot_id": id("snap", 1), "observed_at": "2026-01-01T00:00:00.000Z"});
    let mut records = vec![(
        "PullRequestObservation".to_owned(),
        with(
            &observed,
            json!({"pull_request_id": "PR_1", "title": "t", "merged_at": null}),
        ),
    )];
    for jobs in histories {
        let thread = sandbox
            .github()
            .thread(1, "a.rs", &[("reviewer", "Fix it.")])
            .clone();
        let comment = &thread["comments"][0];
        let actor = json!({"actor_kind": "user", "login": "reviewer", "provider": "human", "trust": "unknown"});
        let stored = json!({"comment_id": comment["id"], "diff_hunk": comment["diffHunk"], "created_at": comment["createdAt"], "updated_at": comment["updatedAt"], "actor": actor});
        let text = json!({"body": comment["body"], "url": comment["url"]});
        records.push(("CommentObservation".to_owned(), with(&text, stored)));
        let fields = json!({"thread_id": thread["id"], "path": "a.rs", "comment_ids": [comment["id"]], "is_resolved": true, "is_outdated": false, "content_fingerprint": format!("sha256:{:064}", 1)});
        records.push(("ThreadObservation".to_owned(), with(&observed, fields)));
        for events in jobs {
            let job = json!({"job_id": id("job", records.len()), "thread_id": thread["id"], "lease_generation": 1, "skip_reason": "typo"});
            records.extend(
                ["Created"]
                    .iter()
                    .chain(*events)
                    .map(|event| (format!("DistillationJob{event}"), job.clone())),
            );
        }
    }
    let store = sandbox.home.join(STORE);
    write(
        &store.join("raw/all.jsonl"),
        records
            .into_iter()
            .enumerate()
            .map(|(number, (kind, payload))| line(number, &kind, payload))
            .collect::<String>(),
    );
    write(
        &store.join(format!("knowledge/{RULE}.md")),
        rule_file("proposed"),
    );
    let cursor = json!({"version": 1, "repo_id": "R_1", "last_updated_at": "2025-01-01T00:01:00Z", "last_pr_number": 1});
    write(
        &store.join("sync/checkpoint.json"),
        json!({"schema_version": 1, "updated_at": "2026-01-01T00:00:00.000Z", "cursor": cursor})
            .to_string(),
    );
    write(
        &sandbox.home.join("repositories.json"),
        json!({"repositories": {"R_1": {"aliases": [], "currentName": REPO, "path": STORE}}})
            .to_string(),
    );
    (sandbox, store)
}

fn outcome_line(number: usize) -> String {
    line(
        number,
        "OutcomeRecorded",
        json!({"knowledge_id": RULE, "outcome": "applied", "at": "2026-01-01T00:00:00Z"}),
    )
}

#[test]
fn finished_jobs_stay_finished_and_stranded_ones_run_again() {
    let (sandbox, store) = legacy_home();
    write(
        &store.join("events/outcomes.jsonl"),
        format!(
            "{}not json\n{}{{\"torn",
            outcome_line(900),
            outcome_line(901)
        ),
    );
    let before = snapshot(&sandbox.home);
    assert_eq!(sandbox.check("sqlite.journal")["status"], "warn");
    assert!(snapshot(&sandbox.home) == before, "doctor adopts nothing");

    let jobs = json!({"done": 1, "pending": 3, "processing": 0, "awaiting_finalize": 0, "failed": 1, "skipped": 1});
    assert_has(
        &sandbox.ok(&["stats"]),
        json!({"jobs": {"by_state": jobs}, "outcomes": {"total": 2}, "sync": {"last_checkpoint": {"last_pr_number": 1}}}),
    );
    assert_says(
        text(&sandbox.check("legacy.adoption")["message"]),
        "outcomes.jsonl, line 2",
    );
    assert_has(
        &sandbox.ok(&["sync"]),
        json!({"discovered": 0, "jobs_created": 0}),
    );
    assert_has(
        &sandbox.ok(&["redistill", "--outdated"]),
        json!({"selected_threads": 6, "created_jobs": 0}),
    );
    assert_has(
        &sandbox.ok(&["redistill", "--failed"]),
        json!({"reset_jobs": 1}),
    );
    sandbox.ok(&["ctl", "stop"]);
    let after = snapshot(&sandbox.home);
    for (path, content) in &before {
        assert!(after[path] == *content, "{}", path.display());
    }
}

#[test]
fn an_unfinished_transaction_is_rolled_forward() {
    let (sandbox, store) = legacy_home();
    let target = format!("knowledge/{RULE}.md");
    let hash = |status| proto::sha256_hex(rule_file(status));
    let manifest = json!({
        "preconditions": [{"path": target, "expected_sha256": hash("proposed")}],
        "file_writes": [{"ordinal": 0, "staged_path": "transactions/t1/rule", "target_path": target, "new_sha256": hash("active")}],
        "append_records": [{"ordinal": 1, "staged_path": "transactions/t1/line"}],
    });
    for (path, content) in [
        ("t1/manifest.json", manifest.to_string()),
        ("t1/rule", rule_file("active")),
        ("t1/line", outcome_line(900)),
        ("t2/line", outcome_line(901)),
    ] {
        write(&store.join("transactions").join(path), content);
    }
    assert_has(
        &sandbox.ok(&["list"])["knowledge"],
        json!([{"status": "active", "applied_count": 1}]),
    );
}

#[test]
fn a_live_writer_is_refused_and_a_killed_adoption_starts_over() {
    let (sandbox, store) = legacy_home();
    write(
        &store.join(".write.lock"),
        json!({"pid": std::process::id()}).to_string(),
    );
    assert_says(
        &sandbox.fails(&["list"], 1, "LOCK_TIMEOUT"),
        "repo-knowledge-mcp",
    );
    assert!(!store.join("ledger.sqlite").exists());
    fs::remove_file(store.join(".write.lock")).unwrap();
    sandbox.crash_at("before-ledger-rename");
    assert_eq!(sandbox.ok(&["stats"])["jobs"]["total"], 6);
}
