//! A real home of repo-knowledge-mcp, and the answers that it gave on it.

use super::{Sim, material};
use crate::support::*;

/// Drops what may differ: ranking, prose, the digest, and the counts of jobs, which are folded.
fn comparable(mut answer: Value) -> Value {
    match &mut answer {
        Value::Object(fields) => {
            fields.retain(|key, _| {
                ![
                    "score",
                    "next_action",
                    "canonical_digest",
                    "jobs",
                    "pending_jobs",
                ]
                .contains(&key.as_str())
            });
            fields
                .values_mut()
                .for_each(|value| *value = comparable(value.take()));
        }
        Value::Array(list) => {
            list.retain(|item| item["type"] != "task");
            list.iter_mut()
                .for_each(|value| *value = comparable(value.take()));
            list.sort_by_key(|item| item["id"].to_string());
        }
        _ => {}
    }
    answer
}

#[test]
#[ignore = "needs gh, Node and ../shared"]
fn our_answers_agree_with_those_of_repo_knowledge_mcp() {
    let sim = Sim::start(&["--data", "tokio"]);
    let sandbox = sim.sandbox("tokio-rs/tokio");
    copy_tree(&material("fixtures/legacy-home"), &sandbox.home);
    let before = snapshot(&sandbox.home);
    let recorded: Value = serde_json::from_slice(
        &std::fs::read(material("fixtures/legacy-home.expected.json")).unwrap(),
    )
    .unwrap();

    for case in items(&recorded["cli"]) {
        let args: Vec<_> = items(&case["args"]).iter().map(text).collect();
        assert_has(
            &comparable(sandbox.ok(&args)),
            comparable(case["result"].clone()),
        );
    }
    let mut mcp = sandbox.mcp();
    for case in items(&recorded["mcp"]) {
        let (tool, request) = (text(&case["tool"]), case["request"].clone());
        if case["isError"] == true {
            mcp.fails(
                tool,
                request,
                text(&case["text"]).split(':').next().unwrap(),
            );
            continue;
        }
        let (ours, theirs) = (mcp.ok(tool, request.clone()), &case["structuredContent"]);
        if request["task"].is_string() && request["file_paths"].is_null() {
            assert_says(text(&ours["rules"][0]["rule"]), "SAFETY");
        } else if theirs["truncated"] == true {
            assert_has(
                &ours,
                json!({"matched_count": theirs["matched_count"], "truncated": true}),
            );
        } else {
            assert_has(&comparable(ours), comparable(theirs.clone()));
        }
    }
    let jobs = json!({"pending": 93, "processing": 0, "done": 14, "skipped": 25});
    assert_has(&sandbox.jobs(), jobs.clone());
    assert_eq!(sim.counters()["requests"], 0);

    // The same threads from GitHub have the same fingerprints, so nothing is paid for twice.
    assert_has(
        &sandbox.ok(&["sync", "--since", "2000-01-01"]),
        json!({"discovered": 81, "unchanged": 81}),
    );
    assert_has(&sandbox.jobs(), jobs);
    assert_has(
        &sandbox.ok(&["doctor"]),
        json!({"summary": {"warn": 0, "fail": 0}}),
    );
    sandbox.ok(&["ctl", "stop"]);
    let after = snapshot(&sandbox.home);
    assert!(before.iter().all(|(path, content)| after[path] == *content));
}
